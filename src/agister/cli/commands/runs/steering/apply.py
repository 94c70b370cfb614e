"""`agister runs apply`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from agister.cli.options import add_run_and_json, run_of, store_of
from agister.cli.output import print_json, print_lines, print_note
from agister.cli.parser import Arguments, Parser
from agister.common.advice import agister_command
from agister.common.exit_codes import EXIT_CODES
from agister.common.text import count, unbroken

if TYPE_CHECKING:
    from agister.operations.apply.run import Applied


def add_arguments(parser: Parser) -> None:
    add_run_and_json(parser)
    about = "take this try of a best_of in place of the winner, or this isolated entry"
    parser.value("--step", "NAME", about)
    parser.add_dir("apply it to the worktree that holds DIR")
    parser.flag("--unverified", help="apply what a run that did not complete has left")


def run(args: Arguments) -> int:
    from agister.operations.apply.run import apply_run  # slow, and --help needs none of it

    store, stored = store_of(args), run_of(args)
    applied = apply_run(
        store,
        stored,
        step=args.step,
        directory=Path(args.dir) if args.dir else None,
        unverified=args.unverified,
    )
    if args.json:
        print_json(applied)
    elif applied.outcome == "unchanged":
        print_lines([f"nothing to apply: {applied.reason}"])
    elif applied.outcome == "applied":
        print_lines(map(unbroken, _lines(applied)))
    for warning in applied.warnings:
        print_note(unbroken(f"warning: {warning}"))
    if applied.outcome != "conflict":
        return 0
    from agister.operations.apply.goal_chat import unmerged_goal

    step = ("--step", applied.step) if applied.step else ()
    patch = agister_command("runs", "patch", args.run if "/" in args.run else applied.run_id, *step)
    first = "undo those changes"
    if goal := unmerged_goal(store, stored.record):
        accept = agister_command("goals", "accept", goal)
        first = f"it began from a goal's files, so once that is in review, run `{accept}`"
    fixes = f"{first} and apply it again, or merge by hand from `{patch}`"
    print_note(unbroken(f"agister: {applied.reason}, so nothing was changed; {fixes}"))
    return EXIT_CODES["refused"]


def _lines(applied: "Applied") -> Iterator[str]:
    what = f"{applied.step} of run {applied.run_id}" if applied.step else f"run {applied.run_id}"
    instead = f", in place of {applied.undone}" if applied.undone else ""
    yield f"applied {what} to {applied.path}{instead}: {count(len(applied.files_changed), 'file')}"
    yield from (f"  {path}" for path in applied.files_changed)
    if not applied.exact:
        yield "it was merged with other changes, and no check has run on them together"
    if applied.saved:
        yield f"your uncommitted files, as they were before, are in {applied.saved}"
