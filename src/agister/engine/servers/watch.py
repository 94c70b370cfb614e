"""Record each call that a turn makes to an MCP server, and notice a server that did not start."""

import time

from agister.common.errors import RunError
from agister.common.text import one_line
from agister.engine.recorder import Recorder
from agister.record import events
from agister.record.ledger import entry_for
from agister.record.model import McpCall
from agister.runtimes import protocol
from agister.runtimes.protocol import TurnRequest
from agister.runtimes.servers import launch
from agister.runtimes.servers.model import ServerConnection
from agister.runtimes.servers.names import server_of, tool_name

_FIX = "correct its settings, or take it out of the step's mcp"


def start_failure(server: ServerConnection, why: str) -> RunError:
    verb = "did not start" if server.transport == "stdio" else "could not be reached"
    return RunError("runtime", f"the MCP server {server.name} ({server.peer}) {verb}: {why}", _FIX)


class ServerWatch:
    def __init__(self, recorder: Recorder, turn: TurnRequest) -> None:
        self.error: RunError | None = None  # of the first server that the turn cannot do without
        self._recorder = recorder
        self._turn = turn
        self._open: dict[str, tuple[ServerConnection, str, float]] = {}  # by the call's id
        self._undecided: dict[str, tuple[str, object]] = {}  # their tools and arguments
        self._denied: set[str] = set()
        self._failed: set[str] = set()

    def see(self, signal: protocol.Signal) -> None:
        match signal:
            case protocol.ToolStarted() if server := server_of(signal.tool, self._turn.servers):
                self._open[signal.id] = (server, signal.tool, time.monotonic())
                self._undecided[signal.id] = (signal.tool, signal.input)
            case protocol.Denied():
                calls = (call for call, (_, tool, _) in self._open.items() if tool == signal.tool)
                self._denied.update([*calls][-1:])
            case protocol.ToolFinished() if signal.id in self._open:
                failure = "denied" if signal.id in self._denied else "failed"
                self._end(signal.id, failure if signal.failed else "completed", signal.seconds)
            case protocol.ServerFailed():
                self._fail(signal)

    def decided(self, asked: protocol.PermissionRequested, decision: protocol.Decision) -> None:
        """Note a call's decision, and leave the wait for it out of the call's time."""
        fitting = (key for key, use in self._undecided.items() if use == (asked.tool, asked.input))
        if (call := next(fitting, None)) is None:
            return
        del self._undecided[call]
        server, tool, _ = self._open[call]
        self._open[call] = (server, tool, time.monotonic())
        if not decision.allowed:
            self._denied.add(call)

    def finish(self, report: protocol.TurnReport, *, has_ended_well: bool) -> None:
        for call in list(self._open):
            self._end(call, "interrupted", None)
        for failure in report.failed_servers:
            self._fail(failure)
        # A CLI that failed or was stopped may not have come as far as its servers.
        for server in self._turn.servers if has_ended_well else ():
            if server.transport == "stdio" and not launch.has_answered(self._turn, server):
                self._fail(protocol.ServerFailed(server.name, "it never answered the agent"))

    def _end(self, call: str, status: str, seconds: float | None) -> None:
        server, tool, began = self._open.pop(call)
        self._undecided.pop(call, None)
        seconds = round(time.monotonic() - began if seconds is None else seconds, 3)
        clean = self._recorder.redactor.redact_all
        tool = clean(tool.removeprefix(tool_name(server.name, "")))[:100]
        made = McpCall(server.name, tool, server.transport, clean(server.peer), status, seconds)
        self._recorder.emit(events.McpCalled(clean(call)[:300], made), self._turn.step)
        if server.socket is None or status == "denied":  # Agister's own records what reaches it
            self._recorder.emit(entry_for(events.McpCalled(call, made)), self._turn.step)

    def _fail(self, failure: protocol.ServerFailed) -> None:
        server = next(each for each in self._turn.servers if each.name == failure.name)
        if server.name in self._failed:
            return
        self._failed.add(server.name)
        clean = self._recorder.redactor.redact_all
        output = protocol.last_words(clean(launch.last_output(self._turn, server)))
        error = start_failure(server, one_line(clean(failure.why), 300) + output)
        if server.is_required:
            self.error = self.error or error
        else:
            self._recorder.warn(f"{error.cause}; the agent went on without it", self._turn.step)
