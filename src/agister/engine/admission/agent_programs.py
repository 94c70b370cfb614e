"""The former signatures of `agent.agent_cli`."""

from pathlib import Path

from agister.engine.agent import agent_cli
from agister.engine.limits import Limits
from agister.engine.programs import Programs
from agister.plan.model import ResolvedAgent

version_warning = agent_cli.version_warning


def locate(profile: ResolvedAgent, root: Path, env: object) -> str:
    return agent_cli.locate(profile, Programs(root))


async def probe_version(
    p: ResolvedAgent, root: Path, env: object, run_id: str, limits: Limits
) -> str | None:
    return await agent_cli.probe_version(p, Programs(root, run_id), limits)
