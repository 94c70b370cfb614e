"""List what a team has set up for an agent's CLI, and the agent runs without."""

from collections.abc import Iterable
from typing import get_args

from msgspec import Struct

from agister.plan.inherit.items import TeamItem, find_items
from agister.plan.resolved import ResolvedAgent
from agister.settings.formats.agent import Inheritable
from agister.settings.skills.team_folders import TeamFolders


class NotInherited(Struct, frozen=True):
    """One part of the team's configuration that is present, and that an agent does not get."""

    agent: str
    part: str
    names: list[str]
    fix: str


def not_inherited(profile: ResolvedAgent, team: TeamFolders) -> list[NotInherited]:
    agent = profile.agent
    parts = [part for part in get_args(Inheritable) if part not in agent.inherit]
    names: dict[str, list[str]] = {}
    for item in find_items(profile.adapter.CAPABILITIES, team, agent.env, parts):
        if not item.source.loads_itself:
            names.setdefault(item.source.part, []).extend(_names(item))
    names["skills"] = [name for name in names.get("skills", ()) if name not in profile.skills]
    return [
        NotInherited(
            profile.name,
            part,
            [*dict.fromkeys(names[part])],
            f"set `inherit: [{', '.join((*agent.inherit, part))}]` on the agent",
        )
        for part in parts
        if names.get(part)
    ]


def _names(item: TeamItem) -> Iterable[str]:
    if item.problem or item.source.part == "rules":
        return [item.name]
    if item.source.part == "skills":
        return [item.place.name]
    if item.source.part == "subagents":
        return [item.value["name"]]
    return [name for name in item.value if name != "disableAllHooks"]  # servers, or hooks' events
