"""The tool calls of an Agent Client Protocol agent, and its requests for permission."""

import os
from collections.abc import Iterator

from msgspec import Struct

from agister.runtimes import protocol
from agister.runtimes.coerce import Json, as_dict, as_dicts, as_str
from agister.runtimes.protocol import Signal, TurnRequest
from agister.runtimes.servers.names import neutral_name

_WRITING = ("edit", "delete", "move")


class ToolCall(Struct):
    """One tool call, put together from the agent's updates."""

    id: str
    kind: str = "other"
    title: str = ""
    first_title: str = ""  # later ones may describe what the model asked for
    input: Json = {}
    diffs: list[Json] = []
    paths: list[str] = []
    started: bool = False
    asked: bool = False
    denied: bool = False
    ended: bool = False

    def merge(self, update: Json) -> None:
        self.kind = as_str(update.get("kind")) or self.kind
        self.title = as_str(update.get("title")) or self.title
        self.first_title = self.first_title or self.title
        self.input = as_dict(update.get("rawInput")) or self.input
        diffs = [item for item in as_dicts(update.get("content")) if item.get("type") == "diff"]
        self.diffs = diffs or self.diffs
        named = (as_str(item.get("path")) for item in (*as_dicts(update.get("locations")), *diffs))
        self.paths = [*dict.fromkeys([*self.paths, *filter(None, named)])]

    @property
    def arguments(self) -> Json:
        return self.input or {"title": self.title, "paths": self.paths, "diffs": self.diffs}


class ToolCalls:
    def __init__(self, turn: TurnRequest) -> None:
        self.denied = False
        self._turn = turn
        self._waiting: dict[str, tuple[ToolCall, Json]] = {}
        self._calls: dict[str, ToolCall] = {}

    def update(self, update: Json) -> Iterator[Signal]:
        name, status = as_str(update.get("toolCallId")), update.get("status")
        call = self._call(name, may_be_new=update.get("sessionUpdate") == "tool_call")
        if call.ended:
            return
        call.merge(update)
        if status != "pending":  # until then its arguments may be missing, and all calls look alike
            yield from self._start(call)
        if status == "completed":
            yield from self._completed(call)
        if status in ("completed", "failed"):
            self._calls[name] = ToolCall(name, ended=True)
            if self._turn.asks and not call.denied:
                result = update.get("rawOutput", update.get("content"))
                yield protocol.ToolReturned(
                    self._as_request(call, name), result, status == "failed"
                )
            yield protocol.ToolFinished(name, status == "failed")

    def ask(self, request: str, params: Json) -> Iterator[Signal]:
        described = as_dict(params.get("toolCall"))
        call = self._call(as_str(described.get("toolCallId")), may_be_new=True)
        call.merge(described)
        call.asked = True
        options = {
            as_str(o.get("kind")): o.get("optionId") for o in as_dicts(params.get("options"))
        }
        self._waiting[request] = call, options
        yield from self._start(call)
        yield self._as_request(call, request)

    def answer(self, request: str, *, allowed: bool) -> tuple[Json, list[Signal]]:
        """Return the outcome of a permission request, and the signals to record."""
        call, options = self._waiting[request]
        signals: list[Signal] = []
        # Never an "always": the agent would stop asking, and may save that for its user.
        allowed = allowed and "allow_once" in options
        if not allowed:
            self.denied = call.denied = True
            signals.append(protocol.Denied(self._name(call), call.arguments))
        choice = "allow_once" if allowed else "reject_once"
        if choice not in options:
            return {"outcome": "cancelled"}, signals
        return {"outcome": "selected", "optionId": options[choice]}, signals

    def _as_request(self, call: ToolCall, request: str) -> protocol.PermissionRequested:
        paths = tuple(call.paths)
        return protocol.PermissionRequested(request, self._name(call), call.arguments, paths)

    def _call(self, name: str, *, may_be_new: bool) -> ToolCall:
        # Some local models give every call the same id.
        if name not in self._calls or (may_be_new and self._calls[name].ended):
            self._calls[name] = ToolCall(name)
        return self._calls[name]

    def _name(self, call: ToolCall) -> str:
        """Return the name of an MCP server's tool, which only a title gives, or else the kind."""
        named = call.kind == "other" and neutral_name(call.first_title, self._turn.servers)
        return named or call.kind

    def _start(self, call: ToolCall) -> Iterator[Signal]:
        if not call.started:
            call.started = True
            summary = as_str(call.input.get("command")) or " ".join(call.paths) or call.title
            yield protocol.ToolStarted(call.id, self._name(call), summary, call.arguments)

    def _completed(self, call: ToolCall) -> Iterator[Signal]:
        if call.kind in _WRITING:
            for path in dict.fromkeys(os.path.normpath(self._turn.cwd / p) for p in call.paths):
                yield protocol.FileTouched(call.id, call.kind, path)
        if not call.asked:
            yield protocol.RanUnasked(self._as_request(call, call.id))
