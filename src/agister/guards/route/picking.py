"""Pick a task's context by the rules of guards.yaml, and by what the repository's files say."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property

from agister.common.errors import AgisterError
from agister.common.path_patterns import matches
from agister.common.text import count, listing
from agister.guards.report import Issue, status_of
from agister.guards.route import checks, instructions, skills
from agister.guards.route.model import SCHEMA, Candidate, MatchedRule, Route, Task
from agister.guards.route.pack import make_pack
from agister.guards.route.references import References, profile_of
from agister.guards.route.tokens import count_tokens
from agister.guards.route.words import folded, has_term
from agister.guards.subject import Subject
from agister.plan.documents.route import REPOSITORY_CHECK, no_such_profile
from agister.settings.formats.guards.route import RouteRule

_PATH = re.compile(r"[\w@.+/-]+")


def route(
    subject: Subject, task: Task, commands: Mapping[str, str], known: Collection[str] = ()
) -> Route:
    """`commands` are those of the verifications. `known` are files that the reader already has."""
    rules = subject.rules.route
    if task.profile is not None and task.profile not in rules.profiles:
        raise AgisterError(*no_such_profile(task.profile, rules), field="profile")
    named = (word.rstrip(".").removeprefix("./") for word in _PATH.findall(task.prompt))
    in_prompt = [path for path in named if path in subject.tree.files and re.search("[./]", path)]
    task = task._replace(files=[*dict.fromkeys((*task.files, *in_prompt))])
    picker = _Picker(subject, task, commands)
    max_tokens = picker.profile.max_tokens
    # Checks go first, as they are short and nothing else would tell the agent of them.
    candidates = sorted(picker.candidates(), key=lambda each: each.kind != "check")
    pack = make_pack(subject.tree, candidates, max_tokens, known)
    tokens, issues = count_tokens(pack.text), picker.issues
    summary = f"picked {count(len(pack.picked), 'item')}: {tokens:,} of {max_tokens:,} tokens"
    return Route(
        schema=SCHEMA,
        status=status_of(issues),
        summary=summary + (f"; dropped {len(pack.dropped):,}" if pack.dropped else ""),
        issues=issues,
        files=[*task.files],
        profile=task.profile,
        max_tokens=max_tokens,
        tokens=tokens,
        matched_rules=picker.matched,
        dropped_rules=[rule.id for rule in picker.matched[picker.max_rules :]],
        picked=pack.picked,
        dropped=pack.dropped,
        pack=pack.text,
    )


class _Picker:
    def __init__(self, subject: Subject, task: Task, commands: Mapping[str, str]) -> None:
        self.tree, self.task, self.commands = subject.tree, task, commands
        self.rules = subject.rules.route.rules
        self.profile = profile_of(subject.rules.route, task.profile)
        self.max_rules = self.profile.max_rules or len(self.rules)
        self.references = References(subject, commands, task.files)
        self.issues: list[Issue] = self.references.issues

    @cached_property
    def all_files(self) -> list[str]:
        """The task's files, and those in its folders."""
        folders = tuple(f"{f}/" if f else "" for f in self.task.files if f in self.tree.folders)
        inside = sorted(p for p in self.tree.files if p.startswith(folders)) if folders else []
        return [*dict.fromkeys((*self.task.files, *inside))]

    @cached_property
    def matched(self) -> list[MatchedRule]:
        prompt = folded(self.task.prompt)
        found = (_match(id, self.rules[id], self.all_files, prompt) for id in self.profile.rules)
        return [rule for rule in found if rule.files or rule.terms]

    def candidates(self) -> Iterator[Candidate]:
        """Yield all that the task could use, the most needed first."""
        tree, files, automatic = self.tree, self.task.files, self.profile.automatic
        main, others = instructions.nearest(tree, files) if automatic else ([], [])
        field, always = self.profile.always
        yield from self.references.of(always, field, "every task gets it")
        yield from main
        for match in self.matched[: self.max_rules]:
            yield from self.references.of(self.rules[match.id], ("rules", match.id), _why(match))
        if not automatic:
            return
        yield from instructions.scoped(tree, self.all_files)
        yield from skills.fitting(tree, self.references.skills, self.task)
        yield from others
        if command := self.commands.get(REPOSITORY_CHECK):
            yield Candidate("check", command, None, f"the repository's check, {REPOSITORY_CHECK}")
        else:
            yield from checks.usual_checks(tree, files)


def _match(id: str, rule: RouteRule, files: Sequence[str], prompt: str) -> MatchedRule:
    fitting = [file for file in files if matches(rule.paths, file)] if rule.paths else []
    return MatchedRule(id, fitting, [t for t in rule.terms if has_term(prompt, t)], rule.reason)


def _why(match: MatchedRule) -> str:
    hits = listing([*map(repr, match.terms), *match.files], 3)
    return f"rule {match.id} matches {hits}" + (f": {match.reason}" if match.reason else "")
