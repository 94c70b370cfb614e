"""Codex asks through a PreToolUse hook, which reaches the engine by a socket.

`codex exec` has no approvals of its own, and those of its app server cannot edit a call.
"""

import json
import os
import shlex
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from msgspec import structs

from agister.runtimes import protocol
from agister.runtimes.coerce import Json, as_dict, as_dicts, as_str, parse_event
from agister.runtimes.protocol import PermissionRequested, Signal, TurnReport, TurnRequest
from agister.runtimes.servers.names import neutral_name

_FOLDER = "asking"
_SHELL, _PATCH = "shell", "apply_patch"
ASKING = protocol.Asking(
    can_edit=True,
    shells=(_SHELL,),
    tools={
        _PATCH: ("repository.write", "repository.history.write", "host.write"),
        "view_image": ("repository.read", "host.read"),
    },
    unasked_search=True,
    socket=f"{_FOLDER}/socket",
    reads=(Path(sys.base_prefix).resolve(),),
)

_NO_TIMEOUT = 2_000_000  # seconds
_BLOCK = 2  # the one exit code that stops a call, and only with a reason on stderr
_DENIED = 77  # the script's code for a denial; Python's own failures include 2
_FAILURE_MARK = "hook-failed"  # a file, since Codex does not report a call that a hook stopped
_UNREACHABLE = "Agister gave no decision, so this call was denied."


def hooks(turn: TurnRequest) -> Json:
    """Install the hook's script, and return its table of hooks."""
    if not turn.asks:
        return {}
    script = turn.scratch / _FOLDER / "hook.py"
    script.parent.mkdir(exist_ok=True)
    script.write_bytes(Path(__file__).with_name("codex_hook.py").read_bytes())
    run = shlex.join([os.path.realpath(sys.executable), "-I", "-S", str(script)])
    # Codex takes any other failure of a hook for a yes.
    mark = shlex.quote(str(turn.scratch / _FAILURE_MARK))
    failed = f"{{ echo {_UNREACHABLE}; true >{mark}; }}"
    guarded = f"{run} || {{ [ $? = {_DENIED} ] || {failed}; echo . ; exit {_BLOCK}; }} >&2"
    command = shlex.join(["/bin/sh", "-c", guarded])
    return {
        "PreToolUse": [{"hooks": [{"type": "command", "command": command, "timeout": _NO_TIMEOUT}]}]
    }


def settings(turn: TurnRequest) -> Json:
    """Turn off what would act without the hook: input typed into a command, and web search."""
    if not turn.asks:
        return {}
    search = {"web_search": "disabled"} if turn.asks_before_search else {}
    return {"features.unified_exec_tty": False, **search}


def _command_of(call: PermissionRequested) -> str:
    return as_str(as_dict(call.input).get("command"))


def _call_in(item: Json) -> PermissionRequested | None:
    """Describe a reported item as its hook would have. The two share no id."""
    name = as_str(item.get("id"))
    match item.get("type"):
        case "command_execution":
            command = as_str(item.get("command"))
            with suppress(ValueError):  # it is reported inside `bash -c`
                command = (shlex.split(command) or [""])[-1]
            return PermissionRequested(name, _SHELL, {"command": command})
        case "file_change":
            paths = tuple(as_str(change.get("path")) for change in as_dicts(item.get("changes")))
            return PermissionRequested(name, _PATCH, {"changes": item.get("changes")}, paths)
        case "mcp_tool_call":
            tool = f"mcp__{as_str(item.get('server'))}__{as_str(item.get('tool'))}"
            return PermissionRequested(name, tool, item.get("arguments"))
    return None


def _denial(call: PermissionRequested) -> Iterator[Signal]:
    """Report a denied call, which Codex does not. An MCP server's trail has each call to it."""
    if call.tool.startswith("mcp__"):
        yield protocol.ToolStarted(call.id, call.tool, "", call.input)
        yield from protocol.tool_ended(call.id, call.tool, as_dict(call.input), True, True, ())
    else:
        yield protocol.Denied(call.tool, call.input)


class CodexAsking(protocol.Exchange):
    def __init__(self, inner: protocol.Exchange, turn: TurnRequest) -> None:
        self._servers = turn.servers
        self._failure_mark = turn.scratch / _FAILURE_MARK
        self.argv, self.env, self.opening = inner.argv, inner.env, inner.opening
        self._inner = inner
        self._waiting: dict[str, PermissionRequested] = {}
        self._allowed: list[PermissionRequested] = []  # and not yet begun
        self._refused: set[str] = set()  # the commands that were denied, or edited into others
        self._running: dict[str, PermissionRequested] = {}

    def relayed(self, connection: str, line: bytes) -> Iterator[Signal]:
        given = parse_event(line)
        if tool := as_str(given.get("tool_name")):
            tool = _SHELL if tool == "Bash" else neutral_name(tool, self._servers) or tool
            call = PermissionRequested(connection, tool, given.get("tool_input"))
            self._waiting[connection] = call
            yield call
        else:
            yield protocol.Relay(connection, b"")

    def reply(self, request: str, decision: protocol.Decision) -> Iterator[Signal]:
        call, edited = self._waiting.pop(request), decision.edited
        answer = {"code": 0, "stdout": "", "stderr": ""}
        takes_command = call.tool in (_SHELL, _PATCH)
        if takes_command and edited is not None and not as_str(edited.get("command")):
            decision = protocol.Decision(False, "This call was edited, and has no command left.")
        if not decision.allowed or edited is not None:
            self._refused.add(_command_of(call))
        if not decision.allowed:
            answer |= {"code": _DENIED, "stderr": decision.reason.removesuffix(".")}
            yield from _denial(call)
        elif edited is None:
            self._allowed.append(call)
        else:
            self._allowed.append(structs.replace(call, input=edited))
            output = {"hookEventName": "PreToolUse", "permissionDecision": "allow"}
            answer["stdout"] = json.dumps({"hookSpecificOutput": output | {"updatedInput": edited}})
        yield protocol.Relay(request, json.dumps(answer).encode())

    def read(self, output: bytes) -> Iterator[Signal]:
        yield from self._inner.read(output)
        event = parse_event(output)
        if self._failure_mark.exists():
            yield protocol.Abort()
        item = as_dict(event.get("item"))
        if (seen := _call_in(item)) is None:
            return
        if seen.id not in self._running:
            allowed = self._take_allowed(seen)
            self._running[seen.id] = allowed or seen
            if allowed is None:
                yield protocol.RanUnasked(seen)
        if event.get("type") == "item.completed":
            fields = ("aggregated_output", "result", "error", "changes")
            result = next((item[name] for name in fields if item.get(name) is not None), None)
            failed = item.get("status") != "completed"
            yield protocol.ToolReturned(self._running.pop(seen.id), result, failed)

    def _take_allowed(self, seen: PermissionRequested) -> PermissionRequested | None:
        """Find the decision that let a call begin."""
        if seen.tool == _PATCH:  # a shell command can be a patch too
            names = [Path(path).name for path in seen.paths]
            fitting = [c for c in self._allowed if all(name in _command_of(c) for name in names)]
        else:
            is_shell = seen.tool == _SHELL
            kind = _SHELL if is_shell else "mcp__"
            alike = [call for call in self._allowed if call.tool.startswith(kind)]
            fitting = [call for call in alike if call.input == seen.input]
            if not fitting and not (is_shell and _command_of(seen) in self._refused):
                fitting = alike  # Codex redacts what it reports
        if not fitting:
            return None
        self._allowed.remove(fitting[-1])
        return fitting[-1]

    def finish(self, exit_code: int | None, stderr: str) -> TurnReport:
        report = self._inner.finish(exit_code, stderr)
        if not self._failure_mark.exists():
            return report
        cause = "Codex's hook could not reach Agister for a decision, so its tool call was denied"
        fix = "check that Codex may run Agister's Python, and open a socket in Agister's home"
        return structs.replace(report, fault=protocol.TurnFault("runtime", cause, fixes=(fix,)))
