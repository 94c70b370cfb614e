"""Name an MCP server's tool in one way for every runtime: `mcp__<server>__<tool>`."""

import re
from collections.abc import Iterable

from agister.runtimes.servers.model import ServerConnection

# How CLIs spell a server's tool in their hooks, and ACP agents in a call's title.
_SPELLINGS = (
    r"mcp__{server}__([\w.-]+)",
    r"(?:Tool: |mcp\.)?{server}[./_]([\w.-]+)",
    r"([\w.-]+) \({server} MCP Server\)",
)


def server_key(name: str) -> str:
    """Return a server's name as it may stand in a tool's."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)


def tool_name(server: str, tool: str) -> str:
    return f"mcp__{server}__{tool}"


def _longest_first(servers: Iterable[ServerConnection]) -> list[ServerConnection]:
    return sorted(servers, key=lambda server: -len(server.name))


def server_of(name: str, servers: Iterable[ServerConnection]) -> ServerConnection | None:
    """Return the server whose tool has this name."""
    owners = (s for s in _longest_first(servers) if name.startswith(tool_name(s.name, "")))
    return next(owners, None)


def neutral_name(spelt: str, servers: Iterable[ServerConnection]) -> str | None:
    """Return the name of the tool that a CLI spells so, or None if it is no server's."""
    for server in _longest_first(servers):
        either = server.name.replace("-", "[-_]")
        for spelling in _SPELLINGS:
            if matched := re.fullmatch(spelling.format(server=either), spelt):
                return tool_name(server.name, matched[1])
    return None
