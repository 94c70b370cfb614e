"""Run a short program, such as git, and wait for it. It ends with all that it started."""

import math
import os
import selectors
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple

from msgspec import Struct

from agister.common.durations import show_duration
from agister.common.errors import RunError
from agister.common.processes.guardian import CRITICAL_SECONDS, current_guardian, marks
from agister.common.processes.process_table import start_of
from agister.common.processes.process_tree import ProcessTree, group_exists, interrupt, mark_name

ShouldStop = Callable[[], RunError | bool | None]

_TICK = 0.05  # between two looks at a stop request
_LEAST_GRACE = 0.25
_REAP_SECONDS = 2.0
CHUNK = 256 * 1024
LAST_READS = 64  # more than a pipe holds; a survivor must not keep the caller reading
_STDERR_KEPT = 1024 * 1024


class Stopped(RunError):
    """The program was ended before it finished. `stderr` is what it had written there."""

    stderr = b""


class Finished(NamedTuple):
    returncode: int
    stdout: bytes
    stderr: bytes  # its last MiB


class _StopRequest(Struct):
    should_stop: ShouldStop
    grace: float
    outer: "_StopRequest | None"

    def reason(self) -> RunError | None:
        answer = self.should_stop()
        if isinstance(answer, RunError):
            return answer
        if answer:
            return RunError("cancelled", "Agister was told to stop")
        return self.outer.reason() if self.outer else None


_stop_request: ContextVar[_StopRequest | None] = ContextVar("stop_request", default=None)


@contextmanager
def stopping_when(should_stop: ShouldStop, grace: float = 1.0) -> Iterator[None]:
    """End a program that `run_child` runs in this block once `should_stop` gives True or a reason.

    Each program still gets `grace` seconds, so that the caller can record its work and tidy up.
    The grace halves whenever a program uses it up, which bounds the whole wait. Blocks nest.
    """
    token = _stop_request.set(_StopRequest(should_stop, grace, _stop_request.get()))
    try:
        yield
    finally:
        _stop_request.reset(token)


def raise_if_told_to_stop() -> None:
    """Honour `stopping_when` while waiting for something other than `run_child`."""
    request = _stop_request.get()
    if request and (reason := request.reason()):
        raise Stopped(reason.kind, reason.cause, *reason.fixes, limit=reason.limit)


def run_child(
    argv: Sequence[str],
    *,
    env: Mapping[str, str],
    name: str = "",
    cwd: Path | None = None,
    stdin: bytes = b"",
    into: IO[bytes] | None = None,
    pass_fds: Sequence[int] = (),
    timeout: float | None = None,
    runs_hooks: bool = False,
    critical: bool = False,
) -> Finished:
    """Run a program in a session of its own. Raises Stopped, or OSError if it cannot start.

    `name` is for messages, and `into` takes stdout. With `runs_hooks`, daemons are looked for even
    after a normal exit, and SIGINT comes before SIGTERM: pre-commit puts back the unstaged changes
    that it set aside only on SIGINT. A `critical` program gets CRITICAL_SECONDS to finish after a
    stop request or Agister's death.
    """
    guardian, mark = current_guardian(), next(marks)
    with ExitStack() as stack:
        output = _Output(stack, into)
        popen = partial(
            subprocess.Popen,
            argv,
            cwd=cwd,
            env={**env, mark_name(guardian.owner): str(mark)},
            stdin=subprocess.PIPE if stdin else subprocess.DEVNULL,
            stdout=into or output.write_ends[1],
            stderr=output.write_ends[0],
            bufsize=0,
            # While it holds the reading ends itself, Agister's death sends it no SIGPIPE.
            pass_fds=(*pass_fds, *(output.received if critical else ())),
            start_new_session=True,
        )
        ending = "finish" if critical else "interrupt" if runs_hooks else "terminate"
        try:
            child = stack.enter_context(guardian.watching(popen, ending))
        finally:
            for write_end in output.write_ends:
                os.close(write_end)
        tree = ProcessTree(guardian.owner, mark, (child.pid,), start_of(child.pid))
        try:
            deadline = _Deadline(name or argv[0], timeout, critical=critical)
            stopped = _wait(child, stdin, output, deadline)
        finally:
            _end(child, tree, output, runs_hooks=runs_hooks)
        output.drain()
    if stopped:
        stopped.stderr = bytes(output.stderr)
        raise stopped
    return Finished(child.returncode, bytes(output.stdout), bytes(output.stderr))


class _Output:
    """The pipes for stderr and, unless it goes to a file, stdout."""

    def __init__(self, stack: ExitStack, into: IO[bytes] | None) -> None:
        self.write_ends: list[int] = []
        self.received: dict[int, bytearray] = {}  # by reading end
        self.stderr, self.stdout = bytearray(), bytearray()
        for stream in [self.stderr] if into else [self.stderr, self.stdout]:
            read_end, write_end = os.pipe()
            stack.callback(os.close, read_end)
            os.set_blocking(read_end, False)
            self.write_ends.append(write_end)
            self.received[read_end] = stream
        self.open = set(self.received)

    def read(self, read_end: int) -> bool:
        try:
            chunk = os.read(read_end, CHUNK)
        except BlockingIOError:
            return False
        if not chunk:
            self.open.discard(read_end)
        self.received[read_end] += chunk
        del self.stderr[:-_STDERR_KEPT]
        return bool(chunk)

    def drain(self) -> None:
        """Take what is there now. A daemon may hold a pipe open, so its end is never awaited."""
        for read_end in list(self.open):
            for _ in range(LAST_READS):
                if not self.read(read_end):
                    break


class _Deadline:
    """Says when a program has had its time."""

    def __init__(self, name: str, timeout: float | None, *, critical: bool) -> None:
        self._name = name
        self._timeout = timeout or math.inf
        self._critical = critical
        self._request = _stop_request.get()
        self._started = self._asked = time.monotonic()
        self._reason: RunError | None = None

    def expiry(self) -> Stopped | None:
        now, request = time.monotonic(), self._request
        if now - self._started > self._timeout:
            limit = show_duration(self._timeout)
            return Stopped("timeout", f"{self._name} did not finish in {limit}, so it was ended")
        if request and not self._reason and now - self._asked >= _TICK:
            self._reason, self._asked = request.reason(), now
        if request is None or self._reason is None:
            return None
        if now - self._asked < (CRITICAL_SECONDS if self._critical else request.grace):
            return None
        reason = self._reason
        cause = f"{reason.cause} ({self._name} had to be ended)"
        request.grace = min(request.grace, max(request.grace / 2, _LEAST_GRACE))
        return Stopped(reason.kind, cause, *reason.fixes, limit=reason.limit)


def _wait(
    child: subprocess.Popen[bytes], stdin: bytes, output: _Output, deadline: _Deadline
) -> Stopped | None:
    """Write stdin and read the output until the child exits or its time is up."""
    unsent = memoryview(stdin)
    with selectors.PollSelector() as selector, ExitStack() as stack:
        for read_end in output.open:
            selector.register(read_end, selectors.EVENT_READ)
        if child.stdin:
            stack.enter_context(child.stdin)
            os.set_blocking(child.stdin.fileno(), False)
            selector.register(child.stdin, selectors.EVENT_WRITE)
        with suppress(AttributeError, OSError):  # only Linux 5.3 and later have it
            exit_notice = os.pidfd_open(child.pid)
            stack.callback(os.close, exit_notice)
            selector.register(exit_notice, selectors.EVENT_READ)
        while child.poll() is None:
            if stopped := deadline.expiry():
                return stopped
            if not selector.get_map():
                with suppress(subprocess.TimeoutExpired):
                    child.wait(_TICK)
                continue
            for key, _ in selector.select(_TICK):
                if key.fd in output.open:
                    output.read(key.fd)
                    if key.fd not in output.open:
                        selector.unregister(key.fd)
                elif child.stdin and key.fileobj is child.stdin:
                    unsent = _write(key.fd, unsent)
                    if not unsent:
                        selector.unregister(key.fd)
                        child.stdin.close()
    return None


def _write(descriptor: int, unsent: memoryview) -> memoryview:
    try:
        return unsent[os.write(descriptor, unsent) :]
    except BlockingIOError:
        return unsent
    except BrokenPipeError:
        return unsent[:0]


def _end(
    child: subprocess.Popen[bytes], tree: ProcessTree, output: _Output, *, runs_hooks: bool
) -> None:
    """End the child's processes. SIGTERM comes first, so that git removes its lock files."""
    if child.poll() is None:
        known = tree.members()  # once a parent dies, its children are harder to trace
        if runs_hooks:
            interrupt([child.pid], known)
        tree.end(known)
        # A program with threads, such as gh, looks ended a moment before it can be reaped.
        with suppress(subprocess.TimeoutExpired):
            child.wait(_REAP_SECONDS)
        return
    output.drain()
    # Looking through every process would cost a good part of a quick git command.
    if runs_hooks or output.open or group_exists(child.pid):
        tree.end()
