"""Add files to a knowledge base, and remove them. A document is stored whole or not at all."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from agister.common.errors import AgisterError, BadValue
from agister.common.exact_text import readable
from agister.common.files import MIB, digest
from agister.common.text import listing, suggest
from agister.knowledge.bases import Bases, check_name, ids_of, opened
from agister.knowledge.files import files_under, is_document, read_file, title_and_text
from agister.knowledge.passages import cut
from agister.knowledge.ranking import searchable

_BATCH = 4 * MIB  # characters to a transaction, during which searches may have to wait


class Failure(Struct):
    path: str
    reason: str


class Changes(Struct):
    """What a command did to a base's documents, by their names."""

    base: str
    added: list[str] = []
    updated: list[str] = []
    unchanged: list[str] = []
    removed: list[str] = []
    skipped: list[str] = []  # a folder's files of other types, by their paths
    failed: list[Failure] = []


class _Read(NamedTuple):
    path: Path
    name: str
    title: str
    text: str
    digest: str


def add(home: Path, base: str, paths: Sequence[str]) -> Changes:
    """Add or update those files, and make the base match those folders."""
    check_name(base)
    given = [_absolute(path) for path in paths]
    changes = Changes(base)
    with opened(home, create=True) as bases:
        bases.sql("PRAGMA secure_delete = ON")
        batch: list[_Read] = []
        size = 0
        for read in _changed_files(bases, given, changes):
            batch.append(read)
            if (size := size + len(read.text)) > _BATCH:
                _store(bases, batch, changes)
                batch, size = [], 0
        _store(bases, batch, changes)
        stored = _stored(bases, base)
        folders = list(filter(_has_entries, given))
        in_folders = (path for path in stored if any(each in path.parents for each in folders))
        changes.removed = [stored[path][0] for path in in_folders if _is_gone(path)]
        _delete(bases, base, changes.removed)
    if not (changes.added or changes.updated or changes.unchanged or changes.removed):
        if not changes.failed:
            cause = f"there is no Markdown, text, HTML or PDF file in {listing(paths, 3)}"
            raise AgisterError(cause, "name a text file of another type by itself")
        reasons = [f"{each.path} {each.reason}" for each in changes.failed]
        raise AgisterError("nothing was added:\n  " + "\n  ".join(reasons))
    return changes


def remove(home: Path, base: str, documents: Sequence[str]) -> Changes:
    """Remove documents by name, file or folder. With none named, remove the whole base."""
    with opened(home) as bases:
        bases.sql("PRAGMA secure_delete = ON")
        bases.require([base])
        stored = {name: path for path, (name, _) in _stored(bases, base).items()}
        names = [name for each in documents for name in _named(base, stored, each)]
        changes = Changes(base, removed=sorted(set(names) if documents else stored))
        _delete(bases, base, changes.removed)
    return changes


def _named(base: str, stored: dict[str, Path], wanted: str) -> list[str]:
    if (name := wanted) in stored or (name := wanted.removeprefix(f"{base}/")) in stored:
        return [name]
    place = _absolute(wanted)
    if names := [name for name, path in stored.items() if path.is_relative_to(place)]:
        return names
    cause = f"{base} has no document {wanted!r}, and nothing was removed"
    raise AgisterError(cause, suggest(wanted, stored), category="not_found")


def _absolute(typed: str) -> Path:
    if not typed:  # as from an unset variable; it would mean the current folder
        raise AgisterError("a path is empty", "name a file or a folder")
    return Path(os.path.realpath(os.path.expanduser(typed)))  # noqa: PTH111 (that may raise)


def _has_entries(folder: Path) -> bool:
    """A folder that is missing or empty may have moved, or be a drive that is not mounted."""
    with suppress(OSError):
        return any(not each.name.startswith(".") for each in folder.iterdir())  # as .DS_Store
    return False


def _is_gone(path: Path) -> bool:
    with suppress(OSError):  # behind a folder that cannot be entered, it may still be there
        try:
            path.lstat()
        except (FileNotFoundError, NotADirectoryError):
            return True
    return False


def _stored(bases: Bases, base: str) -> dict[Path, tuple[str, str]]:
    rows = bases.sql("SELECT path, name, digest FROM documents WHERE base = ?", [base])
    return {Path(os.fsdecode(path)): (name, known) for path, name, known in rows}


def _files(given: list[Path], changes: Changes) -> Iterator[tuple[Path, Path]]:
    """Yield each file, with the folder from which its name counts."""
    for path in given:
        if not os.path.isdir(path):  # noqa: PTH112 (Path's raises for a closed folder)
            yield path, path.parent
            continue
        for file in files_under(path, lambda error: _fail(changes, error.filename, error)):
            if is_document(file):
                yield file, path.parent
            else:
                changes.skipped.append(readable(str(file)))


def _changed_files(bases: Bases, given: list[Path], changes: Changes) -> Iterator[_Read]:
    stored = _stored(bases, changes.base)
    starts: dict[Path, Path] = {}
    for path, start in _files(given, changes):
        starts.setdefault(path, start)
    for path, start in starts.items():
        try:
            data = read_file(path)
            name, known = stored.get(path, (readable(str(path.relative_to(start))), None))
            if known == (now := digest(data)):
                changes.unchanged.append(name)
            else:
                yield _Read(path, name, *title_and_text(path, data), now)
        except (OSError, BadValue, AgisterError) as error:
            _fail(changes, path, error)


def _fail(changes: Changes, path: Path | str, error: Exception) -> None:
    reason = f"is left out: {error}" if isinstance(error, AgisterError) else str(error)
    if isinstance(error, OSError):
        reason = f"cannot be read ({(error.strerror or '').lower()}); check that path"
    changes.failed.append(Failure(readable(str(path)), reason))


def _store(bases: Bases, batch: list[_Read], changes: Changes) -> None:
    now = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"
    with bases.transaction("IMMEDIATE"):
        for read in batch:
            key = [changes.base, os.fsencode(read.path)]
            row = bases.sql(
                "SELECT name FROM documents WHERE base = ? AND path = ?", key
            ).fetchone()
            name = row[0] if row else _free_name(bases, changes.base, read)
            was_there = _delete_one(bases, changes.base, name)
            (changes.updated if was_there else changes.added).append(name)
            passages = list(cut(read.text))
            document = bases.sql(
                "INSERT INTO documents VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)",
                [changes.base, name, key[1], read.title, read.digest, now, len(passages)],
            ).lastrowid
            assert document is not None
            title = searchable(read.title)
            for row_id, (start, text) in enumerate(passages, ids_of(document)[0] + 1):
                bases.sql("INSERT INTO passages VALUES (?, ?, ?)", [row_id, start, text])
                words = [row_id, title, searchable(text)]
                bases.sql("INSERT INTO words (rowid, title, text) VALUES (?, ?, ?)", words)


def _free_name(bases: Bases, base: str, read: _Read) -> str:
    """Put folders before the name until it is free. A file that was moved keeps its name."""
    parts = [readable(part) for part in read.path.parts[1:]]
    for depth in range(read.name.count("/") + 1, len(parts) + 1):
        name = "/".join(parts[-depth:])
        holders = bases.documents(base, name)
        if not holders or (holders[0].digest == read.digest and _is_gone(Path(holders[0].path))):
            return name
    return f"{read.name} ({digest(os.fsencode(read.path))[-8:]})"


def _delete(bases: Bases, base: str, names: list[str]) -> None:
    if names:
        with bases.transaction("IMMEDIATE"):
            for name in names:
                _delete_one(bases, base, name)
            # This overwrites their words, which until then are only marked as gone.
            bases.sql("INSERT INTO words (words) VALUES ('optimize')")


def _delete_one(bases: Bases, base: str, name: str) -> bool:
    row = bases.sql("SELECT id FROM documents WHERE base = ? AND name = ?", [base, name]).fetchone()
    if row:
        bases.sql("DELETE FROM words WHERE rowid BETWEEN ? AND ?", ids_of(row[0]))
        bases.sql("DELETE FROM passages WHERE id BETWEEN ? AND ?", ids_of(row[0]))
        bases.sql("DELETE FROM documents WHERE id = ?", row)
    return bool(row)
