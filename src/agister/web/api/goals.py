"""Read goals, and decide on them."""

from typing import Annotated

from litestar.params import FromPath
from msgspec import Meta, Struct

from agister.common.errors import AgisterError
from agister.common.text import is_blank
from agister.delivery.goals import actions
from agister.delivery.goals.store import Goals, Unreadable
from agister.delivery.goals.view import Standing, standing_of, standings
from agister.operations.goals import accept, changing
from agister.record.redact import redacted
from agister.web.api.openapi import action_route, failures, read_route
from agister.web.site import Site, TheSite


class GoalList(Struct):
    goals: list[Standing]
    unreadable: list[Unreadable]


class Acceptance(Struct, forbid_unknown_fields=True):
    commit: Annotated[str, Meta(description="The candidate that you saw, whole")]
    verify_only: Annotated[bool, Meta(description="After a rebase, do not judge again")] = False


class Objection(Struct, forbid_unknown_fields=True):
    reason: Annotated[str, Meta(description="The next round's request")]


@read_route("/goals", responses=failures())
def list_goals(site: TheSite) -> GoalList:
    """List the goals, oldest first."""
    stored = standings(Goals(site.store.home))
    goals = [goal for goal in stored if isinstance(goal, Standing)]
    return redacted(GoalList(goals, [goal for goal in stored if isinstance(goal, Unreadable)]))


@read_route("/goals/{goal_id:str}")
def show_goal(site: TheSite, goal_id: FromPath[str]) -> Standing:
    return _view_of(site, goal_id)


@action_route("/goals/{goal_id:str}/accept")
def accept_goal(site: TheSite, goal_id: FromPath[str], data: Acceptance) -> Standing:
    """Merge that commit. If the target has moved, the work goes on after the answer."""
    with changing(site, goal_id) as goal:
        accept(site.store.home, goal, data.commit, verify_only=data.verify_only)
    return _view_of(site, goal.goal_id)


@action_route("/goals/{goal_id:str}/decline")
def decline_goal(site: TheSite, goal_id: FromPath[str], data: Objection) -> Standing:
    """Open a round, for a worker to take."""
    if is_blank(data.reason):
        message = "the reason is empty; say what the next round is to change"
        raise AgisterError(message, field="reason")
    with changing(site, goal_id) as goal:
        actions.decline(site.store.home, goal.goal_id, data.reason)
    return _view_of(site, goal.goal_id)


@action_route("/goals/{goal_id:str}/pause")
def pause_goal(site: TheSite, goal_id: FromPath[str]) -> Standing:
    with changing(site, goal_id) as goal:
        actions.pause(site.store.home, goal.goal_id)
    return _view_of(site, goal.goal_id)


@action_route("/goals/{goal_id:str}/cancel")
def cancel_goal(site: TheSite, goal_id: FromPath[str]) -> Standing:
    with changing(site, goal_id) as goal:
        actions.cancel(site.store.home, goal.goal_id)
    return _view_of(site, goal.goal_id)


@action_route("/goals/{goal_id:str}/retry")
def retry_goal(site: TheSite, goal_id: FromPath[str]) -> Standing:
    """Give a failed or paused goal back to the workers."""
    with changing(site, goal_id) as goal:
        actions.retry(site.store.home, goal.goal_id)
    return _view_of(site, goal.goal_id)


def _view_of(site: Site, name: str) -> Standing:
    goals = Goals(site.store.home)
    return redacted(standing_of(goals, goals.find(name)))
