"""Run one program to its end. Whatever happens, nothing that it started is left."""

import asyncio
import os
import signal
import subprocess
import threading
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path
from typing import IO, Any, NamedTuple

from agister.common.processes.blocking import CHUNK, LAST_READS
from agister.common.processes.guardian import current_guardian, marks
from agister.common.processes.process_table import start_of
from agister.common.processes.process_tree import ProcessTree, mark_name
from agister.common.processes.rlimit_mark import marking
from agister.common.threads import in_thread, is_only_busy_thread
from agister.supervisor.confinement import Confinement, Resource, SandboxError

Sink = Callable[[bytes], None]

# SIGINT comes first because Claude Code then still reports what the turn cost. The first two
# waits and the process tree's own grace come to 2 s: all must be gone within 3.
_ESCALATION = ((signal.SIGINT, 1.0), (signal.SIGTERM, 0.5), (signal.SIGKILL, 2.0))


class StdinQueue:
    """A program's stdin, which may be written to while it runs."""

    def __init__(self) -> None:
        self.unsent: deque[memoryview] = deque()
        self.closed = False
        self.wake: Callable[[], None] = lambda: None

    def send(self, data: bytes, *, last: bool) -> None:
        if not self.closed:
            self.unsent.append(memoryview(data))
            self.closed = last
            self.wake()


class Program(NamedTuple):
    argv: Sequence[str]
    cwd: Path
    env: Mapping[str, str]
    stdin: bytes | StdinQueue = b""
    streams: tuple[int, int, int] | None = None  # descriptors, in place of `stdin` and the sinks
    confinement: Confinement | None = None  # an executor that cannot hold it must not start it
    in_foreground: bool = False  # it stays in this process's group, and so has its terminal


class Exit(NamedTuple):
    code: int | None  # negative for a signal
    stopped: bool  # it was still running when `stop` came
    survivors: list[int]
    exceeded: Resource | None = None  # the limit of its confinement for which it was killed


class Wrapper(NamedTuple):
    """How to treat a child that is a sandbox around the real program."""

    pass_fds: Sequence[int]
    send_signal: Callable[[int], None]  # to the real program: the sandbox would die of it
    started: asyncio.Future[None]  # stdin waits for this, so that none is lost to a failed start


async def supervise(
    program: Program,
    run_id: str,
    stop: asyncio.Event,
    stdout: Sink | None,
    stderr: Sink | None,
    wrapper: Wrapper | None = None,
) -> Exit:
    """Run a program as a child of this process. `Executor.run` has the contract."""
    if program.confinement:
        cause = "the executor would start the program outside its sandbox"
        raise SandboxError(cause, "unset AGISTER_EXECUTOR")
    guardian, mark = current_guardian(), next(marks)
    streams = program.streams or (
        subprocess.PIPE if program.stdin else subprocess.DEVNULL,
        subprocess.PIPE,
        subprocess.PIPE if stderr else subprocess.STDOUT,
    )
    popen = partial(
        subprocess.Popen,
        program.argv,
        cwd=program.cwd,
        env={**program.env, mark_name(run_id): str(mark)},
        stdin=streams[0],
        stdout=streams[1],
        stderr=streams[2],
        bufsize=0,
        pass_fds=wrapper.pass_fds if wrapper else (),
        start_new_session=not program.in_foreground,
    )
    with ExitStack() as stack:
        # Marked any later, its first children could miss the mark.
        with marking(run_id, mark, is_alone=is_only_busy_thread()) as set_mark:
            child = stack.enter_context(guardian.watching(partial(popen, preexec_fn=set_mark)))
        tree = ProcessTree(run_id, mark, (child.pid,), start_of(child.pid))
        pipes = _Pipes(child, program.stdin, stdout, stderr)
        if wrapper:
            wrapper.started.add_done_callback(lambda _: pipes.start_writing())
        else:
            pipes.start_writing()
        exited, stopping = _watch_exit(child), asyncio.ensure_future(stop.wait())
        try:
            endings: list[asyncio.Future[Any]] = [exited, stopping, pipes.fault]
            await asyncio.wait(endings, return_when=asyncio.FIRST_COMPLETED)
        finally:
            stopping.cancel()
            stopped = not exited.done()
            with closing(pipes):
                survivors = await _end(child, exited, tree, wrapper, program.in_foreground)
    if pipes.fault.done():
        raise pipes.fault.result()
    return Exit(child.returncode, stopped, survivors)


def _watch_exit(child: subprocess.Popen[bytes]) -> asyncio.Future[None]:
    loop = asyncio.get_running_loop()
    exited: asyncio.Future[None] = loop.create_future()

    def wait() -> None:
        child.wait()
        with suppress(RuntimeError):  # the loop has closed
            loop.call_soon_threadsafe(exited.set_result, None)

    def reap() -> None:
        loop.remove_reader(descriptor)
        os.close(descriptor)
        child.wait()
        exited.set_result(None)

    try:
        descriptor = os.pidfd_open(child.pid)
    except (AttributeError, OSError):  # only Linux 5.3 and later have it
        threading.Thread(target=wait, daemon=True).start()
    else:
        loop.add_reader(descriptor, reap)
    return exited


async def _end(
    child: subprocess.Popen[bytes],
    exited: asyncio.Future[None],
    tree: ProcessTree,
    wrapper: Wrapper | None,
    in_foreground: bool,
) -> list[int]:
    # Listed before any signal: once a parent dies, its children are harder to trace.
    known = [] if exited.done() else tree.members()
    for number, grace in _ESCALATION:
        if exited.done():
            break
        if wrapper and number != signal.SIGKILL:
            wrapper.send_signal(number)
        else:
            with suppress(ProcessLookupError, PermissionError):
                (os.kill if in_foreground else os.killpg)(child.pid, number)
        await asyncio.wait([exited], timeout=grace)
    return await in_thread(lambda: tree.end(known)) if known or tree.pids() else []


class _Pipes:
    """Writes stdin while it drains the output, and never waits for an end of file."""

    def __init__(
        self,
        child: subprocess.Popen[bytes],
        stdin: bytes | StdinQueue,
        stdout: Sink | None,
        stderr: Sink | None,
    ) -> None:
        self._loop = asyncio.get_running_loop()
        self.fault: asyncio.Future[Exception] = self._loop.create_future()
        self._stdin = child.stdin
        self._queue = stdin if isinstance(stdin, StdinQueue) else StdinQueue()
        if isinstance(stdin, bytes):
            self._queue.send(stdin, last=True)
        pairs = ((child.stdout, stdout), (child.stderr, stderr))
        self._sinks = {pipe: sink for pipe, sink in pairs if pipe and sink}
        for pipe in self._sinks:
            os.set_blocking(pipe.fileno(), False)
            self._loop.add_reader(pipe, self._read, pipe)

    def start_writing(self) -> None:
        if self._stdin and not self._stdin.closed:
            os.set_blocking(self._stdin.fileno(), False)
            self._queue.wake = self._await_room
            self._await_room()

    def _await_room(self) -> None:
        if self._stdin and not self._stdin.closed:
            self._loop.add_writer(self._stdin, self._write, self._stdin)

    def _read(self, pipe: IO[bytes]) -> bool:
        try:
            chunk = os.read(pipe.fileno(), CHUNK)
        except BlockingIOError:
            return False
        if not chunk:
            self._loop.remove_reader(pipe)
        elif not self.fault.done():
            try:
                self._sinks[pipe](chunk)
            except Exception as error:  # raised by `supervise` once the child has ended
                self.fault.set_result(error)
        return bool(chunk)

    def _write(self, pipe: IO[bytes]) -> None:
        queue = self._queue
        try:
            while queue.unsent and queue.unsent[0]:
                queue.unsent[0] = queue.unsent[0][os.write(pipe.fileno(), queue.unsent[0]) :]
        except BlockingIOError:
            return
        except BrokenPipeError:
            queue.unsent.clear()
            queue.closed = True
        if queue.unsent:
            queue.unsent.popleft()
        elif queue.closed:
            self._close_stdin()
        else:
            self._loop.remove_writer(pipe)

    def _close_stdin(self) -> None:
        if self._stdin and not self._stdin.closed:
            self._loop.remove_writer(self._stdin)
            self._stdin.close()

    def close(self) -> None:
        self._close_stdin()
        for pipe in self._sinks:
            for _ in range(LAST_READS):
                if not self._read(pipe):
                    break
            self._loop.remove_reader(pipe)
            pipe.close()
        self._sinks.clear()  # they hold whole logs, and the queue holds this in a cycle
