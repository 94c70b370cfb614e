"""Say what mining kept and dropped."""

from collections.abc import Iterator

from agister.common.advice import agister_command_here
from agister.common.log_text import failure_in, line_around
from agister.common.text import count, listing, one_line
from agister.experiments.mining.model import DroppedCommit, MiningReport

_NOT_RUNNING = ("setup_failed", "cannot_start", "fails_after")
_OWN_INSTALL = "'python3 -m venv .venv && .venv/bin/pip install -e . pytest'"
# What to try when no commit became a task, by why the tested ones were dropped.
_HINTS = {
    "outside_code": f"Install the project in each checkout, as with --setup {_OWN_INSTALL}",
    "passes_before": "If the tests load an installed copy of the project, give --setup a command "
    "that installs it in the checkout.",
    "fails_after": "The set-up runs before the fix is laid over it, so a build belongs in "
    "--command, and an install must be editable. The tests have only what git tracks and the "
    "set-up makes, and in a sandbox no network.",
    "cannot_start": "Give --setup a command that installs what the tests need.",
    "setup_failed": "Give --setup a command that works in a new clone of those commits.",
}


def report_lines(report: MiningReport) -> Iterator[str]:
    for kept in report.kept:
        graded = f"{count(kept.tests, 'test')} must pass" if kept.tests else "graded by exit code"
        yield f"kept     {kept.commit[:8]}  {kept.task}: {graded}"
    untried = [each for each in report.dropped if each.code == "not_tried"]
    for dropped in report.dropped[: len(report.dropped) - len(untried)]:
        yield f"dropped  {dropped.commit[:8]}  {one_line(dropped.subject, 72)}"
        yield f"           {dropped.code}: {one_line(dropped.reason, 500)}"
        if evidence := _evidence(dropped):
            yield f"           | {evidence}"
    if untried:
        yield f"not tried: {count(len(untried), 'older commit')}, as {untried[0].reason}"
    total = count(len(report.kept) + len(report.dropped), "commit")
    where = f", in {report.file}" if report.file else ""
    yield f"\nkept {len(report.kept):,} of {total}{where}"
    if not report.file:
        codes = {each.code for each in report.dropped}
        yield from (hint for code, hint in _HINTS.items() if code in codes)
    if report.kept:
        yield "Read each brief: a terse commit message makes an unfair task."
    if terse := [kept.task for kept in report.kept if kept.terse]:
        yield f"These have only a few words: {listing(terse)}"
    if report.file:
        yield f"next: {agister_command_here('experiment', 'prepare', report.experiment)}"


def _evidence(dropped: DroppedCommit) -> str | None:
    """Pick the line of the output that most likely says what went wrong."""
    if not (output := dropped.output) or dropped.code not in _NOT_RUNNING:
        return None
    found = failure_in(output)
    return one_line(output[slice(*line_around(output, found[1] if found else len(output)))])
