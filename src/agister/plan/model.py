"""The Plan: everything that a run may do, resolved before it spends anything."""

from abc import abstractmethod
from collections.abc import Iterator
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

from msgspec import Struct, structs, to_builtins

from agister.common.text import one_line
from agister.plan.documents.route import Routing
from agister.plan.expressions.parser import Expression, expressions_in
from agister.plan.expressions.typecheck import Shape
from agister.plan.resolved import AgentBinding, ModelChoice, ResolvedProcess
from agister.plan.sandbox.rules import combined, rules_of
from agister.plan.step_view import Json, StepView
from agister.record.council import Guardrails
from agister.settings.catalog import Document
from agister.settings.formats.brief import Brief
from agister.settings.formats.inputs import Inputs
from agister.settings.formats.process import Verification
from agister.settings.formats.sandbox import SandboxSettings
from agister.settings.formats.service import Research
from agister.settings.formats.workflow import IfEmpty
from agister.settings.parse.nodes import Path

MAX_PASSES = 10_000
MAX_NESTING = 32
MAX_TRIES = 64
# The nodes of steps that the engine adds. No workflow can give a node such a name.
JUDGE, VERIFY, ADOPT = "_judge", "_verify", "_adopt"
_ISOLATED = ", each in a fork"


class BaseStep(Struct, frozen=True, kw_only=True, dict=True):
    """A planned step. Each kind describes itself here, so only the engine's walker lists them."""

    kind: ClassVar[str]  # its name in records
    starts_all: ClassVar[bool] = False  # no step inside is left out, but by its own `if`
    is_loop: ClassVar[bool] = False  # the names of the steps inside have a pass or item number
    node: str
    site: str = ""  # `workflow:node/node`: where it is written, without pass or item numbers
    path: Path = ()  # its place in the workflow's document
    condition: Expression | None = None
    on_failure: str = "stop"
    reusable: bool = True

    @property
    @abstractmethod
    def inner(self) -> "list[Step]":
        """The steps directly inside."""

    @abstractmethod
    def expressions(self) -> list[Expression]:
        """Return what it evaluates itself, apart from its `if`."""

    @abstractmethod
    def view(self, described: set[str]) -> StepView:
        """Describe what only this kind has. Pass `described` on to `step_views`."""

    @property
    def forks(self) -> bool:
        """Whether the steps inside run in forks."""
        return False

    @property
    def sandbox(self) -> SandboxSettings | None:
        """The sandbox of the program that the step itself starts."""
        return None

    @cached_property
    def writes(self) -> bool:
        return any(step.writes for step in self.inner)

    @cached_property
    def height(self) -> int:
        return 1 + max((step.height for step in self.inner), default=0)


class LeafStep(BaseStep, frozen=True, kw_only=True):
    @property
    def inner(self) -> "list[Step]":
        return []


class GroupStep(BaseStep, frozen=True, kw_only=True):
    steps: "list[Step]"
    # Its `max` or `count`, if that is an expression. `with_numbers` fills those in as it starts.
    computed: dict[str, Expression] = {}

    @property
    def inner(self) -> "list[Step]":
        return self.steps

    def expressions(self) -> list[Expression]:
        return [*self.computed.values()]

    def as_written(self, field: str, number: int | None) -> int | str | None:
        return f"${{{self.computed[field].source}}}" if field in self.computed else number


class CallStep(LeafStep, frozen=True, kw_only=True):
    kind = "call"
    work: ResolvedProcess
    binding: AgentBinding
    fallback: AgentBinding | None
    given: dict[str, Any]  # its params, as templates
    documents: list[Document]
    session: str = ""  # the session that it begins, or with `goes_on` continues
    goes_on: bool = False
    choice: ModelChoice = ModelChoice()  # already applied to `binding`

    @property
    def sandbox(self) -> SandboxSettings | None:
        return self.work.sandbox

    @property
    def bindings(self) -> list[AgentBinding]:
        return [self.binding, self.fallback] if self.fallback else [self.binding]

    @cached_property
    def writes(self) -> bool:
        return any(binding.permissions.role == "writer" for binding in self.bindings)

    def expressions(self) -> list[Expression]:
        verification = self.work.verification  # an ask step's sees the workflow's names
        values = to_builtins(self.work.step_values)
        return expressions_in(self.given, values, verification and verification.env)

    def view(self, described: set[str]) -> StepView:
        process, profile = self.work, self.binding.profile
        what = "ask" if process.is_ask else f"process {process.name}"
        effort = self.choice.effort and f"{self.choice.effort} effort"
        runtime = ", ".join(filter(None, (profile.agent.runtime, profile.agent.model, effort)))
        data = {
            "process": None if process.is_ask else process.name,
            **self.agents_data(),
            "with": self.given,
            "session": self.session if self.goes_on else None,
            "inputs": to_builtins(process.values),
            "guards": process.guard_names,
            "verify_sandbox": _sandbox_data(
                process.verification.sandbox if process.verification else None
            ),
        }
        return StepView(f"{what} on agent {profile.name} ({runtime})", data)

    def agents_data(self) -> Json:
        fallback, sandbox = self.fallback and self.fallback.data(), _sandbox_data(self.sandbox)
        return self.binding.data() | {"fallback": fallback, "sandbox": sandbox}


class CommandStep(LeafStep, frozen=True, kw_only=True):
    kind = "command"
    run: str
    env: dict[str, str]
    stdin: str | None
    access: str
    timeout: float
    gives_json: bool
    check: bool
    verification: Verification | None = None  # the one that it runs, if it is a check
    confined_to: SandboxSettings | None = None
    declines_sandbox: bool = False  # it says `sandbox: false`

    @property
    def sandbox(self) -> SandboxSettings | None:
        return self.confined_to

    @cached_property
    def writes(self) -> bool:
        return self.access == "read-write"

    def expressions(self) -> list[Expression]:
        return expressions_in(self.env, self.stdin)

    def view(self, described: set[str]) -> StepView:
        data = {"run": self.run, "access": self.access, "env": [*self.env], "timeout": self.timeout}
        data["sandbox"] = _sandbox_data(self.sandbox)
        return StepView(f"run {one_line(self.run, 80)} ({self.access})", data)


def _sandbox_data(stated: bool | SandboxSettings | None) -> Any:
    return to_builtins(rules_of(combined(stated)))


def check_step(check: Verification, **common: Any) -> CommandStep:
    """Make the step that runs a verification once, with no agent to repair a failure."""
    return CommandStep(
        run=check.command,
        env=check.env,
        stdin=None,
        access="read-only",
        timeout=check.timeout,
        gives_json=False,
        check=True,
        verification=structs.replace(check, max_attempts=1),
        confined_to=combined(check.sandbox),
        **common,
    )


class ApprovalStep(LeafStep, frozen=True, kw_only=True):
    kind = "approval"
    question: str
    timeout: float | None

    def expressions(self) -> list[Expression]:
        return expressions_in(self.question)

    def view(self, described: set[str]) -> StepView:
        data = {"question": self.question, "timeout": self.timeout}
        return StepView(f"approve: {one_line(self.question, 80)}", data)


class ChildStep(BaseStep, frozen=True, kw_only=True):
    kind = "child"
    starts_all = True
    plan: "Plan"
    given: dict[str, Any]

    @property
    def inner(self) -> "list[Step]":
        return self.plan.steps

    def expressions(self) -> list[Expression]:
        return expressions_in(self.given)

    def view(self, described: set[str]) -> StepView:
        """List the workflow's steps at its first use only, or shared children would multiply."""
        name = self.plan.name
        data = {"workflow": name, "with": self.given, "as_above": name in described}
        if name in described:
            return StepView(f"workflow {name} (as above)", data)
        described.add(name)
        return StepView(f"workflow {name}", data, step_views(self.inner, described))


class ParallelStep(GroupStep, frozen=True, kw_only=True):
    """Steps that run together. A `fan_out` has no node, and adds nothing to its steps' names."""

    kind = "parallel"
    starts_all = True
    max_parallel: int | None = None
    require: str
    isolate: bool = False  # each step runs in a fork

    @property
    def forks(self) -> bool:
        return self.isolate

    def view(self, described: set[str]) -> StepView:
        most = self.as_written("max", self.max_parallel)
        width = f", {most} at a time" if most else ""
        isolated = _ISOLATED if self.isolate else ""
        headline = f"parallel{width}{isolated}; {self.require} must complete"
        data = {"max": most, "require": self.require, "isolate": self.isolate}
        return StepView(headline, data, step_views(self.steps, described), "together")


class ForEachStep(GroupStep, frozen=True, kw_only=True):
    kind = "for_each"
    is_loop = True
    items: Expression
    max_parallel: int
    require: str
    isolate: bool = False  # each item runs in a fork

    @property
    def forks(self) -> bool:
        return self.isolate

    def expressions(self) -> list[Expression]:
        return [self.items, *self.computed.values()]

    def view(self, described: set[str]) -> StepView:
        most = self.as_written("max", self.max_parallel)
        width = f", {most} at a time" if most != 1 else ""
        headline = f"for each in {one_line(self.items.source, 80)}{width}"
        headline += _ISOLATED if self.isolate else ""
        data = {
            "in": self.items.source,
            "max": most,
            "require": self.require,
            "isolate": self.isolate,
        }
        return StepView(headline, data, step_views(self.steps, described), "loop", "each item")


class BestOfStep(GroupStep, frozen=True, kw_only=True):
    """Each of `steps` is tried `count` times. A try is named `<node>/<number>/<its node>`."""

    kind = "best_of"
    starts_all = True
    is_loop = True
    count: int
    max_parallel: int | None
    verification: Verification | None  # its env sees the workflow's names
    judge: CallStep | None  # a reader named JUDGE; the engine gives it its prompt and schema
    task: str | None  # a template of what the judge is told that the tries were asked

    @property
    def forks(self) -> bool:
        return True

    @property
    def inner(self) -> "list[Step]":
        return [*self.steps, self.judge] if self.judge else self.steps

    def expressions(self) -> list[Expression]:
        env = self.verification and self.verification.env
        return [*expressions_in(self.task, env), *self.computed.values()]

    def view(self, described: set[str]) -> StepView:
        count, most = (
            self.as_written("count", self.count),
            self.as_written("max", self.max_parallel),
        )
        check, headline = self.verification, "best of these tries"
        if count != 1:
            headline += f", {count} of each"
        if most:
            headline += f", {most} at a time"
        if check:
            headline += f"; each must pass {one_line(check.command, 80)}"
        judge = self.judge and self.judge.binding.profile.name
        headline += f"; agent {judge} judges" if judge else "; the smallest patch wins"
        data = {
            "count": count,
            "max": most,
            "verify": check and check.command,
            "verify_sandbox": _sandbox_data(check.sandbox if check else None),
            "judge": self.judge and self.judge.agents_data(),
            "task": self.task,
        }
        return StepView(headline, data, step_views(self.steps, described), "together")


class RepeatStep(GroupStep, frozen=True, kw_only=True):
    kind = "repeat"
    starts_all = True
    is_loop = True
    max_passes: int
    until: Expression | None
    on_exhausted: str

    def expressions(self) -> list[Expression]:
        return [self.until] if self.until else []

    def view(self, described: set[str]) -> StepView:
        until = self.until and self.until.source
        headline = f"repeat {self.max_passes} times"
        if until:
            headline = f"repeat at most {self.max_passes} times, until {one_line(until, 120)}"
            if self.on_exhausted == "continue":
                headline += ", then go on regardless"
        data = {"max": self.max_passes, "until": until, "on_exhausted": self.on_exhausted}
        return StepView(headline, data, step_views(self.steps, described), "loop", "each pass")


class Seat(Struct, frozen=True, kw_only=True):
    name: str
    role: str
    description: str | None
    debates: bool
    calls: dict[str, CallStep]  # by task; the node of each is the member's name
    sandboxed: CallStep | None = None  # its writing call, for a machine where a sandbox works
    tools: list[str] = []  # Agister's own, by name

    def data(self) -> Json:
        """Describe the member, with the widest permissions that any of its tasks has."""
        call = max(self.calls.values(), key=lambda call: call.writes)
        seat = {"name": self.name, "role": self.role, "debates": self.debates, "tools": self.tools}
        return seat | call.agents_data()


class CouncilStep(BaseStep, frozen=True, kw_only=True):
    kind = "council"
    name: str | None  # None if the request made it up
    mode: str
    guardrails: Guardrails  # the mode's, overridden by the council's; a run may override them
    seats: list[Seat]
    chair: str
    scribe: str
    given: dict[str, Any]  # topic, description and documents, as templates
    tries_sandbox: bool = False  # its writers get one, unasked, where one works
    providers: Research = Research()  # of its web tools

    @property
    def inner(self) -> "list[Step]":
        return [call for seat in self.seats for call in seat.calls.values()]

    def expressions(self) -> list[Expression]:
        return expressions_in(self.given)

    def view(self, described: set[str]) -> StepView:
        members = ", ".join(seat.name for seat in self.seats)
        data = {
            "council": self.name,
            "mode": self.mode,
            "guardrails": to_builtins(self.guardrails),
            "chair": self.chair,
            "scribe": self.scribe,
            "with": self.given,
            "members": [seat.data() for seat in self.seats],
        }
        return StepView(f"council {self.name} in {self.mode} mode ({members})", data)


class BranchArm(NamedTuple):
    condition: Expression | None
    steps: "list[Step]"

    def view(self, described: set[str]) -> StepView:
        source = self.condition and self.condition.source
        headline = f"if {one_line(source, 120)}" if source else "otherwise"
        children = step_views(self.steps, described)
        data = {"if": source, "steps": [child.data for child in children]}
        return StepView(headline, data, children, condition=source)


class BranchStep(BaseStep, frozen=True, kw_only=True):
    kind = "branch"
    arms: list[BranchArm]

    @property
    def inner(self) -> "list[Step]":
        return [step for arm in self.arms for step in arm.steps]

    def expressions(self) -> list[Expression]:
        return [arm.condition for arm in self.arms if arm.condition]

    def view(self, described: set[str]) -> StepView:
        arms = [arm.view(described) for arm in self.arms]
        return StepView("branch", {"arms": [arm.data for arm in arms]}, arms, "choice")


# Every kind of step. The walker's `match` ends in `assert_never`, so mypy names a missing runner.
Step = (
    CallStep
    | CommandStep
    | ApprovalStep
    | ChildStep
    | CouncilStep
    | ParallelStep
    | ForEachStep
    | BestOfStep
    | RepeatStep
    | BranchStep
)


class Plan(Struct, frozen=True, kw_only=True):
    name: str
    description: str | None
    input: Inputs
    forms: dict[str, Brief]
    routing: Routing | None = None  # if it has a `context` value
    steps: list[Step]
    output: Any  # a template, or None for the last step's output
    output_shape: Shape
    timeout: float | None
    max_cost_usd: float | None
    if_empty: IfEmpty | None = None
    sandbox: SandboxSettings | None = None  # that covers all code which its writers may write

    def calls(self) -> Iterator[CallStep]:
        return (step for step in steps_in(self.steps) if isinstance(step, CallStep))

    def verifications(self) -> Iterator[Verification]:
        for step in steps_in(self.steps):
            owner = step.work if isinstance(step, CallStep) else step
            if isinstance(owner, ResolvedProcess | CommandStep | BestOfStep) and owner.verification:
                yield owner.verification

    def sandboxes(self) -> list[bool | SandboxSettings | None]:
        own = [step.sandbox for step in steps_in(self.steps)]
        return [self.sandbox, *own, *(check.sandbox for check in self.verifications())]

    def nodes(self) -> set[str]:
        """Name every node that a step's full name may hold, the engine's own included."""
        steps = list(steps_in(self.steps))
        added = {VERIFY, ADOPT} if any(step.forks for step in steps) else set()
        return {step.node for step in steps} | added

    def agent_nodes(self) -> list[str]:
        """Name the nodes that a request can give an agent to. A `best_of` stands for its judge."""
        return [
            step.node
            for step in steps_in(self.steps)
            if (isinstance(step, CallStep | CouncilStep) and step.node != JUDGE)
            or (isinstance(step, BestOfStep) and step.judge)
        ]

    def calls_outside_forks(self) -> Iterator[CallStep]:
        """Yield the calls that run in the run's own worktree."""
        steps = steps_in(self.steps, forks=False)
        return (step for step in steps if isinstance(step, CallStep))

    @property
    def writes(self) -> bool:
        return any(step.writes for step in self.steps)

    def views(self) -> list[StepView]:
        return step_views(self.steps, set())


def step_views(steps: list[Step], described: set[str]) -> list[StepView]:
    """Describe steps. `described` collects the child workflows whose steps have been listed."""
    views = []
    for step in steps:
        view, condition = step.view(described), step.condition and step.condition.source
        data = {
            "kind": step.kind,
            "node": step.node or None,
            "if": condition,
            "on_failure": step.on_failure,
            "reuse": step.reusable,
            **view.data,
        }
        if isinstance(step, GroupStep | ChildStep):
            data["steps"] = [child.data for child in view.children]
        views.append(
            structs.replace(view, data=data, kind=step.kind, node=step.node, condition=condition)
        )
    return views


def steps_in(steps: list[Step], *, children: bool = True, forks: bool = True) -> Iterator[Step]:
    """Yield every step at any depth, in the order written. Enter each child workflow once.

    Without `children` or `forks`, leave out the steps inside those.
    """
    entered: set[str] = set()
    pending = steps[::-1]
    while pending:
        yield (step := pending.pop())
        if step.forks and not forks:
            continue
        if isinstance(step, ChildStep):
            if not children or step.plan.name in entered:
                continue
            entered.add(step.plan.name)
        pending += step.inner[::-1]
