"""Start, list, show and delete runs."""

from typing import Annotated, cast

from litestar import Response, delete
from litestar.params import FromPath, FromQuery, QueryParameter
from msgspec import Struct

from agister.archive.delete import DeleteFailed, DeleteRefused, delete_run
from agister.common.errors import AgisterError
from agister.operations.start import Forecast, Started, continue_run, forecast_run, start_run
from agister.operations.start_body import ContinueBody, RunBody
from agister.record.index.entries import Entry
from agister.record.log_cache import redacted_record_json
from agister.record.model import Record
from agister.record.redact import redacted
from agister.reports.filters import make_filter
from agister.web.api.openapi import IdempotencyKey, action_route, failures, read_route, start_route
from agister.web.auth import AnyRequest
from agister.web.errors import CONTINUE_OPTIONS, START_OPTIONS
from agister.web.site import TheSite


class Runs(Struct):
    runs: list[Entry]
    has_more: bool


@start_route("/runs")
def start(site: TheSite, request: AnyRequest, data: RunBody, key: IdempotencyKey = None) -> Started:
    """Start a run, and answer once it is admitted. The same key and body give the same run."""
    return start_run(site, data, key, may_widen=request.auth is None)


@action_route("/forecasts", opt={"options": START_OPTIONS})
def forecast(site: TheSite, request: AnyRequest, data: RunBody) -> Forecast:
    """Say which steps would be reused and which would run. It spends and records nothing."""
    return forecast_run(site, data, START_OPTIONS, may_widen=request.auth is None)


@start_route("/runs/{run_id:str}/continue", opt={"options": CONTINUE_OPTIONS})
def go_on(
    site: TheSite,
    request: AnyRequest,
    run_id: FromPath[str],
    data: ContinueBody | None = None,
    key: IdempotencyKey = None,
) -> Started:
    """Go on from where a failed, interrupted or lost run stopped, in a new run."""
    return continue_run(site, run_id, data or ContinueBody(), key, may_widen=request.auth is None)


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
    provider: FromQuery[list[str] | None] = None,
    model: FromQuery[list[str] | None] = None,
    protocol_adapter: FromQuery[list[str] | None] = None,
    capability: FromQuery[list[str] | None] = None,
    raw_output: FromQuery[bool] = False,
    limit: Annotated[int, QueryParameter(ge=1, le=1000)] = 50,
    before: FromQuery[str | None] = None,
) -> Runs:
    """List runs, newest first. For the next page, give the last run's id as `before`."""
    if not all("=" in pair for pair in metadata or ()):
        raise AgisterError("write each metadata filter as name=value", field="metadata")
    run_filter = make_filter(
        workflows=workflow or (),
        agents=agent or (),
        statuses=status or (),
        repository=repository and str(site.directories[0] / repository),
        since=since,
        tags=tag or (),
        metadata=dict(pair.split("=", 1) for pair in metadata or ()),
        search=search,
        providers=provider or (),
        models=model or (),
        protocol_adapters=protocol_adapter or (),
        capabilities=capability or (),
        raw_output=raw_output,
    )
    return redacted(Runs(*site.runs(run_filter, limit, before)))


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
