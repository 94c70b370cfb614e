"""Give Claude Code the folders that it may also read, and the team's subagents."""

import json
import re

from agister.runtimes.coerce import Json
from agister.runtimes.protocol import TurnRequest


def tools(turn: TurnRequest) -> list[str]:
    """Name the tools beside the plan's. A subagent gets no tool that `--tools` leaves out."""
    return ["Agent"] if turn.subagents else []


def flags(turn: TurnRequest) -> list[str]:
    if not turn.subagents:
        return []
    path = turn.scratch / "agents.json"
    path.write_text(json.dumps(turn.subagents))
    # An isolated subagent would add a worktree and a branch to the user's repository.
    return ["--agents", str(path), "--disallowedTools", "Agent(isolation:*)"]


def with_inherited(settings: Json, turn: TurnRequest) -> Json:
    """Add the team's hooks, and leave to read the skills, to what goes in `--settings`."""
    added: Json = {"hooks": turn.team_hooks} if turn.team_hooks else {}
    if turn.also_reads:
        added["permissions"] = settings.get("permissions", {}) | {"allow": _read_rules(turn)}
    return settings | added


def _read_rules(turn: TurnRequest) -> list[str]:
    literals = (re.sub(r"[\[\]*?\\()]", r"\\\g<0>", str(folder)) for folder in turn.also_reads)
    return [f"Read(/{literal}/**)" for literal in literals]
