"""Keep a value that was computed from files, until one of those files changes."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Generic, TypeVar

T = TypeVar("T")
_Stamp = tuple[int, int, int]  # inode, size and the time of the last change

_SECOND = 10**9
_CLOCK_TICK = _SECOND // 50  # longer than that of any kernel's clock for files


class Stamped(Generic[T]):
    def __init__(self, compute: Callable[[], tuple[T, list[Path]]]) -> None:
        """`compute` gives the value, and the files and folders that it depends on."""
        self._compute = compute
        self._known: tuple[T, dict[Path, _Stamp | None]] | None = None

    def get(self) -> T:
        if self._known and all(_stamp(path) == was for path, was in self._known[1].items()):
            return self._known[0]
        started = time.time_ns()
        value, sources = self._compute()
        stamps = {path: _stamp(path) for path in sources}
        is_trusted = all(is_settled(stamp[2], started) for stamp in stamps.values() if stamp)
        self._known = (value, stamps) if is_trusted else None
        return value


def _stamp(path: Path) -> _Stamp | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_ctime_ns


def is_settled(changed: int, moment: int) -> bool:
    """Whether a change after `moment` would get a later time. Some disks count in seconds."""
    return changed + (_CLOCK_TICK if changed % _SECOND else 2 * _SECOND) < moment
