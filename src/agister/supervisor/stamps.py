"""A second mark, for a process that clears its environment. Only Linux has it.

Linux hands down a limit on file locks that it has not enforced since 2.4.25. The limit survives
exec, a new session and the loss of a parent, so a huge number in it can say whose a process is.
"""

import hashlib
import resource
import sys
from collections.abc import Callable
from functools import partial

_RLIMIT_LOCKS = 10
_CHILD_BITS = 20


def _of_run(run_id: str) -> int:
    """42 bits with the top one set, so no stamp is a limit that somebody would choose."""
    return 1 << 41 | int.from_bytes(hashlib.sha256(run_id.encode()).digest()[:5])


def _stamp(run_id: str, child: int) -> int:
    return _of_run(run_id) << _CHILD_BITS | child % (1 << _CHILD_BITS)


def stamper(run_id: str, child: int) -> Callable[[], None] | None:
    """What a child calls before its exec. It is one C call, so it needs no lock of any thread."""
    if sys.platform != "linux" or resource.getrlimit(_RLIMIT_LOCKS)[1] != resource.RLIM_INFINITY:
        return None
    limits = (_stamp(run_id, child), resource.RLIM_INFINITY)
    return partial(resource.setrlimit, _RLIMIT_LOCKS, limits)


def is_stamped(pid: int, run_id: str, child: int | None) -> bool:
    """With no `child`, the stamp of any child of the run counts."""
    if sys.platform != "linux":
        return False
    try:
        found = resource.prlimit(pid, _RLIMIT_LOCKS)[0]
    except OSError:  # it has gone, or is another user's
        return False
    if child is None:
        return found >> _CHILD_BITS == _of_run(run_id)
    return found == _stamp(run_id, child)
