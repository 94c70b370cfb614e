"""Run a `for_each` or a `repeat`."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from agister.common.errors import RunError
from agister.common.jsonvalues import as_text
from agister.common.text import shorten
from agister.engine.replay.item_numbers import item_digest
from agister.engine.steps.host import StepHost, condition_holds
from agister.engine.steps.parallel import combine, fails_group, run_many
from agister.engine.steps.scope import Frame, Outcome, Unknown, first_unknown, for_expressions
from agister.engine.steps.sequence import run_sequence
from agister.plan import model
from agister.plan.expressions.evaluate import evaluate
from agister.record import events

_MAX_ITEMS = 10_000


async def run_for_each(host: StepHost, step: model.ForEachStep, name: str, frame: Frame) -> Outcome:
    run, items = host.run, _items(step, frame)
    numbers = run.history.item_numbers(name, items)
    previous = _outputs(step.steps, {})

    def announce(index: int) -> None:
        item = items[index]
        started = events.ItemStarted(
            numbers[index], run.recorder.for_event(item), item_digest(item)
        )
        run.recorder.emit(started, name)

    async def run_item(index: int, on: StepHost) -> Outcome:
        nonlocal previous
        number, item = numbers[index], items[index]
        inner = _pass_frame(frame, name, number, previous).seeing(item=item)
        if step.isolate or step.max_parallel > 1:
            inner = inner._replace(sessions={} if step.isolate else dict(frame.sessions))
        outcome, ended = await run_sequence(on, step.steps, inner)
        previous = _outputs(step.steps, ended)
        return outcome

    async def start(index: int) -> Outcome:
        announce(index)
        if group:
            return await group.run(str(numbers[index]), partial(run_item, index))
        return await run_item(index, host)

    group = None
    if step.isolate:
        from agister.engine.forks.isolate import IsolatedGroup

        await (group := IsolatedGroup(host, step, name, frame)).begin()
    is_fatal = partial(fails_group, run, step.require, frame.under(name))
    ended = await run_many(run, frame.limits, range(len(items)), start, step.max_parallel, is_fatal)
    outcomes = dict(zip(map(str, numbers), ended, strict=True))
    if group:
        await group.adopt(outcomes)
    return combine(run, outcomes, step.require, frame.under(name), items)


def _items(step: model.ForEachStep, frame: Frame) -> list[Any]:
    items = evaluate(step.items, frame.names)
    if not isinstance(items, list):
        gave = shorten(as_text([items])[1:-1], 80)
        raise RunError("expression", f"`{step.items.source}` must give a list, but gave {gave}")
    if len(items) > _MAX_ITEMS:
        cause = f"`{step.items.source}` gave {len(items):,} items, over the limit of {_MAX_ITEMS:,}"
        raise RunError("expression", cause, "give it fewer")
    return items


async def run_repeat(host: StepHost, step: model.RepeatStep, name: str, frame: Frame) -> Outcome:
    run = host.run
    last, stopped, number = _outputs(step.steps, {}), "max", 0
    for number in range(1, step.max_passes + 1):
        run.recorder.emit(events.PassStarted(number), name)
        inner = _pass_frame(frame, name, number, last)
        outcome, ended = await run_sequence(host, step.steps, inner)
        last = _outputs(step.steps, ended)
        after = inner.seeing(steps=frame.names["steps"] | for_expressions(ended))
        try:
            if outcome.error and outcome.stops:
                raise outcome.error
            if step.until and condition_holds(run, step.until, "until", name, step.site, after):
                stopped = "until"
                break
        except RunError as error:
            run.recorder.emit(events.LoopStopped(number, error.status, step.site), name)
            return Outcome(error=error)
    if isinstance(last, Unknown):
        return Outcome(unknown=last.step)
    run.recorder.emit(events.LoopStopped(number, stopped, step.site), name)
    output = {"passes": number, "stopped": stopped, "last": last}
    if stopped == "until" or step.until is None or step.on_exhausted == "continue":
        return Outcome(output)
    passes = "1 pass" if number == 1 else f"{number:,} passes"
    cause = f"`{step.until.source}` was still false after {passes}"
    return Outcome(output, RunError("exhausted", cause, "raise max", "set on_exhausted: continue"))


def _outputs(steps: list[model.Step], ended: Mapping[str, Outcome]) -> dict[str, Any]:
    """Return one pass's outputs by node, as `loop.previous` gives them."""
    if unknown := first_unknown(ended.values()):
        return Unknown(unknown, *(step.node for step in steps))
    return {step.node: ended[step.node].output if step.node in ended else None for step in steps}


def _pass_frame(frame: Frame, name: str, number: int, previous: dict[str, Any]) -> Frame:
    return frame.under(f"{name}/{number}").seeing(loop={"number": number, "previous": previous})
