"""Find the repository and the settings for a guard that a person runs."""

import re
from pathlib import Path

from agister.common.advice import git_command
from agister.common.errors import AgisterError, BadValue
from agister.engine.project import project_in
from agister.guards.subject import Subject
from agister.guards.tree import Tree, staged_files, worktree_files
from agister.plan.documents.guards import GUARDS
from agister.plan.resolver import Resolver
from agister.settings.formats.guards import Guards
from agister.settings.problems import Problem


class InvalidRules(AgisterError):
    def __init__(self, problems: list[Problem], root: Path) -> None:
        super().__init__("\n".join(map(str, problems)))
        self.problems, self.root = problems, root


def subject_in(directory: Path, home: Path, *, staged: bool = False) -> Subject:
    directory, repository, settings = project_in(directory, home)
    if repository is None:
        fixes = "go to one", f"make one with `{git_command(directory, 'init')}`"
        raise AgisterError(f"{directory} is not in a git repository", *fixes)
    rules = Guards()
    if document := settings.get(GUARDS):
        _, resolution = Resolver(settings).resolve(GUARDS)
        if resolution.findings:
            raise InvalidRules([each.problem for each in resolution.findings], repository.root)
        rules = document.value
    tree = staged_files(repository.root) if staged else worktree_files(repository.root)
    if home.resolve() != tree.root:
        _refuse_misplaced_rules(tree)
    return Subject(repository, tree, rules, document, settings)


def _refuse_misplaced_rules(tree: Tree) -> None:
    """Do not pass on rules that were never read. Another tool's file has other sections."""
    if any(tree.root.glob(".agister/guards.*")):  # on the disk, since git may ignore that folder
        return
    for path in sorted(tree.files & {"guards.yaml", "guards.yml"}):
        try:
            sections = set(re.findall(r"(?m)^([\w-]+):", tree.text(path)))
        except BadValue:
            continue
        if sections and sections <= set(Guards.__struct_fields__):
            fixes = "move it to .agister/guards.yaml", "create that file empty, to leave this one"
            raise AgisterError(f"{tree.root / path} is not where settings are read", *fixes)
