"""What a step that holds other steps may ask of the walker, and the functions that both use."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Protocol

from agister.engine.context import RunContext
from agister.engine.limits import Limits
from agister.engine.steps.scope import Frame, Outcome
from agister.plan import model
from agister.plan.expressions.evaluate import holds
from agister.plan.expressions.parser import Expression
from agister.plan.expressions.references import values_read
from agister.record import events

StepRunner = Callable[[str, Frame], Awaitable[Outcome]]  # takes the step's full name


class StepHost(Protocol):
    run: RunContext

    async def run_step(
        self, step: model.Step, frame: Frame, previous: Outcome | None = None
    ) -> Outcome:
        """Run and record a step, with its `if` and `on_failure`. A failure is in the outcome."""

    async def run_with(self, step: model.BaseStep, frame: Frame, runner: StepRunner) -> Outcome:
        """Do the same for a step that the engine adds, and that has a runner of its own."""

    def within(self, fork: RunContext) -> "StepHost":
        """Return the host for the steps in a fork."""


async def wait_to_start(run: RunContext, name: str, limits: Limits) -> None:
    """Wait until no pause or hold keeps the step back. Raises if its limits have stopped."""
    await asyncio.sleep(0)  # or a loop of skipped steps would keep out timeouts and signals
    limits.check()
    if await run.control.unpaused(limits, name):
        run.ignored.is_in_doubt = True
        await run.tracker.look_again(name)


def condition_holds(
    run: RunContext, expression: Expression, field: str, name: str, site: str, frame: Frame
) -> bool:
    """Evaluate and record an `if`, an `until` or the condition of a branch's arm."""
    result = holds(expression, frame.names)
    read = values_read(expression, frame.names)
    values = {key: run.recorder.for_event(value) for key, value in read.items()}
    run.recorder.emit(
        events.ConditionEvaluated(field, expression.source, values, result, site), name
    )
    return result
