"""Find the repository and the settings for a guard that a person runs."""

from pathlib import Path

from agister.common.advice import git_command
from agister.common.errors import AgisterError
from agister.engine.project import project_in
from agister.guards.subject import Subject
from agister.guards.tree import staged_files, worktree_files
from agister.plan.documents.guards import GUARDS
from agister.plan.resolver import Resolver
from agister.settings.formats.guards import Guards


def subject_in(directory: Path, home: Path, *, staged: bool = False) -> Subject:
    directory, repository, settings = project_in(directory, home)
    if repository is None:
        fixes = "go to one", f"make one with `{git_command(directory, 'init')}`"
        raise AgisterError(f"{directory} is not in a git repository", *fixes)
    rules = Guards()
    if document := settings.get(GUARDS):
        _, resolution = Resolver(settings).resolve(GUARDS)
        if resolution.findings:
            raise AgisterError("\n".join(str(problem) for problem, _, _ in resolution.findings))
        rules = document.value
    tree = staged_files(repository.root) if staged else worktree_files(repository.root)
    return Subject(repository, tree, rules, document, settings)
