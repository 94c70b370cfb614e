"""The former signatures of `agent.agent_cli`."""

from pathlib import Path

from agister.common.errors import RunError
from agister.engine.agent import agent_cli
from agister.engine.limits import Limits
from agister.engine.programs import Programs
from agister.plan.model import ResolvedAgent

left_out, main_checkout = agent_cli.left_out, agent_cli.main_checkout


async def sandbox_trouble(
    p: ResolvedAgent, root: Path, env: object, run_id: str, limits: Limits
) -> RunError | None:
    return await agent_cli.sandbox_trouble(p, Programs(root, run_id), limits)
