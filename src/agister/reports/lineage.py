"""The runs that a run comes from, and those that come from it."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

import msgspec
from msgspec import Struct, structs

from agister.record.index.entries import Entry, Filter, describe, entry_of
from agister.record.index.query import find_runs
from agister.record.log.codec import DamagedRun
from agister.record.log.reader import UNREADABLE, LogReader
from agister.record.model import Cost, Link
from agister.record.run_folder import RunFolder
from agister.record.store import Store, is_run_id

_KINDS = {"reused_from": "reuse", "resumed_from": "resume", "continued_from": "continuation"}
_AT_ONCE = 100  # runs in one question to the index
_BEFORE_ADMISSION = 50  # lines of a log


class Relative(Struct, frozen=True, kw_only=True):
    run_id: str
    relation: str  # self, ancestor or descendant
    status: str  # a run's, or missing, unreadable or newer
    problem: str | None = None
    workflow: str | None = None
    label: str | None = None
    started: str | None = None
    cost: Cost | None = None
    folder: str | None = None


class Edge(Struct, frozen=True):
    """`child` is the later run, which names `parent`."""

    parent: str
    child: str
    kind: str


class Lineage(Struct, frozen=True):
    run_id: str
    nodes: list[Relative]
    edges: list[Edge]


class _LinksField(Struct):
    links: dict[str, Link] = {}


def lineage_of(store: Store, run: RunFolder) -> Lineage:
    own = run.folder.name if is_run_id(run.folder.name) else run.record.run_id
    family = _Family(_stores(store, run.folder), entry_of(run.record, own), run.folder)
    family.add_ancestors(own)
    family.add_descendants(own)
    return Lineage(own, list(family.nodes.values()), list(family.edges))


def _stores(store: Store, folder: Path) -> list[Store]:
    """Return the stores to search. An exported run's relatives may lie beside it."""
    if folder.parent.resolve() == store.runs.resolve():
        return [store]
    return [Store(store.home, folder.parent), store]


class _Family:
    def __init__(self, stores: list[Store], own: Entry, folder: Path) -> None:
        self._stores = stores
        self._links: dict[str, dict[str, str]] = {}
        self.nodes: dict[str, Relative] = {}
        self.edges: dict[Edge, None] = {}
        self._add(own, folder, "self")

    def add_ancestors(self, start: str) -> None:
        waiting = [start]
        for child in waiting:
            for kind, parent in self._links[child].items():
                self.edges[Edge(parent, child, _KINDS.get(kind, kind))] = None
                if parent not in self.nodes:
                    self._add(*self._look_up(parent), "ancestor")
                    waiting.append(parent)

    def add_descendants(self, start: str) -> None:
        unindexed = {store: list(_unindexed(store)) for store in self._stores}
        seen, parents = {start}, {start}
        while parents:
            children = [
                (entry, store.folder(entry.run_id))
                for store in self._stores
                for entry in (*_indexed_children(store, parents), *unindexed[store])
                if not parents.isdisjoint(entry.links.values())
            ]
            for entry, folder in sorted(children, key=lambda pair: _age(pair[0])):
                self._add(entry, folder, "descendant")
                for kind, parent in entry.links.items():
                    if parent in parents:
                        self.edges[Edge(parent, entry.run_id, _KINDS.get(kind, kind))] = None
            parents = {entry.run_id for entry, _ in children} - seen
            seen |= parents

    def _look_up(self, run_id: str) -> tuple[Entry, Path | None]:
        # A forged link may hold a path, so only an id is looked for.
        for store in self._stores if is_run_id(run_id) else ():
            if (folder := store.folder(run_id)).is_dir():
                return _with_links(describe(folder)[0], folder), folder
        problem = "it was deleted, or was not exported"
        return Entry(run_id=run_id, status="missing", problem=problem), None

    def _add(self, entry: Entry, folder: Path | None, relation: str) -> None:
        if entry.run_id in self.nodes:
            return
        self._links[entry.run_id] = entry.links
        self.nodes[entry.run_id] = Relative(
            run_id=entry.run_id,
            relation=relation,
            status=entry.status,
            problem=entry.problem,
            workflow=entry.workflow,
            label=entry.label,
            started=entry.timing.started if entry.timing else None,
            cost=entry.cost,
            folder=str(folder) if folder else None,
        )


def _age(entry: Entry) -> tuple[str, str]:
    return entry.run_id[:16], entry.timing.started if entry.timing else ""


def _indexed_children(store: Store, parents: set[str]) -> Iterator[Entry]:
    ids = [] if store.is_exported else sorted(parents)
    for start in range(0, len(ids), _AT_ONCE):
        yield from find_runs(store, Filter(linked_to=ids[start : start + _AT_ONCE])).entries


def _unindexed(store: Store) -> Iterator[Entry]:
    """Yield the runs whose links no index has: exported ones, and damaged ones."""
    fitting = Filter() if store.is_exported else Filter(statuses=["unreadable", "newer"])
    for entry in find_runs(store, fitting).entries:
        yield _with_links(entry, store.folder(entry.run_id))


def _with_links(entry: Entry, folder: Path) -> Entry:
    """Add a damaged run's links, if its log still has the early line that holds them."""
    if entry.problem is None:
        return entry
    with suppress(DamagedRun):
        for line in islice(LogReader(folder).lines(), _BEFORE_ADMISSION):
            with suppress(*UNREADABLE):
                if links := msgspec.json.decode(line, type=_LinksField).links:
                    return structs.replace(entry, links={k: v.run for k, v in links.items()})
    return entry
