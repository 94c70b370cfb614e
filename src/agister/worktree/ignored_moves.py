"""Notice when a step moves an ignored file, such as `.env`, into the content.

To git the file under its new name is simply new, so taking the step back would delete it.
"""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from heapq import nsmallest
from pathlib import Path
from typing import NamedTuple

from agister.common.files import digest

_SMALL = 64 * 1024
_MAX_READ = 500
_MAX_STAMPED = 20_000


class Fingerprint(NamedTuple):
    mode: int
    size: int
    digest: str


class Moved(NamedTuple):
    """The ignored file `path` had the first `size` bytes of what is now at `to`."""

    path: str
    mode: int
    size: int
    to: str


class IgnoredFiles:
    """Recognises an ignored file under a new name, by its inode, size and time.

    A small one is also known by its bytes, in case it was copied or added to. The files nearest
    the root come first, since the deep ones are installed packages.
    """

    def __init__(self, root: Path, paths: Iterable[str]) -> None:
        self.small: dict[str, Fingerprint] = {}
        self._root = root
        self._by_stamp: dict[tuple[int, int, int], tuple[str, int]] = {}
        for path in nsmallest(_MAX_STAMPED, paths, key=lambda path: path.count("/")):
            with suppress(OSError):
                self._note(path, os.lstat(f"{root}/{path}"))

    def _note(self, path: str, status: os.stat_result) -> None:
        if not stat.S_ISREG(status.st_mode):
            return
        self._by_stamp[_stamp(status)] = path, status.st_mode
        if 0 < status.st_size <= _SMALL and len(self.small) < _MAX_READ:
            data = (self._root / path).read_bytes()
            self.small[path] = Fingerprint(status.st_mode, len(data), digest(data))

    def moved_to(self, written: list[str]) -> Iterator[Moved]:
        """Yield the ignored files that have left their place for one of these regular files."""
        for to in written:
            stamp = _stamp((self._root / to).lstat())
            path, mode = self._by_stamp.get(stamp, (to, 0))
            if path != to and not self._has_stamp(path, stamp):
                del self._by_stamp[stamp]
                self.small.pop(path, None)
                yield Moved(path, mode, stamp[1], to)
        for path, was in list(self.small.items()) if written else ():
            if starts_as(self._root / path, was):
                continue
            if holder := next((to for to in written if starts_as(self._root / to, was)), None):
                del self.small[path]
                yield Moved(path, was.mode, was.size, holder)

    def _has_stamp(self, path: str, stamp: tuple[int, int, int]) -> bool:
        try:
            return _stamp((self._root / path).lstat()) == stamp
        except OSError:
            return False


def starts_as(file: Path, was: Fingerprint) -> bool:
    with suppress(OSError):
        if file.is_file() and file.stat().st_size >= was.size:
            with file.open("rb") as source:
                return digest(source.read(was.size)) == was.digest
    return False


def _stamp(status: os.stat_result) -> tuple[int, int, int]:
    return status.st_ino, status.st_size, status.st_mtime_ns
