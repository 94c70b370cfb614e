"""Which agents of the settings could run on this machine."""

import asyncio
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from agister.common.errors import RunError
from agister.engine.admission import agent_programs, agent_setup
from agister.engine.context import inherited_env
from agister.engine.limits import Limits
from agister.plan.model import ResolvedAgent
from agister.plan.resolver import Resolver
from agister.runtimes import adapter_named
from agister.runtimes.protocol import Place
from agister.settings.files import Ref
from agister.settings.formats.documents import Agent
from agister.worktree.git import Repository


class Surveyed(NamedTuple):
    profile: ResolvedAgent
    file: str
    path: str | None = None
    version: str | None = None
    trouble: str | None = None
    sandbox_trouble: str | None = None


def survey_agents(resolver: Resolver, root: Path, *, every_cli: bool = False) -> list[Surveyed]:
    """One finding for each distinct command. `every_cli` adds those that no agent uses."""
    profiles: dict[tuple[str, ...], tuple[ResolvedAgent, str]] = {}
    for name in resolver.settings.names("agent"):
        profile, trace = resolver.agent(name)
        if profile and not trace.findings and not profile.agent.script:
            profiles.setdefault(
                profile.command, (profile, trace.documents[trace.ref].sources[0].path)
            )
    for name in resolver.settings.names("runtime") if every_cli else ():
        mapping, trace = resolver.resolve(Ref("runtime", name))
        if (
            mapping
            and not trace.findings
            and (adapter := adapter_named(mapping.adapter)).FACTS.install
        ):
            command = adapter.FACTS.command
            bare = ResolvedAgent(
                name=command[0],
                agent=Agent(runtime=name),
                mapping=mapping,
                adapter=adapter,
                command=command,
                skills={},
            )
            profiles.setdefault(command, (bare, ""))

    async def everyone() -> list[Surveyed]:
        return await asyncio.gather(*(_survey(*pair, root) for pair in profiles.values()))

    return asyncio.run(everyone())


async def _survey(profile: ResolvedAgent, file: str, root: Path) -> Surveyed:
    env = inherited_env()
    try:
        path = agent_programs.locate(profile, root, env)
    except RunError as error:
        return Surveyed(profile, file, trouble=str(error))
    if not profile.adapter.FACTS.install:
        return Surveyed(profile, file, path)
    probe_id = f"probe{os.getpid()}"
    version = await agent_programs.probe_version(profile, root, env, probe_id, Limits())
    trouble = agent_programs.version_warning(
        profile, list(profile.mapping.primitives.items), version
    )
    sandbox = await agent_setup.sandbox_trouble(profile, root, env, probe_id, Limits())
    return Surveyed(profile, file, path, version, trouble, sandbox)


class SetupFinding(NamedTuple):
    name: str
    status: str  # ok, warning or problem
    detail: str
    fix: str | None = None


def setup_findings(
    found: Surveyed, root: Path, repository: Repository | None, *, is_used: bool
) -> Iterator[SetupFinding]:
    """For `doctor`: a CLI's broken sandbox, and the configuration that it runs without."""
    profile, name = found.profile, Path(found.profile.command[0]).name
    if found.sandbox_trouble:
        said, _, fix = found.sandbox_trouble.rpartition("; ")
        yield SetupFinding(f"{name} sandbox", "problem" if is_used else "warning", said, fix)
    env = inherited_env() | profile.agent.env
    place = Place(env, root, root, agent_setup.main_checkout(repository))
    for status, guards in (("warning", True), ("ok", False)) if found.path else ():
        for said in agent_setup.left_out(profile, place, guards=guards):
            yield SetupFinding(f"{name} settings", status, said)
