"""End Agister's children when Agister dies without doing so.

A run's guardian shares its hold, so the worktree stays held until nothing can write to it. Children
outside any run have one guardian for the whole process. A guardian waits as a shell, which costs
almost nothing, and becomes Python only when there is work.
"""

import atexit
import itertools
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import partial
from typing import Any

from agister.common.processes.process_table import process_status, start_of
from agister.common.processes.process_tree import ProcessTree, interrupt, is_running

CRITICAL_SECONDS = 30.0  # how long a critical command may go on after a stop or Agister's death
_SEES_MARKS = sys.platform == "linux"  # macOS hides the marks of its own programs
_GROUP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)

# Each line on stdin lists the children that are running, as SESSION:ENDING.
_WAIT = """trap "" INT HUP TERM
while read -r line; do [ "$line" = done ] && exit; children=$line; done
exec "$0" -P -m agister.common.processes.guardian "$1" $children"""

marks = itertools.count(1)  # tell one child's descendants from another's


def start_surely(popen: Callable[..., subprocess.Popen[Any]]) -> subprocess.Popen[bytes]:
    """Call `popen`, and again if a stop signal killed the child before its program began.

    Until the child has its own session, a signal to Agister's group reaches it too. After Linux's
    vfork it has no handler for that, and `Popen` reports no error.
    """
    while True:
        child = popen()
        status = process_status(child.pid)
        if not (status and status.is_before_exec) or -child.wait() not in _GROUP_SIGNALS:
            return child
        for pipe in filter(None, (child.stdin, child.stdout, child.stderr)):
            pipe.close()


class Guardian:
    def __init__(self, owner: str, locks: Sequence[int] = ()) -> None:
        """`owner` is the id in the mark that every child of this guardian carries."""
        self.owner = owner
        self.children: dict[int, str] = {}  # how to end each one, by its session
        self._lock = threading.Lock()
        popen = partial(
            subprocess.Popen,
            ["/bin/sh", "-c", _WAIT, sys.executable, owner],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            pass_fds=locks,
            cwd="/",
            start_new_session=True,
        )
        self._process = start_surely(popen)

    @contextmanager
    def watching(
        self, popen: Callable[..., subprocess.Popen[Any]], ending: str = "terminate"
    ) -> Iterator[subprocess.Popen[bytes]]:
        """Start a child with `popen`, and tell the guardian its session.

        `ending` is "terminate", "interrupt" for SIGINT first, or "finish" to wait for it first.
        """
        is_mark_enough = _SEES_MARKS and ending == "terminate"
        start = popen if is_mark_enough else partial(self._start_announced, popen, ending)
        with self._lock:
            try:
                child = start_surely(start)
                self.children[child.pid] = ending
            finally:
                self._send(self._listing())
        try:
            yield child
        finally:
            with self._lock:
                self.children.pop(child.pid, None)
                self._send(self._listing())

    def _start_announced(
        self, popen: Callable[..., subprocess.Popen[Any]], ending: str
    ) -> subprocess.Popen[bytes]:
        """Have the child send the line before its program starts, as Agister may die right then."""
        if self._process.stdin is None or self._process.stdin.closed:
            return popen()
        pipe, others = os.dup(self._process.stdin.fileno()), self._listing()  # a fork closes stdin

        def announce() -> None:
            signal.signal(signal.SIGPIPE, signal.SIG_IGN)
            with suppress(OSError):  # the guardian was killed
                os.write(pipe, f"{others} {os.getpid()}:{ending}\n".encode())
            signal.signal(signal.SIGPIPE, signal.SIG_DFL)

        try:
            return popen(preexec_fn=announce)
        finally:
            os.close(pipe)

    def _listing(self) -> str:
        return " ".join(f"{session}:{how}" for session, how in self.children.items())

    def _send(self, line: str) -> None:
        if self._process.stdin:
            with suppress(OSError, ValueError):  # it was killed, or has been closed
                self._process.stdin.write(f"{line}\n".encode())

    def close(self, *, end_children: bool = False) -> None:
        if not end_children:
            self._send("done")
        self.disown()
        self._process.wait()

    def disown(self) -> None:
        if self._process.stdin:
            self._process.stdin.close()


_of_run: ContextVar[Guardian | None] = ContextVar("guardian", default=None)
_of_process: list[Guardian] = []
_starting = threading.Lock()


@contextmanager
def guarded(run_id: str, locks: Sequence[int]) -> Iterator[None]:
    """Give a run its own guardian, and end whatever the run has left when it is over."""
    guardian, born = Guardian(run_id, locks), start_of(os.getpid())
    token, is_clean = _of_run.set(guardian), False
    try:
        yield
        ProcessTree(run_id, since=born).end()  # such as a daemon of one of git's filters
        is_clean = True
    finally:
        _of_run.reset(token)
        guardian.close(end_children=not is_clean)


def current_guardian() -> Guardian:
    """Return the run's guardian, or outside a run the process's own, started on first use."""
    if guardian := _of_run.get():
        return guardian
    with _starting:
        if not _of_process:
            _of_process.append(Guardian(f"process-{os.urandom(8).hex()}"))
        return _of_process[0]


@atexit.register
def _close() -> None:
    for guardian in _of_process:
        guardian.close(end_children=bool(guardian.children))


def _forget_after_fork() -> None:
    """Close a fork's copy of the pipe, which would hide the parent's death from its guardian."""
    while _of_process:
        _of_process.pop().disown()


os.register_at_fork(after_in_child=_forget_after_fork)


def end_orphans(owner: str, children: list[str]) -> None:
    endings = {int(session): how for session, _, how in (c.partition(":") for c in children)}
    critical = [session for session, how in endings.items() if how == "finish"]
    deadline = time.monotonic() + CRITICAL_SECONDS
    while any(map(is_running, critical)) and time.monotonic() < deadline:
        time.sleep(0.02)
    tree = ProcessTree(owner, sessions=tuple(endings))
    known = tree.members()
    interrupt([session for session, how in endings.items() if how != "terminate"], known)
    tree.end(known)


if __name__ == "__main__":
    end_orphans(sys.argv[1], sys.argv[2:])
