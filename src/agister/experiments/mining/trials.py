"""Grade a task before and after its real fix, twice, exactly as an attempt is graded."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from msgspec import structs

from agister.common.errors import AgisterError, BadValue, RunError
from agister.common.log_text import failure_in, plain
from agister.common.text import listing, one_line, shorten
from agister.experiments.grading import junit
from agister.experiments.grading.admission import BadGrader, require_start
from agister.experiments.grading.copy import SETUP_LOG, Site
from agister.experiments.grading.grade import Grading
from agister.experiments.mining.model import Unfit
from agister.experiments.model import FrozenGrader, FrozenTask, Grade

_MAX_LISTED = 300
_OUTPUT_LINES = 15


class _Trial(NamedTuple):
    grade: Grade
    results: dict[str, junit.Result] | None  # None if the grader wrote no report
    output: str | None

    @property
    def passed(self) -> bool:
        return self.grade.outcome == "passed"

    def tests(self, result: junit.Result) -> set[str]:
        return {name for name, its in (self.results or {}).items() if its == result}


class Trials:
    """`fixed` holds the files of the fix, and `logs` is a folder for each grading's own."""

    def __init__(self, site: Site, fixed: Path, logs: Path, note: Callable[[str], None]) -> None:
        self._site, self._fixed, self._logs, self._note = site, fixed, logs, note

    async def proven_grader(self, task: FrozenTask, lenient: str | None) -> FrozenGrader:
        """Return the task's grader, with the tests that must pass. Raises Unfit."""
        before = await self._try(task, "before", 1)
        if before.passed and not before.tests("skipped"):
            raise Unfit("passes_before", "its tests pass without its code", before.output)
        after = await self._try(task, "after", 1)
        task = structs.replace(task, grader=_settled(task.grader, before, after, lenient))
        for side, first in (("before", before), ("after", after)):
            _require_same(side, first, await self._try(task, side, 2))
        return task.grader

    async def _try(self, task: FrozenTask, side: str, number: int) -> _Trial:
        self._note(f"testing {side} the fix ({number} of 2)")
        folder = self._logs / f"{side}-{number}"
        grading = Grading(self._site, task, is_trial=(side, number) == ("before", 1))
        grade = await grading.grade(self._fixed if side == "after" else None, folder)
        if grading.fault:
            raise _unfit_for(grading.fault, folder)
        if not grading.checked:
            raise Unfit("too_large", str(grade.reason))
        (checked,) = grading.checked
        output = _excerpt(folder / checked.result.log)
        if checked.result.timed_out:
            raise Unfit("timed_out", f"{side} the fix, {checked.failure}", output)
        try:
            require_start(task, grading.protected, checked, folder)
        except BadGrader:
            why = checked.result.cannot_start or f"{checked.lacked} does not exist"
            raise Unfit("cannot_start", f"its tests cannot start: {why}", output) from None
        try:
            results = junit.read_junit(folder / junit.REPORT)
        except BadValue:
            results = None
        if results is None and checked.result.exit_code == 0 and checked.failure:
            raise Unfit("cannot_start", f"{side} the fix, {checked.failure}", output)
        return _Trial(grade, results, output)


def _unfit_for(fault: AgisterError, folder: Path) -> Exception:
    """Tell what is wrong with one commit from what would stop them all, such as a full disk."""
    kind = fault.kind if isinstance(fault, RunError) else None
    if kind == "setup" and (folder / SETUP_LOG).exists():
        reason = "its set-up failed, or reached its timeout"
        return Unfit("setup_failed", reason, _excerpt(folder / SETUP_LOG))
    if kind == "settings":
        return Unfit("outside_code", fault.cause)
    return fault


def _settled(
    grader: FrozenGrader, before: _Trial, after: _Trial, lenient: str | None
) -> FrozenGrader:
    """Require the tests that the fix passes, and excuse those that fail with and without it."""
    passing = after.tests("passed")
    mended = passing - before.tests("passed")
    broken = after.tests("failed") & before.tests("passed")
    may_excuse = lenient and mended and not broken and after.grade.checks[0].exit_code == 1
    if not (after.passed or may_excuse):
        raise Unfit("fails_after", _why_it_fails(grader, after), after.output)
    if after.results is None:
        return grader
    if not mended:
        raise Unfit("passes_before", "none of its tests needs its code to pass", before.output)
    if lenient and not after.passed:
        return structs.replace(grader, command=lenient, tests=sorted(passing))
    # The exit code answers for those that a long list leaves out.
    listed = sorted(passing if len(passing) <= _MAX_LISTED else mended)[:_MAX_LISTED]
    return structs.replace(grader, tests=listed)


def _why_it_fails(grader: FrozenGrader, after: _Trial) -> str:
    failed = _names(after.tests("failed"))
    why = f"with its code, {f'these fail: {failed}' if failed else after.grade.reason}"
    if put_back := [name for name in after.grade.restored if name not in grader.files]:
        return f"{why} (as for an attempt, its change to {listing(put_back, 3)} is left out)"
    return why


def _require_same(side: str, first: _Trial, second: _Trial) -> None:
    if differing := first.tests("passed") ^ second.tests("passed"):
        reason = f"{side} the fix, these passed only once in two tries: {_names(differing)}"
    elif second.passed != (side == "after"):
        reason = f"{side} the fix, its tests passed only once in two tries"
    else:
        return
    raise Unfit("flaky", reason, first.output if second.passed else second.output)


def _names(tests: set[str]) -> str:
    return listing((one_line(test, 100) for test in sorted(tests)), 3)


def _excerpt(log: Path) -> str | None:
    """Return a log's lines from where it reports a failure, or else its last ones."""
    text = plain(log.read_text(errors="replace")).strip()
    lines, found = text.split("\n"), failure_in(text)
    last = max(len(lines) - _OUTPUT_LINES, 0)
    first = min(text.count("\n", 0, found[1]), last) if found else last
    return "\n".join(shorten(line, 300) for line in lines[first : first + _OUTPUT_LINES]) or None
