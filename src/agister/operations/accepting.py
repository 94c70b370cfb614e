"""Accept goals and see them merged: one for a server, or several in order for the command line."""

import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from agister.common.errors import AgisterError
from agister.common.text import shorten
from agister.delivery.goals import actions
from agister.delivery.goals.model import Goal
from agister.delivery.goals.store import GoalStore
from agister.delivery.goals.turn import is_landing
from agister.delivery.goals.view import candidate_of
from agister.delivery.goals.worker import wait_for_merge
from agister.delivery.goals.worker_state import WorkerState
from agister.operations.launcher import read_reports, start_child

_TIMEOUT = 30  # seconds; a slow hook may hold a merge up for longer


@dataclass
class AcceptOptions:
    commit: str | None
    verify_only: bool
    auto_accept: bool  # also accept what a conflict or a new finding makes of the work


@dataclass
class AcceptReport:
    goals: list[Goal] = field(default_factory=list)  # all that were named, as they now are
    refusal: AgisterError | None = None  # why the first that is not done was not merged
    is_stopped: bool = False  # by a signal


def accept(home: Path, goal_id: str, commit: str, verify_only: bool) -> None:
    """Accept the goal, and wait until it is merged or has a new round.

    The work is done by a child process, which outlives the server.
    """
    goal = GoalStore(home).read(goal_id)
    if goal.status != "review":
        message = f"goal {goal.goal_id} has the status {goal.status}"
        raise AgisterError(message, "only a goal in review can be accepted")
    candidate = candidate_of(goal)
    if commit != candidate:  # the whole id; `actions.accept` checks again, under the goal's lock
        cause = f"the candidate is {candidate}, not {shorten(commit, 64)!r}"
        raise AgisterError(cause, "look at it before you accept it", field="commit")
    actions.accept(home, goal_id, commit, verify_only)

    def has_new_round() -> bool:
        return len(GoalStore(home).read(goal_id).rounds) > len(goal.rounds)

    with tempfile.TemporaryFile() as output:
        child = start_child(home, {"goal": goal_id}, output.fileno())
        threading.Thread(target=child.wait, daemon=True).start()
        deadline = time.monotonic() + _TIMEOUT
        while child.returncode is None and time.monotonic() < deadline and not has_new_round():
            time.sleep(0.05)
        if child.returncode is not None and not has_new_round():
            output.seek(0)
            next(read_reports(output, "the merge was stopped"))  # raises the child's error


def merge_accepted(home: Path, goal_id: str) -> None:
    """Work on an accepted goal until it is merged, as the whole work of this process."""
    goal = wait_for_merge(WorkerState(GoalStore(home), lambda line: None), goal_id)
    if goal.status != "done":
        fix = "retry it" if goal.status == "failed" else "accept it again"
        raise AgisterError(f"goal {goal_id} is not merged", fix)


def accept_in_order(
    home: Path, names: Sequence[str], options: AcceptOptions, say: Callable[[str], None]
) -> AcceptReport:
    """Merge goals one by one in this process, and stop at the first that is not merged.

    Merging a later one would void the rebase, or the resolved conflict, that it has paid for.
    Nothing is changed unless all can be accepted.
    """
    goals = GoalStore(home)
    named = [goals.read(goal_id) for goal_id in dict.fromkeys(map(goals.find, names))]
    can_repeat = len(names) > 1 or options.auto_accept  # the same command goes on after a stop
    seen = {
        goal.goal_id: actions.acceptable_commit(goal, home, options.commit)
        for goal in named
        if not (can_repeat and _is_past_acceptance(goal))
    }
    state = WorkerState(
        goals, say, auto_accept=options.auto_accept, verify_only=options.verify_only
    )
    report = AcceptReport()
    try:
        for goal in named:
            goal = goals.read(goal.goal_id)
            if goal.goal_id in seen and goal.status != "done":
                actions.accept(home, goal.goal_id, seen[goal.goal_id], options.verify_only)
            if wait_for_merge(state, goal.goal_id).status != "done" or state.stopping:
                break
    except AgisterError as refusal:
        report.refusal = refusal
    report.goals, report.is_stopped = [goals.read(goal.goal_id) for goal in named], state.stopping
    return report


def _is_past_acceptance(goal: Goal) -> bool:
    return goal.status == "done" or (goal.status != "review" and is_landing(goal))
