"""MCP servers for an Agent Client Protocol agent: the `mcpServers` of a session."""

from collections.abc import Iterator, Mapping

from agister.runtimes.coerce import Json, as_dict
from agister.runtimes.protocol import ServerFailed, Signal, TurnRequest
from agister.runtimes.servers import launch
from agister.runtimes.servers.model import ServerSupport

SUPPORT = ServerSupport(reports_failures=False)


def _pairs(values: Mapping[str, str]) -> list[Json]:
    return [{"name": name, "value": value} for name, value in values.items()]


def entries(turn: TurnRequest) -> list[Json]:
    listed: list[Json] = []
    for server in turn.servers:
        entry = {"type": server.transport, "url": server.url, "headers": _pairs(server.headers)}
        if server.transport == "stdio":
            arguments, env = launch.launch(turn, server)
            entry = {"command": launch.SHELL, "args": arguments, "env": _pairs(env)}
        listed.append({"name": server.name, **entry})
    return listed


def failures(turn: TurnRequest, initialized: Json) -> Iterator[Signal]:
    """Name the servers whose transport the agent does not offer. Every agent has stdio."""
    offered = as_dict(as_dict(initialized.get("agentCapabilities")).get("mcpCapabilities"))
    for server in turn.servers:
        if server.transport != "stdio" and offered.get(server.transport) is not True:
            yield ServerFailed(server.name, f"the agent cannot connect over {server.transport}")
