"""Which files want which keys. It is kept in a cache, and only changed files are read again."""

import marshal
import os
import stat
import sys
import time
import zlib
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from msgspec import Struct, structs

from agister.common.errors import BadValue
from agister.common.files import digest, write_atomically
from agister.guards import test_names
from agister.guards.impact.graph.keys import SOURCE_ENDINGS
from agister.guards.impact.graph.scanning import facts_of, is_scanned
from agister.guards.tree import Tree

Stamp = tuple[int, int, int, int]

_FILE_NAME = "import-graph"
_CLOCK_TICK_NS = 2_000_000_000  # the coarsest that a file system has
_MAX_ABSENT = 200  # each costs a git process


class Entry(Struct, gc=False):
    number: int  # a file gets a new one when its text changes
    stamp: Stamp | None  # None if an edit might leave it the same
    digest: str
    aliases: tuple[tuple[str, str], ...]
    doubt: str


class Index(Struct):
    files: dict[str, Entry] = {}
    # Numbers with spaces between, which load far faster than lists. Some are no file's any more.
    wanted_by: dict[str, str] = {}
    next_number: int = 0
    retired: int = 0  # how many numbers were dropped from those


def current_index(tree: Tree, cache_folder: Path | None) -> tuple[Index, list[str]]:
    """Return the index of a tree, and the tree's links."""
    index = _load(cache_folder / _FILE_NAME) if cache_folder else Index()
    known = index.files
    stamps, links = _stamps(tree)
    index.files, wanted = {}, defaultdict[str, list[str]](list)
    for path, stamp in stamps.items():
        entry = known.get(path)
        if entry is None or stamp is None or entry.stamp != stamp:
            entry = _read(tree, path, stamp, entry, index, wanted)
        index.files[path] = entry
    for key, numbers in wanted.items():
        index.wanted_by[key] = " ".join([index.wanted_by.get(key, ""), *numbers])
    if cache_folder and index.files != known:
        _forget_old_versions(index)
        with suppress(OSError):  # without a cache, the next call is only slower
            _save(index, cache_folder / _FILE_NAME)
    return index, links


def _stamps(tree: Tree) -> tuple[dict[str, Stamp | None], list[str]]:
    stamps: dict[str, Stamp | None] = {}
    links, root, settled = [], f"{tree.root}/", time.time_ns() - _CLOCK_TICK_NS
    absent = {path for path in tree.stored if not os.path.lexists(root + path)}
    # What a sparse checkout leaves out cannot be run either.
    for path in sorted(tree.files - absent if len(absent) > _MAX_ABSENT else tree.files):
        stamp, kind = None, tree.stored[path].kind if path in tree.stored else None
        if kind is None:
            try:
                status = os.lstat(root + path)
            except OSError:
                kind = "file"  # reading it will say what is wrong
            else:
                if not stat.S_ISREG(status.st_mode):
                    kind = tree.kind(path)
                elif status.st_ctime_ns < settled:
                    stamp = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
        if kind == "link":
            links.append(path)
        if kind != "submodule" and is_scanned(path):
            stamps[path] = stamp
    return stamps, links


def _read(
    tree: Tree,
    path: str,
    stamp: Stamp | None,
    old: Entry | None,
    index: Index,
    wanted: defaultdict[str, list[str]],
) -> Entry:
    try:
        data = tree.read(path)
    except BadValue as error:
        # It is tried again each time, and wants nothing.
        return Entry(-1, None, "", (), error.cause if path.endswith(SOURCE_ENDINGS) else "")
    content = digest(data)[-32:]
    if old and old.digest == content:
        return structs.replace(old, stamp=stamp)
    facts = facts_of(path, data)
    number = str(index.next_number)
    index.next_number += 1
    for key in facts.wants:
        wanted[key].append(number)
    return Entry(int(number), stamp, content, tuple(facts.aliases), facts.doubt)


def _forget_old_versions(index: Index) -> None:
    """Drop the numbers that no file has, once they are as many as those in use."""
    unused = index.next_number - len(index.files)
    if unused - index.retired > len(index.files):
        in_use = {str(entry.number) for entry in index.files.values()}
        kept = (
            (key, [n for n in text.split() if n in in_use]) for key, text in index.wanted_by.items()
        )
        index.wanted_by = {key: " ".join(numbers) for key, numbers in kept if numbers}
        index.retired = unused


def _save(index: Index, file: Path) -> None:
    """Write with marshal, which unlike msgpack takes a path that is not UTF-8."""
    files = {path: structs.astuple(entry) for path, entry in index.files.items()}
    data = marshal.dumps((files, index.wanted_by, index.next_number, index.retired))
    file.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(file, _checksum(data) + data)


def _load(file: Path) -> Index:
    with suppress(OSError):
        data = file.read_bytes()
        if data[:4] == _checksum(data[4:]):
            files, *rest = marshal.loads(data[4:])
            return Index({path: Entry(*fields) for path, fields in files.items()}, *rest)
    return Index()


def _checksum(data: bytes) -> bytes:
    """Sum the data and the code that made it, so that no other version's cache is trusted."""
    modules = [*sorted(Path(__file__).parent.glob("*.py")), Path(test_names.__file__)]
    code = b"".join([sys.version.encode(), *map(Path.read_bytes, modules)])
    return zlib.crc32(data, zlib.crc32(code)).to_bytes(4)
