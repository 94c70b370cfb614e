"""Add goals, start and stop their workers, publish them and look at their pull requests."""

from typing import Annotated

from litestar.params import FromPath
from msgspec import Meta, Struct

from agister.delivery.goals.view import Standing
from agister.delivery.goals.workers import WorkerView
from agister.operations.board import adding, publishing, workers
from agister.operations.board.adding import AddedGoal, NewGoal
from agister.operations.board.workers import NewWorker, WorkerList
from agister.operations.errors import option_names
from agister.operations.goals import change_goal
from agister.web.api.openapi import IdempotencyKey, action_route, failures, read_route
from agister.web.auth import AnyRequest
from agister.web.scopes import has_scopes, require_also
from agister.web.site import TheSite


class Publishing(Struct, forbid_unknown_fields=True):
    commit: Annotated[str, Meta(description="The candidate that you saw, whole")]
    allow_unpushed: Annotated[bool, Meta(description="Also the local commits under it")] = False


class RoundCap(Struct, forbid_unknown_fields=True):
    max_rounds: Annotated[int, Meta(ge=1, le=1000, description="That syncs may open, in all")]


@action_route("/goals", status_code=201, opt={"options": option_names(NewGoal.__struct_fields__)})
def add_goal(
    site: TheSite, request: AnyRequest, data: NewGoal, key: IdempotencyKey = None
) -> AddedGoal:
    """Queue a request or an issue, for a worker to take."""
    # A worker would otherwise merge or push for a token that may not.
    may_deliver = has_scopes(request.auth, "goals:write", "goals:publish")
    return adding.add_goal(site, data, key, manual_accept=not may_deliver)


@action_route("/goals/{goal_id:str}/publish")
def publish_goal(site: TheSite, goal_id: FromPath[str], data: Publishing) -> Standing:
    """Push that commit, and open or update its pull request. After 30 s it goes on unasked."""
    return change_goal(site, goal_id, publishing.publish, data.commit, data.allow_unpushed)


@action_route("/goals/{goal_id:str}/refresh")
def refresh_goal(site: TheSite, goal_id: FromPath[str]) -> Standing:
    """Read its pull request's state and checks. This spends nothing and pushes nothing."""
    return change_goal(site, goal_id, publishing.refresh)


@action_route("/goals/{goal_id:str}/max-rounds")
def allow_rounds(site: TheSite, goal_id: FromPath[str], data: RoundCap) -> Standing:
    """Raise the cap on the rounds that its pull request's checks and comments may open."""
    return change_goal(site, goal_id, publishing.allow_rounds, data.max_rounds)


@read_route("/workers", responses=failures())
def list_workers(site: TheSite) -> WorkerList:
    """List the live workers and the last that ended, newest first, wherever they were started."""
    return workers.worker_list(site)


@action_route("/workers", status_code=201)
def start_worker(
    site: TheSite, request: AnyRequest, data: NewWorker, key: IdempotencyKey = None
) -> WorkerView:
    """Start the repository's one worker. It spends money, and goes on without the server."""
    if data.auto_accept:
        require_also(request.auth, "goals:write", "a worker that accepts goals")
    if data.publish or data.watch:
        require_also(request.auth, "goals:publish", "a worker that pushes")
    return workers.start_worker(site, data, key)


@action_route("/workers/{worker_id:str}/stop")
def stop_worker(site: TheSite, worker_id: FromPath[str]) -> WorkerView:
    """Stop it as Ctrl-C does. The next worker goes on from there."""
    return workers.stop_worker(site, worker_id)
