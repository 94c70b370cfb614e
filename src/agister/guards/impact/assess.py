"""Map changed files to their risk zones, their gates and their tests."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from agister.common.path_patterns import matches
from agister.common.text import count
from agister.guards.impact.file_kinds import is_leftover
from agister.guards.impact.finding_tests import find_tests
from agister.guards.impact.model import NO_SUCH_TESTS, SCHEMA, Impact
from agister.guards.impact.selection import REPOSITORY_CHECK, Selection
from agister.guards.impact.zones import touched_zones
from agister.guards.report import Issue
from agister.guards.route.checks import usual_checks
from agister.guards.subject import Subject


def assess(
    subject: Subject, changed: Iterable[str], cache: Path, *, doubt: str | None = None
) -> Impact:
    """`changed` has paths from the root, deleted ones too. With a `doubt`, all tests are picked."""
    files = sorted({path for path in changed if not is_leftover(path)})
    tests = find_tests(subject.tree, subject.rules.impact)
    selection = Selection(subject, files, tests, cache)
    why_all = [*filter(None, [doubt]), *selection.doubts]
    picked = tests if why_all else sorted(selection.reasons)
    zones = touched_zones(subject.rules.impact, files)
    gates = [gate for zone in zones for gate in zone.gates]
    check = subject.settings.get(REPOSITORY_CHECK)
    if (picked or why_all) and check and not check.problems:
        gates.append(check.value.command.strip())
    elif (picked or why_all) and not check:
        gates += [usual.name for usual in usual_checks(subject.tree, files)]
    risk = zones[0].risk if zones else "low"
    share = "all tests" if why_all else f"{len(picked):,} of {count(len(tests), 'test file')}"
    has_change = bool(files or why_all)
    return Impact(
        schema=SCHEMA,
        status="pass" if has_change else "skipped",
        summary=(
            f"{count(len(files), 'changed file')}, {risk} risk, {share}"
            if has_change
            else "nothing has changed"
        ),
        issues=list(_idle_patterns(subject, tests)),
        files=files,
        risk=risk,
        zones=zones,
        gates=list(dict.fromkeys(gates)),
        tests=picked,
        all=bool(why_all),
        why_all=why_all,
        reasons=dict(sorted(selection.reasons.items())),
        total_tests=len(tests),
    )


def _idle_patterns(subject: Subject, tests: Sequence[str]) -> Iterator[Issue]:
    for name, zone in subject.rules.impact.zones.items():
        for index, pattern in enumerate(zone.tests):
            if not any(matches((pattern,), test) for test in tests):
                yield subject.issue_in_rules(
                    NO_SUCH_TESTS,
                    ("impact", "zones", name, "tests", index),
                    f"{pattern} fits no test file",
                    "correct it, or name such files under `impact.tests`",
                )
