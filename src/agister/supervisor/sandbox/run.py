"""Run a program in a sandbox, and report its ending as if it had run bare."""

import asyncio
import os
import signal
import socket
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from agister.common.errors import reason
from agister.supervisor.confinement import Confinement, Resource, SandboxError
from agister.supervisor.process import Exit, Program, Sink, Wrapper, supervise
from agister.supervisor.sandbox import bubblewrap, srt, usage
from agister.supervisor.sandbox.domains import Domains
from agister.supervisor.sandbox.loopback import LoopbackWatch
from agister.supervisor.sandbox.tool import find_tool, start_failure

if TYPE_CHECKING:
    from agister.supervisor.sandbox.proxy import Proxy

_TOOL_OUTPUT_KEPT = 2000
_RETRIES = 3


async def run_confined(
    program: Program,
    confinement: Confinement,
    run_id: str,
    stop: asyncio.Event,
    stdout: Sink | None,
    stderr: Sink | None,
) -> Exit:
    """`Executor.run` has the contract. Raises SandboxError if the sandbox itself fails."""
    tool, retries = find_tool(), _RETRIES
    while True:
        with ExitStack() as stack:
            sandbox = _Sandbox(tool, program, confinement, stack)
            try:
                return await sandbox.run(run_id, stop, stdout, stderr)
            except SandboxError:
                if not retries or not sandbox.lost_a_path():
                    raise
                retries -= 1


class _Sandbox:
    def __init__(
        self, tool: Path, program: Program, confinement: Confinement, stack: ExitStack
    ) -> None:
        self._tool, self._program = tool, program
        self._confinement, self._stack = confinement, stack
        launch = srt.launch if tool.name == "srt" else bubblewrap.launch
        try:
            self._launch = launch(tool, program, confinement, stack)
        except SandboxError:
            raise
        except OSError as error:
            raise start_failure(tool, reason(error)) from None
        self._channel = self._launch.channel
        self._channel.on_report = self._on_report
        self._started: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._early_output = bytearray()  # the tool's complaint, if the program never starts
        self._folders: list[int] = []  # for `usage`; none without a limit
        self._exceeded: Resource | None = None
        self._proxy: Proxy | None = None
        self._loopback = LoopbackWatch()

    def lost_a_path(self) -> bool:
        """Whether a path went away before the start, as another program's socket may."""
        is_early = "starting" not in self._channel.reports
        return is_early and not all(map(os.path.exists, self._launch.mounted))

    async def run(
        self, run_id: str, stop: asyncio.Event, stdout: Sink | None, stderr: Sink | None
    ) -> Exit:
        wrapper = Wrapper(self._launch.pass_fds, self._channel.send_signal, self._started)
        sinks = self._unless_early(stdout), self._unless_early(stderr)
        try:
            for listener in self._launch.listeners:
                self._serve(listener)
            ended = await supervise(self._launch.outer, run_id, stop, *sinks, wrapper)
        except OSError as error:
            if self._channel.reports:  # so a sink raised it
                raise
            raise start_failure(self._tool, reason(error)) from None
        finally:
            self._channel.close()
            refused_ports = self._loopback.close()
            if self._proxy:
                await self._proxy.close()
        if on_refused := self._confinement.on_refused_host:
            for port in refused_ports:
                on_refused("127.0.0.1", port)
        if self._proxy and self._proxy.fault:
            raise self._proxy.fault
        return self._ending(ended)

    def _serve(self, listener: socket.socket) -> None:
        from agister.supervisor.sandbox.proxy import Proxy

        if self._proxy is None:
            domains = Domains(self._confinement.domains)
            self._proxy = Proxy(domains, self._program.env, self._confinement.on_refused_host)
        self._proxy.serve(listener)

    def _unless_early(self, sink: Sink | None) -> Sink | None:
        """Keep from the sink what is printed before the program starts: that is the tool's."""

        def feed(chunk: bytes) -> None:
            if "starting" not in self._channel.reports:
                self._channel.catch_up()
            if sink and "starting" in self._channel.reports:
                sink(chunk)
            else:
                self._early_output += chunk[: _TOOL_OUTPUT_KEPT - len(self._early_output)]

        return feed if sink else None

    def _on_report(self, word: str) -> None:
        descriptors = self._channel.descriptors
        if word == "listener" and descriptors:
            self._serve(socket.socket(fileno=descriptors.pop(0)))
        elif word == "tap" and descriptors:
            self._loopback.watch(socket.socket(fileno=descriptors.pop(0)))
        elif word == "folder" and descriptors:
            self._folders.append(descriptors.pop(0))
            self._stack.callback(os.close, self._folders[-1])
        elif word == "starting" and not self._started.done():
            self._started.set_result(None)
            if self._folders:
                self._stack.callback(asyncio.create_task(self._watch()).cancel)
        elif word == "ended" and self._folders:
            if self._channel.reports[word] != "0":  # it may have failed at the ceiling on tasks
                self._look()
            self._channel.send_signal(0)

    async def _watch(self) -> None:
        while "ended" not in self._channel.reports:
            self._look()
            await asyncio.sleep(usage.INTERVAL)

    def _look(self) -> None:
        if not self._exceeded and (found := usage.exceeded(self._confinement, self._folders)):
            self._exceeded = found
            self._channel.send_signal(signal.SIGKILL)

    def _ending(self, of_tool: Exit) -> Exit:
        reports = self._channel.reports
        if "unstarted" in reports:
            number, _, culprit = reports["unstarted"].partition(" ")
            name = self._program.cwd if culprit == "cwd" else self._program.argv[0]
            raise OSError(int(number), os.strerror(int(number)), name)
        if "ended" in reports:
            code = os.waitstatus_to_exitcode(int(reports["ended"]))
            stopped = of_tool.stopped and self._channel.was_signalled
            return Exit(code, stopped, of_tool.survivors, self._exceeded if code else None)
        if of_tool.stopped:
            return of_tool._replace(code=-signal.SIGKILL)
        printed = " ".join(self._early_output.decode(errors="replace").split())
        message = reports.get("broken") or printed or f"status {of_tool.code}"
        if "starting" not in reports:
            raise start_failure(self._tool, message)
        cause = f"the sandbox ended before its program did ({message})"
        raise SandboxError(cause, f"find out what ended {self._tool.name}, and run again")
