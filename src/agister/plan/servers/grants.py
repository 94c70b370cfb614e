"""Give a call its MCP servers, and count what they grant in its permission plan."""

from collections.abc import Iterable

from msgspec import structs

from agister.plan.resolved import AgentBinding, ResolvedProcess
from agister.plan.sandbox.permissions import prevented
from agister.plan.servers.model import ResolvedServer
from agister.plan.tool_permissions import forbidden
from agister.runtimes.servers.names import server_key
from agister.settings.formats.service import Service


class ServerRefused(Exception):
    """Its arguments are the cause and the fix."""


def _objection(
    server: ResolvedServer, binding: AgentBinding, banned: dict[str, str]
) -> tuple[str, str] | None:
    """Return why a call cannot have a server, and the fix."""
    runtime, support = binding.profile.agent.runtime, binding.profile.adapter.CAPABILITIES.servers
    if support is None or server.transport not in support.transports:
        how = f" over {server.transport}" if support else ""
        return f"{runtime} cannot be given the MCP server {server.name}{how}", "bind another agent"
    culprit = next((name for name in server.definition.grants if name in banned), None)
    if culprit is None:
        return None
    subject, why = f"the MCP server {server.name}", f"{culprit}, which {banned[culprit]}"
    if server.is_declared:
        return f"{subject} grants {why}", "do without it, or change what the process may do"
    fix = f"if it does less, list that in mcp/{server.name}.yaml, as in grants: [network]"
    return f"{subject} in {server.source} declares nothing, so it counts as granting {why}", fix


def _as_confined(server: ResolvedServer, work: ResolvedProcess) -> ResolvedServer:
    """Take from a stdio server's grants what the sandbox, in which it runs, prevents."""
    closed = prevented(work.process, work.sandbox) if server.transport == "stdio" else {}
    grants = [name for name in server.definition.grants if name not in closed]
    return structs.replace(server, definition=structs.replace(server.definition, grants=grants))


def with_servers(
    binding: AgentBinding, work: ResolvedProcess, service: Service
) -> tuple[AgentBinding, list[tuple[str, str]]]:
    """Add the servers to a binding. Also return a warning for each inherited one left out."""
    if not work.servers and not binding.profile.servers:
        return binding, []
    banned, left_out = forbidden(work.process, service), []
    own = [_as_confined(server, work) for server in work.servers]
    servers = list(own)
    for server in own:
        if objection := _objection(server, binding, banned):
            raise ServerRefused(*objection)
    named = {server_key(server.name) for server in work.servers}
    for server in (_as_confined(server, work) for server in binding.profile.servers):
        if server_key(server.name) in named:
            continue
        if objection := _objection(server, binding, banned):
            left_out.append((f"{objection[0]}, so it is left out", objection[1]))
        else:
            servers.append(server)

    def ordered(permissions: Iterable[str]) -> list[str]:
        return [name for name in service.permissions if name in permissions]

    plan = binding.permissions
    granted = {*plan.granted, *(name for s in servers for name in s.definition.grants)}
    # To name a server is to allow what it grants.
    declared = {*plan.declared, *(name for s in own for name in s.definition.grants)}
    permissions = structs.replace(
        plan,
        declared=ordered(declared),
        granted=ordered(granted),
        extra=ordered({*plan.extra, *(granted - declared)}),
        withheld=ordered(declared - granted),
        warnings=[*plan.warnings, *(f"{cause}; {fix}" for cause, fix in left_out)],
        mcp=[server.planned() for server in servers],
    )
    only = frozenset(granted - set(plan.granted))
    bound = structs.replace(binding, permissions=permissions, servers=servers, servers_only=only)
    return bound, left_out
