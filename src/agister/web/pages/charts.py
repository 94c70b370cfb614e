"""Cost, time and pass rate: by day, and by workflow, step, agent or prompt."""

from datetime import date, datetime, timedelta
from typing import Any

from litestar.params import FromQuery

from agister.common.errors import AgisterError
from agister.common.files import hex_of
from agister.common.text import suggest
from agister.record.index.entries import Filter
from agister.record.store import Store
from agister.reports.stats import GROUPINGS, Row, Stats, stats_of
from agister.web.auth import AnyRequest
from agister.web.pages import chart_layout
from agister.web.pages.chart_layout import Category, charts_of
from agister.web.pages.filter_form import filtered_page
from agister.web.pages.jinja import Html, page_route
from agister.web.site import TheSite

_BY = [name for name in GROUPINGS if name != "day"]
_DEFAULT_PERIOD = "30d"
_MAX_DAYS, _MAX_BARS = 366, 15


@page_route("/charts")
def charts_page(request: AnyRequest, site: TheSite, by: FromQuery[str] = "workflow") -> Html:
    return filtered_page(
        "charts.html",
        request,
        site.store,
        lambda form: _figures(site.store, form.as_filter(_DEFAULT_PERIOD), by),
        default_period=_DEFAULT_PERIOD,
        by=by,
        groupings=_BY,
        read=chart_layout,
    )


def _figures(store: Store, run_filter: Filter, by: str) -> dict[str, Any]:
    if by not in _BY:
        raise AgisterError(f"runs are not grouped by {by!r}; {suggest(by, _BY)}")
    daily, grouped = stats_of(store, run_filter, ["day"]), stats_of(store, run_filter, [by])
    days = _days(daily, run_filter.since)
    rows = sorted(grouped.rows, key=lambda r: (-r.figures.cost.known_usd, -r.figures.count))
    groups = [Category(_name(row, by), row.figures) for row in rows]
    return {
        "daily": daily,
        "days": days,
        "day_charts": charts_of(days),
        "unit": grouped.unit,
        "groups": groups,
        "group_charts": charts_of(groups[:_MAX_BARS]),
    }


def _days(daily: Stats, since: datetime | None) -> list[Category]:
    """Return every day of the period, also those on which nothing ran."""
    known = {date.fromisoformat(row.day): row.figures for row in daily.rows if row.day}
    last = max([date.today(), *known])
    earliest = last - timedelta(days=_MAX_DAYS - 1)
    first = min([last, *known])
    if since and known:
        first = min(first, since.astimezone().date() if since.date() > earliest else earliest)
    span = (last - max(first, earliest)).days
    dates = (last - timedelta(days=back) for back in range(span, -1, -1))
    return [Category(day.isoformat(), known.get(day)) for day in dates]


def _name(row: Row, by: str) -> str:
    name: str = getattr(row, by) or "(none)"
    return f"{name} {hex_of(row.prompt_digest)[:8]}" if row.prompt_digest else name
