"""Which agents of the settings could run on this machine."""

import asyncio
import os
from pathlib import Path
from typing import NamedTuple

from agister.common.errors import RunError
from agister.engine import programs
from agister.engine.context import inherited_env
from agister.engine.limits import Limits
from agister.plan.model import Profile
from agister.plan.resolver import Resolver
from agister.runtimes import adapter_named
from agister.settings.documents import Agent
from agister.settings.files import Ref


class Surveyed(NamedTuple):
    profile: Profile
    file: str
    path: str | None = None
    version: str | None = None
    trouble: str | None = None


def survey_agents(resolver: Resolver, root: Path, *, every_cli: bool = False) -> list[Surveyed]:
    """One finding for each distinct command. `every_cli` adds those that no agent uses."""
    profiles: dict[tuple[str, ...], tuple[Profile, str]] = {}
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
            bare = Profile(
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


async def _survey(profile: Profile, file: str, root: Path) -> Surveyed:
    env = inherited_env()
    try:
        path = programs.locate(profile, root, env)
    except RunError as error:
        return Surveyed(profile, file, trouble=str(error))
    if not profile.adapter.FACTS.install:
        return Surveyed(profile, file, path)
    version = await programs.probe_version(profile, root, env, f"probe{os.getpid()}", Limits())
    trouble = programs.version_warning(profile, list(profile.mapping.primitives.items), version)
    return Surveyed(profile, file, path, version, trouble)
