"""Read, change and work on goals. A server changes only those of a repository that it serves."""

import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path

from msgspec import Struct

from agister.common.errors import AgisterError, reason
from agister.common.text import shorten
from agister.delivery.goals import actions
from agister.delivery.goals.model import Goal
from agister.delivery.goals.store import GoalStore, Unreadable
from agister.delivery.goals.transitions import FINISHED
from agister.delivery.goals.view import Standing, all_views, candidate_of, view_of
from agister.delivery.goals.worker import Worker, wait_for_merge
from agister.delivery.goals.worker_state import SharedBudget, WorkerState
from agister.operations.launcher import read_reports, start_child
from agister.operations.scope import Scope
from agister.record.redact import redacted

_TIMEOUT = 30  # seconds; a slow hook may hold a merge up for longer


class GoalList(Struct):
    goals: list[Standing]
    unreadable: list[Unreadable]


class WorkOptions(Struct):
    parallel: int
    max_cost_usd: float | None
    auto_accept: bool
    verify_only: bool


class WorkReport(GoalList):
    """The goals that were worked on or are unfinished."""

    notes: dict[str, str]  # by goal: why it went no further
    stopped: str | None  # interrupted or budget
    has_failed: bool


def goal_list(scope: Scope) -> GoalList:
    stored = all_views(GoalStore(scope.store.home))
    goals = [goal for goal in stored if isinstance(goal, Standing)]
    return GoalList(goals, [goal for goal in stored if isinstance(goal, Unreadable)])


def goal_view(scope: Scope, name: str) -> Standing:
    goals = GoalStore(scope.store.home)
    return view_of(goals, goals.find(name))


def is_served(scope: Scope, goal: Goal) -> bool:
    try:
        repository = scope.project(goal.directory).repository
    except AgisterError:
        return False
    return repository is not None and str(repository.common_dir) == goal.repository


def change_goal(scope: Scope, name: str, action: Callable[..., object], *args: object) -> Standing:
    """Call `action(home, goal_id, *args)`, and return the goal redacted. Failures are conflicts."""
    goals = GoalStore(scope.store.home)
    goal = goals.read(goals.find(name))
    if not is_served(scope, goal):
        message = f"goal {goal.goal_id} belongs to {goal.directory}, which is not served"
        fix = "start the server as `agister serve --dir DIR` to add it"
        raise AgisterError(message, fix, field="goal_id", category="forbidden")
    try:
        action(scope.store.home, goal.goal_id, *args)
    except AgisterError as error:
        error.category, error.field = "conflict", "commit" if error.field == "commit" else "goal_id"
        raise
    except OSError as error:
        message = f"the goal could not be changed ({reason(error)})"
        raise AgisterError(message, field="goal_id", category="conflict") from None
    return redacted(view_of(goals, goal.goal_id))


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


def accept_and_merge(
    home: Path, name: str, commit: str | None, verify_only: bool, say: Callable[[str], None]
) -> tuple[Goal, bool]:
    """Accept a goal and merge it in this process. Return it, and whether a signal came."""
    goals = GoalStore(home)
    goal_id = actions.accept(home, goals.find(name), commit, verify_only).goal_id
    state = WorkerState(goals, say)
    return wait_for_merge(state, goal_id), state.stopping


def work_on_goals(
    home: Path, directory: Path, options: WorkOptions, say: Callable[[str], None]
) -> WorkReport:
    """Work on a repository's goals in this process, until none can go further or a signal comes."""
    store, repository = GoalStore(home), actions.repository_of(directory)
    budget = SharedBudget(options.max_cost_usd)
    state = WorkerState(store, say, budget, options.auto_accept, options.verify_only)
    worker = Worker(state, repository, options.parallel)
    worker.check()
    worker.work()
    known, taken = all_views(store), worker.taken
    statuses = {goal.goal_id: goal.status for goal in known}
    own = (
        g for g in known if isinstance(g, Standing) and g.repository == str(repository.common_dir)
    )
    goals = [goal for goal in own if goal.goal_id in taken or goal.status not in FINISHED]
    notes = {g.goal_id: worker.refused.get(g.goal_id) or _note(g, statuses) for g in goals}
    return WorkReport(
        goals=goals,
        unreadable=[goal for goal in known if isinstance(goal, Unreadable)],
        notes={goal_id: str(note) for goal_id, note in notes.items() if note},
        stopped="interrupted" if state.stopping else "budget" if budget.ran_out else None,
        has_failed=bool(worker.refused) or any(statuses.get(each) == "failed" for each in taken),
    )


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
