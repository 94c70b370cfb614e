"""Judge one tool call: whether the plan allows it, and whether it needs a person's yes."""

import os
import re
from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, NamedTuple

DESTRUCTIVE = "destructive"
MCP_PREFIX = "mcp__"
_READING = ("read", "search")
_WRITING = ("edit", "delete", "move")
JUDGED_KINDS = (*_READING, *_WRITING, "execute", "fetch")  # the other kinds are often harmless


class ToolUse(NamedTuple):
    tool: str
    arguments: Any
    permissions: Collection[str]  # that it could use
    is_shell: bool
    may_be_any_mcp_tool: bool


def is_within_plan(
    kind: str,
    paths: Sequence[str],
    root: Path,
    kinds: Collection[str],
    granted: Collection[str],
    also_reads: Sequence[Path],
) -> bool:
    """Tell whether a plan that chose these `kinds` of call allows one on these paths."""
    if kind not in kinds:
        return False
    if kind not in (*_READING, *_WRITING):
        return True
    writes = kind in _WRITING
    anywhere = ("host.write" if writes else "host.read") in granted
    if not paths:  # a search starts in the worktree; anything else could be anywhere
        return anywhere or kind == "search"
    try:
        root = Path(os.path.realpath(root))
        places = [Path(os.path.realpath(root / path)) for path in paths]
    except (OSError, ValueError):
        return False
    if not writes:
        given = [os.path.realpath(folder) for folder in also_reads]
        places = [place for place in places if not any(map(place.is_relative_to, given))]
    inside = [place.relative_to(root) for place in places if place.is_relative_to(root)]
    in_git = any(part.lower() == ".git" for place in inside for part in place.parts)
    if writes and in_git and "repository.history.write" not in granted:
        return False
    return anywhere or len(inside) == len(places)


def names_tool(name: str, tool: str) -> bool:
    """Tell whether `name` is the tool, or its MCP server. Each CLI respells punctuation."""
    if not name.startswith(MCP_PREFIX):
        return name == tool
    name, tool = (re.sub(r"[^\w*]", "_", text, flags=re.ASCII) for text in (name, tool))
    return fnmatchcase(tool, name) or fnmatchcase(tool, f"{name}__*")


def why_ask(names: Sequence[str], use: ToolUse) -> str | None:
    """Say which of the names in `tools.ask` a call meets, if any."""
    if DESTRUCTIVE in names and use.is_shell and (harm := _harm(use.arguments)):
        return f"{DESTRUCTIVE}: {harm}"
    for name in names:
        could_be_it = use.may_be_any_mcp_tool and name.startswith(MCP_PREFIX)
        if name in use.permissions or names_tool(name, use.tool) or could_be_it:
            return f"tools.ask lists {name}"
    return None


def _harm(arguments: Any) -> str | None:
    from agister.policy.destructive.wrappers import harm_of  # slow to import

    command = arguments.get("command") if isinstance(arguments, dict) else None
    if isinstance(command, str):
        return harm_of(["sh", "-c", "--", command])
    if isinstance(command, list) and all(isinstance(word, str) for word in command):
        return harm_of(command)
    return "a command that cannot be read"
