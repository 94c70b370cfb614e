"""MCP servers in Codex: its `mcp_servers` table."""

import re
from collections.abc import Iterator

from agister.runtimes import protocol
from agister.runtimes.coerce import Json, as_dict, as_dicts, as_str, as_strs
from agister.runtimes.config.files import parse_toml
from agister.runtimes.protocol import ServerFailed, Signal, TurnRequest
from agister.runtimes.servers import launch
from agister.runtimes.servers.model import (
    ConfiguredServer,
    ServerFiles,
    ServerSupport,
    layered_servers,
    literal,
)
from agister.runtimes.servers.names import tool_name

_OPTIONS = (
    *("enabled_tools", "disabled_tools", "startup_timeout_sec", "tool_timeout_sec", "scopes"),
    *("oauth_resource", "default_tools_approval_mode", "tools"),
)
# The plan has approved the server, and the call's own limits end a tool that hangs.
_DEFAULTS = {
    "default_tools_approval_mode": "approve",
    "startup_timeout_sec": 30,
    "tool_timeout_sec": 86_400,
}
# Codex gives a server few variables. These mark the run's processes, or lead to the network.
_PASSED = r"(?i)AGISTER_(?:RUN_ID|STEP)|(?:HTTPS?|ALL|NO)_PROXY|SSL_CERT_\w+|NODE_EXTRA_CA_CERTS"
_REQUIRED_FAILED = r"required MCP servers failed to initialize: (.*)"


def settings(turn: TurnRequest) -> tuple[Json, dict[str, str]]:
    """Return the settings that give it the turn's servers, and the variables that they name."""
    table: Json = {}
    env: dict[str, str] = {}
    for server in turn.servers:
        entry: Json = {**_DEFAULTS, **server.options, "required": server.is_required}
        if server.transport == "stdio":
            started = launch.launch(turn, server)
            passed = [*started.env, *(name for name in turn.env if re.fullmatch(_PASSED, name))]
            entry |= {"command": launch.SHELL, "args": started.arguments, "env_vars": passed}
            env |= started.env
        else:
            fields = launch.header_variables(turn, server)
            entry |= {"url": server.url, "env_http_headers": fields}
            env |= {name: server.headers[header] for header, name in fields.items()}
        table[f"mcp_servers.{server.name}"] = entry
    if not all(server.is_required for server in turn.servers):
        table["mcp_optional_startup_grace_ms"] = 30_000  # or it begins without a slow one
    return table, env


def tool_started(call: str, item: Json) -> Signal:
    name = tool_name(as_str(item.get("server")), as_str(item.get("tool")))
    return protocol.ToolStarted(call, name, "", item.get("arguments"))


def failures(turn: TurnRequest, stderr: str) -> tuple[ServerFailed, ...]:
    """Name the required servers for which it refused to begin."""
    matched = re.search(_REQUIRED_FAILED, stderr)
    found = (
        (server.name, re.search(rf"(?:^|; ){server.name}: (.*)", matched[1] if matched else ""))
        for server in turn.servers
    )
    return tuple(ServerFailed(name, why[1]) for name, why in found if why)


def _entry(table: Json) -> Json:
    entry: Json = {key: literal(table[key]) for key in ("command", "cwd", "url") if key in table}
    passed = as_strs(table.get("env_vars"))
    passed += [as_str(item.get("name")) for item in as_dicts(table.get("env_vars"))]
    env = {name: f"${{{name}:-}}" for name in passed if name}
    env |= {name: literal(value) for name, value in as_dict(table.get("env")).items()}
    headers = {name: literal(value) for name, value in as_dict(table.get("http_headers")).items()}
    headers |= {name: f"${{{v}:-}}" for name, v in as_dict(table.get("env_http_headers")).items()}
    if token := as_str(table.get("bearer_token_env_var")):
        headers["Authorization"] = f"Bearer ${{{token}}}"
    args = [*map(literal, as_strs(table.get("args")))]
    return entry | {"args": args, "env": env, "headers": headers}


def _configured(files: ServerFiles) -> Iterator[ConfiguredServer]:
    path = files.folder("CODEX_HOME", ".codex") / "config.toml"
    sources = (
        (files.label(path), files.user(path, parse_toml)),
        (".codex/config.toml", files.project(".codex/config.toml", parse_toml)),
    )
    return layered_servers(sources, "mcp_servers", _entry, _OPTIONS)


SUPPORT = ServerSupport(transports=("stdio", "http"), configured=_configured)
