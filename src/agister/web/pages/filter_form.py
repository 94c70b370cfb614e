"""The filter form that the runs and the charts share."""

from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
from typing import Any

from agister.common.errors import AgisterError
from agister.record.index.entries import STATUSES, Filter
from agister.record.index.query import find_runs
from agister.record.store import Store
from agister.reports.filters import make_filter
from agister.web.auth import AnyRequest
from agister.web.errors import worded
from agister.web.pages.jinja import Html, page

ALL_TIME = "all"
_RECENT = 200  # runs whose names the form offers; the search finds those of any other
_PERIODS = {"24h": "24 hours", "7d": "7 days", "30d": "30 days", "90d": "90 days"}


@dataclass(frozen=True)
class FilterForm:
    """The form's fields, named as the flags of `runs list` are."""

    search: str = ""
    status: str = ""
    workflow: str = ""
    agent: str = ""
    tag: str = ""
    since: str = ""

    @property
    def query(self) -> dict[str, str]:
        return {name: value for name, value in asdict(self).items() if value}

    def as_filter(self, default_period: str = ALL_TIME) -> Filter:
        since = self.since or default_period
        return make_filter(
            search=self.search.strip(),
            statuses=_non_empty([self.status]),
            workflows=_non_empty([self.workflow]),
            agents=_non_empty([self.agent]),
            tags=_non_empty([self.tag]),
            since=None if since == ALL_TIME else since,
        )


def filtered_page(
    template: str,
    request: AnyRequest,
    store: Store,
    find: Callable[[FilterForm], dict[str, Any]],
    **variables: Any,
) -> Html:
    """Render a page with the form, and with the variables that `find` gives, or else its error."""
    form = FilterForm(**{name: request.query_params.get(name, "") for name in asdict(FilterForm())})
    status, problem = 200, None
    try:
        variables |= find(form)
    except AgisterError as error:
        status, problem = 422, f"{error.field}: {worded(error)}" if error.field else worded(error)
    choices = _choices(store, form)
    return page(template, status=status, form=form, choices=choices, problem=problem, **variables)


def _choices(store: Store, form: FilterForm) -> dict[str, dict[str, str]]:
    """Return each list's values and their labels. The chosen value is always among them."""
    recent = find_runs(store, limit=_RECENT).entries
    names = {
        "status": [*STATUSES, form.status],
        "workflow": sorted({form.workflow, *(run.workflow or "" for run in recent)}),
        "agent": sorted({form.agent, *(agent for run in recent for agent in run.agents)}),
        "tag": sorted({form.tag, *(tag for run in recent for tag in run.tags)}),
    }
    periods = {age: f"Last {words}" for age, words in _PERIODS.items()} | {ALL_TIME: "All time"}
    if form.since:
        periods.setdefault(form.since, f"Since {form.since}")
    choices = {field: {n: n for n in _non_empty(values)} for field, values in names.items()}
    return choices | {"since": periods}


def _non_empty(names: Iterable[str]) -> list[str]:
    return [name for name in names if name]
