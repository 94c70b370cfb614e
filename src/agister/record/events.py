"""Everything that can happen in a run. An event's `type` is its class name in upper snake case."""

import re
from typing import Any

from msgspec import Struct

from agister.record.council import (
    Acknowledgement,
    Claim,
    Council,
    Draft,
    Member,
    Note,
    Source,
    Task,
)
from agister.record.request import Request
from agister.record.types import (
    SCHEMA,
    Artifact,
    Attempt,
    Binding,
    Call,
    Cost,
    Definition,
    Error,
    InPlace,
    Input,
    Layer,
    Link,
    Message,
    Redacted,
    Spend,
    Transition,
)


def _upper_snake(name: str) -> str:
    return re.sub(r"(?<!^)(?=[A-Z])", "_", name).upper()


class Event(Struct, kw_only=True, tag=_upper_snake):
    seq: int = 0
    time: str = ""
    step: str | None = None
    prev: str | None = None


class RunStarted(Event):
    run_id: str
    request: Request
    agister_version: str
    schema: str = SCHEMA
    redacted: Redacted | None = None


class RunPlanned(Event):
    layers: list[Layer]
    definitions: list[Definition]


class RunWaiting(Event):
    reason: str


class WorktreeRunReaped(Event):
    run_id: str


class RunAdmitted(Event):
    in_place: InPlace
    links: dict[str, Link]


class InputsResolved(Event):
    """The workflow's own values, or with a `step` the inputs of that call."""

    inputs: list[Input]


class RunResumed(Event):
    carried: Spend


class StepStarted(Event):
    kind: str


class ConditionEvaluated(Event):
    field: str  # if, until or branch
    expression: str
    values: dict[str, Any]
    result: bool
    site: str


class BranchTaken(Event):
    arm: int | None
    site: str


class PassStarted(Event):
    number: int


class LoopStopped(Event):
    passes: int
    stopped: str  # until, max, or the status of the step that ended it
    site: str


class ItemStarted(Event):
    number: int
    item: Any


class ChildStarted(Event):
    workflow: str
    params: dict[str, Any]


class CouncilSeated(Event):
    council: Council


class CouncilChanged(Event):
    """Each mapping holds the entries of that list that are new or changed, by their place in it."""

    phase: str
    rounds: int
    signed: bool | None
    members: dict[str, Member] = {}
    tasks: dict[str, Task] = {}
    notes: dict[str, Note] = {}
    claims: dict[str, Claim] = {}
    sources: dict[str, Source] = {}
    drafts: dict[str, Draft] = {}
    acknowledgements: dict[str, Acknowledgement] = {}


class StepReused(Event):
    call: Call


class ReuseMissed(Event):
    reason: str


class StepWouldRun(Event):
    """Only in a dry run, as are the next two."""


class StepUndecided(Event):
    needs: str


class RewindNeeded(Event):
    reason: str


class StepTolerated(Event):
    pass


class StepReverted(Event):
    pass


class ContentChanged(Event):
    transition: Transition


class WorktreeSeen(Event):
    head: str | None
    content: str | None


class RewindSaved(Event):
    patch: Artifact
    files: list[str]


class WorktreeMoved(Event):
    before: str
    after: str


class FilesSetAside(Event):
    paths: list[str]


class ApprovalRequested(Event):
    question: str
    answered: bool = False  # by an earlier run, or by a test


class Ordered(Event, kw_only=True):
    """What a run does on an order from outside, with the id that its sender waits for."""

    order: str | None = None


class ApprovalAnswered(Ordered):
    decision: str
    reason: str | None


class CancelRequested(Ordered):
    pass


class RunPaused(Ordered):
    pass


class RunUnpaused(Ordered):
    pass


class StepHeld(Ordered):
    target: str


class StepsReleased(Ordered):
    targets: list[str]


class MessageReceived(Ordered):
    message: Message


class OrderIgnored(Ordered):
    reason: str


class MessagesSent(Event):
    numbers: list[int]


class SessionInherited(Event):
    history: Artifact


class CommandEnded(Event):
    exit_code: int | None
    stdout_bytes: int
    stdout_digest: str
    stderr_bytes: int
    stderr_digest: str


class CallStarted(Event):
    """Also of a command."""

    process: str | None
    binding: Binding
    definitions: list[Definition]
    head: str | None
    pinned: bool
    content: str | None
    writes: bool
    key: dict[str, str]
    command: str | None = None


class TurnStarted(Event):
    number: int
    kind: str
    message: Artifact | None
    argv: list[str]
    session: str | None  # the one that it resumes


class SessionStarted(Event):
    provider_session_id: str
    model: str | None


class ToolCalled(Event):
    tool: str
    tool_use_id: str
    summary: str


class ToolEnded(Event):
    tool_use_id: str
    failed: bool


class Touched(Event):
    path: str
    tool: str
    tool_use_id: str


class PermissionDenied(Event):
    tool: str
    input: Any


class TurnEnded(Event):
    status: str
    error: Error | None
    exit_code: int | None
    cost: Cost
    session_cost: Cost | None = None
    answer: Artifact | None = None
    resets_at: float | None = None


class OutputInvalid(Event):
    problem: str


class TurnStale(Event):
    limit: str
    stale: str
    resumed: bool


class CapacityWait(Event):
    seconds: float
    reason: str


class AgentFallback(Event):
    binding: Binding
    reason: str


class VerificationStarted(Event):
    number: int
    command: str


class VerificationEnded(Event):
    attempt: Attempt


class WarningRaised(Event, tag="WARNING"):
    message: str


class ArtifactKept(Event):
    name: str
    artifact: Artifact


class ArtifactFailed(Event):
    name: str
    reason: str


class CacheFailed(Event):
    name: str
    reason: str


class WorktreeCommitted(Event):
    before: str | None
    after: str | None


class NoChanges(Event):
    pass


class StepEnded(Event):
    status: str
    error: Error | None
    output: Any
    content: str | None = None
    patch: Artifact | None = None
    files_changed: list[str] = []
    head: str | None = None
    foreign: bool = False


class RunFinished(Event):
    status: str
    error: Error | None
    output: Any = None
    content: str | None = None
    files_changed: list[str] = []
    head: str | None = None


# These change nothing in a record, and a busy agent makes thousands of them.
TRACE_ONLY = (ToolCalled, ToolEnded)


def type_of(event: Event) -> str:
    return str(event.__struct_config__.tag)


BY_TYPE = {
    str(kind.__struct_config__.tag): kind
    for kind in (*Event.__subclasses__(), *Ordered.__subclasses__())
}
