"""MCP servers in OpenCode: the `mcp` table of its configuration."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Any

from agister.runtimes.coerce import Json, as_dict, as_float, as_strs
from agister.runtimes.config import files as config_files
from agister.runtimes.config import opencode as config
from agister.runtimes.protocol import ServerFailed, Signal, TurnRequest
from agister.runtimes.servers import launch
from agister.runtimes.servers.model import (
    ConfiguredServer,
    ServerConnection,
    ServerFiles,
    ServerSupport,
    layered_servers,
    literal,
)
from agister.runtimes.servers.names import tool_name

_OPTIONS = ("oauth", "timeout")
_UNAVAILABLE = r'level=WARN \S+ message="server unavailable" key=(\S+) .*?status=(\S+)'


def _key(server: ServerConnection) -> str:
    """Name a server so that `<key>_<tool>` is the tool's neutral name.

    Under its own name, it would be merged with a server of the user's, and a rule for its tools
    could match a built-in one.
    """
    return tool_name(server.name, "").removesuffix("_")


def configuration(turn: TurnRequest, inline: Json) -> Json:
    """Return the `mcp` table: the turn's servers, with every other one turned off."""
    own = [*(file.values for file in config.user_files(turn.place)), inline]
    table = {name: {"enabled": False} for values in own for name in as_dict(values.get("mcp"))}
    entries: Json = dict(table)
    for server in turn.servers:
        entry: Json = {"type": "remote", "url": server.url, "headers": dict(server.headers)}
        if server.transport == "stdio":
            command = [launch.SHELL, *launch.launch(turn, server).arguments]
            entry = {"type": "local", "command": command}
        entries[_key(server)] = {**server.options, **entry}
    return {"mcp": entries} if entries else {}


def variables(turn: TurnRequest) -> dict[str, str]:
    launches = (launch.launch(turn, s) for s in turn.servers if s.transport == "stdio")
    return {name: script for each in launches for name, script in each.env.items()}


def permissions(turn: TurnRequest, inline: Json) -> dict[str, str]:
    """Allow each server's tools, but for those that the user or the project denies."""
    if not turn.servers:
        return {}
    rules = {tool_name(server.name, "*"): "allow" for server in turn.servers}
    for pattern in config.denied_tools(turn.place, inline):
        for server in turn.servers:
            if pattern.startswith(f"{server.name}_"):
                rules[tool_name(server.name, pattern.removeprefix(f"{server.name}_"))] = "deny"
            elif pattern.startswith("*_"):
                rules[tool_name(server.name, pattern[2:])] = "deny"
                rules[tool_name(server.name, pattern)] = "deny"
            elif pattern != "*" and fnmatchcase(f"{server.name}_", pattern):
                rules[tool_name(server.name, "*")] = "deny"
    return rules


def failures(turn: TurnRequest, log_line: str) -> Iterator[Signal]:
    if matched := re.search(_UNAVAILABLE, log_line):
        for server in turn.servers:
            if matched[1] == _key(server):
                yield ServerFailed(server.name, f"OpenCode reports it as {matched[2]}")


def seconds_taken(state: Json) -> float | None:
    """Return how long a tool ran. It reports a tool only once that has ended."""
    start, end = (as_float(as_dict(state.get("time")).get(key)) for key in ("start", "end"))
    return (end - start) / 1000 if start and end else None


def _with_variables(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    return re.sub(r"\{env:(\w+)\}", r"${\1}", literal(value))


def _entry(table: Json) -> Json:
    def each(key: str) -> Json:
        return {name: _with_variables(value) for name, value in as_dict(table.get(key)).items()}

    if "url" in table:
        return {"url": _with_variables(table["url"]), "headers": each("headers")}
    command, *args = [*map(_with_variables, as_strs(table.get("command")))] or [None]
    return {"command": command, "args": args, "env": each("environment"), "cwd": table.get("cwd")}


def _configured(files: ServerFiles) -> Iterator[ConfiguredServer]:
    folder, parse = files.folder("XDG_CONFIG_HOME", ".config"), config_files.parse_jsonc
    paths = [folder / "opencode" / name for name in ("config.json", *config.NAMES)]
    if named := files.env.get("OPENCODE_CONFIG"):
        paths.append((files.root or folder) / named)
    paths += [files.folder("OPENCODE_CONFIG_DIR", ".opencode") / name for name in config.NAMES]
    in_project = [inner + name for inner in ("", ".opencode/") for name in config.NAMES]
    sources = (
        *((files.label(path), files.user(path, parse)) for path in paths),
        *((name, files.project(name, parse)) for name in in_project),
    )
    return layered_servers(sources, "mcp", _entry, _OPTIONS)


SUPPORT = ServerSupport(configured=_configured)
