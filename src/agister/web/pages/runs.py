"""The list of runs, under whatever waits for approval."""

from datetime import UTC, datetime
from typing import Any

from litestar import Response, get
from litestar.params import FromQuery
from litestar.types import ControllerRouterHandler
from msgspec import structs

from agister.common.errors import AgisterError
from agister.record.index.entries import Entry, Filter, microseconds, started_at
from agister.record.index.query import Page, find_runs
from agister.record.model import LIVE, Cost
from agister.record.redact import scrubber_of
from agister.record.store import is_run_id
from agister.web.auth import AnyRequest
from agister.web.errors import worded
from agister.web.pages.filter_form import Asked, choices_of
from agister.web.pages.jinja import page
from agister.web.site import Site, TheSite

_PAGE = 50


@get("/", sync_to_thread=True)
def runs_page(request: AnyRequest, site: TheSite, before: FromQuery[str] = "") -> Response[Any]:
    asked, problem = Asked.of(request), None
    try:
        found = _find(site, asked, before)
    except AgisterError as error:
        found, problem = Page([], has_more=False), worded(error)
    paused = find_runs(site.store, Filter(statuses=["paused"])).entries
    return page(
        "runs.html",
        status=422 if problem else 200,
        asked=asked,
        choices=choices_of(site.store, asked),
        problem=problem,
        before=before,
        found=found,
        waiting=[(run, approval) for run in reversed(paused) for approval in run.waiting],
        scrub=scrubber_of().text,
        cost_of=_cost,
        seconds_of=_seconds,
    )


def _find(site: Site, asked: Asked, before: str) -> Page:
    if before and not is_run_id(before):
        raise AgisterError("`before` is not the whole id of a run; start from the newest runs")
    return find_runs(site.store, asked.as_filter(), limit=_PAGE, before=before or None)


def _cost(run: Entry) -> Cost | None:
    """A turn that is under way has not reported, so the sum so far is only a floor."""
    is_spending = run.status == "running"
    return structs.replace(run.cost, usd=None) if run.cost and is_spending else run.cost


def _seconds(run: Entry) -> float | None:
    if run.status in LIVE:
        return max(1, (microseconds(datetime.now(UTC)) - started_at(run)) // 1_000_000)
    return run.timing.seconds if run.timing else None


ROUTES: list[ControllerRouterHandler] = [runs_page]
