"""Plays answers and edits from an agent's `script`, in a real child process. No model is asked."""

import json
import sys
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, TypeVar

from agister.common.jsonvalues import as_text
from agister.runtimes import protocol
from agister.runtimes.coerce import Json, as_dict, parse_event
from agister.runtimes.protocol import Send, Signal, TurnFault, TurnReport, TurnRequest, Usage
from agister.runtimes.servers.model import ServerSupport

Entry = TypeVar("Entry")
CAPABILITIES = protocol.Capabilities(
    servers=ServerSupport(),
    command=(sys.executable, "-I", "-S", str(Path(__file__).with_name("scripted_player.py"))),
    is_model=False,
    asking=protocol.Asking(
        can_edit=True, tools=dict.fromkeys(("write", "delete"), ("repository.write",))
    ),
)


def start(turn: TurnRequest) -> protocol.Exchange:
    return ScriptedExchange(turn)


def entry_for(script: Mapping[str, Entry], step: str) -> Entry | None:
    """Return the step's own entry, else that of the first pattern that fits its name."""
    patterns = (name for name in script if fnmatchcase(step, name))
    return script.get(step if step in script else next(patterns, step))


def _matching_scene(turn: TurnRequest, scenes: list[Json]) -> int | None:
    """Find the first scene whose `when` fits. For a repair turn, the session id names it."""
    fitting = (
        index
        for index, scene in enumerate(scenes)
        if scene.get("when") and all(text in turn.message for text in scene["when"])
    )
    if (turn.number == 1 or not turn.session) and (first := next(fitting, None)) is not None:
        return first
    known = {_session(turn.step, i): i for i, scene in enumerate(scenes) if scene.get("when")}
    return known.get(turn.session or "")


def _session(step: str, matching: int | None) -> str:
    return f"scripted:{step}" if matching is None else f"scripted:{step}:when-{matching}"


def _scene(turn: TurnRequest, scenes: list[Json], matching: int | None) -> Json | None:
    when = None if matching is None else scenes[matching]["when"]
    played = [scene for scene in scenes if (scene.get("when") or None) == when]
    return played[turn.number - 1] if turn.number <= len(played) else None


def _fill_required(answer: Any, schema: Any) -> Any:
    """Fill in required fields: those with one possible value, and the rest from a `*` field."""
    schema = as_dict(schema)
    if isinstance(answer, list):
        return [_fill_required(item, schema.get("items")) for item in answer]
    if not isinstance(answer, dict) or not (fields := as_dict(schema.get("properties"))):
        return answer
    filled = {name: value for name, value in answer.items() if name != "*" or name in fields}
    for name in schema.get("required", ()):
        field = as_dict(fields.get(name))
        choices = [field["const"]] if "const" in field else field.get("enum", [])
        if len(choices) == 1 or "*" in answer:
            filled.setdefault(name, choices[0] if len(choices) == 1 else answer["*"])
    return {name: _fill_required(value, fields.get(name)) for name, value in filled.items()}


class ScriptedExchange(protocol.Exchange):
    def __init__(self, turn: TurnRequest) -> None:
        self.opening = Send(b"") if turn.asks else Send.only(turn.message)
        self._asked = protocol.PermissionRequested("", "", None)
        self._turn = turn
        scenes: list[Json] = entry_for(turn.script or {}, turn.step) or []
        matching = _matching_scene(turn, scenes)
        self._scene = _scene(turn, scenes, matching)
        self._session = (matching is None and turn.session) or _session(turn.step, matching)
        path = turn.scratch / "scene.json"
        may_write = "repository.write" in turn.granted
        path.write_text(
            json.dumps({**(self._scene or {}), "may_write": may_write, "asks": turn.asks})
        )
        self.argv = [*CAPABILITIES.command, str(path)]
        self.env: dict[str, str] = {}

    def read(self, output: bytes) -> Iterator[Signal]:
        event = parse_event(output)
        if "started" in event:
            yield protocol.SessionSeen(self._session)
        elif "asks" in event:
            self._asked = protocol.PermissionRequested("edit", event["asks"], event["arguments"])
            yield self._asked
        elif "tool" in event:
            tool, path, denied = event["tool"], event["path"], not event["done"]
            call = f"{self._turn.number}:{tool}:{path}"
            yield protocol.ToolStarted(call, tool, path, call)
            yield from protocol.tool_ended(call, tool, {"path": path}, denied, denied, [path])
            if self._turn.asks and not denied:
                yield protocol.ToolReturned(self._asked, "done", failed=False)

    def reply(self, request: str, decision: protocol.Decision) -> Iterator[Signal]:
        arguments = self._asked.input if decision.edited is None else decision.edited
        self._asked = protocol.PermissionRequested(request, self._asked.tool, arguments)
        yield Send(json.dumps(arguments if decision.allowed else None).encode() + b"\n")

    def finish(self, exit_code: int | None, stderr: str) -> TurnReport:
        turn, scene = self._turn, self._scene or {}
        usage = Usage(scene.get("cost_usd", 0.0))
        if self._scene is None:
            cause = f"the script has no turn {turn.number} for step {turn.step}; add one to it"
            return TurnReport(None, TurnFault("provider", cause), usage)
        if exit_code != 0:
            return TurnReport(None, protocol.no_result("the script", exit_code, stderr), usage)
        if kind := scene.get("error"):
            return TurnReport(None, TurnFault(kind, f"scripted {kind} error"), usage)
        answer = _fill_required(scene.get("answer", ""), turn.schema)
        return TurnReport(as_text(answer), None, usage)
