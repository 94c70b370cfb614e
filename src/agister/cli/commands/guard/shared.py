"""The flags, the subject and the printing that the guards' commands share."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from agister.cli.output import print_report
from agister.cli.parser import Arguments, Parser
from agister.common.errors import AgisterError

if TYPE_CHECKING:
    from agister.guards.report import Report
    from agister.guards.subject import Subject


def add_subject_flags(parser: Parser) -> None:
    parser.flag("--staged", help="look at the files as they are staged, not at the worktree")
    parser.add_dir("look at the repository that holds DIR")
    parser.flag("--json", help="print JSON")


def subject_of(args: Arguments, *, every_guard: bool = False) -> "Subject":
    from agister.engine.guarding.subject import subject_in

    given = vars(args)
    args.dir = given.get("dir") or given.get("dir_before")
    staged = bool(given.get("staged") or given.get("staged_before"))
    if given.get("new") and not every_guard:
        raise AgisterError("--new goes with all the guards", "leave out the guard's name")
    return subject_in(args.directory, args.home_dir, staged=staged)


def print_guard(report: "Report", args: Arguments, evidence: Iterable[str] = ()) -> int:
    """Print a guard's report, and return the exit code."""
    from agister.guards.report import issue_lines

    lines = [*evidence, *issue_lines(report.issues), report.summary]
    print_report(report, lines, as_json=args.json)
    return 1 if report.status == "fail" else 0
