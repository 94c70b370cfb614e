"""The Plan: everything that a run may do, resolved before it spends anything."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

from msgspec import Struct

from agister.common.vocabulary import StepKind
from agister.plan.expressions.parser import Expression
from agister.plan.expressions.typecheck import Shape
from agister.record.council import Guardrails
from agister.record.model import Permissions
from agister.runtimes.protocol import Adapter
from agister.settings.catalog import Document
from agister.settings.formats.agent import Agent
from agister.settings.formats.brief import Brief
from agister.settings.formats.inputs import Inputs
from agister.settings.formats.process import Process, Verification
from agister.settings.formats.runtime import Runtime

DEFAULT_TIMEOUT = 1800.0
MAX_PASSES = 10_000
MAX_NESTING = 32


class ResolvedProcess(Struct, frozen=True, kw_only=True):
    """A process with the texts, skills, schema and verification that it names."""

    name: str
    process: Process
    document: Document
    texts: dict[str, str]  # by input name: the prompt, then the guidance
    skills: dict[str, str]
    forms: dict[str, Brief]
    schema: Any  # None for text output
    verification: Verification | None
    timeout: float
    is_ask: bool = False  # an ask step's own process, whose expressions see the workflow's names

    @property
    def label(self) -> str:
        return f"the ask step {self.name}" if self.is_ask else f"process:{self.name}"

    @property
    def pins(self) -> bool:
        return bool(self.process.workspace.revision or self.verification)

    @property
    def needs_clean(self) -> bool:
        return bool(self.process.workspace.clean or self.verification)


class ResolvedAgent(Struct, frozen=True, kw_only=True):
    """An agent with its runtime's mapping and adapter."""

    name: str
    agent: Agent
    mapping: Runtime
    adapter: Adapter
    command: tuple[str, ...]
    skills: dict[str, str]


class AgentBinding(Struct, frozen=True):
    profile: ResolvedAgent
    permissions: Permissions


class BaseStep(Struct, frozen=True, kw_only=True, dict=True):
    kind: ClassVar[StepKind]
    node: str
    site: str = ""  # `workflow:node/node`: where it is written, without pass or item numbers
    condition: Expression | None = None
    on_failure: str = "stop"
    reusable: bool = True

    @property
    def inner(self) -> "list[Step]":
        return []

    @cached_property
    def writes(self) -> bool:
        return any(step.writes for step in self.inner)

    @cached_property
    def height(self) -> int:
        return 1 + max((step.height for step in self.inner), default=0)


class CallStep(BaseStep, frozen=True, kw_only=True):
    kind = "call"
    work: ResolvedProcess
    binding: AgentBinding
    fallback: AgentBinding | None
    given: dict[str, Any]  # its params, as templates
    documents: list[Document]
    session: str = ""  # the session that it begins, or with `goes_on` continues
    goes_on: bool = False

    @property
    def bindings(self) -> list[AgentBinding]:
        return [self.binding, self.fallback] if self.fallback else [self.binding]

    @cached_property
    def writes(self) -> bool:
        return any(binding.permissions.role == "writer" for binding in self.bindings)


class CommandStep(BaseStep, frozen=True, kw_only=True):
    kind = "command"
    run: str
    env: dict[str, str]
    stdin: str | None
    access: str
    timeout: float
    gives_json: bool
    check: bool

    @cached_property
    def writes(self) -> bool:
        return self.access == "read-write"


class ApprovalStep(BaseStep, frozen=True, kw_only=True):
    kind = "approval"
    question: str
    timeout: float | None


class ChildStep(BaseStep, frozen=True, kw_only=True):
    kind = "child"
    plan: "Plan"
    given: dict[str, Any]

    @property
    def inner(self) -> "list[Step]":
        return self.plan.steps


class GroupStep(BaseStep, frozen=True, kw_only=True):
    steps: "list[Step]"

    @property
    def inner(self) -> "list[Step]":
        return self.steps


class ParallelStep(GroupStep, frozen=True, kw_only=True):
    """Steps that run together. A `fan_out` has no node, and adds nothing to its steps' names."""

    kind = "parallel"
    max_parallel: int | None = None
    require: str


class ForEachStep(GroupStep, frozen=True, kw_only=True):
    kind = "for_each"
    items: Expression
    max_parallel: int
    require: str


class RepeatStep(GroupStep, frozen=True, kw_only=True):
    kind = "repeat"
    max_passes: int
    until: Expression | None
    on_exhausted: str


class Seat(Struct, frozen=True, kw_only=True):
    name: str
    role: str
    description: str | None
    debates: bool
    calls: dict[str, CallStep]  # by task; the node of each is the member's name


class CouncilStep(BaseStep, frozen=True, kw_only=True):
    kind = "council"
    name: str | None  # None if the request made it up
    mode: str
    guardrails: Guardrails  # the mode's, overridden by the council's; a run may override them
    seats: list[Seat]
    chair: str
    scribe: str
    given: dict[str, Any]  # topic, description and documents, as templates

    @property
    def inner(self) -> "list[Step]":
        return [call for seat in self.seats for call in seat.calls.values()]


class BranchArm(NamedTuple):
    condition: Expression | None
    steps: "list[Step]"


class BranchStep(BaseStep, frozen=True, kw_only=True):
    kind = "branch"
    arms: list[BranchArm]

    @property
    def inner(self) -> "list[Step]":
        return [step for arm in self.arms for step in arm.steps]


# Every kind of step. A `match` over it ends in `assert_never`, so mypy names one that lacks a kind.
Step = (
    CallStep
    | CommandStep
    | ApprovalStep
    | ChildStep
    | CouncilStep
    | ParallelStep
    | ForEachStep
    | RepeatStep
    | BranchStep
)


class Plan(Struct, frozen=True, kw_only=True):
    name: str
    description: str | None
    input: Inputs
    forms: dict[str, Brief]
    steps: list[Step]
    output: Any  # a template, or None for the last step's output
    output_shape: Shape
    timeout: float | None
    max_cost_usd: float | None

    def calls(self) -> Iterator[CallStep]:
        return (step for step in steps_in(self.steps) if isinstance(step, CallStep))

    @property
    def writes(self) -> bool:
        return any(step.writes for step in self.steps)


def steps_in(steps: list[Step], *, children: bool = True) -> Iterator[Step]:
    """Yield every step at any depth, in the order written. Enter each child workflow once."""
    entered: set[str] = set()
    pending = steps[::-1]
    while pending:
        yield (step := pending.pop())
        if isinstance(step, ChildStep):
            if not children or step.plan.name in entered:
                continue
            entered.add(step.plan.name)
        pending += step.inner[::-1]
