"""The record of a run. These names are the stored format: add fields, never rename them."""

from typing import Any

import msgspec
from msgspec import UNSET, Struct, UnsetType, field

from agister.common.errors import Fix, Limit
from agister.record.council import Council
from agister.record.request import A2aCall, Request

SCHEMA = "agister.run/v1"
LIVE = ("running", "paused")
RUN_FORK = "."  # the name of the fork in which a whole run works


class Artifact(Struct, frozen=True):
    """A file of the run. Its path is relative to the run's folder."""

    path: str
    digest: str
    bytes: int


class Layer(Struct):
    name: str
    path: str


class Definition(Struct):
    """One settings file, kept under `definitions/` by its digest."""

    ref: str
    layer: str
    path: str
    digest: str
    fields: list[str] = []


class Input(Struct, omit_defaults=True):
    name: str
    source: str
    identity: str
    digest: str
    bytes: int
    value: str | None = None
    artifact: str | None = None
    path: str | None = None
    cache_path: str | None = None


class RunImage(Struct):
    """An image of the request, as the run read it before its first step."""

    name: str  # the target of its link
    mention: str  # a call is given the image if its inputs hold this text
    path: str | None  # the linked file
    file: Artifact


class Tokens(Struct):
    """What the runtimes reported. `input` leaves out `cached`."""

    input: int | None = None
    cached: int | None = None
    output: int | None = None


class Cost(Struct):
    usd: float | None = 0.0
    known_usd: float = 0.0
    estimated: bool = False
    tokens: Tokens = field(default_factory=Tokens)

    def plus(self, other: "Cost") -> "Cost":
        def total(one: int | None, two: int | None) -> int | None:
            return two if one is None else one + (two or 0)

        mine, theirs = self.tokens, other.tokens
        known = round(self.known_usd + other.known_usd, 10)
        return Cost(
            None if None in (self.usd, other.usd) else known,
            known,
            self.estimated or other.estimated,
            Tokens(
                total(mine.input, theirs.input),
                total(mine.cached, theirs.cached),
                total(mine.output, theirs.output),
            ),
        )


class Spend(Struct):
    cost: Cost = field(default_factory=Cost)
    seconds: float = 0.0

    def plus(self, other: "Spend") -> "Spend":
        return Spend(self.cost.plus(other.cost), round(self.seconds + other.seconds, 3))


class Miss(Struct):
    step: str
    reason: str


class Reuse(Struct):
    """What was reused from an earlier run, and what that saved."""

    run: str
    calls: int = 0
    commands: int = 0
    saved: Spend = field(default_factory=Spend)
    misses: list[Miss] = []


class Timing(Struct):
    started: str
    ended: str | None = None
    seconds: float | None = None


class Error(Struct):
    kind: str = msgspec.field(name="class")
    message: str
    step: str | None = None
    unknown: int = 0
    # Absent from older records, and where there is nothing to say. Read them by `details_of`.
    cause: str | UnsetType = UNSET  # `message` without the fixes
    fixes: list[Fix] | UnsetType = UNSET
    field: str | UnsetType = UNSET
    limit: Limit | UnsetType = UNSET


class Result(Struct, kw_only=True):
    status: str
    error: Error | None = None
    output: Any = None
    cost: Cost = field(default_factory=Cost)
    timing: Timing
    warnings: list[str] = []
    artifacts: dict[str, Artifact] = {}
    files_changed: list[str] = []
    reuse: Reuse | None = None


class PlannedServer(Struct, kw_only=True):
    """An MCP server that a call is given."""

    name: str
    transport: str  # stdio, http or sse
    peer: str  # its program, or the scheme and host of its address
    grants: list[str]
    source: str  # the file that defines it
    digest: str  # of its definition, without secrets
    inherited: bool = False


class PlannedStep(Struct, frozen=True):
    """A call or a command that a run may make."""

    path: str  # its node, after those around it: no pass, item or council's task
    kind: str
    repeats: bool


class Permissions(Struct, kw_only=True):
    role: str  # reader or writer
    require: list[str]
    declared: list[str]
    deny: list[str]
    granted: list[str]
    extra: list[str]
    withheld: list[str]
    primitives: list[str]
    enforced: bool
    contract: str | None = None
    scope: str | None = None
    warnings: list[str] = []
    mcp: list[PlannedServer] = []


class SandboxRules(Struct, kw_only=True):
    """What a step's sandbox lets it reach besides its own needs."""

    read: list[str] = []
    write: list[str] = []
    domains: list[str] = []
    env: list[str] = []
    memory: int | None = None  # bytes
    pids: int | None = None


class Binding(Struct, kw_only=True):
    """The agent, runtime and model that a call is sent to."""

    agent: str | None = None
    runtime: str | None = None
    runtime_version: str | None = None
    model: str | None = None
    model_family: str | None = None
    effort: str | None = None
    plan: Permissions | None = None
    environment: dict[str, str] = {}
    sandbox: SandboxRules | None = None


class Turn(Struct, kw_only=True):
    number: int
    kind: str  # first, output_repair, guard_repair and so on
    agent: str
    message: Artifact | None
    answer: Artifact | None = None
    argv: list[str]
    resumed: bool  # if not, the message held all that the agent knew
    status: str = "running"
    error: Error | None = None
    exit_code: int | None = None
    model: str | None = None
    provider_session_id: str | None = None
    key_source: str | None = None  # the runtime's word for where its API key came from
    cost: Cost = field(default_factory=lambda: Cost(None))
    session_cost: Cost | None = None  # the runtime's running totals, if it reports those
    resets_at: float | None = None  # when its usage limit ends, in seconds since 1970
    by_agent: bool = False  # its `provider` error was the agent's own doing, and no outage
    timing: Timing


class CommandRun(Struct, kw_only=True):
    command: str
    passed: bool
    exit_code: int | None
    seconds: float
    log: Artifact | None
    output_bytes: int
    output_digest: str


class QuickCheck(Struct, kw_only=True):
    """The tests that a change can reach, run before the full check."""

    tests: int = 0  # how many files were picked
    run: CommandRun | None = None
    unused: str | None = None  # why it did not run, or why its failure did not count


class Attempt(Struct, kw_only=True):
    number: int  # 0 is the baseline
    content: str
    run: CommandRun | None = None
    failure: str | None = None
    stopped: str | None = None
    quick: QuickCheck | None = None


class GuardIssue(Struct, kw_only=True):
    guard: str
    severity: str
    rule: str
    file: str
    line: int
    message: str
    fix: str


class GuardCheck(Struct, kw_only=True):
    """What the guards found in a writer's change, after one of its answers."""

    number: int
    guards: list[str]
    content: str
    since: str  # the content that the change starts from
    since_head: str | None
    errors: int
    warnings: int
    earlier: int  # issues that were there before the change, which the others leave out
    issues: list[GuardIssue]  # the first of them; the log has all
    log: Artifact | None
    seconds: float


class Recovery(Struct):
    limit: str
    stale: str
    turn: int
    status: str = "running"


class Touch(Struct):
    path: str
    tool: str


class Denial(Struct):
    tool: str
    input: Any


class McpCall(Struct):
    """One call of an MCP server's tool."""

    server: str
    tool: str
    transport: str
    peer: str
    status: str  # completed, failed, denied or interrupted
    seconds: float


class Trail(Struct):
    touched: list[Touch] = []
    denied: list[Denial] = []
    mcp: list[McpCall] = []


class ContentIds(Struct):
    before: str | None = None
    after: str | None = None


class Call(Binding, kw_only=True):
    step: str
    kind: str = "call"  # or command, or adopt: a fork's changes were applied
    workspace: str | None = None  # the fork that it ran in; None is the run's own worktree
    process: str | None = None
    command: str | None = None
    status: str = "running"
    inputs: list[Input] = []
    definitions: list[Definition] = []
    head: str | None = None
    head_after: str | None = None
    pinned: bool = False
    writes: bool = False
    foreign: bool = False  # its patch may hold changes that are not its own
    key: dict[str, str] = {}
    content: ContentIds = field(default_factory=ContentIds)
    patch: Artifact | None = None
    provider_session_id: str | None = None
    history: Artifact | None = None  # the conversation that it took over from another run
    opened_by: str | None = None  # the run in which a person had spoken in its session
    messages: list[int] = []  # those of the run's messages that it was sent, counted from 1
    turns: list[Turn] = []
    baseline: Attempt | None = None
    attempts: list[Attempt] = []
    guards: list[GuardCheck] = []
    recoveries: list[Recovery] = []
    trail: Trail = field(default_factory=Trail)
    reused_from: str | None = None
    made_by: str | None = None  # the run that really made a reused call
    saved: Spend | None = None
    result: Result


class StepState(Struct):
    step: str
    kind: str
    status: str = "running"
    tolerated: bool = False  # it failed, and the run went on
    reverted: bool = False


class Child(Struct, kw_only=True):
    step: str
    workflow: str
    params: dict[str, Any]
    inputs: list[Input] = []
    status: str = "running"
    output: Any = None
    timing: Timing


class Approval(Struct):
    """A question to a person: an approval step, or a call of a tool that needs a yes."""

    step: str
    question: str
    decision: str | None = None  # approved or rejected; for a tool call also expired
    reason: str | None = None
    # Only a tool call has these. Its arguments are redacted.
    id: str | UnsetType = UNSET
    tool: str | UnsetType = UNSET
    arguments: Any = UNSET
    can_edit: bool | UnsetType = UNSET
    edited_args: Any = UNSET

    @property
    def key(self) -> str:
        """The name that an answer gives. An approval step asks only once, so its own will do."""
        return self.id or self.step


class Message(Struct):
    text: str
    step: str | None = None
    a2a: A2aCall | UnsetType = UNSET


class Transition(Struct, frozen=True):
    """A change of content that no call made: a person's edit, or a revert."""

    before: str
    after: str
    patch: Artifact
    step: str | None
    own: bool  # whether writing steps made it


class InPlace(Struct, kw_only=True):
    """Where the run worked."""

    path: str
    repository: str | None = None  # git's common directory; null outside git
    worktree_id: str | None = None
    hold: str | None = None  # shared or exclusive
    head: str | None = None
    head_after: str | None = None
    content: ContentIds = field(default_factory=ContentIds)
    set_aside: list[str] = []  # untracked settings and inputs, which are not content
    # Whether the index and the content were HEAD's at the start. None outside git, and in old runs.
    clean: bool | None = None
    dirty: list[str] | None = None  # the paths at which they were not


class Fork(Struct, kw_only=True):
    """A private checkout in which a step, an item or the whole run worked."""

    name: str  # of that step or item, or RUN_FORK
    path: str  # the checkout, which is removed once it is no longer needed
    made_by: str  # the run that began it, which this one may resume
    base: str  # the content that it was made from
    head: str | None = None
    head_after: str | None = None
    content: ContentIds = field(default_factory=ContentIds)  # when it was ready, and as last seen
    set_aside: list[str] = []
    status: str = "running"
    error: Error | None = None
    tolerated: bool = False  # it failed, and its group went on
    result: str | None = None  # `base` with the changes of its steps
    patch: Artifact | None = None  # from `base` to `result`
    files: Artifact | None = None  # the exact states of the files in that patch
    files_changed: list[str] = []


class Try(Struct, kw_only=True):
    step: str  # also the name of its fork
    node: str
    number: int  # from 1 to `count`
    agents: list[str] = []  # those that its calls were sent to
    verdict: str  # won, passed, duplicate, unchanged, failed or skipped
    error: Error | None = None
    same_as: str | None = None  # the try whose content a duplicate has
    label: str | None = None  # what the judge knew it as
    lines: int = 0  # added and removed


class Selection(Struct, kw_only=True):
    """How a `best_of` step chose among its tries."""

    step: str
    winner: str | None  # a try's step
    reason: str
    judge: str | None = None  # the agent, if one was asked
    tries: list[Try] = []


class Link(Struct, omit_defaults=True):
    run: str
    input: str | None = None
    digest: str | None = None
    artifact: str | None = None


class Redacted(Struct):
    """Marks a copy that was made to be shared."""

    head: str  # of the original's log
    changed: list[str] = []
    dropped: list[str] = []  # left out, wholly or in part, as they could not be searched


class EventsHead(Struct):
    count: int = 0
    head: str | None = None


class Record(Struct, kw_only=True):
    """What a run did: the fold of its events."""

    schema: str = SCHEMA
    run_id: str
    workflow: str
    status: str = "running"
    agister_version: str
    request: Request
    layers: list[Layer] = []
    definitions: list[Definition] = []
    mcp: list[PlannedServer] = []  # the servers of all its calls, as it began
    inputs: list[Input] = []
    images: list[RunImage] = []
    in_place: InPlace | None = None
    links: dict[str, Link] = {}
    label: str | None = None
    tags: list[str] = []
    metadata: dict[str, str] = {}
    calls: list[Call] = []
    running: list[Call] = []
    children: list[Child] = []
    councils: list[Council] = []
    steps: list[StepState] = []
    approvals: list[Approval] = []  # of approval steps
    tool_approvals: list[Approval] = []  # kept apart, since no later run may take their answers
    messages: list[Message] = []
    transitions: list[Transition] = []
    forks: list[Fork] = []
    selections: list[Selection] = []
    paused: bool = False
    held: list[str] = []  # steps that may start nothing new, named as in `runs pause --step`
    hold_ids: dict[str, str] = {}  # the `intercept_id` of each of those
    carried: Spend | None = None  # already spent by the runs that this one resumes
    redacted: Redacted | None = None
    result: Result
    events: EventsHead = field(default_factory=EventsHead)


def is_within(name: object, step: str | None) -> bool:
    """Whether `name` is that step, or one inside it. A `step` of None matches all."""
    return step is None or (isinstance(name, str) and f"{name}/".startswith(f"{step}/"))


def parts_of_try(name: str) -> list[str]:
    """Split a try's name into its `best_of` step, number and node. Other names may give fewer."""
    return name.rsplit("/", 2)


def step_of_fork(name: str) -> str | None:
    """Return the step or item that a fork belongs to. The whole run's has none."""
    return None if name == RUN_FORK else name


def fork_named(record: Record, name: str) -> Fork | None:
    return next((fork for fork in record.forks if fork.name == name), None)


def spend_of(result: Result) -> Spend:
    return Spend(result.cost, result.timing.seconds or 0.0)


def calls_by_step(record: Record) -> dict[str, Call]:
    """Return the calls that have ended, then those that are running."""
    return {call.step: call for call in (*record.calls, *record.running)}


def inputs_by_step(record: Record) -> dict[str | None, list[Input]]:
    """Return each step's inputs, and the workflow's own under None."""
    children: dict[str | None, list[Input]] = {
        child.step: child.inputs for child in record.children
    }
    calls = {step: call.inputs for step, call in calls_by_step(record).items()}
    return {None: record.inputs} | children | calls


def all_inputs(record: Record) -> list[Input]:
    return [item for inputs in inputs_by_step(record).values() for item in inputs]


def calls_in(record: Record, workspace: str | None) -> list[Call]:
    """Return the calls that have ended in a fork, or for None in the run's own worktree."""
    return [call for call in record.calls if call.workspace == workspace]


def council_to_follow(record: Record) -> Council | None:
    """Return the council that a follow-up goes on from: a finished run's last that has a text."""
    drafted = [each for each in record.councils if each.drafts and each.parent is None]
    return drafted[-1] if drafted and record.status not in LIVE else None


def call_to_open(record: Record) -> Call | None:
    """Return the call with a session at which the run stopped, or else its last such call."""
    error = record.result.error
    calls = [call for call in record.calls if call.turns and call.provider_session_id]
    stopped = (call for call in record.calls if call.turns and error and call.step == error.step)
    return next(stopped, calls[-1] if calls else None)


def checkout_to_apply_in(record: Record) -> str | None:
    """Return where a run's result belongs. That of a chat about a goal stays out of the goal."""
    request, place = record.request, record.in_place
    return (request.interactive and request.settings_dir) or (place.path if place else None)


def stopped_behind_the_worktree(record: Record) -> bool:
    """Whether a run that reuses another stopped in its forks, with that one's result still there.

    A resume never moves files, so only another reuse can go on from that.
    """
    place, own = record.in_place, calls_in(record, None)
    if "reused_from" not in record.links or not (place and record.forks) or record.request.worktree:
        return False
    if own and not own[-1].reused_from:
        return False
    return (own[-1].content.after if own else place.content.before) != place.content.after


def has_unrecorded_changes(record: Record, workspace: str | None = None) -> bool:
    """Whether a writer ended without a content id: its runner died, or git had to be ended."""
    ended = (c for c in calls_in(record, workspace) if c.writes and c.status not in LIVE)
    return any(call.content.before and not call.content.after for call in ended)
