"""The one place where a turn's hooks are merged. Claude Code and Codex write them alike."""

import os
import re

from agister.runtimes.coerce import Json, as_dict, as_dicts
from agister.runtimes.config import files
from agister.runtimes.protocol import TurnRequest

HOOK_TRUST = "--dangerously-bypass-hook-trust"


def merged(*tables: Json) -> Json:
    """Join tables that each map an event, such as PreToolUse, to its groups of hooks."""
    hooks: Json = {}
    for table in tables:
        for event, groups in table.items():
            known = hooks.get(event, [])
            if new := [group for group in as_dicts(groups) if group not in known]:
                hooks[event] = [*known, *new]
    return hooks


def codex_flags(turn: TurnRequest, *own: Json) -> list[str]:
    """Return the flags by which Codex runs the inherited hooks and `own`, and no other."""
    if not (hooks := merged(turn.team_hooks, *own)):
        return ["--disable", "hooks"]
    return ["-c", f"hooks={files.as_toml(hooks | {'state': _switched_off(turn)})}", HOOK_TRUST]


def _switched_off(turn: TurnRequest) -> Json:
    """Switch off each hook of the user's hooks.json, which Codex would load by itself."""
    folder = files.user_folder(turn.place, "CODEX_HOME", ".codex")
    events = as_dict(files.read(folder / "hooks.json", files.parse_jsonc).values.get("hooks"))
    return {
        f"{path}/hooks.json:{re.sub('(?<=.)(?=[A-Z])', '_', event).lower()}:{i}:{j}": {
            "enabled": False
        }
        for path in (folder, os.path.realpath(folder))
        for event, groups in events.items()
        for i, group in enumerate(as_dicts(groups))
        for j, _ in enumerate(as_dicts(group.get("hooks")))
    }
