"""Plan a list of steps, checking each expression against what it can see."""

from collections import ChainMap
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, assert_never

from msgspec import structs

from agister.common.text import listing
from agister.plan import model
from agister.plan.cursor import Cursor
from agister.plan.documents.node import NODE, NODE_FIX, NodePlanner, output_shape
from agister.plan.expressions import typecheck
from agister.plan.expressions.parser import Expression, Malformed, parse
from agister.plan.expressions.typecheck import INTEGER, Scope, Shape, record
from agister.plan.resolved import ResolvedProcess
from agister.plan.steps import best_of
from agister.plan.steps.output_shapes import (
    best_of_shape,
    common_shape,
    group_shape,
    outcome_shapes,
)
from agister.plan.steps.plain_steps import plan_approval, plan_command, plan_verification
from agister.plan.steps.step_cursor import PlannedStep, StepCursor
from agister.settings.files import Ref
from agister.settings.formats import workflow as formats
from agister.settings.formats.workflow import STEP_KEYS

# What `uses` may name besides a process: what messages call such a step, and its other fields.
_USED = {
    "workflow:": ("a child workflow", ("with",)),
    "council:": ("a council step", ("with",)),
    "verify:": ("a step that runs a verification", ()),
}


class PlannedSequence(NamedTuple):
    valid: dict[int, model.Step]  # the steps that are not broken, by position
    is_complete: bool
    outputs: dict[str, Shape]  # by node
    last: Shape  # the shape of the sequence's own output

    @property
    def steps(self) -> list[model.Step]:
        return [*self.valid.values()]


def _seeing_steps(here: StepCursor, own: dict[str, Shape], noun: str) -> StepCursor:
    """Add `own` to the steps in scope. It is not copied, so later additions are seen too."""
    outer = (here.scope["steps"] or {})["properties"]
    return here.seeing(steps={"type": "object", "properties": ChainMap(own, outer), "noun": noun})


def _expression(
    here: Cursor, source: str, faults: Callable[[Expression, Scope], list[typecheck.Fault]]
) -> Expression:
    try:
        expression = parse(source)
    except Malformed as error:
        here.refuse(str(error), typecheck.syntax_fix(source, error))
        return parse("null")
    for message, fix in faults(expression, here.scope):
        here.refuse(message, fix)
    return expression


def _condition(here: Cursor, source: str | None) -> Expression | None:
    return None if source is None else _expression(here, source, typecheck.condition_faults)


def _computed(here: Cursor, **numbers: int | str | None) -> dict[str, Expression]:
    """Parse those of a group's numbers that are expressions."""
    return {
        field: _expression(here.at(field), source, typecheck.number_faults)
        for field, source in numbers.items()
        if isinstance(source, str)
    }


def _literal(number: int | str | None) -> int | None:
    return None if isinstance(number, str) else number


def plan_sequence(
    here: StepCursor, steps: list[formats.Step], *, together: bool = False, forks: bool = False
) -> PlannedSequence:
    """Plan steps. `together` they do not see each other, and with `forks` each has its own."""
    if not steps:
        here.refuse("is empty", "give at least one step")
    nodes = _names(here, steps)
    _check_names(here, steps, nodes)
    valid: dict[int, model.Step] = {}
    outputs: dict[str, Shape] = {}
    visible: dict[str, Shape] = {}
    inside = _seeing_steps(here, visible, "earlier step")
    collects = None  # the node just before, if it ran steps together
    for index, (node, step) in enumerate(zip(nodes, steps, strict=True)):
        place = inside.in_fork(f"{here.site}/{node}") if forks else inside
        planned, outputs[node] = _step(place.at(index), step, node, collects)
        if planned:
            valid[index] = planned
        if not together:
            visible |= outcome_shapes({node: outputs[node]})
            gathers = step.parallel or step.for_each or any(map(here.at(index).is_lost, STEP_KEYS))
            collects = node if gathers else None
    # If the last step may be skipped, an earlier one may give the output.
    last = outputs[nodes[-1]] if steps and steps[-1].condition is None else None
    return PlannedSequence(valid, len(valid) == len(steps) > 0, outputs, last)


def _names(here: Cursor, steps: list[formats.Step]) -> list[str]:
    """Name each step by its node, or else by its position."""
    return [
        step.node or (typecheck.UNREAD if here.is_lost(index, "node") else str(index + 1))
        for index, step in enumerate(steps)
    ]


def _check_names(here: Cursor, steps: list[formats.Step], nodes: list[str]) -> None:
    taken: set[str] = set()
    for index, (node, step) in enumerate(zip(nodes, steps, strict=True)):
        field = here.at(index, "node")
        if step.node is not None and not NODE.fullmatch(step.node):
            field.refuse(f"{step.node!r} cannot name a step", NODE_FIX)
        if node.lower() in taken:
            field.refuse(f"another step here is named {node}", "give each its own name")
        taken.add(node.lower())


def _key(here: Cursor, step: formats.Step) -> formats.StepKey | None:
    """Return the key that says what a step does, and refuse the fields that do not go with it."""
    assert here.document.node
    fields = here.document.node.nearest(here.path).fields
    written = [field for field, node in fields.items() if node.value is not None]
    keys = [field for field in written if field in STEP_KEYS]
    if len(keys) != 1 and not any(map(here.is_lost, STEP_KEYS)):
        message = f"has both {' and '.join(keys)}" if keys else "does not say what to do"
        here.refuse(f"the step {message}", f"give it exactly one of {listing(STEP_KEYS, 20)}")
    if len(keys) != 1 or here.is_lost(keys[0]):
        return None
    (key,) = keys
    what, allowed = f"a step with {key}", formats.FIELDS_BESIDE.get(key, ())
    used, colon, _ = (step.uses or "").partition(":")
    if used + colon in _USED:
        what, allowed = _USED[used + colon]
    allowed = (*allowed, *formats.FIELDS_OF_ANY_STEP)
    for field in written:
        if field != key and field not in allowed:
            here.at(field).refuse(f"is not a field of {what}", f"it takes {listing(allowed, 20)}")
    return key


def _step(here: StepCursor, step: formats.Step, node: str, collects: str | None) -> PlannedStep:
    key, site = _key(here, step), f"{here.site}/{node}".removeprefix("/")
    common: dict[str, Any] = {
        "node": node,
        "site": f"{here.document.ref.name}:{site}",
        "path": here.path,
        "condition": _condition(here.at("if"), step.condition),
        "on_failure": step.on_failure,
        "reusable": step.reuse,
    }
    here = structs.replace(here, site=site, common=common)
    match key:
        case None:
            here.sessions.add(site, None)
            return PlannedStep(None)
        case "uses" if step.uses and step.uses.startswith("workflow:"):
            return _child(here, step, NodePlanner(here, node))
        case "uses" if step.uses and step.uses.startswith("council:"):
            from agister.plan.steps.council import OUTPUT, council_step

            outcomes = collects and f"${{steps[{collects!r}].output}}"
            planner = NodePlanner(here, node)
            council = council_step(planner, step.uses, step.given, outcomes, **common)
            return PlannedStep(council, OUTPUT)
        case "uses" if step.uses and step.uses.startswith("verify:"):
            return plan_verification(here, step.uses)
        case "uses" if step.uses and "/" in step.uses.partition(":")[0]:
            fix = "remove the step, since a run starts in your worktree, or write it as a run"
            here.at("uses").refuse(f"{step.uses!r} is an action, and only GitHub runs those", fix)
            return PlannedStep(None)
        case "uses" | "ask":
            return _call(here, step, collects=collects is not None)
        case "run":
            return plan_command(here, step)
        case "approve":
            return plan_approval(here, step)
        case "parallel":
            assert step.parallel
            return _parallel(here.at("parallel"), step.parallel)
        case "for_each":
            assert step.for_each
            return _for_each(here.at("for_each"), step.for_each)
        case "best_of":
            assert step.best_of
            return _best_of(here.at("best_of"), step.best_of)
        case "repeat":
            assert step.repeat
            return _repeat(here.at("repeat"), step.repeat)
        case "branch":
            return _branch(here.at("branch"), step.branch or [])
        case _:
            assert_never(key)


def _call(here: StepCursor, step: formats.Step, *, collects: bool) -> PlannedStep:
    planner = NodePlanner(here, here.common["node"])
    process: ResolvedProcess | None
    if step.ask is not None:
        process, params = planner.ask_process(step), {"ask": step.ask}
    else:
        here.at("with").check_template(step.given)
        process, params = planner.process(step.uses or ""), step.given
        if process:
            planner.check_params(process.label, process.process.input, params)
    if process:
        planner.check_collection(process, available=collects)
    if step.agent is None:
        agents = here.resolver.settings.suggest(Ref("agent", ""))
        planner.refuse("agent", "names no agent", f"add agent: <name>; {agents}")
        call = None
    else:
        call = planner.call(process, step.agent, params, step, **here.common)
    call = here.sessions.assign(
        planner, call, step.session, here.site, looping=here.looping, fork=here.fork
    )
    return PlannedStep(call, output_shape(process))


def _child(here: StepCursor, step: formats.Step, planner: NodePlanner) -> PlannedStep:
    here.at("with").check_template(step.given)
    plan = planner.child((step.uses or "").removeprefix("workflow:"))
    if plan is None:
        return PlannedStep(None)
    planner.check_params(f"workflow:{plan.name}", plan.input, step.given)
    child = model.ChildStep(plan=plan, given=step.given, **here.common)
    return PlannedStep(child, plan.output_shape)


def _check_together(
    here: Cursor, inner: PlannedSequence, shared: Iterable[tuple[int, str]], fix: str
) -> None:
    """Refuse writers and shared sessions among steps that run at the same time."""
    isolate = f"set isolate: true in the {here.path[-1]} to give each a checkout of its own"
    for index, step in inner.valid.items():
        if step.writes:
            message = f"step {step.node} is a writer, which cannot run beside another step"
            here.at("steps", index).refuse(message, f"{isolate}, or {fix}")
    for index, message in shared:
        here.at("steps", index).refuse(message, f"drop the session, or {fix}")


def _parallel(here: StepCursor, spec: formats.Parallel) -> PlannedStep:
    inner = plan_sequence(here.at("steps"), spec.steps, together=True, forks=spec.isolate)
    is_apart = spec.isolate or spec.max == 1 or here.is_lost("max") or here.is_lost("isolate")
    if len(spec.steps) > 1 and not is_apart:
        shared = here.sessions.shared_between(inner.valid)
        _check_together(here, inner, shared, "move it out of the parallel step")
    step = model.ParallelStep(
        steps=inner.steps,
        max_parallel=_literal(spec.max),
        computed=_computed(here, max=spec.max),
        require=spec.require,
        isolate=spec.isolate,
        **here.common,
    )
    shape = group_shape(common_shape([*inner.outputs.values()]))
    return PlannedStep(step if inner.is_complete else None, shape)


def _in_loop(here: StepCursor, steps: list[formats.Step], *, is_serial: bool) -> StepCursor:
    """Add `loop` to the scope. Only passes that run one at a time have a previous one."""
    previous = typecheck.named(_names(here.at("steps"), steps), "step in the loop")
    loop = record({"number": INTEGER} | ({"previous": previous} if is_serial else {}))
    return structs.replace(here.seeing(loop=loop), looping=is_serial)


def _for_each(here: StepCursor, spec: formats.ForEach) -> PlannedStep:
    items = _expression(here.at("in"), spec.items, typecheck.list_faults)
    item = (typecheck.shape_of(items.tree, here.scope) or {}).get("items")
    inside = _in_loop(here.seeing(item=item), spec.steps, is_serial=spec.max == 1)
    if spec.isolate:
        inside = inside.in_fork(here.site)
    inner = plan_sequence(inside.at("steps"), spec.steps)
    if spec.max != 1 and not spec.isolate and not here.is_lost("isolate"):
        shared = here.sessions.shared_by_items(inner.valid, here.site)
        _check_together(here, inner, shared, "leave out max, so that the items run one at a time")
    step = model.ForEachStep(
        items=items,
        steps=inner.steps,
        max_parallel=_literal(spec.max) or 1,
        computed=_computed(here, max=spec.max),
        require=spec.require,
        isolate=spec.isolate,
        **here.common,
    )
    return PlannedStep(step if inner.is_complete else None, group_shape(inner.last, "item"))


def _best_of(here: StepCursor, spec: formats.BestOf) -> PlannedStep:
    inner = plan_sequence(here.at("steps"), spec.steps, together=True, forks=True)
    best_of.check_tries(here, spec, inner.valid)
    here.at("task").check_template(spec.task)
    judge = None if spec.judge is None else best_of.plan_judge(here, spec.judge, here.common)
    step = model.BestOfStep(
        steps=inner.steps,
        count=_literal(spec.count) or 1,
        max_parallel=_literal(spec.max),
        computed=_computed(here, count=spec.count, max=spec.max),
        verification=best_of.plan_check(here.at("verify"), spec.verify),
        judge=judge,
        task=spec.task,
        **here.common,
    )
    is_complete = inner.is_complete and (judge is not None or spec.judge is None)
    return PlannedStep(step if is_complete else None, best_of_shape(inner.outputs))


def _repeat(here: StepCursor, spec: formats.Repeat) -> PlannedStep:
    if spec.max > model.MAX_PASSES:
        here.at("max").refuse(f"is over the limit of {model.MAX_PASSES:,} passes", "lower it")
    inside = _in_loop(here, spec.steps, is_serial=True)
    inner = plan_sequence(inside.at("steps"), spec.steps)
    until, last = None, None
    if not here.is_lost("steps"):
        after = _seeing_steps(inside, outcome_shapes(inner.outputs), "step")
        until = _condition(after.at("until"), spec.until)
        last = record(inner.outputs, "step in the loop")
    step = model.RepeatStep(
        max_passes=spec.max,
        until=until,
        steps=inner.steps,
        on_exhausted=spec.on_exhausted,
        **here.common,
    )
    shape = record({"passes": INTEGER, "stopped": typecheck.one_of("until", "max"), "last": last})
    return PlannedStep(step if inner.is_complete else None, shape)


def _branch(here: StepCursor, spec: list[formats.Arm]) -> PlannedStep:
    if not spec:
        here.refuse("is empty", "give at least one arm, as {if: ..., steps: [...]}")
    arms, shapes = [], []
    for index, arm in enumerate(spec):
        if arm.condition is None and index + 1 < len(spec) and not here.is_lost(index, "if"):
            here.at(index).refuse("has no if, so the arms after it can never run", "put it last")
        condition = _condition(here.at(index, "if"), arm.condition)
        inner = plan_sequence(here.at(index, "steps"), arm.steps)
        shapes.append(inner.last)
        if inner.is_complete:
            arms.append(model.BranchArm(condition, inner.steps))
    step = model.BranchStep(arms=arms, **here.common) if len(arms) == len(spec) > 0 else None
    return PlannedStep(step, common_shape(shapes))
