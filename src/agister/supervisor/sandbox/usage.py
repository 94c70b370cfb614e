"""Watch how much memory and how many tasks a bubblewrap sandbox uses."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress

from agister.supervisor.confinement import Confinement, Resource

INTERVAL = 0.05  # seconds between two looks
_THREADS = re.compile(rb"^Threads:\s+(\d+)", re.MULTILINE)
_HELD = re.compile(rb"^(?:RssAnon|RssShmem|VmSwap):\s+(\d+)", re.MULTILINE)
_SHARE = re.compile(rb"^(?:Pss_Anon|Pss_Shmem|SwapPss):\s+(\d+)", re.MULTILINE)


def task_ceiling(pids: int | None) -> int:
    """Return the RLIMIT_NPROC that bounds a burst between two looks, or 0 for none.

    It lies above `pids`, so that the watcher sees the excess and the ending has a name. Before
    Linux 5.14 it would count the user's processes outside the sandbox too.
    """
    version = tuple(int(part) for part in re.findall(r"\d+", os.uname().release)[:2])
    return 2 * pids + 2 if pids and version >= (5, 14) else 0


def exceeded(confinement: Confinement, folders: Sequence[int]) -> Resource | None:
    """Say which limit is passed. `folders` are the sandbox's /proc, then those kept in memory."""
    proc, *in_memory = folders
    pids = [name for name in os.listdir(proc) if name.isdigit() and name != "1"]  # noqa: PTH208
    statuses = {pid: _read(proc, f"{pid}/status") for pid in pids}
    if confinement.pids and sum(_sum(_THREADS, s) for s in statuses.values()) > confinement.pids:
        return "pids"
    if not confinement.memory:
        return None
    disks = map(os.statvfs, in_memory)
    room = confinement.memory - sum((d.f_blocks - d.f_bfree) * d.f_frsize for d in disks)
    held = {pid: _sum(_HELD, status) for pid, status in statuses.items()}
    if sum(held.values()) * 1024 <= room:
        return None
    # Pages that a fork shares were counted twice. The exact figure is slower to get.
    shares = (_sum(_SHARE, _read(proc, f"{pid}/smaps_rollup")) or held[pid] for pid in pids)
    return "memory" if sum(shares) * 1024 > room else None


def _sum(pattern: re.Pattern[bytes], text: bytes) -> int:
    return sum(map(int, pattern.findall(text)))


def _read(folder: int, name: str) -> bytes:
    with suppress(OSError), os.fdopen(os.open(name, os.O_RDONLY, dir_fd=folder), "rb") as file:
        return file.read()
    return b""
