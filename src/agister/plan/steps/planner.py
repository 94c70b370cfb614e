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
from agister.plan.expressions.typecheck import TEXT, Scope, Shape, record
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
_NUMBER = typecheck.INTEGER
_STATUS = typecheck.one_of("completed", "skipped", "failed", "interrupted", "refused")
_ERROR = record({"class": TEXT, "message": TEXT})
_APPROVAL = record({"decision": typecheck.one_of("approved", "rejected"), "reason": TEXT})
_COMMAND = record(
    {
        "exit_code": _NUMBER,
        "stdout": TEXT,
        "stderr": TEXT,
        "lines": {"type": "array", "items": TEXT},
        "json": None,
    }
)


class Place(NamedTuple):
    """Where in a workflow's file the planner stands."""

    path: Path
    scope: Scope
    site: str = ""  # the enclosing nodes, without pass or item numbers
    looping: bool = False

    def at(self, *keys: str | int) -> "Place":
        return self._replace(path=(*self.path, *keys))

    def seeing(self, **roots: Shape) -> "Place":
        return self._replace(scope={**self.scope, **roots})


class Planned(NamedTuple):
    step: model.Step | None  # None if something in it is broken
    shape: Shape = None


class Sequence(NamedTuple):
    steps: list[model.Step | None]
    outputs: dict[str, Shape]  # by node
    last: Shape  # of the sequence's own output

    @property
    def sound(self) -> dict[int, model.Step]:
        return {index: step for index, step in enumerate(self.steps) if step}

    @property
    def whole(self) -> list[model.Step] | None:
        return [*self.sound.values()] if self.steps and all(self.steps) else None


def _common_shape(found: list[Shape]) -> Shape:
    return found[0] if found and found.count(found[0]) == len(found) else None


def _seeing_steps(place: Place, own: dict[str, Shape], noun: str) -> Place:
    """What is added to `own` later is seen too. Nothing is copied, as a workflow may be long."""
    outer = (place.scope["steps"] or {})["properties"]
    return place.seeing(steps={"type": "object", "properties": ChainMap(own, outer), "noun": noun})


def ended(shape: Shape) -> Shape:
    return record({"output": shape, "status": _STATUS})


def _outcomes(output: Shape, *more: str) -> Shape:
    fields = {"node": TEXT, "status": _STATUS, "output": output, "error": _ERROR}
    return {"type": "array", "items": record(fields | dict.fromkeys(more))}


class StepPlanner:
    def __init__(self, resolver: DocumentResolver, trace: Resolution, document: Document) -> None:
        self._resolver = resolver
        self._trace = trace
        self._document = document
        self._sessions = Sessions()

    def _refuse(self, place: Place, message: str, fix: str) -> None:
        self._trace.refuse(self._document.problem(place.path, message, fix))

    def _template(self, template: Any, place: Place) -> None:
        self._trace.check_template(template, place.scope, self._document, place.path)

    def _expression(
        self,
        source: str,
        place: Place,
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

    def _condition(self, source: str | None, place: Place) -> Expression | None:
        return (
            None if source is None else self._expression(source, place, typecheck.condition_faults)
        )

    def sequence(
        self, steps: list[formats.Step], place: Place, *, together: bool = False
    ) -> Sequence:
        if not steps:
            self._refuse(place, "is empty", "give at least one step")
        planned: list[model.Step | None] = []
        outputs: dict[str, Shape] = {}
        visible: dict[str, Shape] = {}
        inside = _seeing_steps(place, visible, "earlier step")
        collects = None  # the node just before, if it ran steps together
        for index, (node, step) in enumerate(zip(self._nodes(steps, place), steps, strict=True)):
            one = self._step(step, node, inside.at(index), collects=collects)
            planned.append(one.step)
            outputs[node] = one.shape
            if not together:
                visible[node] = ended(one.shape)
                gathers = step.parallel or step.for_each or self._is_lost(place.at(index))
                collects = node if gathers else None
        # If the last step may be skipped, an earlier one may give the output.
        return Sequence(
            planned, outputs, one.shape if steps and steps[-1].condition is None else None
        )

    def _names(self, steps: list[formats.Step], place: Place) -> list[str]:
        return [
            step.node
            or (
                typecheck.UNREAD
                if self._document.why_lost(*place.path, index, "node")
                else str(index + 1)
            )
            for index, step in enumerate(steps)
        ]

    def _loop(self, steps: list[formats.Step], place: Place, *, previous: bool) -> Shape:
        names = self._names(steps, place.at("steps"))
        before = {"previous": typecheck.named(names, "step in the loop")} if previous else {}
        return record({"number": _NUMBER, **before})

    def _nodes(self, steps: list[formats.Step], place: Place) -> list[str]:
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

    def _is_lost(self, place: Place) -> bool:
        """Return whether the field that says what a step does could not be read."""
        return any(self._document.why_lost(*place.path, key) for key in _KEYS)

    def _kind(self, step: formats.Step, place: Place) -> StepKind | None:
        """Tell a step's kind from its fields, and refuse those that the kind does not take."""
        assert self._document.node
        fields = self._document.node.nearest(place.path).fields
        written = [field for field, node in fields.items() if node.value is not None]
        keys = [field for field in written if field in _KEYS]
        if len(keys) != 1 and not self._is_lost(place):
            said = f"has both {' and '.join(keys)}" if keys else "does not say what to do"
            self._refuse(place, f"the step {said}", f"give it exactly one of {listing(_KEYS, 20)}")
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
        self, step: formats.Step, node: str, place: Place, *, collects: str | None
    ) -> Planned:
        kind = self._kind(step, place)
        place = place._replace(site=f"{place.site}/{node}".removeprefix("/"))
        common = {
            "node": node,
            "site": f"{self._trace.ref.name}:{place.site}",
            "condition": self._condition(step.condition, place.at("if")),
            "on_failure": step.on_failure,
            "reusable": step.reuse,
        }
        match kind:
            case None:
                self._sessions.add(place.site, None)
                return Planned(None)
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
                assert_never(kind)

    def _site(self, place: Place, common: dict[str, Any]) -> NodePlanner:
        return NodePlanner(self._resolver, self._trace, self._document, place.path, common["node"])

    def _call(
        self, step: formats.Step, place: Place, common: dict[str, Any], *, collects: bool
    ) -> Planned:
        site = self._site(place, common)
        work: model.ResolvedProcess | None
        if step.ask is not None:
            self._template(step.ask, place.at("ask"))
            work, given = site.asked(step, place.scope), {"ask": step.ask}
        else:
            self._template(step.given, place.at("with"))
            work, given = site.work(step.uses or ""), step.given
            if work:
                site.check_params(work.label, work.process.input, given, "set {} in with")
                site.check_collection(work, available=collects)
        if step.agent is None:
            agents = suggest("", self._trace.settings.names("agent"))
            site.refuse("agent", "names no agent", f"add agent: <name>; {agents}")
        call = site.call(work, step.agent, given, **common) if step.agent is not None else None
        call = self._sessions.join(site, call, step.session, place.site, looping=place.looping)
        return Planned(call, output_shape(work) if work else None)

    def _child(self, step: formats.Step, place: Place, common: dict[str, Any]) -> Planned:
        site = self._site(place, common)
        self._template(step.given, place.at("with"))
        if (plan := site.child((step.uses or "").removeprefix("workflow:"))) is None:
            return Planned(None)
        site.check_params(f"workflow:{plan.name}", plan.input, step.given, "set {} in with")
        return Planned(model.ChildStep(plan=plan, given=step.given, **common), plan.output_shape)

    def _council(
        self, step: formats.Step, place: Place, common: dict[str, Any], collects: str | None
    ) -> Planned:
        from agister.plan.steps.council import OUTPUT, council_step

        self._template(step.given, place.at("with"))
        site, outcomes = self._site(place, common), collects and f"${{steps[{collects!r}].output}}"
        return Planned(council_step(site, step.uses or "", step.given, outcomes, **common), OUTPUT)

    def _command(self, step: formats.Step, place: Place, common: dict[str, Any]) -> Planned:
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
        check_env(self._trace, self._document, step.env, (*place.path, "env"))
        service = self._resolver.service
        check_ceiling(self._trace, self._document, (*place.path, "timeout"), step.timeout, service)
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
        return Planned(command, _COMMAND)

    def _approval(self, step: formats.Step, place: Place, common: dict[str, Any]) -> Planned:
        self._template(step.approve, place.at("approve"))
        approval = model.ApprovalStep(question=step.approve or "", timeout=step.timeout, **common)
        return Planned(approval, _APPROVAL)

    def _check_together(
        self, inner: Sequence, place: Place, shared: Iterable[tuple[int, str]], fix: str
    ) -> None:
        for index, step in inner.sound.items():
            if step.writes:
                said = f"step {step.node} is a writer, which cannot run beside another step"
                self._refuse(place.at("steps", index), said, fix)
        for index, said in shared:
            self._refuse(place.at("steps", index), said, f"drop the session, or {fix}")

    def _parallel(self, spec: formats.Parallel, place: Place, common: dict[str, Any]) -> Planned:
        inner = self.sequence(spec.steps, place.at("steps"), together=True)
        if (
            len(spec.steps) > 1
            and spec.max != 1
            and not self._document.why_lost(*place.path, "max")
        ):
            shared = self._sessions.shared_between(inner.sound)
            self._check_together(inner, place, shared, "move it out of the parallel step")
        shape = _outcomes(_common_shape([*inner.outputs.values()]))
        if (steps := inner.whole) is None:
            return Planned(None, shape)
        return Planned(
            model.ParallelStep(steps=steps, most=spec.max, require=spec.require, **common), shape
        )

    def _for_each(self, spec: formats.ForEach, place: Place, common: dict[str, Any]) -> Planned:
        items = self._expression(spec.items, place.at("in"), typecheck.list_faults)
        item = (typecheck.Checker().shape(items.tree, place.scope) or {}).get("items")
        inside = place.seeing(item=item, loop=self._loop(spec.steps, place, previous=spec.max == 1))
        inner = self.sequence(spec.steps, inside._replace(looping=spec.max == 1).at("steps"))
        if spec.max > 1:
            shared = self._sessions.shared_by_items(inner.sound, place.site)
            fix = "leave out max, so that the items run one at a time"
            self._check_together(inner, place, shared, fix)
        shape = _outcomes(inner.last, "item")
        if (steps := inner.whole) is None:
            return Planned(None, shape)
        each = model.ForEachStep(
            items=items, steps=steps, most=spec.max, require=spec.require, **common
        )
        return Planned(each, shape)

    def _branch(self, spec: list[formats.Arm], place: Place, common: dict[str, Any]) -> Planned:
        if not spec:
            self._refuse(place, "is empty", "give at least one arm, as {if: ..., steps: [...]}")
        arms, found = [], []
        for index, arm in enumerate(spec):
            is_last = index + 1 == len(spec)
            if (
                arm.condition is None
                and not is_last
                and not self._document.why_lost(*place.path, index, "if")
            ):
                said = "has no if, so the arms after it can never run"
                self._refuse(place.at(index), said, "put it last")
            condition = self._condition(arm.condition, place.at(index, "if"))
            inner = self.sequence(arm.steps, place.at(index, "steps"))
            found.append(inner.last)
            arms += [model.Arm(condition, steps)] if (steps := inner.whole) else []
        whole = spec and len(arms) == len(spec)
        return Planned(
            model.BranchStep(arms=arms, **common) if whole else None, _common_shape(found)
        )

    def _repeat(self, spec: formats.Repeat, place: Place, common: dict[str, Any]) -> Planned:
        if spec.max > model.MOST_PASSES:
            self._refuse(
                place.at("max"), f"is over the limit of {model.MOST_PASSES:,} passes", "lower it"
            )
        inside = place.seeing(loop=self._loop(spec.steps, place, previous=True))._replace(
            looping=True
        )
        inner = self.sequence(spec.steps, inside.at("steps"))
        after = _seeing_steps(inside, {n: ended(s) for n, s in inner.outputs.items()}, "step")
        known = not self._document.why_lost(*place.path, "steps")
        until = self._condition(spec.until, after.at("until")) if known else None
        last = record(inner.outputs, "step in the loop") if known else None
        shape = record(
            {"passes": _NUMBER, "stopped": typecheck.one_of("until", "max"), "last": last}
        )
        if (steps := inner.whole) is None:
            return Planned(None, shape)
        repeat = model.RepeatStep(
            most=spec.max, until=until, steps=steps, on_exhausted=spec.on_exhausted, **common
        )
        return Planned(repeat, shape)
