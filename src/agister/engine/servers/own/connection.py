"""Which agents are given the server, and how their CLI starts it."""

import os
import sys
from pathlib import Path

from agister.engine.steps.companion import Companion
from agister.plan.resolved import AgentBinding
from agister.runtimes.servers.model import ServerConnection

NAME = "council"
SOCKET = "tools.socket"  # in the turn's scratch folder


def is_served(binding: AgentBinding) -> bool:
    """Tell whether an agent gets a companion's tools over MCP."""
    able = binding.profile.adapter.CAPABILITIES
    return able.is_model and able.servers is not None and "stdio" in able.servers.transports


def with_own_server(
    servers: tuple[ServerConnection, ...],
    companion: Companion | None,
    binding: AgentBinding,
    scratch: Path,
) -> tuple[ServerConnection, ...]:
    """Add the companion's server to those of a turn."""
    if companion is None or not is_served(binding) or not companion.tools():
        return servers
    name = NAME
    while any(server.name == name for server in servers):
        name += "-tools"
    bridge = str(Path(__file__).with_name("bridge.py"))
    own = ServerConnection(
        name=name,
        transport="stdio",
        peer="agister",
        grants=(),
        is_required=False,  # without it, the agent can still make its moves in its answer
        argv=(os.path.realpath(sys.executable), "-I", "-S", bridge, SOCKET),
        env={},
        cwd=scratch,  # the socket's full path may be too long for an address
        url="",
        headers={},
        options={},
        socket=scratch / SOCKET,
    )
    return (*servers, own)
