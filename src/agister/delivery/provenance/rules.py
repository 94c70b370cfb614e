"""Read the rules for commits, and refuse work whose commit the guard's hook would refuse."""

from pathlib import Path

from agister.common.errors import AgisterError
from agister.engine.project import project_in
from agister.guards.commits.guard import check_config
from agister.plan.documents.guards import GUARDS
from agister.plan.resolver import Resolver
from agister.settings.formats.guards import Guards
from agister.worktree.git import Repository


class BrokenRules(AgisterError):
    """guards.yaml has a problem."""


def guard_rules(directory: Path, home: Path) -> Guards:
    settings = project_in(directory, home).settings
    if (document := settings.get(GUARDS)) is None:
        return Guards()
    _, resolution = Resolver(settings).resolve(GUARDS)
    if resolution.findings:
        raise BrokenRules(resolution.refusal())
    rules: Guards = document.value
    return rules


def require_accepted_name(repository: Repository, rules: Guards, branch: str) -> None:
    """Raise before any agent is paid, since none could mend a refusal of the committer's name."""
    if rules.commits.as_agent:
        return
    ignored = {entry.rule for entry in rules.ignore if not entry.paths}
    issues = check_config(repository, rules.commits, branch).issues
    issue = next((each for each in issues if each.rule not in ignored), None)
    if issue and is_installed(repository):
        cause = f"the guards' hook would refuse the work: {issue.message}"
        raise AgisterError(cause, "set `commits.as_agent: true` in guards.yaml, and try again")
