"""The machine's processes. On Linux they are read from /proc, at a tenth of psutil's cost."""

import os
import sys
from contextlib import suppress
from typing import NamedTuple

_HAS_PROC = sys.platform == "linux"
_FORKED_WITHOUT_EXEC = 0x40  # among the flags in /proc/PID/stat
# Spares reading every process after every step. A pid that is used again gets a new inode.
_starts: dict[tuple[int, int], int | None] = {}


class ProcessStatus(NamedTuple):
    parent: int
    session: int
    started: int  # in ticks since boot; 0 where that is not known
    is_zombie: bool
    is_before_exec: bool = False  # only Linux tells


def other_pids(since: int = 0) -> list[int]:
    """List the other processes. On Linux, those that started before `since` are left out."""
    global _starts
    if not _HAS_PROC:
        import psutil

        return [pid for pid in psutil.pids() if pid != os.getpid()]
    with os.scandir("/proc") as listing:
        present = [(int(each.name), each.inode()) for each in listing if each.name.isdigit()]
    known, own = _starts, os.getpid()
    _starts = starts = {key: known[key] if key in known else _start_of(key[0]) for key in present}
    return [pid for (pid, _), at in starts.items() if pid != own and (at is None or at >= since)]


def start_of(pid: int) -> int:
    """Return when a process started, as a value for `since`, or 0 if that is not known."""
    return (_start_of(pid) or 0) if _HAS_PROC else 0


def _start_of(pid: int) -> int | None:
    status = process_status(pid)
    return status.started if status else None


def process_status(pid: int) -> ProcessStatus | None:
    """Look a process up. Returns None if it has gone or may not be read."""
    if _HAS_PROC:
        with suppress(OSError, IndexError):
            descriptor = os.open(f"/proc/{pid}/stat", os.O_RDONLY)
            try:
                # The name in brackets comes first, and may hold anything.
                fields = os.read(descriptor, 2048).rpartition(b") ")[2].split(maxsplit=20)
            finally:
                os.close(descriptor)
            parent, session, flags, started = (int(fields[at]) for at in (1, 3, 6, 19))
            is_before_exec = bool(flags & _FORKED_WITHOUT_EXEC)
            return ProcessStatus(parent, session, started, fields[0] == b"Z", is_before_exec)
        return None
    import psutil

    with suppress(psutil.Error, OSError):
        process = psutil.Process(pid)
        is_zombie = process.status() == psutil.STATUS_ZOMBIE
        return ProcessStatus(process.ppid(), os.getsid(pid), 0, is_zombie)
    return None


def variable_of(pid: int, name: str) -> str | None:
    if _HAS_PROC:
        with suppress(OSError), open(f"/proc/{pid}/environ", "rb") as file:  # noqa: PTH123
            _, found, rest = (b"\0" + file.read()).partition(f"\0{name}=".encode())
            return os.fsdecode(rest.partition(b"\0")[0]) if found else None
        return None
    import psutil

    with suppress(psutil.Error, OSError):
        return psutil.Process(pid).environ().get(name)
    return None
