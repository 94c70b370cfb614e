"""Keep the index up to date with the run folders, without looking at all of them each time.

The store notes in `index/news` each change that it makes to `runs/`, with the folder's change time
before and after. If those notes lead from the time that the index last saw to the present one,
nothing else has changed the folder, and it need not be listed. Listing 100,000 runs after each new
one would take longer than all the rest of `runs list`.
"""

import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import msgspec

from agister.common.files import stamp_of
from agister.record.index.entries import describe, facets_of, started_at
from agister.record.journal import RECORD
from agister.record.log.codec import EVENTS
from agister.record.model import LIVE
from agister.record.store import NEWS, Store, is_run_id

PER_MICROSECOND = 1024  # a run's rowid is its start, with room for others that share it
FEW = 500  # up to so many runs, looking at each costs less than starting Python
_TABLES = (
    "TABLE IF NOT EXISTS runs (rank INTEGER PRIMARY KEY, id TEXT UNIQUE, stamp, live, entry)",
    "INDEX IF NOT EXISTS live_runs ON runs (id) WHERE live",
    "VIRTUAL TABLE IF NOT EXISTS words USING fts5(facets, text)",
    "TABLE IF NOT EXISTS seen (changed_at, news_read)",
)


class Indexer:
    def __init__(self, database: sqlite3.Connection, store: Store, *, is_on_disk: bool) -> None:
        self._sql = database.execute
        self._store = store
        self._news = store.home / NEWS if is_on_disk else None
        self._checked: set[str] = set()
        self._sql("PRAGMA secure_delete = ON")
        if not self._sql("PRAGMA user_version").fetchone()[0]:
            with self._writing():
                for table in _TABLES:
                    self._sql(f"CREATE {table}")
                self._sql("PRAGMA user_version = 1")

    @contextmanager
    def _writing(self) -> Iterator[None]:
        self._sql("BEGIN IMMEDIATE")
        yield
        self._sql("COMMIT")  # on an error, closing the connection rolls it back

    def catch_up(self) -> None:
        seen = self._sql("SELECT * FROM seen").fetchone() or (None, 0)
        now = self._store.changed_at()  # taken first, so that a later change shows next time
        news, read = self._read_news(seen[1])
        few = not self._sql("SELECT 1 FROM runs LIMIT 1 OFFSET ?", [FEW]).fetchone()
        suspects = {*self._ids("WHERE live"), *(run_id for run_id, _, _ in news)}
        if few or not _notes_connect(seen[0], now, news):
            present, known = set(self._store.every_id()), set(self._ids())
            suspects |= present | known if few else present ^ known
        self.refresh(sorted(suspects))
        if seen != (now, read):
            with self._writing():
                self._sql("DELETE FROM seen")
                self._sql("INSERT INTO seen VALUES (?, ?)", [now, read])

    def _ids(self, which: str = "") -> list[str]:
        return [run_id for (run_id,) in self._sql(f"SELECT id FROM runs {which}")]

    def _read_news(self, start: int) -> tuple[list[tuple[str, int, int]], int]:
        if self._news is None or not self._news.is_file():
            return [], 0
        with self._news.open("rb") as file:
            start = start if start <= file.seek(0, os.SEEK_END) else 0
            file.seek(start)
            whole, end, _ = file.read().rpartition(b"\n")
        notes = (line.split() for line in whole.decode(errors="replace").split("\n"))
        valid = (n for n in notes if len(n) == 3 and is_run_id(n[0]) and "".join(n[1:]).isdecimal())
        return [(n[0], int(n[1]), int(n[2])) for n in valid], start + len(whole + end)

    def refresh(self, run_ids: Iterable[str]) -> bool:
        """Index again those that have changed, each only once. Returns whether any had."""
        unchecked = [run_id for run_id in run_ids if run_id not in self._checked]
        self._checked.update(unchecked)
        stale = [run_id for run_id in unchecked if self._is_stale(run_id)]
        if stale:
            with self._writing():
                for run_id in stale:
                    if self._is_stale(run_id):  # another process may have done it meanwhile
                        self._index(run_id)
        return bool(stale)

    def _is_stale(self, run_id: str) -> bool:
        row = self._sql("SELECT stamp, live FROM runs WHERE id = ?", [run_id]).fetchone()
        if row is None:
            return os.path.lexists(self._store.folder(run_id))
        died = row[1] and not self._store.is_live(run_id)
        return bool(died or row[0] != self._stamp(run_id))

    def _stamp(self, run_id: str) -> str:
        folder = self._store.folder(run_id)
        return repr([os.path.lexists(folder), stamp_of(folder / RECORD), stamp_of(folder / EVENTS)])

    def _index(self, run_id: str) -> None:
        for (rank,) in self._sql("SELECT rank FROM runs WHERE id = ?", [run_id]).fetchall():
            self._sql("DELETE FROM words WHERE rowid = ?", [rank])
            self._sql("DELETE FROM runs WHERE rank = ?", [rank])
        folder, stamp = self._store.folder(run_id), self._stamp(run_id)
        if not os.path.lexists(folder):
            return
        entry, text = describe(folder)
        rank = max(0, min(started_at(entry), 2**52)) * PER_MICROSECOND
        while self._sql("SELECT 1 FROM runs WHERE rank = ?", [rank]).fetchone():
            rank += 1
        row = [rank, run_id, stamp, entry.status in LIVE, msgspec.json.encode(entry)]
        self._sql("INSERT INTO runs VALUES (?, ?, ?, ?, ?)", row)
        words = [rank, " ".join(facets_of(entry)), text]
        self._sql("INSERT INTO words (rowid, facets, text) VALUES (?, ?, ?)", words)


def _notes_connect(start: int | None, end: int, news: list[tuple[str, int, int]]) -> bool:
    reached = {start}
    for _, before, after in sorted(news, key=lambda note: note[1:]):
        if before in reached:
            reached.add(after)
    return end in reached
