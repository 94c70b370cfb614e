"""The forge of a project."""

from agister.delivery.forge.interface import Forge
from agister.delivery.forge.model import ForgeProject


def forge_for(project: ForgeProject) -> Forge:
    """Nothing is asked of the forge until a method is called."""
    if project.kind == "gitlab":
        from agister.delivery.forge.gitlab import GitLab

        return GitLab(project)
    from agister.delivery.forge.github import GitHub

    return GitHub(project)
