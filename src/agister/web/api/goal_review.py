"""Read a goal's diff, and decline the goal."""

from typing import Annotated

from litestar.params import FromPath
from msgspec import Meta, Struct

from agister.delivery.goals.view import Standing
from agister.operations.goal_review import GoalDiff, LineComment, decline, goal_diff
from agister.web.api.openapi import action_route, read_route
from agister.web.site import TheSite


class Objection(Struct, forbid_unknown_fields=True):
    reason: Annotated[
        str, Meta(description="The next round's request. It may be empty if there are comments")
    ]
    commit: Annotated[str | None, Meta(description="The candidate that you saw")] = None
    comments: Annotated[
        list[LineComment], Meta(max_length=1000, description="On lines of that commit's diff")
    ] = []
    decline_id: Annotated[str, Meta(max_length=64, description="Kept in the new round")] = ""


@read_route("/goals/{goal_id:str}/diff")
def show_goal_diff(site: TheSite, goal_id: FromPath[str]) -> GoalDiff:
    """The changes of the goal's last commit, by file and redacted."""
    return goal_diff(site, goal_id)


@action_route("/goals/{goal_id:str}/decline")
def decline_goal(site: TheSite, goal_id: FromPath[str], data: Objection) -> Standing:
    """Open a round, for a worker to take. It needs a reason, or comments and their commit."""
    return decline(site, goal_id, data.reason, data.commit, data.comments, data.decline_id)
