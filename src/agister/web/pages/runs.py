"""The list of runs, below the approvals that wait."""

from datetime import UTC, datetime
from typing import Any

from litestar import Response, get
from litestar.params import FromQuery
from msgspec import structs

from agister.common.errors import AgisterError
from agister.record.index.entries import Entry, Filter, microseconds, started_at
from agister.record.index.query import Page, find_runs
from agister.record.model import LIVE, Cost
from agister.record.redact import scrubber_of
from agister.record.store import is_run_id
from agister.web.auth import AnyRequest
from agister.web.pages.filter_form import FilterForm, choices_of, problem_of
from agister.web.pages.jinja import page
from agister.web.site import Site, TheSite

_PAGE = 50


@get("/", sync_to_thread=True)
def runs_page(request: AnyRequest, site: TheSite, before: FromQuery[str] = "") -> Response[Any]:
    form, problem = FilterForm.of(request), None
    try:
        listed = _find(site, form, before)
    except AgisterError as error:
        listed, problem = Page([], has_more=False), problem_of(error)
    paused = find_runs(site.store, Filter(statuses=["paused"])).entries
    return page(
        "runs.html",
        status=422 if problem else 200,
        form=form,
        choices=choices_of(site.store, form),
        problem=problem,
        before=before,
        listed=listed,
        waiting=[(run, approval) for run in reversed(paused) for approval in run.waiting],
        scrub=scrubber_of().text,
        cost_of=_cost,
        seconds_of=_seconds,
    )


def _find(site: Site, form: FilterForm, before: str) -> Page:
    if before and not is_run_id(before):
        raise AgisterError("`before` is not the whole id of a run; start from the newest runs")
    return find_runs(site.store, form.as_filter(), limit=_PAGE, before=before or None)


def _cost(run: Entry) -> Cost | None:
    """Return the cost, as unknown while the run goes on: an open turn has not reported yet."""
    is_spending = run.status == "running"
    return structs.replace(run.cost, usd=None) if run.cost and is_spending else run.cost


def _seconds(run: Entry) -> float | None:
    if run.status in LIVE:
        return max(1, (microseconds(datetime.now(UTC)) - started_at(run)) // 1_000_000)
    return run.timing.seconds if run.timing else None
