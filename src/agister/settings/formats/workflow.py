"""The format of a workflow and its steps."""
# ruff: noqa: RUF012 (msgspec copies an empty default)

from typing import Any, Literal, get_args

from msgspec import field, structs

from agister.settings.formats.base import (
    Access,
    Dollars,
    Duration,
    Expression,
    Fields,
    Header,
    Positive,
)
from agister.settings.formats.inputs import Inputs, Value
from agister.settings.formats.process import GuardName, Output, Tools, Verification
from agister.settings.formats.sandbox import SandboxSettings


class Call(Fields, frozen=True, kw_only=True):
    """Binds a process to an agent."""

    node: str | None = None
    uses: str
    agent: str
    model: str | None = None
    effort: str | None = None
    given: dict[str, Any] = field(default_factory=dict, name="with")


class Join(Call, frozen=True, kw_only=True):
    """The call or council that receives the outcomes of the fan-out."""

    agent: str = ""  # a council has its own
    require: Literal["any", "all"] = "any"


class Parallel(Fields, frozen=True, kw_only=True):
    """Steps that run together, at most `max` at a time."""

    steps: "list[Step]"
    max: Positive | Expression | None = None
    require: Literal["all", "any"] = "all"
    isolate: bool = False


class ForEach(Fields, frozen=True, kw_only=True):
    """Steps that run for each item of a list, on at most `max` items at a time."""

    items: Expression = field(name="in")
    steps: "list[Step]"
    max: Positive | Expression = 1
    require: Literal["all", "any"] = "all"
    isolate: bool = False


class BestOf(Fields, frozen=True, kw_only=True):
    """Tries at one task, each in a checkout of its own. Only the winner's changes are kept."""

    steps: "list[Step]"
    count: Positive | Expression = 1
    max: Positive | Expression | None = None
    verify: str | Verification | None = None
    judge: str | None = None
    task: str | None = None


class Arm(Fields, frozen=True, kw_only=True):
    """One arm of a branch. The first whose `if` is true runs; the last may omit its `if`."""

    condition: Expression | None = field(default=None, name="if")
    steps: "list[Step]"


class Repeat(Fields, frozen=True, kw_only=True):
    """Steps that run again until a condition holds, at most `max` times."""

    max: Positive
    until: Expression | None = None
    steps: "list[Step]"
    on_exhausted: Literal["fail", "continue"] = "fail"


# The fields of `Step` that say what it does. The planner's `match` must have an arm for each.
StepKey = Literal[
    "uses", "ask", "run", "parallel", "for_each", "best_of", "branch", "repeat", "approve"
]
STEP_KEYS: tuple[StepKey, ...] = get_args(StepKey)
FIELDS_OF_ANY_STEP = ("node", "description", "if", "reuse", "on_failure")
# The other fields that may stand beside a key. A key whose value is a struct needs none.
FIELDS_BESIDE: dict[StepKey, tuple[str, ...]] = {
    "uses": ("agent", "model", "effort", "with", "session"),
    "ask": (
        *("agent", "model", "effort", "values", "access", "sandbox", "output", "verify"),
        *("guards", "session", "tools", "mcp", "timeout"),
    ),
    "run": ("env", "stdin", "access", "timeout", "format", "check", "sandbox"),
    "approve": ("timeout",),
}


class Step(Fields, frozen=True, kw_only=True):
    """A step. One of uses, ask, run, parallel, for_each, best_of, branch, repeat or approve."""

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
    best_of: BestOf | None = None
    branch: list[Arm] | None = None
    repeat: Repeat | None = None
    approve: str | None = None
    agent: str | None = None
    model: str | None = None
    effort: str | None = None
    values: dict[str, Value] = {}
    given: dict[str, Any] = field(default_factory=dict, name="with")
    session: str | None = None
    access: Access = "read-only"
    output: Output = Output()
    verify: str | Verification | None = None
    guards: bool | list[GuardName] = False
    tools: Tools = Tools()
    mcp: list[str] = []
    timeout: Duration | None = None
    env: dict[str, str] = {}
    stdin: str | None = None
    format: Literal["text", "json"] = "text"
    check: bool = True
    sandbox: bool | SandboxSettings | None = None

    @property
    def inner(self) -> "list[Step]":
        """The steps directly inside: those of each field that holds `steps`."""
        holders = (*structs.astuple(self), *(self.branch or ()))
        return [step for holder in holders for step in getattr(holder, "steps", ())]


class IfEmpty(Fields, frozen=True, kw_only=True):
    """If this value of the workflow is empty, no step runs and the workflow gives `output`."""

    value: str
    output: Any = None


class Workflow(Header, frozen=True, kw_only=True):
    """What `agister run` runs: one call, a fan-out with a join, or steps."""

    type: Literal["workflow"] | None = None
    input: Inputs = Inputs()
    call: Call | None = None
    fan_out: list[Call] | None = None
    join: Join | None = None
    steps: list[Step] | None = None
    output: Any = None
    if_empty: IfEmpty | None = None
    timeout: Duration | None = None
    max_cost_usd: Dollars | None = None
