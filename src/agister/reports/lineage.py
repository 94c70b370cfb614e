"""The runs that a run comes from, and those that come from it."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

import msgspec
from msgspec import Struct, structs

from agister.record.index.entries import Entry, Filter, describe, entry_of
from agister.record.index.query import find_runs, runs_linked_to
from agister.record.log.codec import DamagedRun
from agister.record.log.reader import UNREADABLE, LogReader
from agister.record.model import Cost, Link
from agister.record.run_folder import RunFolder
from agister.record.store import Store, is_run_id

_KINDS = {
    "reused_from": "reuse",
    "resumed_from": "resume",
    "continued_from": "continuation",
    "opened_from": "open",
}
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
    # An exported run's relatives may lie beside it.
    is_stored = run.folder.parent.resolve() == store.runs.resolve()
    family = _Family([store] if is_stored else [Store(store.home, run.folder.parent), store])
    entry = entry_of(run.record, own)
    family.add(entry, run.folder, "self")
    family.add_ancestors(entry)
    family.add_descendants(own)
    return Lineage(own, list(family.nodes.values()), list(family.edges))


class _Family:
    def __init__(self, stores: list[Store]) -> None:
        self._stores = stores
        self.nodes: dict[str, Relative] = {}
        self.edges: dict[Edge, None] = {}

    def add_ancestors(self, own: Entry) -> None:
        waiting = [own]
        for child in waiting:
            for kind, parent in child.links.items():
                self.edges[Edge(parent, child.run_id, _KINDS.get(kind, kind))] = None
                if parent not in self.nodes:
                    entry, folder = self._look_up(parent)
                    self.add(entry, folder, "ancestor")
                    waiting.append(entry)

    def add_descendants(self, start: str) -> None:
        unindexed = {store: list(_unindexed(store)) for store in self._stores}
        seen, parents = {start}, {start}
        while parents:
            children = []
            for store in self._stores:
                indexed = () if store.is_exported else runs_linked_to(store, sorted(parents))
                for entry in (*indexed, *unindexed[store]):
                    if not parents.isdisjoint(entry.links.values()):
                        children.append((entry, store.folder(entry.run_id)))
            for entry, folder in sorted(children, key=lambda pair: _age(pair[0])):
                self.add(entry, folder, "descendant")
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

    def add(self, entry: Entry, folder: Path | None, relation: str) -> None:
        if entry.run_id in self.nodes:
            return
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
