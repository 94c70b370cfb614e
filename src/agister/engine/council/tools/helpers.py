"""Tools that start helpers and sub-councils, and collect their results."""

from typing import Any

from agister.engine.council.helpers.helper import SpawnAgents, spawn, start_helpers
from agister.engine.council.helpers.person import send_messages
from agister.engine.council.helpers.results import AwaitAgents, await_agents, send_results
from agister.engine.council.helpers.started import started_by
from agister.engine.council.helpers.subcouncil import Subcouncil, call_subcouncil, start_subcouncil
from agister.engine.council.tools.tool import Caller, Tool

_LATER = "Once you have answered, you are sent the result and answer again."


async def _join(caller: Caller) -> None:
    await started_by(caller).join()


async def _wait_if_asked(caller: Caller, arguments: dict[str, Any], result: Any) -> Any:
    if not arguments.get("wait"):
        return result
    return result | (await await_agents(caller, AwaitAgents(result["started"]))).result


TOOLS = [
    Tool(
        "spawn_agents",
        "Start helpers for parts of your task that can be done apart. Each only reads, knows only "
        f"the topic, the board and your instructions, and costs the council a call. {_LATER}",
        SpawnAgents,
        spawn,
        after=start_helpers,
        within_turn=_wait_if_asked,
        silent=True,
    ),
    Tool(
        "await_agents",
        "Wait a short while for the helpers and sub-councils that you started, and get their "
        "results.",
        AwaitAgents,
        await_agents,
        live=True,
    ),
    Tool(
        "subcouncil",
        "Give a question to a small council of its own, which plans, works, writes and votes "
        f"without a debate. It only reads, and spends this council's calls and money. {_LATER}",
        Subcouncil,
        call_subcouncil,
        after=start_subcouncil,
        silent=True,
    ),
]
FOLLOW_UPS = [send_results, send_messages]
ENDINGS = [_join]
