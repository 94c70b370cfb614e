"""Kernel file locks. They end with the last process that has them, so they cannot go stale."""

import fcntl
import os
from pathlib import Path

FORKS_LOCK = "lock"  # in `forks/<id>`: a live run has it locked, so that nothing there is pruned


def try_lock(descriptor: int, *, exclusive: bool) -> bool:
    try:
        fcntl.flock(descriptor, (fcntl.LOCK_EX if exclusive else fcntl.LOCK_SH) | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def is_owned(path: Path) -> bool:
    """Whether some process has `path` locked exclusively."""
    try:
        descriptor = os.open(path, os.O_RDONLY)
    except (FileNotFoundError, PermissionError):
        return False
    try:
        return not try_lock(descriptor, exclusive=False)
    finally:
        os.close(descriptor)
