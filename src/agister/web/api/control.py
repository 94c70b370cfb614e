"""Steer a live run, and answer its approvals."""

from typing import Annotated, Any, Literal

from litestar.params import FromPath
from msgspec import UNSET, Meta, Struct, UnsetType, structs

from agister.common.errors import AgisterError
from agister.operations import control
from agister.operations.idempotency import marks_of
from agister.operations.start import Started
from agister.record.aims import current_turns
from agister.record.approvals import all_approvals, open_approvals
from agister.record.deliveries import Delivery, StepTarget, steering_of
from agister.record.log_cache import log_of
from agister.record.mailbox import ControlMessage
from agister.record.model import LIVE, Approval
from agister.record.redact import redacted
from agister.web.api.openapi import IdempotencyKey, action_route, read_route
from agister.web.site import Site, TheSite

_TIMEOUT = 10  # seconds for which a request waits for the runner


class Target(Struct, forbid_unknown_fields=True):
    """Give a step or a member, or an id. All that is given must mean the same step."""

    step: str | None = None
    member_id: Annotated[str | None, Meta(description="The name of a council's member")] = None
    thought_id: Annotated[str | None, Meta(description="A call's current turn")] = None
    intercept_id: Annotated[str | None, Meta(description="A hold that is in force")] = None


class Intervention(Struct, forbid_unknown_fields=True):
    kind: control.InterventionKind
    target: Annotated[str | Target | None, Meta(description="A step, node or member")] = None
    text: Annotated[str | None, Meta(description="Goes out with the next turn")] = None
    scope: control.InterventionScope | None = None


class Intervened(Started):
    """The route still declares `Started`, whose name clients have from the OpenAPI document."""

    intercept_id: str | None = None  # of the hold that it made


class CurrentTurn(Struct):
    thought_id: str
    step: str
    number: int
    status: str


class Hold(Struct):
    intercept_id: str | None  # an earlier release's runner gives none
    step: str


class Targets(Struct):
    turns: list[CurrentTurn]
    holds: list[Hold]
    steps: list[StepTarget] = []
    messages: list[Delivery] = []


@action_route("/runs/{run_id:str}/pause")
def pause(site: TheSite, run_id: FromPath[str]) -> Started:
    """Start no new turn or command. Those under way finish."""
    return _send(site, run_id, ControlMessage("pause"))


@action_route("/runs/{run_id:str}/resume")
def resume(site: TheSite, run_id: FromPath[str]) -> Started:
    """End a pause. For a run that has stopped, see `/continue`."""
    record = site.run(run_id).record
    if not record.paused or record.status != "paused":
        message = {
            "running": "is running, so there is nothing to resume",
            "paused": "waits for an approval or a release; give it that",
        }.get(record.status, f"is {record.status}; a run that stopped early goes on by /continue")
        raise AgisterError(f"run {record.run_id} {message}", field="run_id", category="conflict")
    return _send(site, record.run_id, ControlMessage("unpause"))


@action_route("/runs/{run_id:str}/cancel")
def cancel(site: TheSite, run_id: FromPath[str]) -> Started:
    """Stop a run, and answer once it has ended. Its changes so far stay in the worktree."""
    return _send(site, run_id, ControlMessage("cancel"))


@action_route("/runs/{run_id:str}/interventions")
def intervene(
    site: TheSite, run_id: FromPath[str], data: Intervention, key: IdempotencyKey = None
) -> Started:
    """Send a message to a step or to all, hold a step, or let it go on.

    The answer to a hold also has its `intercept_id`.
    """
    marks = None if key is None else marks_of(key, data)
    order = (data.kind, _target_of(data.target), data.text, _TIMEOUT, data.scope, marks)
    record, hold_id = control.intervene(site.store, site.run_id(run_id), *order)
    return Intervened(record.run_id, record.status, hold_id)


@read_route("/runs/{run_id:str}/interventions")
def list_targets(site: TheSite, run_id: FromPath[str]) -> Targets:
    """The turns, holds and steps that an intervention can name now, and each message's fate."""
    run = site.run(run_id)
    record = run.record
    with log_of(run.folder) as log:  # it may have grown since the record was read
        tree = log.tree_at(record.events.count) if record.status in LIVE else log.tree
        steering = redacted(steering_of(site.store, log, tree, record), record.request)
    turns = [
        CurrentTurn(thought_id, call.step, call.turns[-1].number, call.turns[-1].status)
        for thought_id, call in current_turns(record).items()
    ]
    holds = [Hold(record.hold_ids.get(step), step) for step in record.held]
    return Targets(turns, holds, steering.steps, steering.messages)


def _send(site: Site, name: str, order: ControlMessage) -> Started:
    return Started.of(control.deliver(site.store, site.run_id(name), order, _TIMEOUT))


def _target_of(target: str | Target | None) -> control.Target:
    """Read a target. A member's name is the node of each of its calls, and so names a step."""
    if not isinstance(target, Target):
        return control.Target(target)
    if target.step is not None and target.member_id is not None:
        raise AgisterError("the target has a step and a member_id", "give one", field="target")
    if target == Target():
        fix = "give a step, member_id, thought_id or intercept_id"
        raise AgisterError("the target is empty", fix, field="target")
    step = target.member_id if target.step is None else target.step
    return control.Target(step, target.thought_id, target.intercept_id)


class Question(Struct):
    id: str
    step: str
    question: str
    decision: str | None
    reason: str | None
    waiting: bool  # one with no decision may have lapsed with its step
    # Only a tool call has these.
    tool: str | UnsetType = UNSET
    arguments: Any = UNSET
    can_edit: bool | UnsetType = UNSET
    edited_args: Any = UNSET


class Questions(Struct):
    approvals: list[Question]


class Decision(Struct, forbid_unknown_fields=True):
    decision: Literal["approve", "reject"]
    reason: str | None = None
    edited_args: Annotated[Any, Meta(description="Replaces all of a tool call's arguments")] = None


def _question(approval: Approval, is_waiting: bool) -> Question:
    fields: dict[str, Any] = structs.asdict(approval)
    fields.update(id=approval.key, waiting=is_waiting)
    return Question(**fields)


@read_route("/runs/{run_id:str}/approvals")
def list_approvals(site: TheSite, run_id: FromPath[str]) -> Questions:
    """Every approval step and tool call that the run has asked about, and whether it waits."""
    record = site.run(run_id).record
    waiting = open_approvals(record)
    questions = [_question(each, each in waiting) for each in all_approvals(record)]
    return redacted(Questions(questions), record.request)


@action_route("/runs/{run_id:str}/approvals/{approval_id:path}")
def decide(
    site: TheSite, run_id: FromPath[str], approval_id: FromPath[str], data: Decision
) -> Started:
    """Approve or reject. An id names one request, so a retry cannot answer a later one."""
    record = control.answer(
        site.store,
        site.run_id(run_id),
        data.decision,
        key=approval_id.strip("/"),
        reason=data.reason,
        edited_args=data.edited_args,
        timeout=_TIMEOUT,
    )
    return Started.of(record)
