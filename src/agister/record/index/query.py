"""Find runs among many. The SQLite index is only a cache, and mends or rebuilds itself."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from agister.common.errors import AgisterError
from agister.common.exact_text import readable
from agister.common.home import state_folder
from agister.record.index.entries import Entry, Filter, microseconds, started_at
from agister.record.index.update import PER_MICROSECOND, Indexer
from agister.record.store import Store

_FILE = "runs-2.sqlite"  # a new layout takes a new name, so that versions can share a home
_EARLIER_FILES = ("runs-1.sqlite",)
_TIMEOUT = 120  # seconds; another process may be building it
_LINKS_AT_ONCE = 200
_MAX_INTEGER = 2**63 - 1
_DAMAGE = (sqlite3.DatabaseError, msgspec.MsgspecError, ValueError, TypeError)


class Page(NamedTuple):
    entries: list[Entry]  # newest first
    has_more: bool


class _Query(NamedTuple):
    fitting: Filter
    limit: int | None
    offset: int
    before: str | None


def find_runs(
    store: Store,
    fitting: Filter | None = None,
    *,
    limit: int | None = None,
    offset: int = 0,
    before: str | None = None,
) -> Page:
    """Return a page of the runs that fit. With `before`, only those older than that run."""
    query = _Query(fitting or Filter(), limit, offset, before)
    if not store.is_exported and store.runs.is_dir():
        with suppress(OSError, *_DAMAGE):  # a read-only home or a full disk
            return _from_file(store, state_folder(store.home, "index") / _FILE, query)
    try:
        return _search(store, ":memory:", query)
    except sqlite3.OperationalError as error:
        fix = "use a Python whose SQLite has FTS5"
        raise AgisterError(f"the runs cannot be searched ({error})", fix) from None


def runs_linked_to(store: Store, run_ids: list[str]) -> Iterator[Entry]:
    """Yield the runs that link to any of those. One that links to several may come twice."""
    for start in range(0, len(run_ids), _LINKS_AT_ONCE):
        batch = run_ids[start : start + _LINKS_AT_ONCE]
        yield from find_runs(store, Filter(linked_to=batch)).entries


def forget_deleted(store: Store) -> None:
    """Erase deleted runs from the index, as a run may have been deleted for what it held."""
    for name in _EARLIER_FILES:  # the version that reads one builds it again
        with suppress(OSError):
            (store.home / "index" / name).unlink()
    if (path := store.home / "index" / _FILE).is_file():
        try:
            with _opened(str(path)) as database:
                Indexer(database, store, is_on_disk=True).catch_up()
                # This overwrites the words of runs that are gone, which are only marked as such.
                database.execute("INSERT INTO words (words) VALUES ('optimize')")
        except _DAMAGE:
            with suppress(OSError):
                path.unlink()


def _opened(place: str) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(place, timeout=_TIMEOUT, isolation_level=None))


def _from_file(store: Store, path: Path, query: _Query) -> Page:
    try:
        return _search(store, str(path), query)
    except _DAMAGE as error:
        if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY:
            raise
    for part in (path, path.with_name(f"{_FILE}-journal")):
        part.unlink(missing_ok=True)
    return _search(store, str(path), query)


def _search(store: Store, place: str, query: _Query) -> Page:
    with _opened(place) as database:
        indexer = Indexer(database, store, is_on_disk=place != ":memory:")
        indexer.catch_up()
        rows = _select(database, query)
        while indexer.refresh([run_id for run_id, _ in rows]):
            rows = _select(database, query)
    entries = [msgspec.json.decode(entry, type=Entry) for _, entry in rows[: query.limit]]
    return Page(entries, len(rows) > len(entries))


def _select(database: sqlite3.Connection, query: _Query) -> list[tuple[str, bytes]]:
    """Select one more than the limit, to tell whether there are more."""
    since, until = query.fitting.since, query.fitting.until
    bounds = [_rank(microseconds(until)) if until else _MAX_INTEGER]
    if query.before:
        row = database.execute("SELECT rowid FROM runs WHERE id = ?", [query.before]).fetchone()
        # If it was deleted between two pages, its id still gives the second.
        bounds.append(row[0] if row else _rank(started_at(Entry(run_id=query.before, status=""))))
    match = _match(query.fitting)
    source = "words WHERE words MATCH :match AND" if match else "runs WHERE"
    values = {
        "match": match,
        "low": _rank(microseconds(since)) if since else 0,
        "high": min(bounds),
        "limit": -1 if query.limit is None else min(query.limit + 1, _MAX_INTEGER),
        "offset": min(query.offset, _MAX_INTEGER),
    }
    ranks = f"""SELECT rowid FROM {source} rowid >= :low AND rowid < :high
        ORDER BY rowid DESC LIMIT :limit OFFSET :offset"""
    statement = f"SELECT id, entry FROM runs WHERE rowid IN ({ranks}) ORDER BY rowid DESC"
    return database.execute(statement, values).fetchall()


def _rank(micros: int) -> int:
    return max(0, min(micros * PER_MICROSECOND, _MAX_INTEGER))


def _match(fitting: Filter) -> str:
    parts = [f"facets : ({' OR '.join(choices)})" for choices in fitting.facets()]
    for word in readable(fitting.text or "").replace("\0", " ").split():
        # Quoted, so that nothing in it is an operator. A word may be only the start of one.
        if _has_letters(word):
            parts.append('text : "{}" *'.format(word.replace('"', '""')))
    if fitting.text and not _has_letters(fitting.text):
        raise AgisterError(
            "the search has no letter or digit", "give a word to look for", field="search"
        )
    return " AND ".join(parts)


def _has_letters(text: str) -> bool:
    return any(map(str.isalnum, text))
