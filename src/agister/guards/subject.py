"""What every guard is given: a repository's files, and its settings."""

from typing import NamedTuple

from agister.guards.report import Issue, Rule
from agister.guards.tree import Tree
from agister.settings.catalog import Document, Settings
from agister.settings.formats.guards import Guards
from agister.worktree.git import Repository


class Subject(NamedTuple):
    repository: Repository
    tree: Tree
    rules: Guards
    document: Document | None  # guards.yaml, if a layer has one
    settings: Settings

    def issue_in_rules(
        self, rule: Rule, field: tuple[str | int, ...], message: str, fix: str
    ) -> Issue:
        """Make an issue at the line of guards.yaml that gave a field."""
        if self.document is None:
            return rule.at("", 0, message, fix)
        place = self.document.problem(field, message)
        return rule.at(place.file.removeprefix(f"{self.tree.root}/"), place.line, message, fix)
