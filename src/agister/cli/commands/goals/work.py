"""`agister goals work`."""

import math
import signal
import threading
from collections.abc import Mapping
from typing import TYPE_CHECKING

from agister.cli.output import print_json, print_note, print_result, table
from agister.cli.parser import Arguments, Parser
from agister.common.advice import agister_command_here
from agister.common.errors import AgisterError
from agister.common.exit_codes import EXIT_CODES
from agister.common.text import one_line
from agister.delivery.goals import actions
from agister.delivery.goals.model import Goal
from agister.delivery.goals.store import GoalStore, Unreadable
from agister.delivery.goals.transitions import FINISHED
from agister.delivery.goals.view import view_of
from agister.record.costs import show_cost

if TYPE_CHECKING:
    from agister.delivery.goals.worker_state import WorkerState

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
    from agister.delivery.goals.worker import Worker
    from agister.delivery.goals.worker_state import SharedBudget, WorkerState

    _check_flags(args)
    goals, budget = GoalStore(args.home_dir), SharedBudget(args.max_cost)
    state = WorkerState(goals, print_progress, budget, args.auto_accept, args.verify_only)
    worker = Worker(state, actions.repository_of(args.directory), args.parallel)
    worker.check()
    stop_on_signals(state)
    worker.work()
    stopped = "interrupted" if state.stopping else "budget" if state.budget.ran_out else None
    taken = worker.taken
    listed = [g for g in worker.own_goals() if g.goal_id in taken or g.status not in FINISHED]
    _conclude(listed, worker.refused, stopped, args)
    has_failed = any(goal.status == "failed" and goal.goal_id in taken for goal in listed)
    if stopped:
        return EXIT_CODES["interrupted"]
    return EXIT_CODES["failed"] if has_failed or worker.refused else 0


def _check_flags(args: Arguments) -> None:
    if args.parallel < 1:
        raise AgisterError(f"--parallel is {args.parallel}; give 1 or more")
    if args.max_cost is not None and not 0 < args.max_cost < math.inf:
        raise AgisterError(f"--max-cost is {args.max_cost:g}; give an amount above 0")
    if args.verify_only and not args.auto_accept:
        raise AgisterError("--verify-only says how to accept; add --auto-accept, or leave it out")


def _conclude(
    listed: list[Goal], refused: Mapping[str, object], stopped: str | None, args: Arguments
) -> None:
    store = GoalStore(args.home_dir)
    known = store.all()
    statuses = {goal.goal_id: goal.status for goal in known}
    notes = {g.goal_id: str(refused.get(g.goal_id) or _note(g, statuses)) for g in listed}
    if args.json:
        notes = {goal_id: note for goal_id, note in notes.items() if note}
        goals = [view_of(store, goal.goal_id) for goal in listed]
        print_json({"stopped": stopped, "goals": goals, "notes": notes})
    elif listed:
        rows = [_row(goal, notes[goal.goal_id]) for goal in listed]
        heads = ("GOAL", "STATUS", "ROUNDS", "COST", "TITLE", "NOTE")
        print_result("\n".join(table([heads, *rows])))
    else:
        add = agister_command_here("goals", "add", "REQUEST")
        print_note(f"this repository has no goal to work on; queue one with `{add}`")
    for goal in known:
        if isinstance(goal, Unreadable):
            print_note(f"warning: {goal.problem}")
    if stopped:
        work = agister_command_here("goals", "work")
        print_note(f"{_STOP_REASONS[stopped]}; `{work}` goes on from here")


def _row(goal: Goal, note: str) -> tuple[str, ...]:
    spent, title = show_cost(goal.cost), one_line(goal.title, 40)
    return goal.goal_id, goal.status, str(len(goal.rounds)), spent, title, one_line(note, 1000)


def _note(goal: Goal, statuses: dict[str, str]) -> str:
    if goal.status == "failed" and goal.error:
        return goal.error.message
    if goal.paused:
        return "paused"
    for other in goal.after if goal.status == "todo" else ():
        if (status := statuses.get(other, "gone")) in ("cancelled", "gone"):
            return f"can never start, as goal {other} is {status}; cancel it and add it again"
        if status != "done":
            return f"waits for goal {other} ({status})"
    return "accept or decline it" if goal.status == "review" else ""


def print_progress(line: str) -> None:
    with _PRINT_LOCK:
        print_note(line)


def stop_on_signals(state: "WorkerState") -> None:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
            signal.signal(number, lambda *_: setattr(state, "stopping", True))
