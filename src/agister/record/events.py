"""Everything that can happen in a run. An event's tag is its stored `type`, and never changes."""

from typing import Any

from msgspec import UNSET, Struct, UnsetType

from agister.record.council import (
    Acknowledgement,
    Citation,
    Claim,
    Council,
    Dataset,
    Draft,
    Helper,
    Member,
    Memory,
    Move,
    Note,
    Report,
    Source,
    Task,
)
from agister.record.model import (
    SCHEMA,
    Artifact,
    Attempt,
    Binding,
    Call,
    Cost,
    Definition,
    Error,
    Fork,
    GuardCheck,
    InPlace,
    Input,
    Layer,
    Link,
    McpCall,
    Message,
    PlannedServer,
    PlannedStep,
    Redacted,
    RunImage,
    Selection,
    Spend,
    Transition,
)
from agister.record.request import Request


class Event(Struct, kw_only=True, tag="EVENT"):
    seq: int = 0
    time: str = ""
    step: str | None = None
    prev: str | None = None


class RunStarted(Event, tag="RUN_STARTED"):
    run_id: str
    request: Request
    agister_version: str
    schema: str = SCHEMA
    redacted: Redacted | None = None


class RunPlanned(Event, tag="RUN_PLANNED"):
    layers: list[Layer]
    definitions: list[Definition]
    mcp: list[PlannedServer] = []
    steps: list[PlannedStep] = []


class RunWaiting(Event, tag="RUN_WAITING"):
    reason: str


class WorktreeRunReaped(Event, tag="WORKTREE_RUN_REAPED"):
    run_id: str


class RunAdmitted(Event, tag="RUN_ADMITTED"):
    in_place: InPlace
    links: dict[str, Link]
    state: str | UnsetType = UNSET  # only in a dry run: a digest of what it starts from


class InputsResolved(Event, tag="INPUTS_RESOLVED"):
    """The workflow's own values, or with a `step` the inputs of that call."""

    inputs: list[Input]


class ImagesPinned(Event, tag="IMAGES_PINNED"):
    """The images of the request, kept for all of the run's calls."""

    images: list[RunImage]


class RunResumed(Event, tag="RUN_RESUMED"):
    carried: Spend


class StepStarted(Event, tag="STEP_STARTED"):
    kind: str


class ConditionEvaluated(Event, tag="CONDITION_EVALUATED"):
    field: str  # if, until or branch
    expression: str
    values: dict[str, Any]
    result: bool
    site: str


class BranchTaken(Event, tag="BRANCH_TAKEN"):
    arm: int | None
    site: str


class PassStarted(Event, tag="PASS_STARTED"):
    number: int


class LoopStopped(Event, tag="LOOP_STOPPED"):
    passes: int
    stopped: str  # until, max, or the status of the step that ended it
    site: str


class ItemStarted(Event, tag="ITEM_STARTED"):
    number: int
    item: Any
    digest: str | None = None  # of the whole item, which `item` may shorten or redact


class ChildStarted(Event, tag="CHILD_STARTED"):
    workflow: str
    params: dict[str, Any]


class CouncilSeated(Event, tag="COUNCIL_SEATED"):
    council: Council


class CouncilChanged(Event, tag="COUNCIL_CHANGED"):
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
    helpers: dict[str, Helper] = {}
    datasets: dict[str, Dataset] = {}
    citations: dict[str, Citation] = {}
    memories: dict[str, Memory] = {}
    report: Report | None = None  # whole, if it changed


class CouncilMoved(Event, tag="COUNCIL_MOVED"):
    """What the move adds also reaches the council's record, in a `COUNCIL_CHANGED`."""

    move: Move
    reused_from: str | None = None  # the run that it was taken from


class CouncilNumbered(Event, tag="COUNCIL_NUMBERED"):
    """A source, a claim or the like has got its number, which a resume or a reuse gives again."""

    kind: str
    identity: str  # a digest
    number: int
    by_move: bool


class StepReused(Event, tag="STEP_REUSED"):
    call: Call


class VerificationRepeated(Event, tag="VERIFICATION_REPEATED"):
    """The verification of a recorded call runs again, before the call is reused."""

    reason: str


class ReuseMissed(Event, tag="REUSE_MISSED"):
    reason: str


class StepWouldRun(Event, tag="STEP_WOULD_RUN"):
    """Only a dry run emits this, and the next two."""


class StepUndecided(Event, tag="STEP_UNDECIDED"):
    needs: str


class RewindNeeded(Event, tag="REWIND_NEEDED"):
    reason: str
    error: Error | None = None  # the reason, with its fixes


class StepTolerated(Event, tag="STEP_TOLERATED"):
    pass


class StepReverted(Event, tag="STEP_REVERTED"):
    pass


class ContentChanged(Event, tag="CONTENT_CHANGED"):
    transition: Transition


class WorktreeSeen(Event, tag="WORKTREE_SEEN"):
    head: str | None
    content: str | None
    workspace: str | None = None  # a fork's name, here and below; None is the run's own worktree


class RewindSaved(Event, tag="REWIND_SAVED"):
    patch: Artifact
    files: list[str]


class WorktreeMoved(Event, tag="WORKTREE_MOVED"):
    before: str
    after: str
    workspace: str | None = None


class FilesSetAside(Event, tag="FILES_SET_ASIDE"):
    paths: list[str]
    workspace: str | None = None


class SetupStarted(Event, tag="SETUP_STARTED"):
    """A new fork runs its `setup`."""

    command: str


class ForkOpened(Event, tag="FORK_OPENED"):
    """A fork is ready for its steps: newly made, or taken over from the run being resumed."""

    fork: Fork


class ForkEnded(Event, tag="FORK_ENDED"):
    fork: Fork


class TrySelected(Event, tag="TRY_SELECTED"):
    selection: Selection


class ApprovalRequested(Event, tag="APPROVAL_REQUESTED"):
    question: str
    answered: bool = False  # by an earlier run, or by a test


class Ordered(Event, kw_only=True, tag="ORDERED"):
    """A run's response to a control message. `order` is the id that the sender waits for."""

    order: str | None = None


class ApprovalAnswered(Ordered, tag="APPROVAL_ANSWERED"):
    decision: str
    reason: str | None


class ToolApprovalRequested(ApprovalRequested, kw_only=True, tag="TOOL_APPROVAL_REQUESTED"):
    id: str
    tool: str
    arguments: Any
    can_edit: bool


class ToolApprovalEnded(Ordered, tag="TOOL_APPROVAL_ENDED"):
    """The end of a step or of the run also ends its requests, as expired, without this event."""

    id: str
    decision: str  # approved, rejected or expired
    reason: str | None
    edited_args: Any = None


class CancelRequested(Ordered, tag="CANCEL_REQUESTED"):
    pass


class RunPaused(Ordered, tag="RUN_PAUSED"):
    pass


class RunUnpaused(Ordered, tag="RUN_UNPAUSED"):
    pass


class StepHeld(Ordered, tag="STEP_HELD"):
    target: str
    intercept_id: str | None = None


class StepsReleased(Ordered, tag="STEPS_RELEASED"):
    targets: list[str]


class MessageReceived(Ordered, tag="MESSAGE_RECEIVED"):
    message: Message


class OrderIgnored(Ordered, tag="ORDER_IGNORED"):
    reason: str
    field: str | None = None  # the part of the message at fault
    category: str | None = None  # an ErrorCategory


class MessagesSent(Event, tag="MESSAGES_SENT"):
    numbers: list[int]


class SessionInherited(Event, tag="SESSION_INHERITED"):
    history: Artifact


class SessionWasOpened(Event, tag="SESSION_WAS_OPENED"):
    """A call goes on in a session that a person has had open, in the run `run_id`."""

    run_id: str


class CommandEnded(Event, tag="COMMAND_ENDED"):
    exit_code: int | None
    stdout_bytes: int
    stdout_digest: str
    stderr_bytes: int
    stderr_digest: str


class CallStarted(Event, tag="CALL_STARTED"):
    """An agent call, a command or the adoption of a fork's changes has started."""

    process: str | None
    binding: Binding
    definitions: list[Definition]
    head: str | None
    pinned: bool
    content: str | None
    writes: bool
    key: dict[str, str]
    command: str | None = None
    workspace: str | None = None
    adopts: str | None = None  # the fork whose changes it applies


class TurnStarted(Event, tag="TURN_STARTED"):
    number: int
    kind: str
    message: Artifact | None
    argv: list[str]
    session: str | None  # the one that it resumes


class SessionStarted(Event, tag="SESSION_STARTED"):
    provider_session_id: str
    model: str | None
    key_source: str | None = None


class ToolCalled(Event, tag="TOOL_CALLED"):
    tool: str
    tool_use_id: str
    summary: str


class ToolEnded(Event, tag="TOOL_ENDED"):
    tool_use_id: str
    failed: bool


class McpCalled(Event, tag="MCP_CALLED"):
    tool_use_id: str
    mcp: McpCall


class ProtocolCalled(Event, tag="protocol.call"):
    """One exchange over MCP or A2A, or with a skill: an entry of the run's ledger."""

    protocol: str  # mcp, a2a or skill
    direction: str  # outbound or inbound, as seen from the run's agents
    peer: str
    method: str
    status: str  # completed, failed, denied or interrupted
    seconds: float | None = None
    request_digest: str | None = None
    response_digest: str | None = None


class Touched(Event, tag="TOUCHED"):
    path: str
    tool: str
    tool_use_id: str


class SkillLoaded(Event, tag="SKILL_LOADED"):
    """A skill was put in the message, or with a `tool_use_id` the agent read its SKILL.md."""

    name: str
    digest: str  # of its whole folder
    files: int
    tool_use_id: str | None = None


class SkillRead(Event, tag="SKILL_READ"):
    name: str
    path: str
    digest: str
    tool_use_id: str


class PermissionDenied(Event, tag="PERMISSION_DENIED"):
    tool: str
    input: Any


class HostRefused(Event, tag="HOST_REFUSED"):
    host: str
    port: int


class ToolHookEnded(Event, tag="TOOL_HOOK_ENDED"):
    when: str  # before or after
    command: str
    tool: str
    decision: str  # allow, deny, edit, replace or failed
    reason: str | None = None
    arguments: Any = None  # as edited


class ToolDecided(Event, tag="TOOL_DECIDED"):
    """The engine's answer to a tool call, where a hook or a person had a say."""

    tool: str
    arguments: Any
    allowed: bool
    reason: str | None = None
    edited_args: Any = None


class ToolResultKept(Event, tag="TOOL_RESULT_KEPT"):
    """A tool call's result, as the `after` hooks left it."""

    tool: str
    arguments: Any
    failed: bool
    result: Any = None
    withheld: bool = False


class TurnEnded(Event, tag="TURN_ENDED"):
    status: str
    error: Error | None
    exit_code: int | None
    cost: Cost
    session_cost: Cost | None = None
    answer: Artifact | None = None
    resets_at: float | None = None
    by_agent: bool = False


class OutputInvalid(Event, tag="OUTPUT_INVALID"):
    problem: str


class TurnStale(Event, tag="TURN_STALE"):
    limit: str
    stale: str
    resumed: bool


class CapacityWait(Event, tag="CAPACITY_WAIT"):
    seconds: float
    reason: str


class BudgetWait(Event, tag="BUDGET_WAIT"):
    """A turn waits, since the turns that are running have reserved too much of a budget."""


class TurnQueued(Event, tag="TURN_QUEUED"):
    """A turn waits, as all the runs of its home are at one of the service's limits."""

    limit: str  # capacity or max_cost_per_day_usd
    reason: str
    position: int  # among the home's waiting turns, from 1


class AgentFallback(Event, tag="AGENT_FALLBACK"):
    binding: Binding
    reason: str


class VerificationStarted(Event, tag="VERIFICATION_STARTED"):
    number: int
    command: str


class VerificationEnded(Event, tag="VERIFICATION_ENDED"):
    attempt: Attempt


class GuardsChecked(Event, tag="GUARDS_CHECKED"):
    check: GuardCheck


class WarningRaised(Event, tag="WARNING"):
    message: str


class ArtifactKept(Event, tag="ARTIFACT_KEPT"):
    name: str
    artifact: Artifact


class ArtifactFailed(Event, tag="ARTIFACT_FAILED"):
    name: str
    reason: str


class CacheFailed(Event, tag="CACHE_FAILED"):
    name: str
    reason: str


class WorktreeCommitted(Event, tag="WORKTREE_COMMITTED"):
    before: str | None
    after: str | None


class NoChanges(Event, tag="NO_CHANGES"):
    pass


class StepEnded(Event, tag="STEP_ENDED"):
    status: str
    error: Error | None
    output: Any
    content: str | None = None
    patch: Artifact | None = None
    files_changed: list[str] = []
    head: str | None = None
    foreign: bool = False
    workspace: str | None = None


class RunFinished(Event, tag="RUN_FINISHED"):
    status: str
    error: Error | None
    output: Any = None
    content: str | None = None
    files_changed: list[str] = []
    head: str | None = None
    ignored: str | None = None  # a digest of the ignored files that it left


# These change nothing in a record, and a busy agent makes thousands of them.
TRACE_ONLY = (ToolCalled, ToolEnded, ProtocolCalled)


def type_of(event: Event) -> str:
    return str(event.__struct_config__.tag)


# An event that is not listed here is written, but read back with its header alone.
_KINDS: tuple[type[Event], ...] = (
    *(RunStarted, RunPlanned, RunWaiting, WorktreeRunReaped, RunAdmitted, InputsResolved),
    *(RunResumed, StepStarted, ConditionEvaluated, BranchTaken, PassStarted, LoopStopped),
    *(ItemStarted, ChildStarted, CouncilSeated, CouncilChanged, StepReused, ReuseMissed),
    *(StepWouldRun, StepUndecided, RewindNeeded, StepTolerated, StepReverted, ContentChanged),
    *(WorktreeSeen, RewindSaved, WorktreeMoved, FilesSetAside, ApprovalRequested),
    *(ApprovalAnswered, CancelRequested, RunPaused, RunUnpaused, StepHeld, StepsReleased),
    *(ToolApprovalRequested, ToolApprovalEnded),
    *(MessageReceived, OrderIgnored, MessagesSent, SessionInherited, CommandEnded),
    *(CallStarted, TurnStarted, SessionStarted, ToolCalled, ToolEnded, Touched),
    *(SkillLoaded, SkillRead),
    *(ToolHookEnded, ToolDecided, ToolResultKept),
    *(PermissionDenied, TurnEnded, OutputInvalid, TurnStale, CapacityWait, AgentFallback),
    *(VerificationStarted, VerificationEnded, WarningRaised, ArtifactKept, ArtifactFailed),
    *(VerificationRepeated, CacheFailed, WorktreeCommitted, NoChanges, StepEnded, RunFinished),
    *(CouncilMoved, CouncilNumbered),
    HostRefused,
    TurnQueued,
    SessionWasOpened,
    *(McpCalled, ProtocolCalled),
    ImagesPinned,
    GuardsChecked,
    *(BudgetWait, SetupStarted, ForkOpened, ForkEnded, TrySelected),
)
BY_TYPE = {str(kind.__struct_config__.tag): kind for kind in _KINDS}
