"""List runs for `agister runs list` and `agister.list_runs`."""

import os
import reprlib
from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any, TypedDict

import msgspec

from agister.common.errors import AgisterError
from agister.common.text import suggest
from agister.record.index.entries import Entry, Filter
from agister.record.index.query import Page, find_runs
from agister.record.store import Store, is_run_id
from agister.reports.filters import make_filter

Names = str | Sequence[str]


class RunQuery(TypedDict, total=False):
    """Each means what the flag of `agister runs list` with the same name means."""

    workflow: Names | None
    agent: Names | None
    status: Names | None
    tags: Names | None
    provider: Names | None
    model: Names | None
    protocol_adapter: Names | None
    capability: Names | None
    include_raw_output: bool | None
    metadata: Mapping[str, str] | None
    repository: str | os.PathLike[str] | None
    since: str | date | None
    search: str | None
    limit: int | None
    offset: int | None
    before: str | None


def page_of_runs(
    store: Store, fitting: Filter, limit: int | None, offset: int, before: str | None
) -> Page:
    """Return a page of runs. A whole id as `before` holds even if that run is deleted."""
    if limit is not None and limit < 1:
        raise AgisterError("--limit must be at least 1", field="limit")
    if offset < 0:
        raise AgisterError("--offset cannot be below 0", field="offset")
    if before is not None and not is_run_id(before):
        before = store.find(before)
    return find_runs(store, fitting, limit=limit, offset=offset, before=before)


def runs_fitting(store: Store, query: RunQuery) -> list[Entry]:
    """Check a query that a program gave, and return the runs that fit it."""
    known = RunQuery.__annotations__
    if unknown := sorted(query.keys() - known.keys()):
        name = unknown[0]
        raise AgisterError(f"there is no option {name!r}", suggest(name, known), field=name)

    def option(name: str, kind: Any) -> Any:
        return _checked(name, query.get(name), kind)

    def names(name: str) -> list[str]:
        given = option(name, str | list[str])
        return [given] if isinstance(given, str) else given or []

    fitting = make_filter(
        workflows=names("workflow"),
        agents=names("agent"),
        statuses=names("status"),
        tags=names("tags"),
        providers=names("provider"),
        models=names("model"),
        protocol_adapters=names("protocol_adapter"),
        capabilities=names("capability"),
        raw_output=bool(option("include_raw_output", bool)),
        metadata=option("metadata", dict[str, str]),
        repository=option("repository", str),
        since=option("since", str),
        search=option("search", str),
    )
    limit, offset = option("limit", int), option("offset", int) or 0
    return page_of_runs(store, fitting, limit, offset, option("before", str)).entries


def _checked(name: str, value: object, kind: Any) -> Any:
    if name == "repository" and isinstance(value, os.PathLike):
        return os.fspath(value)
    if name == "since" and isinstance(value, date):
        return value.isoformat()
    try:
        return msgspec.convert(value, kind | None)
    except (msgspec.ValidationError, UnicodeEncodeError) as error:
        cause = f"the option {name} cannot be {reprlib.repr(value)}: {error}"
        raise AgisterError(cause, field=name) from None
