"""A second mark, for a process that clears its environment. Only Linux has it.

Linux hands down a limit on file locks that it has not enforced since 2.4.25. The limit survives
exec, a new session and the loss of a parent, so a huge number in it can say whose a process is.
"""

import hashlib
import resource
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache, partial

_RLIMIT_LOCKS = 10
_CHILD_BITS = 20


@lru_cache
def _of_run(run_id: str) -> int:
    """Hash a run id to 42 bits with the top one set, which is no limit that a person chooses."""
    return 1 << 41 | int.from_bytes(hashlib.sha256(run_id.encode()).digest()[:5])


@contextmanager
def marking(run_id: str, child: int, *, is_alone: bool) -> Iterator[Callable[[], None] | None]:
    """Start the child in here, with what this yields as its `preexec_fn`.

    A `preexec_fn` costs a fork of the whole runner. So with `is_alone`, when no other thread can
    start a program meanwhile, the runner sets the mark on itself for the child to inherit.
    """
    own = resource.getrlimit(_RLIMIT_LOCKS) if sys.platform == "linux" else None
    if own is None or own[1] != resource.RLIM_INFINITY:
        yield None
        return
    mark = _of_run(run_id) << _CHILD_BITS | child % (1 << _CHILD_BITS)
    set_mark = partial(resource.setrlimit, _RLIMIT_LOCKS, (mark, own[1]))
    if not is_alone:
        yield set_mark  # one C call, so it needs no lock of any thread
        return
    try:
        set_mark()
        yield None
    finally:
        resource.setrlimit(_RLIMIT_LOCKS, own)


def marked_child(pid: int, run_id: str) -> int | None:
    """Return which child of the run the process comes from, by its mark."""
    if sys.platform != "linux":
        return None
    try:
        found = resource.prlimit(pid, _RLIMIT_LOCKS)[0]
    except OSError:  # it has gone, or is another user's
        return None
    return found % (1 << _CHILD_BITS) if found >> _CHILD_BITS == _of_run(run_id) else None


def is_child(marked: int, child: int | None) -> bool:
    """Whether a mark is that child's. With no `child`, any child of the run counts."""
    return child is None or marked == child % (1 << _CHILD_BITS)
