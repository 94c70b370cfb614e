"""Find the forge that has an issue, and the project whose writers are trusted."""

import re
from pathlib import Path
from typing import NamedTuple

from msgspec import structs

from agister.common.errors import AgisterError
from agister.common.text import one_line
from agister.delivery.forge import address
from agister.delivery.forge.connect import forge_for
from agister.delivery.forge.interface import Forge
from agister.delivery.forge.model import ForgeProject
from agister.delivery.git import git
from agister.settings.formats.goals import Goals
from agister.worktree.git import line


class IssueSource(NamedTuple):
    forge: Forge
    team: Forge | None  # says who has write access; None if no account there is known to us


def own_source(directory: Path, settings: Goals) -> IssueSource:
    """Return the source for the issues of the remote's own project."""
    if (project := address.project_of_remote(directory, settings.remote, settings.forge)) is None:
        cause = f"the remote {settings.remote} is not known to be on GitHub or GitLab"
        fixes = "set `forge` or `remote` in goals.yaml", "name the issue by its URL"
        raise AgisterError(cause, *fixes, field="issue")
    forge = forge_for(project)
    return IssueSource(forge, forge)


def source_of(name: str, directory: Path, settings: Goals) -> tuple[IssueSource, int]:
    """Read an issue's number or URL.

    Anyone can own a project, so for an issue of another one it is our own writers who count.
    """
    if number := re.fullmatch("#?([1-9][0-9]{0,9})", name.strip()):
        return own_source(directory, settings), int(number[1])
    if (found := address.issue_at(name)) is None:
        what = "a pull request" if address.pull_request_at(name) else "no issue"
        fix = "give an issue's URL, as in https://github.com/OWNER/NAME/issues/7"
        raise AgisterError(f"{one_line(name)!r} names {what}", fix, field="issue")
    project, own = found.project, own_project(directory, settings)
    if own is None:
        forge = forge_for(project)
        return IssueSource(forge, forge), found.number
    if own.host != project.host:
        return IssueSource(forge_for(project), None), found.number
    team = forge_for(own)
    if address.is_same_project(own, project):
        return IssueSource(team, team), found.number
    return IssueSource(forge_for(structs.replace(project, kind=own.kind)), team), found.number


def own_project(directory: Path, settings: Goals) -> ForgeProject | None:
    if settings.remote not in line(git(directory, "remote")).split():
        return None
    return address.project_of_remote(directory, settings.remote, settings.forge)
