"""Give Codex the team's subagents, and count what they spend, which its own report leaves out."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from agister.runtimes import protocol
from agister.runtimes.coerce import Json, as_dict, as_str, parse_event
from agister.runtimes.config import files
from agister.runtimes.inherit import sources
from agister.runtimes.protocol import TurnRequest, Usage


def settings(turn: TurnRequest) -> Json:
    # It would list the skills that it finds, unrecorded. The message lists the inherited ones.
    own: Json = {"skills.include_instructions": False}
    if "$" in turn.message and (found := _skills_found(turn)):  # $name would load that skill
        own["skills.config"] = [{"path": path, "enabled": False} for path in found]
    roles: Json = {}
    for number, (name, definition) in enumerate(turn.subagents.items()):
        path = turn.scratch / f"subagent-{number}.toml"
        fields = {key: value for key, value in definition.items() if key != "description"}
        path.write_text("".join(f"{k} = {files.as_toml(v)}\n" for k, v in fields.items()), "utf-8")
        roles[name] = {"description": definition["description"], "config_file": str(path)}
    return own | ({"agents": roles} if roles else {}) | {"agents.enabled": bool(roles)}


def _skills_found(turn: TurnRequest) -> list[str]:
    """List the SKILL.md of each skill that Codex would find by itself."""
    root = turn.root or turn.cwd
    folders = [folder for folder in (turn.cwd, *turn.cwd.parents) if folder.is_relative_to(root)]
    places = {f / s.path for s in sources.codex(turn.env) if s.part == "skills" for f in folders}
    patterns = ("*/SKILL.md", "*/*/SKILL.md", "*/*/*/SKILL.md")
    return sorted(
        {os.path.realpath(p) for place in places for g in patterns for p in place.glob(g)}
    )


class SubagentSpend:
    """Reads the session files of a thread's descendants, before a turn and after it."""

    def __init__(self, turn: TurnRequest) -> None:
        self._is_on = bool(turn.subagents)
        self._folder = files.user_folder(turn.place, "CODEX_HOME", ".codex") / "sessions"
        self._sizes = dict(self._files())
        self._parents: dict[str, str] = {}

    def _files(self) -> Iterator[tuple[Path, int]]:
        for path in self._folder.glob("*/*/*/rollout-*.jsonl") if self._is_on else ():
            with suppress(OSError):
                yield path, path.stat().st_size

    def added_to(self, usage: Usage, thread: str) -> Usage:
        grown = [path for path, size in self._files() if size != self._sizes.get(path)]
        threads = {path: self._thread_of(path) for path in grown}
        shares = [self._spent(p) for p, own in threads.items() if self._descends(own, thread)]
        if not shares or usage.input is None:
            return usage
        counts = zip(*(share[1:] for share in (usage, *shares)), strict=True)
        return Usage(None, *(sum(count or 0 for count in column) for column in counts))

    def _thread_of(self, path: Path) -> str:
        with suppress(OSError), path.open("rb") as lines:
            meta = as_dict(parse_event(lines.readline()).get("payload"))
            spawn = as_dict(
                as_dict(as_dict(meta.get("source")).get("subagent")).get("thread_spawn")
            )
            self._parents[as_str(meta.get("id"))] = as_str(spawn.get("parent_thread_id"))
            return as_str(meta.get("id"))
        return ""

    def _descends(self, own: str, thread: str) -> bool:
        for _ in self._parents:
            own = self._parents.get(own, "")
            if own and own == thread:
                return True
        return False

    def _spent(self, path: Path) -> Usage:
        """Return the growth of a thread's running totals since the turn began."""
        before, now, position = None, Usage(), 0
        with suppress(OSError), path.open("rb") as lines:
            for line in lines:
                position += len(line)
                event = parse_event(line) if b'"token_count"' in line else {}
                info = as_dict(as_dict(event.get("payload")).get("info"))
                if totals := protocol.token_usage(as_dict(info.get("total_token_usage"))):
                    now = totals
                    before = totals if position <= self._sizes.get(path, 0) else before
        return now.since(before)
