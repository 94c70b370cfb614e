"""Run a program in a sandbox, and report its ending as if it had run bare."""

import asyncio
import os
import signal
import socket
import tempfile
from contextlib import AsyncExitStack
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from agister.common.errors import reason
from agister.supervisor.confinement import Confinement, Resource, SandboxError
from agister.supervisor.process import Exit, Program, Sink, Wrapper, supervise
from agister.supervisor.sandbox import bubblewrap, usage
from agister.supervisor.sandbox.channel import Channel, encode_request, inside_command
from agister.supervisor.sandbox.domains import Domains
from agister.supervisor.sandbox.environment import environment
from agister.supervisor.sandbox.tool import find_tool, fix_for

if TYPE_CHECKING:
    from agister.supervisor.sandbox.proxy import Proxy

_FIRST_PROXY_PORT = 31280  # in the sandbox's own network, and below the ports that Linux hands out
_TOOL_OUTPUT_KEPT = 2000


async def run_confined(
    program: Program,
    confinement: Confinement,
    run_id: str,
    stop: asyncio.Event,
    stdout: Sink | None,
    stderr: Sink | None,
) -> Exit:
    """`Executor.run` has the contract. Raises SandboxError if the sandbox itself fails."""
    async with AsyncExitStack() as stack:
        sandbox = _Sandbox(program, confinement, stack)
        ended = await sandbox.run(run_id, stop, stdout, stderr)
    if sandbox.proxy and sandbox.proxy.fault:
        raise sandbox.proxy.fault
    return ended


class _Sandbox:
    def __init__(self, program: Program, confinement: Confinement, stack: AsyncExitStack) -> None:
        self._program, self._confinement, self._stack = program, confinement, stack
        self._tool = find_tool()
        self._domains = Domains(confinement.domains)
        self._is_watched = bool(confinement.memory or confinement.pids)
        self._folders: list[int] = []
        self._exceeded: Resource | None = None
        self._early_output = bytearray()  # the tool's complaint, if the program never starts
        self.proxy: Proxy | None = None
        if confinement.domains:
            from agister.supervisor.sandbox import proxy

            self.proxy = proxy.Proxy(self._domains, program.env, confinement.on_refused_host)
            stack.push_async_callback(self.proxy.close)

    async def run(
        self, run_id: str, stop: asyncio.Event, stdout: Sink | None, stderr: Sink | None
    ) -> Exit:
        try:
            outer, self._channel, pass_fds = self._with_bubblewrap()
        except SandboxError:
            raise
        except OSError as error:
            raise self._failure(reason(error)) from None
        self._channel.on_report = self._on_report
        wrapper = Wrapper(pass_fds, self._channel.send_signal)
        sinks = self._unless_early(stdout), self._unless_early(stderr)
        try:
            ended = await supervise(outer, run_id, stop, *sinks, wrapper)
        except OSError as error:
            if self._channel.reports:  # so a sink raised it
                raise
            raise self._failure(reason(error)) from None
        finally:
            self._channel.close()
        return self._ending(ended)

    def _with_bubblewrap(self) -> tuple[Program, Channel, tuple[int, ...]]:
        program, confinement, enter = self._program, self._confinement, self._stack.enter_context
        ports = self._domains.loopback_ports()
        proxy_port = None
        if self.proxy:
            proxy_port = next(port for port in count(_FIRST_PROXY_PORT) if port not in ports)
            ports.append(proxy_port)
        env = environment(program.env, confinement, proxy_port)
        tasks = usage.task_ceiling(confinement.pids)
        view = bubblewrap.view_for(program, confinement)
        watched = ["/proc", *bubblewrap.folders_in_memory(view)] if self._is_watched else []
        request = enter(tempfile.TemporaryFile())  # noqa: SIM115
        request.write(encode_request(program, env, ports, tasks, watched))
        request.seek(0)
        ours, theirs = map(enter, socket.socketpair())
        ours.setblocking(False)
        passed = request.fileno(), theirs.fileno(), theirs.fileno()
        options = bubblewrap.options(view)
        argv = [str(self._tool), *options, "--", *inside_command(), *map(str, passed)]
        outer = program._replace(argv=argv, cwd=Path("/"), env={}, confinement=None)
        return outer, Channel(ours.fileno(), ours), passed

    def _unless_early(self, sink: Sink | None) -> Sink | None:
        """Keep from the sink what is printed before the program starts: that is the tool's."""

        def feed(chunk: bytes) -> None:
            if "starting" not in self._channel.reports:
                self._channel.catch_up()
            if sink and "starting" in self._channel.reports:
                sink(chunk)
            else:
                self._early_output += chunk[: _TOOL_OUTPUT_KEPT - len(self._early_output)]

        return sink and feed

    def _on_report(self, word: str) -> None:
        if word == "listener" and self.proxy and self._channel.descriptors:
            self.proxy.serve(socket.socket(fileno=self._channel.descriptors.pop(0)))
        elif word == "folder" and self._channel.descriptors:
            self._folders.append(self._channel.descriptors.pop(0))
            self._stack.callback(os.close, self._folders[-1])
        elif word == "starting" and self._is_watched:
            self._stack.callback(asyncio.create_task(self._watch()).cancel)
        elif word == "ended" and self._is_watched:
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
            return Exit(code, stopped, of_tool.survivors, self._exceeded)
        if of_tool.stopped:
            return of_tool._replace(code=-signal.SIGKILL)
        printed = " ".join(self._early_output.decode(errors="replace").split())
        raise self._failure(reports.get("broken") or printed or f"exit status {of_tool.code}")

    def _failure(self, message: str) -> SandboxError:
        if hasattr(self, "_channel") and "starting" in self._channel.reports:
            cause = f"the sandbox ended before its program did ({message})"
            return SandboxError(cause, f"find out what ended {self._tool.name}, and run again")
        return SandboxError(f"the sandbox cannot start ({message})", fix_for(self._tool, message))
