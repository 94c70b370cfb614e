"""Plan a list of steps, checking each expression against what it can see."""

from collections import ChainMap
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, assert_never

from agister.common.text import listing, suggest
from agister.common.vocabulary import StepKind
from agister.plan import model
from agister.plan.documents.node import NODE, NODE_FIX, NodePlanner, output_shape
from agister.plan.documents.process import INTERPOLATION, check_ceiling, check_env
from agister.plan.expressions import typecheck
from agister.plan.expressions.parser import Expression, Malformed, parse
from agister.plan.expressions.typecheck import INTEGER, TEXT, Scope, Shape, record
from agister.plan.resolution import DocumentResolver, Resolution
from agister.plan.steps.sessions import Sessions
from agister.settings.catalog import Document
from agister.settings.formats import workflow as formats
from agister.settings.parse.nodes import Path

_ANY_STEP = ("node", "description", "if", "reuse", "on_failure")
# The key that says what a step does: the kind of step that it makes, and its other fields.
_KEYS: dict[str, tuple[StepKind, tuple[str, ...]]] = {
    "uses": ("call", ("agent", "with", "session")),
    "ask": ("call", ("agent", "access", "output", "verify", "session", "tools", "timeout")),
    "run": ("command", ("env", "stdin", "access", "timeout", "format", "check")),
    "parallel": ("parallel", ()),
    "for_each": ("for_each", ()),
    "branch": ("branch", ()),
    "repeat": ("repeat", ()),
    "approve": ("approval", ("timeout",)),
}
# What `uses` names, if not a process: the kind of step, and its name in messages.
_USED: dict[str, tuple[StepKind, str]] = {
    "workflow:": ("child", "a child workflow"),
    "council:": ("council", "a council step"),
}
_STATUS = typecheck.one_of("completed", "skipped", "failed", "interrupted", "refused")
_ERROR = record({"class": TEXT, "message": TEXT})
_APPROVAL = record({"decision": typecheck.one_of("approved", "rejected"), "reason": TEXT})
_COMMAND = record(
    {
        "exit_code": INTEGER,
        "stdout": TEXT,
        "stderr": TEXT,
        "lines": {"type": "array", "items": TEXT},
        "json": None,
    }
)


class Position(NamedTuple):
    """Where in a workflow's file the planner is, and what expressions can see there."""

    path: Path
    scope: Scope
    site: str = ""  # the enclosing nodes, without pass or item numbers
    looping: bool = False

    def at(self, *keys: str | int) -> "Position":
        return self._replace(path=(*self.path, *keys))

    def seeing(self, **roots: Shape) -> "Position":
        return self._replace(scope={**self.scope, **roots})


class PlannedStep(NamedTuple):
    step: model.Step | None  # None if something in it is broken
    shape: Shape = None


class PlannedSequence(NamedTuple):
    steps: list[model.Step | None]
    outputs: dict[str, Shape]  # by node
    last: Shape  # the shape of the sequence's own output

    @property
    def valid(self) -> dict[int, model.Step]:
        return {index: step for index, step in enumerate(self.steps) if step}

    @property
    def complete(self) -> list[model.Step] | None:
        return [*self.valid.values()] if self.steps and all(self.steps) else None


def _common_shape(shapes: list[Shape]) -> Shape:
    return shapes[0] if shapes and shapes.count(shapes[0]) == len(shapes) else None


def _seeing_steps(place: Position, own: dict[str, Shape], noun: str) -> Position:
    """Add `own` to the steps in scope. It is not copied, so later additions are seen too."""
    outer = (place.scope["steps"] or {})["properties"]
    return place.seeing(steps={"type": "object", "properties": ChainMap(own, outer), "noun": noun})


def outcome_shape(shape: Shape) -> Shape:
    return record({"output": shape, "status": _STATUS})


def _outcomes(output: Shape, *more: str) -> Shape:
    fields = {"node": TEXT, "status": _STATUS, "output": output, "error": _ERROR}
    return {"type": "array", "items": record(fields | dict.fromkeys(more))}


class StepPlanner:
    def __init__(
        self, resolver: DocumentResolver, resolution: Resolution, document: Document
    ) -> None:
        self._resolver = resolver
        self._resolution = resolution
        self._document = document
        self._sessions = Sessions()

    def _refuse(self, place: Position, message: str, fix: str) -> None:
        self._resolution.refuse_at(self._document, place.path, message, fix)

    def _template(self, template: Any, place: Position) -> None:
        self._resolution.check_template(template, place.scope, self._document, place.path)

    def _expression(
        self,
        source: str,
        place: Position,
        faults: Callable[[Expression, Scope], list[typecheck.Fault]],
    ) -> Expression:
        try:
            expression = parse(source)
        except Malformed as error:
            self._refuse(place, str(error), typecheck.syntax_fix(source))
            return parse("null")
        for message, fix in faults(expression, place.scope):
            self._refuse(place, message, fix)
        return expression

    def _condition(self, source: str | None, place: Position) -> Expression | None:
        if source is None:
            return None
        return self._expression(source, place, typecheck.condition_faults)

    def sequence(
        self, steps: list[formats.Step], place: Position, *, together: bool = False
    ) -> PlannedSequence:
        if not steps:
            self._refuse(place, "is empty", "give at least one step")
        planned: list[model.Step | None] = []
        outputs: dict[str, Shape] = {}
        visible: dict[str, Shape] = {}
        inside = _seeing_steps(place, visible, "earlier step")
        collects = None  # the node just before, if it ran steps together
        for index, (node, step) in enumerate(
            zip(self._checked_names(steps, place), steps, strict=True)
        ):
            one = self._step(step, node, inside.at(index), collects=collects)
            planned.append(one.step)
            outputs[node] = one.shape
            if not together:
                visible[node] = outcome_shape(one.shape)
                gathers = step.parallel or step.for_each or self._is_lost(place.at(index))
                collects = node if gathers else None
        # If the last step may be skipped, an earlier one may give the output.
        last = one.shape if steps and steps[-1].condition is None else None
        return PlannedSequence(planned, outputs, last)

    def _names(self, steps: list[formats.Step], place: Position) -> list[str]:
        """Name each step by its node, or else by its position."""

        def unnamed(index: int) -> str:
            is_lost = self._document.why_lost(*place.path, index, "node")
            return typecheck.UNREAD if is_lost else str(index + 1)

        return [step.node or unnamed(index) for index, step in enumerate(steps)]

    def _loop_shape(self, steps: list[formats.Step], place: Position, *, previous: bool) -> Shape:
        names = self._names(steps, place.at("steps"))
        before = {"previous": typecheck.named(names, "step in the loop")} if previous else {}
        return record({"number": INTEGER, **before})

    def _checked_names(self, steps: list[formats.Step], place: Position) -> list[str]:
        nodes = self._names(steps, place)
        taken: set[str] = set()
        for index, node in enumerate(nodes):
            here = place.at(index, "node")
            if steps[index].node is not None and not NODE.fullmatch(steps[index].node or ""):
                self._refuse(here, f"{steps[index].node!r} cannot name a step", NODE_FIX)
            if node.lower() in taken:
                self._refuse(here, f"another step here is named {node}", "give each its own name")
            taken.add(node.lower())
        return nodes

    def _is_lost(self, place: Position) -> bool:
        """Return whether the field that says what a step does could not be read."""
        return any(self._document.why_lost(*place.path, key) for key in _KEYS)

    def _kind(self, step: formats.Step, place: Position) -> StepKind | None:
        """Tell a step's kind from its fields, and refuse those that the kind does not take."""
        assert self._document.node
        fields = self._document.node.nearest(place.path).fields
        written = [field for field, node in fields.items() if node.value is not None]
        keys = [field for field in written if field in _KEYS]
        if len(keys) != 1 and not self._is_lost(place):
            message = f"has both {' and '.join(keys)}" if keys else "does not say what to do"
            self._refuse(
                place, f"the step {message}", f"give it exactly one of {listing(_KEYS, 20)}"
            )
        if len(keys) != 1 or self._document.why_lost(*place.path, keys[0]):
            return None
        (key,) = keys
        (kind, allowed), what = _KEYS[key], f"a step with {key}"
        used, colon, _ = (step.uses or "").partition(":")
        if used + colon in _USED:
            (kind, what), allowed = _USED[used + colon], ("with",)
        allowed = (*allowed, *_ANY_STEP)
        for field in written:
            if field != key and field not in allowed:
                fix = f"it takes {listing(allowed, 20)}"
                self._refuse(place.at(field), f"is not a field of {what}", fix)
        return kind

    def _step(
        self, step: formats.Step, node: str, place: Position, *, collects: str | None
    ) -> PlannedStep:
        kind = self._kind(step, place)
        place = place._replace(site=f"{place.site}/{node}".removeprefix("/"))
        common: dict[str, Any] = {
            "node": node,
            "site": f"{self._resolution.ref.name}:{place.site}",
            "condition": self._condition(step.condition, place.at("if")),
            "on_failure": step.on_failure,
            "reusable": step.reuse,
        }
        match kind:
            case None:
                self._sessions.add(place.site, None)
                return PlannedStep(None)
            case "call":
                return self._call(step, place, common, collects=collects is not None)
            case "command":
                return self._command(step, place, common)
            case "approval":
                return self._approval(step, place, common)
            case "child":
                return self._child(step, place, common)
            case "council":
                return self._council(step, place, common, collects)
            case "parallel":
                assert step.parallel
                return self._parallel(step.parallel, place.at("parallel"), common)
            case "for_each":
                assert step.for_each
                return self._for_each(step.for_each, place.at("for_each"), common)
            case "repeat":
                assert step.repeat
                return self._repeat(step.repeat, place.at("repeat"), common)
            case "branch":
                return self._branch(step.branch or [], place.at("branch"), common)
            case _:
                assert_never(kind)  # a new kind also needs its key in `_KEYS`

    def _node_planner(self, place: Position, common: dict[str, Any]) -> NodePlanner:
        return NodePlanner(
            self._resolver, self._resolution, self._document, place.path, common["node"]
        )

    def _call(
        self, step: formats.Step, place: Position, common: dict[str, Any], *, collects: bool
    ) -> PlannedStep:
        planner = self._node_planner(place, common)
        work: model.ResolvedProcess | None
        if step.ask is not None:
            self._template(step.ask, place.at("ask"))
            work, given = planner.ask_process(step, place.scope), {"ask": step.ask}
        else:
            self._template(step.given, place.at("with"))
            work, given = planner.process(step.uses or ""), step.given
            if work:
                planner.check_params(work.label, work.process.input, given, "set {} in with")
                planner.check_collection(work, available=collects)
        if step.agent is None:
            agents = suggest("", self._resolution.settings.names("agent"))
            planner.refuse("agent", "names no agent", f"add agent: <name>; {agents}")
        call = planner.call(work, step.agent, given, **common) if step.agent is not None else None
        call = self._sessions.assign(planner, call, step.session, place.site, looping=place.looping)
        return PlannedStep(call, output_shape(work) if work else None)

    def _child(self, step: formats.Step, place: Position, common: dict[str, Any]) -> PlannedStep:
        planner = self._node_planner(place, common)
        self._template(step.given, place.at("with"))
        if (plan := planner.child((step.uses or "").removeprefix("workflow:"))) is None:
            return PlannedStep(None)
        planner.check_params(f"workflow:{plan.name}", plan.input, step.given, "set {} in with")
        return PlannedStep(
            model.ChildStep(plan=plan, given=step.given, **common), plan.output_shape
        )

    def _council(
        self, step: formats.Step, place: Position, common: dict[str, Any], collects: str | None
    ) -> PlannedStep:
        from agister.plan.steps.council import OUTPUT, council_step

        self._template(step.given, place.at("with"))
        planner, outcomes = (
            self._node_planner(place, common),
            collects and f"${{steps[{collects!r}].output}}",
        )
        return PlannedStep(
            council_step(planner, step.uses or "", step.given, outcomes, **common), OUTPUT
        )

    def _command(self, step: formats.Step, place: Position, common: dict[str, Any]) -> PlannedStep:
        run = step.run or ""
        if not run.strip():
            self._refuse(place.at("run"), "is empty", "give a shell command")
        if INTERPOLATION.search(run):
            fix = 'pass it by env or stdin, as in env: {NAME: "${param.name}"}, and use "$NAME"'
            self._refuse(
                place.at("run"), "is never interpolated: ${...} there belongs to the shell", fix
            )
        self._template(step.env, place.at("env"))
        self._template(step.stdin, place.at("stdin"))
        check_env(self._resolution, self._document, step.env, (*place.path, "env"))
        service = self._resolver.service
        check_ceiling(
            self._resolution, self._document, (*place.path, "timeout"), step.timeout, service
        )
        command = model.CommandStep(
            run=run,
            env=step.env,
            stdin=step.stdin,
            access=step.access,
            timeout=step.timeout or min(model.DEFAULT_TIMEOUT, service.max_timeout),
            gives_json=step.format == "json",
            check=step.check,
            **common,
        )
        return PlannedStep(command, _COMMAND)

    def _approval(self, step: formats.Step, place: Position, common: dict[str, Any]) -> PlannedStep:
        self._template(step.approve, place.at("approve"))
        approval = model.ApprovalStep(question=step.approve or "", timeout=step.timeout, **common)
        return PlannedStep(approval, _APPROVAL)

    def _check_together(
        self, inner: PlannedSequence, place: Position, shared: Iterable[tuple[int, str]], fix: str
    ) -> None:
        for index, step in inner.valid.items():
            if step.writes:
                message = f"step {step.node} is a writer, which cannot run beside another step"
                self._refuse(place.at("steps", index), message, fix)
        for index, message in shared:
            self._refuse(place.at("steps", index), message, f"drop the session, or {fix}")

    def _parallel(
        self, spec: formats.Parallel, place: Position, common: dict[str, Any]
    ) -> PlannedStep:
        inner = self.sequence(spec.steps, place.at("steps"), together=True)
        overlap = len(spec.steps) > 1 and spec.max != 1
        if overlap and not self._document.why_lost(*place.path, "max"):
            shared = self._sessions.shared_between(inner.valid)
            self._check_together(inner, place, shared, "move it out of the parallel step")
        shape = _outcomes(_common_shape([*inner.outputs.values()]))
        if (steps := inner.complete) is None:
            return PlannedStep(None, shape)
        parallel = model.ParallelStep(
            steps=steps, max_parallel=spec.max, require=spec.require, **common
        )
        return PlannedStep(parallel, shape)

    def _for_each(
        self, spec: formats.ForEach, place: Position, common: dict[str, Any]
    ) -> PlannedStep:
        items = self._expression(spec.items, place.at("in"), typecheck.list_faults)
        item = (typecheck.Checker().shape(items.tree, place.scope) or {}).get("items")
        inside = place.seeing(
            item=item, loop=self._loop_shape(spec.steps, place, previous=spec.max == 1)
        )
        inner = self.sequence(spec.steps, inside._replace(looping=spec.max == 1).at("steps"))
        if spec.max > 1:
            shared = self._sessions.shared_by_items(inner.valid, place.site)
            fix = "leave out max, so that the items run one at a time"
            self._check_together(inner, place, shared, fix)
        shape = _outcomes(inner.last, "item")
        if (steps := inner.complete) is None:
            return PlannedStep(None, shape)
        each = model.ForEachStep(
            items=items, steps=steps, max_parallel=spec.max, require=spec.require, **common
        )
        return PlannedStep(each, shape)

    def _branch(
        self, spec: list[formats.Arm], place: Position, common: dict[str, Any]
    ) -> PlannedStep:
        if not spec:
            self._refuse(place, "is empty", "give at least one arm, as {if: ..., steps: [...]}")
        arms, shapes = [], []
        for index, arm in enumerate(spec):
            always = arm.condition is None and not self._document.why_lost(*place.path, index, "if")
            if always and index + 1 < len(spec):
                message = "has no if, so the arms after it can never run"
                self._refuse(place.at(index), message, "put it last")
            condition = self._condition(arm.condition, place.at(index, "if"))
            inner = self.sequence(arm.steps, place.at(index, "steps"))
            shapes.append(inner.last)
            arms += [model.BranchArm(condition, steps)] if (steps := inner.complete) else []
        whole = spec and len(arms) == len(spec)
        return PlannedStep(
            model.BranchStep(arms=arms, **common) if whole else None, _common_shape(shapes)
        )

    def _repeat(self, spec: formats.Repeat, place: Position, common: dict[str, Any]) -> PlannedStep:
        if spec.max > model.MAX_PASSES:
            self._refuse(
                place.at("max"), f"is over the limit of {model.MAX_PASSES:,} passes", "lower it"
            )
        loop = self._loop_shape(spec.steps, place, previous=True)
        inside = place.seeing(loop=loop)._replace(looping=True)
        inner = self.sequence(spec.steps, inside.at("steps"))
        after = _seeing_steps(
            inside, {n: outcome_shape(s) for n, s in inner.outputs.items()}, "step"
        )
        known = not self._document.why_lost(*place.path, "steps")
        until = self._condition(spec.until, after.at("until")) if known else None
        last = record(inner.outputs, "step in the loop") if known else None
        shape = record(
            {"passes": INTEGER, "stopped": typecheck.one_of("until", "max"), "last": last}
        )
        if (steps := inner.complete) is None:
            return PlannedStep(None, shape)
        repeat = model.RepeatStep(
            max_passes=spec.max, until=until, steps=steps, on_exhausted=spec.on_exhausted, **common
        )
        return PlannedStep(repeat, shape)
