"""Plan a list of steps, checking each expression against what it can see."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from agister.common.text import listing, suggest
from agister.plan import model, shapes
from agister.plan.calls import Site, output_shape
from agister.plan.expressions import Expression, Malformed, parse, strings_in
from agister.plan.processes import check_ceiling, check_env
from agister.plan.sessions import Sessions
from agister.plan.shapes import TEXT, Scope, Shape, record
from agister.plan.trace import Trace
from agister.settings import documents as d
from agister.settings.catalog import Document
from agister.settings.nodes import Path

if TYPE_CHECKING:
    from agister.plan.resolver import Resolver

NODE = re.compile(r"[A-Za-z][A-Za-z0-9_-]{0,63}")
_ANY_STEP = ("node", "description", "if", "reuse", "on_failure")
_FIELDS = {
    "uses": ("agent", "with", "session"),
    "ask": ("agent", "access", "output", "verify", "session", "tools", "timeout"),
    "run": ("env", "stdin", "access", "timeout", "format", "check"),
    "parallel": (),
    "for_each": (),
    "branch": (),
    "repeat": (),
    "approve": ("timeout",),
}
_INTERPOLATION = re.compile(
    r"\$\{\s*(?:(?:param|value|steps|loop|item)\.|(?:param|value|steps)\[[\"'])"
)
_COMPREHENSION = re.compile(r"\bfor \w+ in (?:(?:steps|param|value|loop)[.\[]|item\b|range\()")
_NUMBER: Shape = {"type": "integer"}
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


def ended(shape: Shape) -> Shape:
    return record({"output": shape, "status": TEXT})


def _outcomes(output: Shape, *more: str) -> Shape:
    fields = {"node": TEXT, "status": TEXT, "output": output, "error": None}
    return {"type": "array", "items": record(fields | dict.fromkeys(more))}


class StepPlanner:
    def __init__(self, resolver: "Resolver", trace: Trace, document: Document) -> None:
        self._resolver = resolver
        self._trace = trace
        self._document = document
        self._sessions = Sessions()

    def _refuse(self, place: Place, message: str, fix: str) -> None:
        self._trace.refuse(self._document.problem(place.path, message, fix))

    def _template(self, template: Any, place: Place) -> None:
        self._trace.check_template(template, place.scope, self._document, place.path)
        for path, text in strings_in(template):
            if (
                path
                and isinstance(path[-1], int)
                and "${" not in text
                and _COMPREHENSION.search(text)
            ):
                said = "YAML read this expression as a list"
                self._refuse(place.at(*path[:-1]), said, 'write it in quotes, as "${[...]}"')

    def _expression(self, source: str | None, place: Place) -> Expression | None:
        if source is None:
            return None
        try:
            expression = parse(source)
        except Malformed as error:
            self._refuse(place, str(error), "write it as in Python, with ==, and, or and not")
            return parse("false")
        for message, fix in shapes.expression_faults(expression, place.scope):
            self._refuse(place, message, fix)
        return expression

    def sequence(
        self, steps: list[d.Step], place: Place, *, together: bool = False
    ) -> tuple[list[model.Step] | None, dict[str, Shape]]:
        """The steps, and the shape of each one's output."""
        if not steps:
            self._refuse(place, "is empty", "give at least one step")
        planned: list[model.Step | None] = []
        outputs: dict[str, Shape] = {}
        taken: set[str] = set()
        visible = dict((place.scope["steps"] or {})["properties"])
        inside = place.seeing(
            steps={"type": "object", "properties": visible, "noun": "earlier step"}
        )
        for index, step in enumerate(steps):
            here, node = inside.at(index), step.node or str(index + 1)
            if step.node is not None and not NODE.fullmatch(node):
                fix = "use a letter, then up to 63 letters, digits, - or _"
                self._refuse(here.at("node"), f"{node!r} cannot name a step", fix)
            if node.lower() in taken:
                self._refuse(
                    here.at("node"), f"another step here is named {node}", "give each its own name"
                )
            taken.add(node.lower())
            collects = (
                index > 0
                and not together
                and bool(steps[index - 1].parallel or steps[index - 1].for_each)
            )
            one = self._step(step, node, here, collects=collects)
            planned.append(one.step)
            outputs[node] = one.shape
            if not together:
                visible[node] = ended(one.shape)
        whole = [step for step in planned if step]
        return whole if planned and len(whole) == len(planned) else None, outputs

    def _kind(self, step: d.Step, place: Place) -> str | None:
        node = self._document.node.nearest(place.path) if self._document.node else None
        given = [
            key for key, value in (node.fields if node else {}).items() if value.value is not None
        ]
        kinds = [key for key in given if key in _FIELDS]
        if len(kinds) != 1:
            said = f"has both {' and '.join(kinds)}" if kinds else "does not say what to do"
            self._refuse(place, f"the step {said}", f"give it exactly one of {listing(_FIELDS)}")
            return None
        (kind,) = kinds
        is_child = (step.uses or "").startswith("workflow:")
        own = ("with",) if is_child else _FIELDS[kind]
        for key in given:
            if key not in (kind, *own, *_ANY_STEP):
                what = "a child workflow" if is_child else f"a step with {kind}"
                self._refuse(
                    place.at(key),
                    f"is not a field of {what}",
                    f"it takes {listing((*own, *_ANY_STEP), 20)}",
                )
        return "child" if is_child else kind

    def _step(self, step: d.Step, node: str, place: Place, *, collects: bool) -> Planned:
        kind = self._kind(step, place)
        if kind is None:
            return Planned(None)
        place = place._replace(site=f"{place.site}/{node}".removeprefix("/"))
        common = {
            "node": node,
            "site": f"{self._trace.ref.name}:{place.site}",
            "condition": self._expression(step.condition, place.at("if")),
            "on_failure": step.on_failure,
            "reusable": step.reuse,
        }
        if kind in ("uses", "ask"):
            return self._call(step, place, common, collects=collects)
        planners: dict[str, Callable[[Any, Place, dict[str, Any]], Planned]] = {
            "child": self._child,
            "run": self._command,
            "approve": self._approval,
            "parallel": self._parallel,
            "for_each": self._for_each,
            "branch": self._branch,
            "repeat": self._repeat,
        }
        if kind in ("child", "run", "approve"):
            return planners[kind](step, place, common)
        return planners[kind](getattr(step, kind), place.at(kind), common)

    def _site(self, place: Place, common: dict[str, Any]) -> Site:
        return Site(self._resolver, self._trace, self._document, place.path, common["node"])

    def _call(
        self, step: d.Step, place: Place, common: dict[str, Any], *, collects: bool
    ) -> Planned:
        site = self._site(place, common)
        work: model.Work | None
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
        call = site.call(work, step.agent, given, **common) if step.agent else None
        call = self._sessions.join(site, call, step.session, place.site, looping=place.looping)
        return Planned(call, output_shape(work) if work else None)

    def _child(self, step: d.Step, place: Place, common: dict[str, Any]) -> Planned:
        site = self._site(place, common)
        self._template(step.given, place.at("with"))
        if (plan := site.child((step.uses or "").removeprefix("workflow:"))) is None:
            return Planned(None)
        site.check_params(f"workflow:{plan.name}", plan.input, step.given, "set {} in with")
        return Planned(model.ChildStep(plan=plan, given=step.given, **common), plan.output_shape)

    def _command(self, step: d.Step, place: Place, common: dict[str, Any]) -> Planned:
        run = step.run or ""
        if not run.strip():
            self._refuse(place.at("run"), "is empty", "give a shell command")
        if _INTERPOLATION.search(run):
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

    def _approval(self, step: d.Step, place: Place, common: dict[str, Any]) -> Planned:
        self._template(step.approve, place.at("approve"))
        approval = model.ApprovalStep(question=step.approve or "", timeout=step.timeout, **common)
        return Planned(approval, record({"decision": TEXT, "reason": TEXT}))

    def _check_alone(self, steps: list[model.Step], place: Place, fix: str) -> None:
        for index, step in enumerate(steps):
            if step.writes:
                said = f"step {step.node} is a writer, which cannot run beside another step"
                self._refuse(place.at("steps", index), said, fix)

    def _parallel(self, spec: d.Parallel, place: Place, common: dict[str, Any]) -> Planned:
        steps, outputs = self.sequence(spec.steps, place.at("steps"), together=True)
        alike = [*outputs.values()]
        shape = _outcomes(alike[0] if alike and alike.count(alike[0]) == len(alike) else None)
        if steps is None:
            return Planned(None, shape)
        if len(steps) > 1 and spec.max != 1:
            self._check_alone(steps, place, "move it out of the parallel step")
            for index, said in self._sessions.shared_between(steps):
                self._refuse(
                    place.at("steps", index), said, "give each its own, or run them in turn"
                )
        return Planned(
            model.ParallelStep(steps=steps, most=spec.max, require=spec.require, **common), shape
        )

    def _for_each(self, spec: d.ForEach, place: Place, common: dict[str, Any]) -> Planned:
        items = self._expression(spec.items, place.at("in"))
        assert items
        listed = shapes.Checker().shape(items.tree, place.scope)
        if listed and listed["type"] != "array":
            self._refuse(
                place.at("in"), "does not give a list", "for a command's output, use .lines"
            )
        inside = place.seeing(
            item=(listed or {}).get("items"), loop=_loop(spec.steps, previous=spec.max == 1)
        )
        steps, outputs = self.sequence(
            spec.steps, inside._replace(looping=spec.max == 1).at("steps")
        )
        shape = _outcomes(last_shape(spec.steps, outputs), "item")
        if steps is None:
            return Planned(None, shape)
        if spec.max > 1:
            self._check_alone(steps, place, "leave out max, so that the items run one at a time")
            for index, said in self._sessions.shared_by_items(steps, place.site):
                self._refuse(place.at("steps", index), said, "leave out max, or drop the session")
        each = model.ForEachStep(
            items=items, steps=steps, most=spec.max, require=spec.require, **common
        )
        return Planned(each, shape)

    def _branch(self, spec: list[d.Arm], place: Place, common: dict[str, Any]) -> Planned:
        if not spec:
            self._refuse(place, "is empty", "give at least one arm, as {if: ..., steps: [...]}")
        arms, found = [], []
        for index, arm in enumerate(spec):
            if arm.condition is None and index + 1 < len(spec):
                self._refuse(
                    place.at(index), "has no if, so the arms after it can never run", "put it last"
                )
            condition = self._expression(arm.condition, place.at(index, "if"))
            steps, outputs = self.sequence(arm.steps, place.at(index, "steps"))
            found.append(last_shape(arm.steps, outputs))
            arms += [model.Arm(condition, steps)] if steps else []
        shape = found[0] if found and found.count(found[0]) == len(found) else None
        return Planned(
            model.BranchStep(arms=arms, **common) if spec and len(arms) == len(spec) else None,
            shape,
        )

    def _repeat(self, spec: d.Repeat, place: Place, common: dict[str, Any]) -> Planned:
        if spec.max > model.MOST_PASSES:
            self._refuse(
                place.at("max"), f"is over the limit of {model.MOST_PASSES:,} passes", "lower it"
            )
        inside = place.seeing(loop=_loop(spec.steps, previous=True))._replace(looping=True)
        steps, outputs = self.sequence(spec.steps, inside.at("steps"))
        seen = (place.scope["steps"] or {})["properties"] | {
            n: ended(s) for n, s in outputs.items()
        }
        until = self._expression(spec.until, inside.seeing(steps=record(seen, "step")).at("until"))
        shape = record(
            {"passes": _NUMBER, "stopped": TEXT, "last": record(outputs, "step in the loop")}
        )
        if steps is None:
            return Planned(None, shape)
        repeat = model.RepeatStep(
            most=spec.max, until=until, steps=steps, on_exhausted=spec.on_exhausted, **common
        )
        return Planned(repeat, shape)


def _loop(steps: list[d.Step], *, previous: bool) -> Shape:
    nodes = (step.node or str(position) for position, step in enumerate(steps, 1))
    before = {"previous": shapes.named(nodes, "step in the loop")} if previous else {}
    return record({"number": _NUMBER, **before})


def last_shape(steps: list[d.Step], outputs: dict[str, Shape]) -> Shape:
    """If the last step may be skipped, an earlier one may give the output."""
    return [*outputs.values()][-1] if steps and steps[-1].condition is None else None
