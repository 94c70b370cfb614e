"""Run steps at the same time, and combine their outcomes."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial
from typing import Any, TypeVar

from agister.engine.context import RunContext
from agister.engine.errors import without_flags
from agister.engine.limits import Limits
from agister.engine.steps.host import StepHost
from agister.engine.steps.scope import Frame, Outcome, first_unknown
from agister.plan import model
from agister.record import events

T = TypeVar("T")


async def run_parallel(
    host: StepHost, step: model.ParallelStep, frame: Frame
) -> tuple[Outcome, dict[str, Outcome]]:
    """Return the combined outcome, and the outcome of each step by its node."""
    ended = await run_many(
        host.run,
        frame.limits,
        step.steps,
        lambda inner: host.run_step(inner, frame),
        step.max_parallel or len(step.steps),
        partial(fails_group, host.run, step.require, frame),
    )
    outcomes = {inner.node: outcome for inner, outcome in zip(step.steps, ended, strict=True)}
    combined = combine(host.run, outcomes, step.require, frame)
    if combined.error and not step.node:  # a fan_out's output is its join's, which will not run
        combined = combined._replace(output=None)
    return combined, outcomes


async def run_many(
    run: RunContext,
    limits: Limits,
    items: Sequence[T],
    start: Callable[[T], Awaitable[Outcome]],
    max_parallel: int,
    is_fatal: Callable[[Outcome], bool],
) -> list[Outcome]:
    """Run `start` on each item, and return the outcomes in the items' order.

    After a fatal outcome, those under way finish and the rest are skipped.
    """
    outcomes = [Outcome(skipped=True)] * len(items)
    waiting = iter(range(len(items)))
    has_failed, workers = False, min(max_parallel, len(items))

    async def worker(index: int | None) -> None:
        nonlocal has_failed, workers
        while index is not None:
            outcomes[index] = await start(items[index])
            has_failed |= is_fatal(outcomes[index])
            if outcomes[index].error and not has_failed:
                await run.recorder.sync()
            index = None if has_failed else next(waiting, None)
        workers -= 1
        if workers:  # the last one is the caller's own branch
            limits.add_branches(-1)

    limits.add_branches(max(workers - 1, 0))
    async with asyncio.TaskGroup() as group:
        for _ in range(workers):
            group.create_task(worker(next(waiting)))
    return outcomes


def fails_group(run: RunContext, require: str, frame: Frame, outcome: Outcome) -> bool:
    """Return whether the group can no longer succeed. If so, withdraw its open approvals."""
    if not (outcome.error and outcome.stops):
        return False
    if require == "any" and frame.limits.can_go_on_after(outcome.error):
        return False
    run.control.withdraw(frame.prefix)
    return True


def combine(
    run: RunContext,
    outcomes: Mapping[str, Outcome],
    require: str,
    frame: Frame,
    items: list[Any] | None = None,
) -> Outcome:
    """Make a group's outcome, whose output lists those of its steps or `items`."""
    entries = []
    for index, (node, outcome) in enumerate(outcomes.items()):
        stored = run.recorder.stored(outcome.error)
        error = stored and {"class": stored.kind, "message": stored.message}
        entry = {"node": node, "status": outcome.status, "output": outcome.output, "error": error}
        entries.append(entry if items is None else entry | {"item": items[index]})
    failed = {node: each.error for node, each in outcomes.items() if each.error and each.stops}
    fatal = [failure for failure in failed.values() if not frame.limits.can_go_on_after(failure)]
    none_completed = not any(outcome.status == "completed" for outcome in outcomes.values())
    if failed and (fatal or require == "all" or none_completed):
        # A withdrawn approval is cancelled, and is not the cause.
        cause = min(failed.values(), key=lambda failure: failure.kind == "cancelled")
        return Outcome(entries, fatal[0] if fatal else cause)
    for node, failure in failed.items():
        name = frame.prefix + node
        run.recorder.emit(events.StepTolerated(), name)
        why = without_flags(failure)
        run.recorder.warn(f"did not complete, so the run goes on without it: {why}", name)
    return Outcome(entries, unknown=first_unknown(outcomes.values()))
