"""`route --check`: see that the rules name what exists, and that it fits their budgets."""

from collections.abc import Iterable
from pathlib import Path

from agister.common.path_patterns import matches
from agister.common.text import count
from agister.guards.instructions.commands import uses_in
from agister.guards.instructions.history import History
from agister.guards.instructions.task_references import RUNNERS, TaskChecker
from agister.guards.report import Report, Rule, status_of
from agister.guards.route.model import SCHEMA, Candidate
from agister.guards.route.pack import OVER_BUDGET, make_pack
from agister.guards.route.references import MISSING_RUNBOOK, UNKNOWN_SKILL, References, profile_of
from agister.guards.subject import Subject
from agister.plan.documents.route import Field, picks_in, verifications_named
from agister.settings.formats.guards.route import RouteRules
from agister.settings.problems import Problem

UNREADABLE = Rule("unreadable-context", "error", "A file that is not text cannot go into a pack")
OVER = Rule("over-budget", "warning", "What cannot fit the budget is dropped from every pack")
UNUSED_PATH = Rule("unmatched-path", "warning", "A pattern that fits no file is often a stale one")
EMPTY_RULE = Rule("empty-rule", "warning", "A rule that names nothing adds nothing to a pack")
INVALID = Rule("invalid-settings", "error", "No rule applies until guards.yaml can be read")
MISSING_CHECK = Rule("missing-check", "error", "A task would be told to run a command that fails")
RULES = (MISSING_RUNBOOK, UNKNOWN_SKILL, MISSING_CHECK, UNREADABLE, OVER, UNUSED_PATH, EMPTY_RULE)


def commands_of(subject: Subject) -> dict[str, str]:
    """Return the command of each verification that the rules may name."""
    documents = map(subject.settings.get, verifications_named(subject.rules.route))
    return {str(each.ref): each.value.command for each in documents if each and each.value}


def check(subject: Subject) -> Report:
    rules = subject.rules.route
    if not (rules.rules or rules.profiles or rules.always != RouteRules().always):
        return Report(schema=SCHEMA, status="skipped", summary="no route rules", issues=[])
    references = References(subject, commands_of(subject))
    named = {field: [*references.of(picks, field)] for field, picks in picks_in(rules)}
    for field, candidates in named.items():
        _check_readable(subject, references, field, candidates)
    _check_commands(subject, references)
    for profile in (None, *rules.profiles):
        _check_budget(subject, references, named, profile)
    for name, rule in rules.rules.items():
        if not (rule.runbooks or rule.skills or rule.checks):
            fix = "give it runbooks, skills or checks, or remove it"
            references.report(EMPTY_RULE, ("rules", name), f"rule {name} names nothing", fix)
        for index, pattern in enumerate(rule.paths):
            if not any(matches((pattern,), file) for file in subject.tree.files):
                fix = "write it from the repository's root, as in .gitignore, or remove it"
                message = f"{pattern} in rule {name} matches no file"
                references.report(UNUSED_PATH, ("rules", name, "paths", index), message, fix)
    issues = references.issues
    summary = f"checked {count(len(rules.rules), 'route rule')}"
    summary += f" and {count(len(rules.profiles), 'profile')}" if rules.profiles else ""
    return Report(schema=SCHEMA, status=status_of(issues), summary=summary, issues=issues)


def report_invalid(problems: Iterable[Problem], root: Path) -> Report:
    """Report a guards.yaml that cannot be used, since to find that is the check's job."""
    issues = [
        INVALID.at(
            problem.file.removeprefix(f"{root}/"),
            problem.line,
            ": ".join(filter(None, (problem.field, problem.message))),
            problem.fix or "correct it",
        )
        for problem in problems
    ]
    return Report(schema=SCHEMA, status="fail", summary="guards.yaml is not valid", issues=issues)


def _check_commands(subject: Subject, references: References) -> None:
    tasks = TaskChecker(subject.tree, History(subject.repository))
    for field, picks in picks_in(subject.rules.route):
        for index, command in enumerate(picks.checks):
            faults = (tasks.fault(use, [""]) for use in uses_in(command) if use.need in RUNNERS)
            for rule, message, fix in filter(None, faults):
                if rule.severity == "error":
                    references.report(MISSING_CHECK, (*field, "checks", index), message, fix)


def _check_readable(
    subject: Subject, references: References, field: Field, candidates: Iterable[Candidate]
) -> None:
    for item in make_pack(subject.tree, candidates, subject.rules.route.max_tokens).dropped:
        if item.dropped_because != OVER_BUDGET:
            fix = "name only text files of the repository, in UTF-8 and under 1 MiB"
            references.report(UNREADABLE, field, f"{item.path} {item.dropped_because}", fix)


def _check_budget(
    subject: Subject, references: References, named: dict[Field, list[Candidate]], name: str | None
) -> None:
    """Try each rule by itself beside what every task gets. Several at once may still not fit."""
    profile = profile_of(subject.rules.route, name)
    always = profile.always[0]
    budget = f"the budget of profile {name}" if name else "the budget"
    for field in (always, *(("rules", rule) for rule in profile.rules)):
        pack = make_pack(subject.tree, [*named[always], *named[field]], profile.max_tokens)
        own = {each.name for each in named[field]}
        if field != always:
            own -= {each.name for each in named[always]}
        for item in pack.dropped:
            if item.dropped_because == OVER_BUDGET and item.name in own:
                fix = f"shorten or split it ({item.tokens:,} tokens), or raise max_tokens"
                references.report(OVER, field, f"{item.name} never fits {budget}", fix)
