"""`agister goals work`."""

import math
import threading
from typing import TYPE_CHECKING

from agister.cli.output import print_json, print_note, print_result, table
from agister.cli.parser import Arguments, Parser
from agister.common.advice import agister_command_here
from agister.common.errors import AgisterError
from agister.common.exit_codes import EXIT_CODES
from agister.common.text import one_line
from agister.delivery.goals.model import Goal
from agister.record.costs import show_cost

if TYPE_CHECKING:
    from agister.operations.goals import WorkReport

VERIFY_ONLY_HELP = "if the target has moved, rebase and verify again, but do not judge again"
_PRINT_LOCK = threading.Lock()
_STOP_REASONS = {"interrupted": "interrupted", "budget": "the cost cap is reached"}


def add_arguments(parser: Parser) -> None:
    parser.flag("--json", help="print JSON")
    parser.value("--parallel", "N", "work on N goals at once (default: 1)", type=int, default=1)
    parser.flag("--auto-accept", help="merge each goal that passes, unasked")
    parser.flag("--verify-only", help=f"with --auto-accept: {VERIFY_ONLY_HELP}")
    about = "start no turn once this command has spent this much"
    parser.value("--max-cost", "USD", about, type=float)
    parser.add_dir("work on the goals of the repository of DIR")


def run(args: Arguments) -> int:
    from agister.operations.goals import WorkOptions, work_on_goals

    _check_flags(args)
    options = WorkOptions(args.parallel, args.max_cost, args.auto_accept, args.verify_only)
    report = work_on_goals(args.home_dir, args.directory, options, print_progress)
    _conclude(report, as_json=args.json)
    if report.stopped:
        return EXIT_CODES["interrupted"]
    return EXIT_CODES["failed"] if report.has_failed else 0


def _check_flags(args: Arguments) -> None:
    if args.parallel < 1:
        raise AgisterError(f"--parallel is {args.parallel}; give 1 or more")
    if args.max_cost is not None and not 0 < args.max_cost < math.inf:
        raise AgisterError(f"--max-cost is {args.max_cost:g}; give an amount above 0")
    if args.verify_only and not args.auto_accept:
        raise AgisterError("--verify-only says how to accept; add --auto-accept, or leave it out")


def _conclude(report: "WorkReport", *, as_json: bool) -> None:
    stopped = report.stopped
    if as_json:
        print_json({"stopped": stopped, "goals": report.goals, "notes": report.notes})
    elif report.goals:
        rows = [_row(goal, report.notes.get(goal.goal_id, "")) for goal in report.goals]
        heads = ("GOAL", "STATUS", "ROUNDS", "COST", "TITLE", "NOTE")
        print_result("\n".join(table([heads, *rows])))
    else:
        add = agister_command_here("goals", "add", "REQUEST")
        print_note(f"this repository has no goal to work on; queue one with `{add}`")
    for goal in report.unreadable:
        print_note(f"warning: {goal.problem}")
    if stopped:
        work = agister_command_here("goals", "work")
        print_note(f"{_STOP_REASONS[stopped]}; `{work}` goes on from here")


def _row(goal: Goal, note: str) -> tuple[str, ...]:
    spent, title = show_cost(goal.cost), one_line(goal.title, 40)
    return goal.goal_id, goal.status, str(len(goal.rounds)), spent, title, one_line(note, 1000)


def print_progress(line: str) -> None:
    with _PRINT_LOCK:
        print_note(line)
