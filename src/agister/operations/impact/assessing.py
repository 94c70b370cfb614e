"""Assess the change that a person chose, within their budget."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import structs

from agister.common.errors import AgisterError, BadValue
from agister.guards.impact.assess import assess
from agister.guards.impact.budget import with_times
from agister.guards.impact.cache import cache_folder, times_file
from agister.guards.impact.change import Change
from agister.guards.impact.finding_tests import find_tests
from agister.guards.impact.model import UNKNOWN_FILE, Impact
from agister.guards.impact.times import learn_times, read_times, timings_in
from agister.guards.subject import Subject


def impact_of(subject: Subject, change: Change, home: Path, budget: float | None) -> Impact:
    impact = assess(
        subject, change.files, cache_folder(home, subject.repository), doubt=change.doubt
    )
    message, fix = "git has no such file, so it counts as deleted", "check its spelling"
    unknown = [UNKNOWN_FILE.at(path, 0, message, fix) for path in change.unknown]
    impact = structs.replace(impact, base=change.base, issues=[*impact.issues, *unknown])
    return with_times(impact, read_times(times_file(home, subject.repository)), budget)


def learn_from(subject: Subject, reports: Sequence[Path], home: Path) -> None:
    """Keep the times of JUnit reports that were written elsewhere, such as in CI."""
    tests = find_tests(subject.tree, subject.rules.impact)
    for report in reports:
        try:
            timings = timings_in(report, tests, subject.tree.root)
        except BadValue as error:
            raise AgisterError(f"{report} {error.cause}", error.fix, field="junit") from None
        if not timings:
            fix = "give a report whose cases name their files or modules"
            raise AgisterError(f"{report} names no test file that is here", fix, field="junit")
        learn_times(times_file(home, subject.repository), timings)
