"""Find what earlier councils of a repository left. The index is a cache, and rebuilds itself."""

import sqlite3
from collections.abc import Callable, Collection, Iterable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import msgspec

from agister.common.exact_text import readable
from agister.common.home import state_folder
from agister.knowledge import ranking
from agister.knowledge.bases import BITS, ids_of
from agister.knowledge.memory.fold import (
    EVERY_COUNCIL,
    Kept,
    KeptSource,
    Thing,
    file_named,
    things_of,
)
from agister.record.index.entries import Filter, started_at
from agister.record.index.query import find_runs
from agister.record.model import LIVE
from agister.record.run_folder import readable_runs
from agister.record.store import Store

T = TypeVar("T")
_FILE = "memory-1.sqlite"  # a new layout takes a new name
_WAIT_SECONDS = 60
_DAMAGE = (sqlite3.DatabaseError, msgspec.MsgspecError)
_TABLES = (
    "TABLE runs (id TEXT PRIMARY KEY, place TEXT)",
    "TABLE things (id INTEGER PRIMARY KEY, run, place, started, kind, owner, identity, body)",
    "INDEX things_of_run ON things (run)",
    "INDEX things_of_kind ON things (place, kind, identity)",
    "TABLE cites (thing, reference, PRIMARY KEY (thing, reference))",
    "INDEX citing ON cites (reference)",
    "TABLE passages (id INTEGER PRIMARY KEY, start INTEGER, text TEXT)",
    ranking.TABLE,
)


class Asker(NamedTuple):
    """Who recalls, which decides what can be found."""

    place: str  # the repository's git directory, or the folder outside git
    owner: str
    besides: Collection[str] = ()  # runs to leave out


class Hit(NamedTuple):
    body: Any  # of the kind that was asked for
    number: int  # of the passage
    text: str
    score: float


def recall(store: Store, asker: Asker, question: Callable[["Index"], T]) -> T:
    """Bring the index up to date with the repository's finished runs, and put a question to it."""

    def ask(place: Path | str) -> T:
        with _connected(place) as database:
            index = Index(database, asker)
            index.catch_up(store)
            return question(index)

    with suppress(OSError, *_DAMAGE):  # a read-only home or a full disk
        path = state_folder(store.home, "index") / _FILE
        try:
            return ask(path)
        except _DAMAGE as error:
            if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY:
                raise
        _discard(path)
        return ask(path)
    return ask(":memory:")


def among(things: Iterable[Thing], asker: Asker, question: Callable[["Index"], T]) -> T:
    """Put a question to things that are not in the index, such as those of a live run."""
    with _connected(":memory:") as database:
        index = Index(database, asker)
        for thing in things:
            index.add(thing, 0)
        return question(index)


def forget_deleted_runs(store: Store) -> None:
    """Erase what deleted runs left, as a run may have been deleted for what it held."""
    if (path := store.home / "index" / _FILE).is_file():
        try:
            with _connected(path) as database:
                known = {run_id for (run_id,) in database.execute("SELECT id FROM runs")}
                Index(database, Asker("", "")).forget(known - set(store.every_id()))
        except _DAMAGE:
            with suppress(OSError):
                _discard(path)


def _connected(place: Path | str) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(place, timeout=_WAIT_SECONDS, isolation_level=None))


def _discard(path: Path) -> None:
    for part in (path, path.with_name(f"{_FILE}-journal")):
        part.unlink(missing_ok=True)


class Index:
    """On an error, closing the connection rolls back what was begun."""

    def __init__(self, database: sqlite3.Connection, asker: Asker) -> None:
        self._database, self._sql, self._asker = database, database.execute, asker
        self._place = readable(asker.place)
        self._sql("PRAGMA secure_delete = ON")
        self._sql("BEGIN IMMEDIATE")
        if not self._sql("PRAGMA user_version").fetchone()[0]:
            for table in _TABLES:
                self._sql(f"CREATE {table}")
            self._sql("PRAGMA user_version = 1")
        self._sql("COMMIT")

    def catch_up(self, store: Store) -> None:
        entries = find_runs(store, Filter(places=[self._asker.place])).entries
        ended = {entry.run_id: entry for entry in entries if entry.status not in LIVE}
        # Not by `ended`: a run may have ended since, and another process may have added it.
        self.forget({run for run in self._known() if not store.folder(run).is_dir()})
        self._sql("BEGIN IMMEDIATE")
        for run in readable_runs(store, sorted(ended.keys() - self._known())):
            self._sql("INSERT OR REPLACE INTO runs VALUES (?, ?)", [run.folder.name, self._place])
            if not (run.record.request.unattended or run.record.request.dry_run):
                for thing in things_of(run):
                    self.add(thing, started_at(ended[run.folder.name]))
        self._sql("COMMIT")

    def _known(self) -> set[str]:
        return {run for (run,) in self._sql("SELECT id FROM runs WHERE place = ?", [self._place])}

    def add(self, thing: Thing, started: int) -> None:
        body = thing.body
        row = [body.run, self._place, started, *thing[:3], msgspec.json.encode(body)]
        number = self._sql("INSERT INTO things VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", row).lastrowid
        assert number is not None
        for cited in () if isinstance(body, KeptSource) else body.cites:
            link = [number, file_named(cited.reference)]
            self._sql("INSERT OR IGNORE INTO cites VALUES (?, ?)", link)
        for row_id, (start, text) in enumerate(thing.passages, ids_of(number)[0] + 1):
            self._sql("INSERT INTO passages VALUES (?, ?, ?)", [row_id, start, text])
            words = [row_id, ranking.searchable(thing.title), ranking.searchable(text)]
            self._sql("INSERT INTO words (rowid, title, text) VALUES (?, ?, ?)", words)

    def forget(self, run_ids: set[str]) -> None:
        if not run_ids:
            return
        self._sql("BEGIN IMMEDIATE")
        for run_id in run_ids:
            for (number,) in self._sql("SELECT id FROM things WHERE run = ?", [run_id]).fetchall():
                self._sql("DELETE FROM words WHERE rowid BETWEEN ? AND ?", ids_of(number))
                self._sql("DELETE FROM passages WHERE id BETWEEN ? AND ?", ids_of(number))
                self._sql("DELETE FROM cites WHERE thing = ?", [number])
            self._sql("DELETE FROM things WHERE run = ?", [run_id])
            self._sql("DELETE FROM runs WHERE id = ?", [run_id])
        self._sql("INSERT INTO words (words) VALUES ('optimize')")  # overwrites their words
        self._sql("COMMIT")

    def _visible(self, kind: str) -> tuple[str, list[object]]:
        """Select the ids of the newest thing of each identity that the asker may recall."""
        besides = list(self._asker.besides)
        statement = f"""SELECT id FROM (SELECT id, max(started) FROM things
            WHERE place = ? AND kind = ? AND owner IN (?, ?)
            AND run NOT IN ({", ".join("?" * len(besides))}) GROUP BY identity)"""
        return statement, [self._place, kind, self._asker.owner, EVERY_COUNCIL, *besides]

    def search(self, kind: str, query: str, limit: int) -> list[Hit]:
        terms, (visible, values) = ranking.terms_of(query), self._visible(kind)
        self._sql("BEGIN")
        rows = self._sql("SELECT count(*) FROM passages").fetchone()[0]
        where, hits = f"rowid >> {BITS} IN ({visible})", []
        for row, score in ranking.best(self._database, terms, rows, limit, where, values):
            statement = "SELECT body, text FROM things t, passages p WHERE t.id = ? AND p.id = ?"
            body, text = self._sql(statement, [row >> BITS, row]).fetchone()
            hits.append(Hit(_decoded(body), row % (1 << BITS), text, score))
        self._sql("COMMIT")
        return hits

    def citing(self, kind: str, reference: str, limit: int) -> list[Any]:
        """Return the newest things that cite a file or a source."""
        visible, values = self._visible(kind)
        statement = f"""SELECT body FROM things JOIN cites ON thing = id
            WHERE reference = ? AND id IN ({visible}) ORDER BY started DESC, id LIMIT ?"""
        rows = self._sql(statement, [file_named(readable(reference)), *values, limit])
        return [_decoded(body) for (body,) in rows]

    def source(self, reference: str) -> tuple[Any, list[tuple[int, str]]] | None:
        """Return the newest copy of a source, with its passages."""
        visible, values = self._visible("source")
        statement = f"SELECT id, body FROM things WHERE identity = ? AND id IN ({visible})"
        if (row := self._sql(statement, [readable(reference), *values]).fetchone()) is None:
            return None
        statement = "SELECT start, text FROM passages WHERE id BETWEEN ? AND ? ORDER BY id"
        return _decoded(row[1]), self._sql(statement, ids_of(row[0])).fetchall()


def _decoded(body: bytes) -> Any:
    return msgspec.json.decode(body, type=Kept)
