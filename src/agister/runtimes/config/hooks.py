"""The one place where a turn's hooks are merged. Claude Code and Codex write them alike."""

from agister.runtimes.coerce import Json, as_dicts


def merged(*tables: Json) -> Json:
    """Join tables that each map an event, such as PreToolUse, to its groups of hooks."""
    hooks: Json = {}
    for table in tables:
        for event, groups in table.items():
            known = hooks.get(event, [])
            if new := [group for group in as_dicts(groups) if group not in known]:
                hooks[event] = [*known, *new]
    return hooks
