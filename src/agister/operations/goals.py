"""Read, change and work on goals. A server changes only those of a repository that it serves."""

from collections.abc import Callable

from msgspec import Struct

from agister.common.errors import AgisterError, reason
from agister.delivery.goals.model import Goal
from agister.delivery.goals.store import GoalStore, Unreadable
from agister.delivery.goals.view import Standing, all_views, view_of
from agister.operations.scope import Scope
from agister.record.redact import redacted


class GoalList(Struct):
    goals: list[Standing]
    unreadable: list[Unreadable]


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
        is_of_body = error.field in ("commit", "allow_unpushed")
        error.category, error.field = "conflict", error.field if is_of_body else "goal_id"
        raise
    except OSError as error:
        message = f"the goal could not be changed ({reason(error)})"
        raise AgisterError(message, field="goal_id", category="conflict") from None
    return redacted(view_of(goals, goal.goal_id))
