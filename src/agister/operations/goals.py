"""Read, change and work on goals. A server changes only those of a repository that it serves."""

from collections.abc import Callable
from pathlib import Path

from msgspec import Struct

from agister.common.errors import AgisterError, reason
from agister.delivery.goals import actions
from agister.delivery.goals.model import Goal
from agister.delivery.goals.store import GoalStore, Unreadable
from agister.delivery.goals.transitions import FINISHED
from agister.delivery.goals.view import Standing, all_views, view_of
from agister.delivery.goals.worker import Worker
from agister.delivery.goals.worker_state import SharedBudget, WorkerState
from agister.operations.scope import Scope
from agister.record.redact import redacted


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
