"""`agister goals work`."""

import math
import threading
from typing import TYPE_CHECKING

from agister.cli.output import print_json, print_note, print_result, table
from agister.cli.parser import Arguments, Parser
from agister.common.advice import agister_command_here
from agister.common.durations import parse_duration
from agister.common.errors import AgisterError, BadValue
from agister.common.exit_codes import EXIT_CODES
from agister.common.text import one_line
from agister.delivery.goals.model import Goal
from agister.record.costs import show_cost

if TYPE_CHECKING:
    from agister.operations.goal_work import WorkReport

VERIFY_ONLY_HELP = "if the target has moved, rebase and verify again, but do not judge again"
_INTERVAL = "1m"
_PRINT_LOCK = threading.Lock()
_STOP_REASONS = {"interrupted": "interrupted", "budget": "the cost cap is reached"}


def add_arguments(parser: Parser) -> None:
    add_work_flags(parser)
    parser.flag("--auto-accept", help="merge each goal that passes, unasked")
    parser.flag("--verify-only", help=f"with --auto-accept: {VERIFY_ONLY_HELP}")
    parser.flag("--publish", help="publish each goal that passes")
    parser.flag("--watch", help="sync the published goals until each is merged or closed")
    about = f"with --watch: the time between looks at a pull request (default: {_INTERVAL})"
    parser.value("--interval", "DURATION", about)


def add_work_flags(parser: Parser) -> None:
    parser.flag("--json", help="print JSON")
    parser.value("--parallel", "N", "work on N goals at once (default: 1)", type=int, default=1)
    about = "start no turn once this command has spent this much"
    parser.value("--max-cost", "USD", about, type=float)
    parser.add_dir("work on the goals of the repository of DIR")


def run(args: Arguments) -> int:
    from agister.delivery.goals.workers import WorkOptions
    from agister.operations.goal_work import work_on_goals

    check_work_flags(args)
    if args.verify_only and not args.auto_accept:
        raise AgisterError("--verify-only says how to accept; add --auto-accept, or leave it out")
    if args.auto_accept and args.publish:
        cause = "--auto-accept merges a goal here, and --publish leaves that to its pull request"
        raise AgisterError(cause, "give only one of them")
    options = WorkOptions(
        args.parallel, args.max_cost, args.auto_accept, args.verify_only, args.publish, _watch(args)
    )
    report = work_on_goals(args.home_dir, args.directory, options, print_progress)
    add = agister_command_here("goals", "add", "REQUEST")
    flags = flags_to_repeat(args, "auto-accept", "verify-only", "publish", "watch", "interval")
    return conclude(
        report,
        if_none=f"this repository has no goal to work on; queue one with `{add}`",
        again=agister_command_here("goals", "work", *flags),
        as_json=args.json,
    )


def flags_to_repeat(args: Arguments, *names: str) -> list[str]:
    """List those of the named flags that were given, with `--parallel` and `--max-cost`."""
    words = []
    for name in (*names, *(["parallel"] if args.parallel > 1 else []), "max-cost"):
        if value := getattr(args, name.replace("-", "_")):
            words += [f"--{name}"] if value is True else [f"--{name}", str(value)]
    return words


def check_work_flags(args: Arguments) -> None:
    if args.parallel < 1:
        raise AgisterError(f"--parallel is {args.parallel}; give 1 or more")
    if args.max_cost is not None and not 0 < args.max_cost < math.inf:
        raise AgisterError(f"--max-cost is {args.max_cost:g}; give an amount above 0")


def _watch(args: Arguments) -> float | None:
    """Return the seconds between looks, or None without --watch."""
    if not args.watch:
        if args.interval is not None:
            raise AgisterError("--interval says how to watch; add --watch, or leave it out")
        return None
    try:
        seconds = parse_duration(_INTERVAL if args.interval is None else args.interval)
    except BadValue as error:
        raise AgisterError(f"--interval: {error.cause}", error.fix) from None
    if seconds < 1:
        raise AgisterError(f"--interval is {args.interval}; give 1s or more")
    return seconds


def conclude(report: "WorkReport", *, if_none: str, again: str, as_json: bool) -> int:
    stopped = report.stopped
    if as_json:
        print_json({"stopped": stopped, "goals": report.goals, "notes": report.notes})
    elif report.goals:
        rows = [_row(goal, report.notes.get(goal.goal_id, "")) for goal in report.goals]
        heads = ("GOAL", "STATUS", "ROUNDS", "COST", "TITLE", "NOTE")
        print_result("\n".join(table([heads, *rows])))
    else:
        print_note(if_none)
    for goal in report.unreadable:
        print_note(f"warning: {goal.problem}")
    if stopped:
        print_note(f"{_STOP_REASONS[stopped]}; `{again}` goes on from here")
        return EXIT_CODES["interrupted"]
    return EXIT_CODES["failed"] if report.has_failed else 0


def _row(goal: Goal, note: str) -> tuple[str, ...]:
    spent, title = show_cost(goal.cost), one_line(goal.title, 40)
    return goal.goal_id, goal.status, str(len(goal.rounds)), spent, title, one_line(note, 1000)


def print_progress(line: str) -> None:
    with _PRINT_LOCK:
        print_note(line)
