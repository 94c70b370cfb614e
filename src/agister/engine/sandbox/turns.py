"""The sandbox of an agent's turn."""

from collections.abc import Sequence
from pathlib import Path

from agister.engine.sandbox.enclosure import Enclosure
from agister.plan.resolved import AgentBinding
from agister.runtimes.protocol import Exchange, TurnRequest
from agister.runtimes.sandbox.needs import SandboxNeeds, hosts_of
from agister.settings.formats.sandbox import SandboxSettings


def enclosure_of(
    settings: SandboxSettings | None,
    binding: AgentBinding,
    turn: TurnRequest,
    exchange: Exchange,
    inputs: Sequence[Path],
) -> Enclosure | None:
    if settings is None:
        return None
    ask = binding.profile.adapter.CAPABILITIES.sandbox_needs
    needs = ask(turn) if ask else SandboxNeeds()
    needs.hosts += hosts_of(*(server.url for server in turn.servers))
    reads = [*inputs, *turn.also_reads, *(each.socket for each in turn.servers if each.socket)]
    asking = binding.profile.adapter.CAPABILITIES.asking
    if turn.asks and asking and asking.socket:
        # The socket's folder is read-only, so that no agent can put its own in its place.
        # The socket is listed too, as a sandbox hides each that is not.
        socket = turn.scratch / asking.socket
        reads += [socket.parent, socket, *asking.reads]
    return Enclosure(
        settings,
        turn.step,
        writes="repository.write" in turn.granted,
        declared={*turn.declared, *exchange.env, *binding.profile.agent.forge_tokens},
        reads=reads,
        programs=[*turn.command, *(path for server in turn.servers for path in server.code)],
        scratch=turn.scratch,
        needs=needs,
    )
