"""Claude Code asks through a PreToolUse callback, on the control channel of its stdin and stdout.

Its permission prompt would not do: it skips the calls that it finds harmless, such as `ls`.
"""

import json
from collections.abc import Iterator

from msgspec import structs

from agister.runtimes import protocol
from agister.runtimes.coerce import Json, as_dict, as_dicts, as_str, parse_event
from agister.runtimes.images import claude_message
from agister.runtimes.protocol import PermissionRequested, Send, Signal, TurnFault, TurnReport

ASKING = protocol.Asking(can_edit=True, shells=("Bash",))

_NAME = "agister"  # of the one request that is sent, and of the callback
_NO_TIMEOUT = 2_000_000  # seconds; more would overflow a JavaScript timer
_ANSWER_TOOL = "StructuredOutput"


def _line(**fields: object) -> Send:
    return Send(json.dumps(fields).encode() + b"\n")


def _response(request: object, output: Json) -> Send:
    specific = {"hookSpecificOutput": {"hookEventName": "PreToolUse", **output}} if output else {}
    response = {"subtype": "success", "request_id": request, "response": specific}
    return _line(type="control_response", response=response)


class ClaudeAsking(protocol.Exchange):
    def __init__(self, inner: protocol.Exchange, turn: protocol.TurnRequest) -> None:
        self.argv = [*inner.argv, "--input-format", "stream-json"]
        self.env = inner.env
        hooks = {"PreToolUse": [{"hookCallbackIds": [_NAME], "timeout": _NO_TIMEOUT}]}
        request = {"subtype": "initialize", "hooks": hooks}
        self.opening = _line(type="control_request", request_id=_NAME, request=request)
        self._inner = inner
        self._message = claude_message(turn)
        self._refusal: str | None = None
        self._started: dict[str, PermissionRequested] = {}  # these three by the tool call's id
        self._waiting: dict[str, PermissionRequested] = {}
        self._allowed: dict[str, PermissionRequested] = {}

    def read(self, output: bytes) -> Iterator[Signal]:
        event = parse_event(output)
        match event.get("type"):
            case "control_response":
                yield from self._initialized(as_dict(event.get("response")))
            case "control_request":
                yield self._requested(
                    as_str(event.get("request_id")), as_dict(event.get("request"))
                )
            case "control_cancel_request":
                yield protocol.PermissionWithdrawn(as_str(event.get("request_id")))
            case _:
                yield from map(self._as_run, self._inner.read(output))
                for block in as_dicts(as_dict(event.get("message")).get("content")):
                    yield from self._returned(block)
                if event.get("type") == "result":
                    yield Send(b"", last=True)

    def _initialized(self, response: Json) -> Iterator[Signal]:
        """Send the message, but only once the callback is in place."""
        if response.get("request_id") != _NAME:
            return
        if response.get("subtype") == "success":
            yield _line(**self._message)
        else:
            self._refusal = as_str(response.get("error"))
            yield protocol.Abort()

    def _requested(self, request: str, details: Json) -> Signal:
        if details.get("subtype") != "hook_callback":
            refusal = {"subtype": "error", "request_id": request, "error": "Not supported"}
            return _line(type="control_response", response=refusal)
        given = as_dict(details.get("input"))
        if (tool := as_str(given.get("tool_name"))) == _ANSWER_TOOL:
            return _response(request, {})
        call = PermissionRequested(request, tool, given.get("tool_input"))
        self._waiting[as_str(given.get("tool_use_id"))] = call
        return call

    def reply(self, request: str, decision: protocol.Decision) -> Iterator[Signal]:
        output: Json = {}
        if not decision.allowed:
            output = {"permissionDecision": "deny", "permissionDecisionReason": decision.reason}
        elif decision.edited is not None:
            # With no "allow", the plan's own rules still judge the call, as edited.
            output = {"updatedInput": decision.edited}
        for name in [name for name, call in self._waiting.items() if call.id == request]:
            call = self._waiting.pop(name)
            if decision.allowed:
                self._allowed[name] = structs.replace(
                    call, input=output.get("updatedInput", call.input)
                )
        yield _response(request, output)

    def _as_run(self, signal: Signal) -> Signal:
        """Note a call that starts, and correct the path of one that was edited."""
        if isinstance(signal, protocol.ToolStarted):
            self._started[signal.id] = PermissionRequested(signal.id, signal.tool, signal.input)
        elif isinstance(signal, protocol.FileTouched) and signal.id in self._allowed:
            arguments = as_dict(self._allowed[signal.id].input)
            path = as_str(arguments.get("file_path") or arguments.get("notebook_path"))
            return structs.replace(signal, path=path or signal.path)
        return signal

    def _returned(self, block: Json) -> Iterator[Signal]:
        name, failed = as_str(block.get("tool_use_id")), bool(block.get("is_error"))
        if block.get("type") != "tool_result":
            return
        started = self._started.pop(name, None)
        if call := self._allowed.pop(name, None):
            yield protocol.ToolReturned(call, block.get("content"), failed)
        elif started and not failed and started.tool != _ANSWER_TOOL:
            yield protocol.RanUnasked(started)

    def finish(self, exit_code: int | None, stderr: str) -> TurnReport:
        if self._refusal is None:
            return self._inner.finish(exit_code, stderr)
        cause = f"Claude Code would not let Agister decide its tool calls ({self._refusal})"
        fault = TurnFault("runtime", cause, fixes=("update it",))
        return TurnReport(None, fault, protocol.Usage(0.0))
