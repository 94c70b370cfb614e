"""The forge of a project."""

from agister.delivery.forge.interface import Forge
from agister.delivery.forge.model import ForgeProject

_given: dict[ForgeProject, Forge] = {}


def use_forge(forge: Forge) -> None:
    """Have `forge` answer for its one project, in this process. No setting may lead here."""
    _given[forge.project] = forge


def forge_for(project: ForgeProject) -> Forge:
    """Nothing is asked of the forge until a method is called."""
    if project in _given:
        return _given[project]
    if project.kind == "gitlab":
        from agister.delivery.forge.gitlab import GitLab

        return GitLab(project)
    from agister.delivery.forge.github import GitHub

    return GitHub(project)
