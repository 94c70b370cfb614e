"""Read the rules for commits, and refuse work whose commit the guard's hook would refuse."""

import os
import re
from pathlib import Path

from agister.common.errors import AgisterError
from agister.delivery.git import git_path
from agister.engine.project import project_in
from agister.guards.commits.guard import check_config
from agister.plan.documents.guards import GUARDS
from agister.plan.resolver import Resolver
from agister.settings.formats.guards import Guards
from agister.worktree.git import Repository

_CALL = re.compile(rb"(?m)^[^#\n]*(?:guard commits|agister-guard-(?:identity|push))")
# By the words that a manager of hooks leaves in a hook: its settings.
_MANAGERS = {b"by pre-commit": ".pre-commit-config.yaml", b"lefthook": "*lefthook*.*"}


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
    if issue and _has_guard_hook(repository.root):
        cause = f"the guards' hook would refuse the work: {issue.message}"
        raise AgisterError(cause, "set `commits.as_agent: true` in guards.yaml, and try again")


def _has_guard_hook(root: Path) -> bool:
    folder, texts = git_path(root, "hooks"), []
    for name in ("pre-commit", "pre-push"):
        if not os.access(folder / name, os.X_OK):
            continue
        text = _read(folder / name)
        called = [folder / f"{name}.legacy"]  # pre-commit runs the earlier hook from here
        if folder.name == "_":  # husky's, which starts the hook in the folder above
            called.append(folder.parent / name)
        for words, pattern in _MANAGERS.items():
            if words in text:
                called += root.glob(pattern)
        texts += [text, *map(_read, called)]
    return any(map(_CALL.search, texts))


def _read(path: Path) -> bytes:
    return path.read_bytes() if os.access(path, os.R_OK) and path.is_file() else b""
