"""The repository's check, from which each task's grader is made."""

import shlex
from typing import NamedTuple

from agister.common.advice import agister_command_here
from agister.common.errors import AgisterError, Fix
from agister.engine.narrowing.checks import spelt_out
from agister.engine.project import Project
from agister.settings.files import Ref
from agister.settings.formats.base import Duration


class Check(NamedTuple):
    command: str
    exports: list[str]  # commands that set its variables
    timeout: Duration | None


def check_of(project: Project, command: str | None, timeout: float | None) -> Check:
    """Return the repository's verification, but for what was given in its place."""
    document = project.settings.get(Ref("verify", "repo"))
    if document and document.problems:
        raise AgisterError("\n".join(map(str, document.problems)))
    usual = document.value.timeout if document else None
    limit = Duration(timeout) if timeout else usual
    if command is not None:
        return Check(spelt_out(command.strip(), project.root), [], limit)
    if document is None:
        init = agister_command_here("init", "--repo")
        fixes = f"run `{init}`", Fix("give one with {option}", "command")
        raise AgisterError(f"{project.root} has no test command", *fixes, field="command")
    # A value with ${...} comes from a run, and a grader is in none.
    env = {name: value for name, value in document.value.env.items() if "${" not in value}
    exports = [f"export {name}={shlex.quote(value)}" for name, value in env.items()]
    return Check(spelt_out(document.value.command.strip(), project.root), exports, limit)
