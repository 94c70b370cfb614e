"""MCP servers in Claude Code: `--mcp-config`, and its own `.mcp.json` and `.claude.json`."""

import json
from collections.abc import Iterator

from agister.common.jsonvalues import parse_json
from agister.runtimes.coerce import Json, as_dict, as_dicts, as_str, as_strs
from agister.runtimes.protocol import ServerFailed, Signal, TurnRequest
from agister.runtimes.servers import launch
from agister.runtimes.servers.model import ConfiguredServer, ServerFiles, ServerSupport

_OPTIONS = ("oauth", "headersHelper", "timeout", "alwaysLoad")


def arguments(turn: TurnRequest) -> tuple[list[str], dict[str, str]]:
    """Return the flags that give it the turn's servers, and the variables that those refer to."""
    entries: Json = {}
    env: dict[str, str] = {}
    for server in turn.servers:
        entry: Json = {**server.options, "type": server.transport}
        if server.transport == "stdio":
            started = launch.launch(turn, server)
            entry |= {"command": launch.SHELL, "args": started.arguments}
            env |= started.env
        else:
            address = launch.variable(turn, server, "ADDRESS")
            fields = launch.header_variables(turn, server)
            entry["url"] = f"${{{address}}}"
            entry["headers"] = {header: f"${{{name}}}" for header, name in fields.items()}
            env |= {address: server.url, **{n: server.headers[h] for h, n in fields.items()}}
        entries[server.name] = entry
    if not entries:
        return [], {}
    path = turn.scratch / "mcp.json"
    path.write_text(json.dumps({"mcpServers": entries}))
    return ["--mcp-config", str(path)], env


def allow_rules(turn: TurnRequest) -> list[str]:
    return [f"mcp__{server.name}" for server in turn.servers]


def failures(turn: TurnRequest, init: Json) -> Iterator[Signal]:
    """Name the servers that a turn's first event does not list as connected."""
    states = {as_str(s.get("name")): s.get("status") for s in as_dicts(init.get("mcp_servers"))}
    for server in turn.servers:
        if (state := as_str(states.get(server.name))) != "connected":
            yield ServerFailed(server.name, f"Claude Code reports it as {state or 'not loaded'}")


def _configured(files: ServerFiles) -> Iterator[ConfiguredServer]:
    path = files.folder("CLAUDE_CONFIG_DIR", "") / ".claude.json"
    user = files.user(path, parse_json)
    local = as_dict(as_dict(user.get("projects")).get(str(files.root)))
    settings = [
        local,
        files.user(files.folder("CLAUDE_CONFIG_DIR", ".claude") / "settings.json", parse_json),
        *(files.project(f".claude/{n}.json", parse_json) for n in ("settings", "settings.local")),
    ]
    rejected = {name for each in settings for name in as_strs(each.get("disabledMcpjsonServers"))}
    disabled = set(as_strs(local.get("disabledMcpServers")))
    for file, values, off in (
        (files.label(path), user, disabled),
        (".mcp.json", files.project(".mcp.json", parse_json), disabled | rejected),
        (files.label(path), local, disabled),
    ):
        for name, value in as_dict(values.get("mcpServers")).items():
            entry = {key: item for key, item in as_dict(value).items() if key not in _OPTIONS}
            options = {key: item for key, item in as_dict(value).items() if key in _OPTIONS}
            if name not in off:
                yield ConfiguredServer(name, file, entry, options)


SUPPORT = ServerSupport(configured=_configured)
