"""Ends a run's processes when the runner dies without doing so.

The guardian shares the run's hold, so the worktree stays held until nothing can write to it. It
waits as a shell, which costs almost nothing, and becomes Python only when there is work.
"""

import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

_WAIT = 'trap "" INT HUP TERM; read -r done || exec "$0" -P -m agister.supervisor.guardian "$1"'


@contextmanager
def guarded(run_id: str, locks: Sequence[int]) -> Iterator[None]:
    guardian = subprocess.Popen(
        ["/bin/sh", "-c", _WAIT, sys.executable, run_id],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        pass_fds=locks,
        cwd="/",
        start_new_session=True,
    )
    farewell = b""
    try:
        yield
        farewell = b"done\n"
    finally:
        with suppress(OSError):
            guardian.communicate(farewell)


if __name__ == "__main__":
    from agister.supervisor.descendants import Family

    Family(sys.argv[1]).end()
