"""Find what the rules of guards.yaml name: a profile's settings, runbooks, skills and checks."""

import posixpath
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from agister.common.path_patterns import matches
from agister.common.text import suggest
from agister.guards.report import Issue, Rule
from agister.guards.route import skills
from agister.guards.route.model import Candidate
from agister.guards.skills.reading import Skill, skills_of
from agister.guards.subject import Subject
from agister.plan.documents.route import Field
from agister.settings.formats.guards.route import RoutePicks, RouteProfile, RouteRules

MISSING_RUNBOOK = Rule(
    "missing-runbook", "error", "A task would go without a runbook that it needs"
)
UNKNOWN_SKILL = Rule("unknown-skill", "error", "A task would go without a skill that it needs")


class Profile(NamedTuple):
    """A profile's fields, over those of `route` itself."""

    max_tokens: int
    automatic: bool
    always: tuple[Field, RoutePicks]
    rules: list[str]
    max_rules: int | None


def profile_of(rules: RouteRules, name: str | None) -> Profile:
    own = RouteProfile() if name is None else rules.profiles[name]
    always: tuple[Field, RoutePicks] = ("always",), rules.always
    return Profile(
        own.max_tokens or rules.max_tokens,
        rules.automatic if own.automatic is None else own.automatic,
        (("profiles", name, "always"), own.always) if name and own.always else always,
        [*dict.fromkeys(rules.rules if own.rules is None else own.rules)],
        own.max_rules,
    )


class References:
    """Looks names up, and keeps an issue for each that leads nowhere."""

    def __init__(
        self, subject: Subject, commands: Mapping[str, str], files: Sequence[str] = ()
    ) -> None:
        self._subject, self._commands, self._files = subject, commands, files
        self.issues: list[Issue] = []

    @cached_property
    def skills(self) -> list[Skill]:
        return skills_of(self._subject)

    def of(self, picks: RoutePicks, field: Field, why: str = "") -> Iterator[Candidate]:
        for index, pattern in enumerate(picks.runbooks):
            if not (paths := self._runbooks(pattern)):
                message = f"the runbook {pattern} is not a file of the repository"
                self.report(
                    MISSING_RUNBOOK, (*field, "runbooks", index), message, self._fix(pattern)
                )
            yield from (Candidate("runbook", path, path, why) for path in paths)
        for index, name in enumerate(picks.skills):
            if skill := skills.named(self.skills, name, self._files):
                yield Candidate("skill", skill.name, skill.path, why)
            else:
                add = "add a skill of that name, or remove the name"
                fix = suggest(name, (each.name for each in self.skills), add)
                message = f"the repository has no skill {name}"
                self.report(UNKNOWN_SKILL, (*field, "skills", index), message, fix)
        for check in picks.checks:
            yield Candidate("check", self._commands.get(check, check), None, why)

    def report(self, rule: Rule, field: Field, message: str, fix: str) -> None:
        self.issues.append(self._subject.issue_in_rules(rule, ("route", *field), message, fix))

    def _runbooks(self, pattern: str) -> list[str]:
        tree, path = self._subject.tree, posixpath.normpath(pattern.lstrip("/"))
        if path in tree.files or tree.resolve(path) in tree.files:
            return [path]
        patterns = (f"/{path}",)
        return sorted(file for file in tree.files if matches(patterns, file))

    def _fix(self, pattern: str) -> str:
        tree, path = self._subject.tree, posixpath.normpath(pattern.lstrip("/"))
        folder, name = posixpath.split(path)
        if moved := sorted(file for file in tree.files if f"/{file}".endswith(f"/{name}")):
            return f"did you mean {moved[0]}?"
        beside = (posixpath.split(file) for file in tree.files)
        fix = "correct the path, or add the file (not as an ignored one, or in a submodule)"
        return suggest(name, (other for parent, other in beside if parent == folder), fix)
