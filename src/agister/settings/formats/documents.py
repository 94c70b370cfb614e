"""The settings format. These names are a contract; each description reaches editors by schema."""

from typing import Annotated, Any, Literal, NewType

from msgspec import Meta, Struct, field

Duration = NewType("Duration", float)  # seconds, above zero
Pause = NewType("Pause", float)  # seconds, which may be zero
Argv = NewType("Argv", list[str])  # a string is one word
Expression = NewType("Expression", str)
Count = Annotated[int, Meta(ge=0)]
Positive = Annotated[int, Meta(ge=1)]
Dollars = Annotated[float, Meta(gt=0)]
Price = Annotated[float, Meta(ge=0)]
Access = Literal["read-only", "read-write"]


class Fields(Struct, frozen=True, kw_only=True):
    pass


class Header(Fields, frozen=True, kw_only=True):
    schema: str | None = None
    name: str | None = None
    description: str | None = None


class Prices(Fields, frozen=True, kw_only=True):
    """USD per million tokens, for a runtime that reports no cost."""

    input: Price
    cached: Price | None = None
    output: Price


class Scene(Fields, frozen=True, kw_only=True):
    """One turn of a scripted agent. With `when`, of a call whose message holds those texts."""

    when: Argv | None = None
    answer: Any = ""
    write: dict[str, str] = {}
    delete: list[str] = []
    delay: Pause = Pause(0)
    error: Literal["provider", "auth", "capacity", "timeout"] | None = None
    cost_usd: Price = 0.0


class Agent(Header, frozen=True, kw_only=True):
    """A runtime profile: which CLI, model and effort take a call."""

    runtime: str
    model: str | None = None
    model_family: str | None = None
    effort: str | None = None
    command: Argv | None = None
    skills: list[str] = []
    fallback: str | None = None
    capacity_waits: list[Pause] = field(default_factory=lambda: [*map(Pause, (30, 60, 180, 300))])
    env: dict[str, str] = {}
    prices: Prices | None = None
    script: dict[str, list[Scene]] = {}


class Param(Fields, frozen=True, kw_only=True):
    """A param without a default is required."""

    default: Any = None
    description: str | None = None


class FromSource(Fields, frozen=True, kw_only=True, tag_field="source"):
    pass


class FromParam(FromSource, frozen=True, kw_only=True, tag="param"):
    """A param as text; a list or map as JSON. Without a name, the param of the value's name."""

    name: str | None = None
    allow_empty: bool = True


class FromFile(FromSource, frozen=True, kw_only=True, tag="file"):
    """A file's text, read from the launch directory, or text that the caller gives instead."""

    path: str
    form: Argv | None = None
    allow_empty: bool = True


class FromRevision(FromSource, frozen=True, kw_only=True, tag="git.revision"):
    """The commit that a revision names."""

    rev: str = "HEAD"


class FromChanges(FromSource, frozen=True, kw_only=True):
    base: str = "HEAD"
    head: str | None = None
    exclude: list[str] = []
    merge_base: bool = True


class FromDiff(FromChanges, frozen=True, kw_only=True, tag="git.diff"):
    """The diff from base to head; without head, to the worktree's content, new files included."""


class FromChangedFiles(FromChanges, frozen=True, kw_only=True, tag="git.changed_files"):
    """The paths that differ between base and head; without head, the worktree's content."""


class FromCollection(FromSource, frozen=True, kw_only=True, tag="workflow.collection"):
    """The outcomes of the nodes that ran together just before."""


Value = FromParam | FromFile | FromRevision | FromDiff | FromChangedFiles | FromCollection


class Inputs(Fields, frozen=True, kw_only=True):
    """The params that a caller gives, and the values made from them."""

    instruction: str | None = None
    params: dict[str, Param] = {}
    values: dict[str, Value] = {}


class Workspace(Fields, frozen=True, kw_only=True):
    """What a process needs of the worktree."""

    access: Access = "read-only"
    scope: Literal["candidate", "repository"] | None = None
    revision: str | None = None
    clean: bool | None = None


class Tools(Fields, frozen=True, kw_only=True):
    """Permissions: require is hard, allow is a best-effort ceiling."""

    require: list[str] = []
    allow: list[str] = field(default_factory=lambda: ["repository.read", "repository.search"])


class Isolation(Fields, frozen=True, kw_only=True):
    """Permissions that are never granted."""

    deny: list[str] = []


class Retry(Fields, frozen=True, kw_only=True):
    """Fresh tries after a provider fault that left the content unchanged."""

    max_attempts: Positive = 1


class Recover(Fields, frozen=True, kw_only=True):
    """Resume a stale turn instead of ending the call."""

    max_resumes: Count = 0
    instruction: str = "Go on from where you stopped."


class Stale(Fields, frozen=True, kw_only=True):
    """Limits that end a turn which stopped moving."""

    no_event: Duration | None = None
    tool_command: Duration | None = None
    repeated_tool_calls: Annotated[int, Meta(ge=2)] | None = None
    no_output: Duration | None = None
    recover: Recover = Recover()


class Output(Fields, frozen=True, kw_only=True):
    """Text, or JSON under a schema from schemas/."""

    format: Literal["text", "json"] | None = None
    schema: str | None = None
    require_valid: bool = True
    max_repairs: Count = 2


class Verification(Fields, frozen=True, kw_only=True):
    """A command that must pass on the agent's work."""

    command: str
    env: dict[str, str] = {}
    timeout: Duration = Duration(600)
    no_output: Duration | None = None
    max_attempts: Positive = 1
    instruction: str = "Fix the cause. Never weaken, skip or delete a check."
    protect: list[str] = []
    baseline: bool = False


class Verify(Verification, frozen=True, kw_only=True):
    """A verification that processes share by name."""

    schema: str | None = None
    name: str | None = None
    description: str | None = None


class Process(Header, frozen=True, kw_only=True):
    """A piece of work. It names no agent."""

    type: Literal["process"] | None = None
    extends: str | None = None
    session: Literal["fresh-only", "resumable"] = "fresh-only"
    prompt: str
    guidance: list[str] = []
    skills: list[str] = []
    input: Inputs = Inputs()
    workspace: Workspace = Workspace()
    tools: Tools = Tools()
    isolation: Isolation = Isolation()
    timeout: Duration | None = None
    retry: Retry = Retry()
    max_cost_usd: Dollars | None = None
    stale: Stale = Stale()
    output: Output = Output()
    verify: str | Verification | None = None
    env: dict[str, str] = {}


class Call(Fields, frozen=True, kw_only=True):
    """Binds a process to an agent."""

    node: str | None = None
    uses: str
    agent: str
    given: dict[str, Any] = field(default_factory=dict, name="with")


class Join(Call, frozen=True, kw_only=True):
    """The call or council that receives the outcomes of the fan-out."""

    agent: str = ""  # a council has its own
    require: Literal["any", "all"] = "any"


class Parallel(Fields, frozen=True, kw_only=True):
    """Steps that run together, at most `max` at a time."""

    steps: "list[Step]"
    max: Positive | None = None
    require: Literal["all", "any"] = "all"


class ForEach(Fields, frozen=True, kw_only=True):
    """Steps that run for each item of a list, one item at a time unless `max` says more."""

    items: Expression = field(name="in")
    steps: "list[Step]"
    max: Positive = 1
    require: Literal["all", "any"] = "all"


class Arm(Fields, frozen=True, kw_only=True):
    """The first arm whose `if` is true runs. The last may have none."""

    condition: Expression | None = field(default=None, name="if")
    steps: "list[Step]"


class Repeat(Fields, frozen=True, kw_only=True):
    """Steps that run again until a condition holds, at most `max` times."""

    max: Positive
    until: Expression | None = None
    steps: "list[Step]"
    on_exhausted: Literal["fail", "continue"] = "fail"


class Step(Fields, frozen=True, kw_only=True):
    """Has exactly one of uses, ask, run, parallel, for_each, branch, repeat and approve."""

    node: str | None = None
    description: str | None = None
    condition: Expression | None = field(default=None, name="if")
    reuse: bool = True
    on_failure: Literal["stop", "continue", "revert"] = "stop"
    uses: str | None = None
    ask: str | None = None
    run: str | None = None
    parallel: Parallel | None = None
    for_each: ForEach | None = None
    branch: list[Arm] | None = None
    repeat: Repeat | None = None
    approve: str | None = None
    agent: str | None = None
    given: dict[str, Any] = field(default_factory=dict, name="with")
    session: str | None = None
    access: Access = "read-only"
    output: Output = Output()
    verify: str | Verification | None = None
    tools: Tools = Tools()
    timeout: Duration | None = None
    env: dict[str, str] = {}
    stdin: str | None = None
    format: Literal["text", "json"] = "text"
    check: bool = True


class Workflow(Header, frozen=True, kw_only=True):
    """What `agister run` runs: one call, a fan-out with a join, or steps."""

    type: Literal["workflow"] | None = None
    input: Inputs = Inputs()
    call: Call | None = None
    fan_out: list[Call] | None = None
    join: Join | None = None
    steps: list[Step] | None = None
    output: Any = None
    timeout: Duration | None = None
    max_cost_usd: Dollars | None = None


class Part(Fields, frozen=True, kw_only=True):
    """A heading line and what follows it, up to the next heading of its level or above."""

    heading: str
    required: bool = False
    reference: Literal["file"] | None = None
    reads: str | None = None


class Brief(Header, frozen=True, kw_only=True):
    """The form that a brief's text must have."""

    parts: list[Part]
    template: str | None = None


class Primitive(Fields, frozen=True, kw_only=True):
    """A tool or a mode, and what it really grants."""

    grants: list[str]
    if_allowed: list[str] = []
    verified: list[str] = []


class Primitives(Fields, frozen=True, kw_only=True):
    select: Literal["any", "one"] = "any"
    items: dict[str, Primitive] = {}


class Runtime(Header, frozen=True, kw_only=True):
    """Maps permissions to what an agent CLI offers."""

    adapter: str
    contract: str | None = None
    efforts: list[str] = []
    primitives: Primitives = Primitives()


class Service(Header, frozen=True, kw_only=True):
    """The ceilings and the permissions of every process."""

    max_timeout: Duration
    max_attempts: Positive
    max_verify_attempts: Positive
    permissions: list[str]
    writing: list[str]
    state_reaching: list[str]


class Block(Fields, frozen=True, kw_only=True):
    ref: str
    reason: str = "no reason is given"


class Blocks(Header, frozen=True, kw_only=True):
    """The processes, workflows, agents and runtimes that a repository blocks."""

    blocks: list[Block] = []


class LayerOptions(Header, frozen=True, kw_only=True):
    """More prompt folders, relative to the directory that holds .agister/."""

    prompts: list[str] = []


_NO_COPY = "Agister works in your worktree and makes no checkout"
OBSOLETE = {
    (Workspace, "setup"): _NO_COPY,
    (Verification, "where"): _NO_COPY,
    (Verify, "where"): _NO_COPY,
}
_ON_PROCESS = (
    "session",
    "timeout",
    "tools",
    "workspace",
    "isolation",
    "retry",
    "max_cost_usd",
    "stale",
)
MISPLACED: dict[tuple[type, str], str] = {
    (Workspace, "checkout"): "it is now workspace.revision",
    (Process, "agent"): "a process names no agent; bind it to one in a workflow",
    **{(Agent, name): "limits and sessions belong to the process" for name in _ON_PROCESS},
    **{
        (source, "optional"): "every value is required; give its param a default instead"
        for source in (FromParam, FromFile, FromRevision, FromDiff, FromChangedFiles)
    },
}
