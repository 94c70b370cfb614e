"""A run's tries and forks as lines of text."""

from collections.abc import Iterator
from pathlib import Path

from agister.cli.output import table
from agister.common.advice import agister_command, agister_command_in
from agister.common.durations import show_duration
from agister.common.text import count, one_line, printable
from agister.record import events as e
from agister.record.costs import show_cost
from agister.record.model import LIVE, RUN_FORK, Record, Selection, checkout_to_apply_in
from agister.reports.tries import Contest, TryReport, apply_words, contests_of, why

_TITLES = ("TRY", "AGENT", "VERDICT", "CHECK", "COST", "TIME", "FILES", "LINES", "LABEL", "WHY")


def fork_line(event: e.Event, record: Record) -> str | None:
    match event:
        case e.SetupStarted():
            return f"setting up its fork: {one_line(event.command, 100)}"
        case e.ForkOpened(fork=fork):
            verb = "working" if fork.made_by == record.run_id else "going on"
            return f"{verb} in the fork {fork.path}"
        case e.ForkEnded(fork=fork) if fork.name != RUN_FORK and fork.error:
            return f"its fork ended as {fork.status}: {one_line(fork.error.message)}"
        case e.ForkEnded(fork=fork) if fork.files_changed:
            return f"saved the fork's changes to {count(len(fork.files_changed), 'file')}"
        case e.TrySelected(selection=selection):
            return _choice(selection)
    return None


def _choice(selection: Selection) -> str:
    outcome = f"{selection.winner or 'no try'} won"
    judge = f", as {selection.judge} judged" if selection.judge else ""
    return f"{outcome}{judge}: {one_line(selection.reason, 400)}"


def try_tables(record: Record, most: int | None = None) -> Iterator[str]:
    """Give a table of the tries of each `best_of`, or only of the last `most`."""
    contests = [contest for contest in contests_of(record) if contest.tries]
    shown = contests[-most:] if most else contests
    if left_out := len(contests) - len(shown):
        command = agister_command("runs", "show", record.run_id)
        yield f"{count(left_out, 'earlier table')} of tries: {command}"
    for contest in shown:
        ending = _choice(contest.selection) if contest.selection else "no try has been chosen"
        yield f"{contest.step}: {ending}"
        rows = [_TITLES, *(_cells(report, contest) for report in contest.tries)]
        columns = [column for column in zip(*rows, strict=True) if any(column[1:])]
        yield from table(zip(*columns, strict=True), "  ")
        other = next((report for report in contest.tries if report.verdict == "passed"), None)
        if other and (taking := _apply_command(record, other.step)):
            yield f"to take another try: {taking}"


def _cells(report: TryReport, contest: Contest) -> list[str]:
    spend, fork, error = report.spend, report.fork, report.error
    has_result = fork is not None and fork.result is not None
    cells = (
        report.step,
        "+".join(report.agents),
        f"{report.verdict}, reused" if report.is_reused else report.verdict,
        report.check_status or "",
        show_cost(spend.cost).removeprefix("cost ") if report.agents else "",
        show_duration(spend.seconds) if spend.seconds else "",
        f"{len(fork.files_changed):,}" if fork and has_result else "",
        f"{report.lines:,}" if report.lines else "",
        report.label or "",
        one_line(error.message if error else why(report, contest.selection), 80),
    )
    return [printable(cell) for cell in cells]


def kept_fork_lines(record: Record) -> Iterator[str]:
    """List the checkouts that are still on this machine."""
    kept = [fork for fork in record.forks if Path(fork.path).is_dir()]
    if kept:
        yield "forks in use:" if record.status in LIVE else "forks that are kept:"
        rows = (("the run" if f.name == RUN_FORK else f.name, f.status, f.path) for f in kept)
        yield from table(rows, "  ")
        if record.status not in LIVE:
            command = agister_command("runs", "delete", record.run_id, "--forks")
            yield f"to remove them, and keep the record: {command}"


def apply_line(record: Record) -> str | None:
    """Say how to get the result of a run that left the worktree as it was."""
    command = _apply_command(record, RUN_FORK)
    return command and f"the run did not change the worktree; to apply its result: {command}"


def _apply_command(record: Record, name: str) -> str | None:
    words, place = apply_words(record, name), checkout_to_apply_in(record)
    if words is None or place is None:
        return None
    return agister_command_in(place, "runs", "apply", record.run_id, *words)
