"""Start, list, show and delete runs."""

from typing import Annotated, cast

from litestar import Response, delete, post
from litestar.params import FromPath, FromQuery, HeaderParameter, QueryParameter
from msgspec import Struct

from agister.archive.delete import DeleteFailed, DeleteRefused, delete_run
from agister.common.errors import AgisterError
from agister.operations.errors import blaming, reworded
from agister.operations.start import Forecast, Started, continue_run, forecast_run, start_run
from agister.operations.start_body import ContinueBody, RunBody
from agister.record.index.entries import Entry
from agister.record.index.query import find_runs
from agister.record.log_cache import redacted_record_json
from agister.record.model import Record
from agister.record.redact import redacted
from agister.record.store import is_run_id
from agister.reports.filters import make_filter
from agister.web.api.openapi import action_route, failures, read_route
from agister.web.errors import CONTINUE_OPTIONS, IDEMPOTENCY_HEADER, START_OPTIONS
from agister.web.site import TheSite

_MAX_RUNS = 1000


class Runs(Struct):
    runs: list[Entry]
    has_more: bool


@post("/runs", sync_to_thread=True, responses=failures(404, 409), opt={"options": START_OPTIONS})
def start(
    site: TheSite,
    data: RunBody,
    key: Annotated[str | None, HeaderParameter(name=IDEMPOTENCY_HEADER)] = None,
) -> Started:
    """Start a run, and answer once it is admitted. The same key and body give the same run."""
    return start_run(site, data, key)


@action_route("/forecasts", opt={"options": START_OPTIONS})
def forecast(site: TheSite, data: RunBody) -> Forecast:
    """Say which steps would be reused and which would run. It spends and records nothing."""
    forecast = forecast_run(site, data)
    forecast.error = reworded(forecast.error, START_OPTIONS)
    return forecast


@post(
    "/runs/{run_id:str}/continue",
    sync_to_thread=True,
    responses=failures(404, 409),
    opt={"options": CONTINUE_OPTIONS},
)
def go_on(site: TheSite, run_id: FromPath[str], data: ContinueBody | None = None) -> Started:
    """Go on from where a failed, interrupted or lost run stopped, in a new run."""
    return continue_run(site, run_id, data or ContinueBody())


@read_route("/runs", responses=failures(404))
def list_runs(
    site: TheSite,
    *,
    workflow: FromQuery[list[str] | None] = None,
    agent: FromQuery[list[str] | None] = None,
    status: FromQuery[list[str] | None] = None,
    tag: FromQuery[list[str] | None] = None,
    metadata: FromQuery[list[str] | None] = None,
    repository: FromQuery[str | None] = None,
    since: FromQuery[str | None] = None,
    search: FromQuery[str | None] = None,
    limit: Annotated[int, QueryParameter(ge=1, le=_MAX_RUNS)] = 50,
    before: FromQuery[str | None] = None,
) -> Runs:
    """List runs, newest first. For the next page, give the last run's id as `before`."""
    with blaming("status"):
        make_filter(statuses=status or ())
    with blaming("since"):
        make_filter(since=since)
    with blaming("before"):
        before = before if before is None or is_run_id(before) else site.run_id(before)
    pairs = _pairs(metadata or [])
    with blaming("repository"):
        run_filter = make_filter(
            workflows=workflow or (),
            agents=agent or (),
            statuses=status or (),
            repository=repository and str(site.directories[0] / repository),
            since=since,
            tags=tag or (),
            metadata=pairs,
            search=search,
        )
    with blaming("search"):
        return redacted(Runs(*find_runs(site.store, run_filter, limit=limit, before=before)))


def _pairs(filters: list[str]) -> dict[str, str]:
    if not all("=" in pair for pair in filters):
        raise AgisterError("write each metadata filter as name=value", field="metadata")
    return dict(pair.split("=", 1) for pair in filters)


@read_route("/runs/{run_id:str}")
def show_run(site: TheSite, run_id: FromPath[str]) -> Response[Record]:
    """The run's record as it stands, redacted."""
    encoded = redacted_record_json(site.store, site.run_id(run_id))
    return Response(cast(Record, encoded), media_type="application/json")


@delete("/runs/{run_id:str}", sync_to_thread=True, responses=failures(404, 409))
def remove_run(site: TheSite, run_id: FromPath[str]) -> None:
    """Delete a run that has ended, and that no live run uses. Its worktree stays as it is."""
    try:
        delete_run(site.store, site.run_id(run_id))
    except (DeleteRefused, DeleteFailed) as error:
        error.field = "run_id"
        raise
