"""Steps that hold steps: parallel, for_each, branch and repeat."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from typing import TYPE_CHECKING, Any

from agister.common.errors import RunError
from agister.common.jsonvalues import as_text
from agister.common.text import shorten
from agister.engine.replay.item_numbers import item_digest
from agister.engine.steps.scope import Frame, Outcome, Unknown
from agister.plan import model
from agister.plan.expressions.syntax import evaluate
from agister.record import events

if TYPE_CHECKING:
    from agister.engine.steps.walker import Walker


def for_expressions(outcomes: Mapping[str, Outcome]) -> dict[str, Any]:
    return {node: outcome.for_expressions() for node, outcome in outcomes.items()}


def _outputs(steps: list[model.Step], ended: Mapping[str, Outcome]) -> dict[str, Any]:
    if unknown := next((outcome.unknown for outcome in ended.values() if outcome.unknown), None):
        return Unknown(unknown, *(step.node for step in steps))
    return {step.node: ended[step.node].output if step.node in ended else None for step in steps}


def _pass(frame: Frame, name: str, number: int, previous: dict[str, Any]) -> Frame:
    return frame.under(f"{name}/{number}").seeing(loop={"number": number, "previous": previous})


async def perform(walker: "Walker", step: model.Step, name: str, frame: Frame) -> Outcome:
    match step:
        case model.ParallelStep():
            return (await fan_out(walker, step, frame.under(name)))[0]
        case model.ForEachStep():
            return await _for_each(walker, step, name, frame)
        case model.BranchStep():
            return await _branch(walker, step, name, frame)
    assert isinstance(step, model.RepeatStep)
    return await _repeat(walker, step, name, frame)


async def _pool(
    walker: "Walker",
    size: int,
    most: int,
    require: str,
    frame: Frame,
    start: Callable[[int], Awaitable[Outcome]],
) -> list[Outcome]:
    """Once the whole cannot succeed, no more is started. What is under way may finish."""
    outcomes = [Outcome(skipped=True)] * size
    waiting = iter(range(size))
    hopeless = False

    async def worker(first: int) -> None:
        nonlocal hopeless
        index: int | None = first
        while index is not None:
            outcome = outcomes[index] = await start(index)
            if outcome.error and outcome.stops:
                hopeless |= require == "all" or not frame.limits.can_go_on_after(outcome.error)
                if hopeless:
                    walker.run.control.withdraw(frame.prefix)
            index = None if hopeless else next(waiting, None)

    async with asyncio.TaskGroup() as group:
        for _ in range(min(most, size)):
            group.create_task(worker(next(waiting)))
    return outcomes


def _gathered(
    walker: "Walker",
    outcomes: Mapping[str, Outcome],
    require: str,
    frame: Frame,
    items: list[Any] | None = None,
) -> Outcome:
    run = walker.run
    entries = []
    for index, (node, outcome) in enumerate(outcomes.items()):
        error = run.recorder.stored(outcome.error)
        said = error and {"class": error.kind, "message": error.message}
        entry = {"node": node, "status": outcome.status, "output": outcome.output, "error": said}
        entries.append(entry if items is None else entry | {"item": items[index]})
    failed = {
        node: outcome.error for node, outcome in outcomes.items() if outcome.error and outcome.stops
    }
    fatal = [error for error in failed.values() if not frame.limits.can_go_on_after(error)]
    none_completed = not any(outcome.status == "completed" for outcome in outcomes.values())
    if failed and (fatal or require == "all" or none_completed):
        # A withdrawn approval is cancelled, and is not the cause.
        cause = min(failed.values(), key=lambda error: error.kind == "cancelled")
        return Outcome(entries, fatal[0] if fatal else cause)
    for node, failure in failed.items():
        run.recorder.emit(events.StepTolerated(), frame.prefix + node)
        run.recorder.warn(
            f"did not complete, so the run goes on without it: {failure}", frame.prefix + node
        )
    return Outcome(entries, unknown=next((o.unknown for o in outcomes.values() if o.unknown), None))


async def fan_out(
    walker: "Walker", step: model.ParallelStep, frame: Frame
) -> tuple[Outcome, dict[str, Outcome]]:
    steps = step.steps
    ended = await _pool(
        walker,
        len(steps),
        step.most or len(steps),
        step.require,
        frame,
        lambda i: walker.step(steps[i], frame, Outcome()),
    )
    outcomes = {inner.node: outcome for inner, outcome in zip(steps, ended, strict=True)}
    gathered = _gathered(walker, outcomes, step.require, frame)
    if gathered.error and not step.node:  # the workflow's output is the join's, and there is none
        gathered = gathered._replace(output=None)
    return gathered, outcomes


def _items(step: model.ForEachStep, frame: Frame) -> list[Any]:
    items = evaluate(step.items, frame.names)
    if not isinstance(items, list):
        gave = shorten(as_text([items])[1:-1], 80)
        raise RunError("expression", f"`{step.items.source}` must give a list, but gave {gave}")
    if len(items) > model.MOST_ITEMS:
        said = f"gave {len(items):,} items, over the limit of {model.MOST_ITEMS:,}"
        raise RunError("expression", f"`{step.items.source}` {said}; give it fewer")
    return items


async def _for_each(walker: "Walker", step: model.ForEachStep, name: str, frame: Frame) -> Outcome:
    items = _items(step, frame)
    numbers = walker.run.history.item_numbers(name, items)
    previous = _outputs(step.steps, {})

    async def one(index: int) -> Outcome:
        nonlocal previous
        number, item = numbers[index], items[index]
        walker.run.recorder.emit(
            events.ItemStarted(number, walker.run.recorder.for_event(item), item_digest(item)), name
        )
        inner = _pass(frame, name, number, previous).seeing(item=item)
        if step.most > 1:
            inner = inner._replace(sessions=dict(frame.sessions))
        outcome, ended = await walker.sequence(step.steps, inner)
        previous = _outputs(step.steps, ended)
        return outcome

    ended = await _pool(walker, len(items), step.most, step.require, frame.under(name), one)
    outcomes = dict(zip(map(str, numbers), ended, strict=True))
    return _gathered(walker, outcomes, step.require, frame.under(name), items)


async def _branch(walker: "Walker", step: model.BranchStep, name: str, frame: Frame) -> Outcome:
    for number, (condition, steps) in enumerate(step.arms, 1):
        if condition is None or walker.condition(condition, "branch", name, step.site, frame):
            walker.run.history.check_arm(name, number, steps)
            walker.run.recorder.emit(events.BranchTaken(number, step.site), name)
            outcome, _ = await walker.sequence(steps, frame.under(name))
            return outcome if outcome.stops else Outcome(outcome.output, unknown=outcome.unknown)
    walker.run.recorder.emit(events.BranchTaken(None, step.site), name)
    return Outcome()


async def _repeat(walker: "Walker", step: model.RepeatStep, name: str, frame: Frame) -> Outcome:
    run = walker.run
    last, stopped, number = _outputs(step.steps, {}), "max", 0
    for number in range(1, step.most + 1):
        run.recorder.emit(events.PassStarted(number), name)
        inner = _pass(frame, name, number, last)
        outcome, ended = await walker.sequence(step.steps, inner)
        last = _outputs(step.steps, ended)
        try:
            if outcome.error and outcome.stops:
                raise outcome.error
            if _until_holds(walker, step, name, inner, ended):
                stopped = "until"
                break
        except RunError as error:
            run.recorder.emit(events.LoopStopped(number, error.status, step.site), name)
            return Outcome(error=error)
    if isinstance(last, Unknown):
        return Outcome(unknown=last.step)
    run.recorder.emit(events.LoopStopped(number, stopped, step.site), name)
    output = {"passes": number, "stopped": stopped, "last": last}
    return Outcome(output, _exhausted(step) if stopped == "max" else None)


def _until_holds(
    walker: "Walker", step: model.RepeatStep, name: str, frame: Frame, ended: Mapping[str, Outcome]
) -> bool:
    if step.until is None:
        return False
    after = frame.seeing(steps=frame.names["steps"] | for_expressions(ended))
    return walker.condition(step.until, "until", name, step.site, after)


def _exhausted(step: model.RepeatStep) -> RunError | None:
    if step.until is None or step.on_exhausted == "continue":
        return None
    passes = "1 pass" if step.most == 1 else f"{step.most:,} passes"
    said = f"`{step.until.source}` was still false after {passes}"
    return RunError("exhausted", f"{said}; raise max, or set on_exhausted: continue")
