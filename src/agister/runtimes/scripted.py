"""Plays answers and edits from an agent's `script`, in a real child process. No model is asked."""

import json
import sys
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, TypeVar

from agister.common.jsonvalues import as_text
from agister.runtimes import base
from agister.runtimes.base import Ending, Facts, Fault, Json, Send, Signal, Turn, Usage

Entry = TypeVar("Entry")
FACTS = Facts(command=(sys.executable, "-I", "-S", str(Path(__file__).with_name("player.py"))))


def takes_schema(schema: Any) -> bool:
    return False


def start(turn: Turn) -> "Exchange":
    return Exchange(turn)


def entry_for(script: Mapping[str, Entry], step: str) -> Entry | None:
    """The step's own entry, else that of the first pattern that fits its name."""
    patterns = (name for name in script if fnmatchcase(step, name))
    return script.get(step if step in script else next(patterns, step))


def _scene(turn: Turn) -> Json | None:
    scenes: list[Json] = entry_for(turn.script or {}, turn.step) or []
    return scenes[turn.number - 1] if turn.number <= len(scenes) else None


class Exchange:
    def __init__(self, turn: Turn) -> None:
        self.opening = Send.whole(turn.message)
        self._turn = turn
        self._scene = _scene(turn)
        path = turn.scratch / "scene.json"
        may_write = "repository.write" in turn.granted
        path.write_text(json.dumps({**(self._scene or {}), "may_write": may_write}))
        self.argv = [*FACTS.command, str(path)]
        self.env: dict[str, str] = {}

    def read(self, output: bytes) -> Iterator[Signal]:
        event = base.event_in(output)
        if "started" in event:
            yield base.Session(self._turn.session or f"scripted:{self._turn.step}")
        elif "tool" in event:
            tool, path = event["tool"], event["path"]
            call = f"{self._turn.number}:{tool}:{path}"
            yield base.ToolStarted(call, tool, path, call)
            yield (
                base.Touched(call, tool, path)
                if event["done"]
                else base.Denied(tool, {"path": path})
            )
            yield base.ToolEnded(call, not event["done"])

    def finish(self, exit_code: int | None, stderr: str) -> Ending:
        turn, scene = self._turn, self._scene or {}
        usage = Usage(scene.get("cost_usd", 0.0))
        if self._scene is None:
            said = f"the script has no turn {turn.number} for step {turn.step}; add one to it"
            return Ending(None, Fault("provider", said), usage)
        if exit_code != 0:
            return Ending(None, base.no_result("the script", exit_code, stderr), usage)
        if kind := scene.get("error"):
            return Ending(None, Fault(kind, f"scripted {kind} error"), usage)
        return Ending(as_text(scene.get("answer", "")), None, usage)
