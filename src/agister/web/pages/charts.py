"""Cost, time and pass rate: by day, and by workflow, step, agent or prompt."""

from datetime import date, datetime, timedelta
from typing import Any

from litestar import Response, get
from litestar.params import FromQuery
from litestar.types import ControllerRouterHandler

from agister.common.errors import AgisterError
from agister.common.files import hex_of
from agister.common.text import suggest
from agister.record.index.entries import Filter
from agister.record.store import Store
from agister.reports.stats import GROUPINGS, Row, Stats, stats_of
from agister.web.auth import AnyRequest
from agister.web.errors import worded
from agister.web.pages import chart_layout
from agister.web.pages.chart_layout import Group, charts_of
from agister.web.pages.filter_form import Asked, choices_of
from agister.web.pages.jinja import page
from agister.web.site import TheSite

_BY = [name for name in GROUPINGS if name != "day"]
_USUAL_PERIOD = "30d"
_MOST_DAYS, _MOST_BARS = 366, 15


@get("/charts", sync_to_thread=True)
def charts_page(
    request: AnyRequest, site: TheSite, by: FromQuery[str] = "workflow"
) -> Response[Any]:
    asked, shown, problem = Asked.of(request), {}, None
    try:
        shown = _figures(site.store, asked.as_filter(_USUAL_PERIOD), by)
    except AgisterError as error:
        problem = worded(error)
    return page(
        "charts.html",
        status=422 if problem else 200,
        asked=asked,
        choices=choices_of(site.store, asked),
        usual_period=_USUAL_PERIOD,
        problem=problem,
        by=by,
        groupings=_BY,
        read=chart_layout,
        **shown,
    )


def _figures(store: Store, fitting: Filter, by: str) -> dict[str, Any]:
    if by not in _BY:
        raise AgisterError(f"runs are not grouped by {by!r}; {suggest(by, _BY)}")
    daily, grouped = stats_of(store, fitting, ["day"]), stats_of(store, fitting, [by])
    days = _days(daily, fitting.since)
    rows = sorted(grouped.rows, key=lambda r: (-r.figures.cost.known_usd, -r.figures.count))
    groups = [Group(_name(row, by), row.figures) for row in rows]
    return {
        "daily": daily,
        "days": days,
        "day_charts": charts_of(days),
        "unit": grouped.unit,
        "groups": groups,
        "group_charts": charts_of(groups[:_MOST_BARS]),
    }


def _days(daily: Stats, since: datetime | None) -> list[Group]:
    """Every day of the period, also those on which nothing ran."""
    known = {date.fromisoformat(row.day): row.figures for row in daily.rows if row.day}
    last = max([date.today(), *known])
    earliest = last - timedelta(days=_MOST_DAYS - 1)
    first = min([last, *known])
    if since and known:
        first = min(first, since.astimezone().date() if since.date() > earliest else earliest)
    span = (last - max(first, earliest)).days
    dates = (last - timedelta(days=back) for back in range(span, -1, -1))
    return [Group(day.isoformat(), known.get(day)) for day in dates]


def _name(row: Row, by: str) -> str:
    name: str = getattr(row, by) or "(none)"
    return f"{name} {hex_of(row.prompt_digest)[:8]}" if row.prompt_digest else name


ROUTES: list[ControllerRouterHandler] = [charts_page]
