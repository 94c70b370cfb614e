"""Read goals, and decide on them."""

from typing import Annotated

from litestar.params import FromPath
from msgspec import Meta, Struct

from agister.delivery.goals import actions
from agister.delivery.goals.view import Standing
from agister.operations.accepting import accept
from agister.operations.goals import GoalList, change_goal, goal_list, goal_view
from agister.record.redact import redacted
from agister.web.api.openapi import action_route, failures, read_route
from agister.web.site import TheSite


class Acceptance(Struct, forbid_unknown_fields=True):
    commit: Annotated[str, Meta(description="The candidate that you saw, whole")]
    verify_only: Annotated[bool, Meta(description="After a rebase, do not judge again")] = False


@read_route("/goals", responses=failures())
def list_goals(site: TheSite) -> GoalList:
    """List the goals, oldest first."""
    return redacted(goal_list(site))


@read_route("/goals/{goal_id:str}")
def show_goal(site: TheSite, goal_id: FromPath[str]) -> Standing:
    """The goal as it stands: its status, rounds, candidate and cost."""
    return redacted(goal_view(site, goal_id))


@action_route("/goals/{goal_id:str}/accept")
def accept_goal(site: TheSite, goal_id: FromPath[str], data: Acceptance) -> Standing:
    """Merge that commit. If the target has moved, the work goes on after the answer."""
    return change_goal(site, goal_id, accept, data.commit, data.verify_only)


@action_route("/goals/{goal_id:str}/pause")
def pause_goal(site: TheSite, goal_id: FromPath[str]) -> Standing:
    """Let the live run finish, and start nothing new until `/retry` or `/accept`."""
    return change_goal(site, goal_id, actions.pause)


@action_route("/goals/{goal_id:str}/cancel")
def cancel_goal(site: TheSite, goal_id: FromPath[str]) -> Standing:
    """End the goal and its live run. Its worktree is removed, and its branch is kept."""
    return change_goal(site, goal_id, actions.cancel)


@action_route("/goals/{goal_id:str}/retry")
def retry_goal(site: TheSite, goal_id: FromPath[str]) -> Standing:
    """Give a failed or paused goal back to the workers."""
    return change_goal(site, goal_id, actions.retry)
