"""What a step that holds other steps may ask of the walker, and the functions that both use."""

import asyncio
from typing import Protocol

from agister.common.errors import RunError
from agister.engine.context import RunContext
from agister.engine.errors import restated
from agister.engine.limits import Limits
from agister.engine.steps.scope import Frame, Outcome
from agister.engine.workspace.content_tracker import RevertPoint
from agister.plan import model
from agister.plan.expressions.evaluate import holds
from agister.plan.expressions.parser import Expression
from agister.plan.expressions.references import values_read
from agister.record import events


class StepHost(Protocol):
    run: RunContext

    async def run_step(
        self, step: model.Step, frame: Frame, previous: Outcome | None = None
    ) -> Outcome:
        """Run and record a step, with its `if` and `on_failure`. A failure is in the outcome."""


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


async def tolerate(
    run: RunContext, step: model.Step, name: str, failed: Outcome, mark: RevertPoint
) -> Outcome:
    """Let the run go on past a failed step, reverting to `mark` if its `on_failure` says so.

    If the revert is not possible, the outcome still `stops`.
    """
    reverts = step.on_failure == "revert" and step.writes
    if reverts:
        run.tracker.warn_of_deleted_repositories(mark, name)
    if reverts and (why := run.tracker.why_not_revert(mark)):
        run.recorder.warn(f"{why} during this step, so its changes cannot be taken back", name)
        return failed
    run.recorder.emit(events.StepTolerated(), name)
    try:
        if reverts:
            await run.tracker.revert(name, mark)
    except RunError as error:
        return Outcome(failed.output, restated(error, prefix=f"{failed.error}; ", step=name))
    how = "its changes were taken back and the run goes on" if reverts else "the run goes on"
    run.recorder.warn(f"did not complete, so {how}: {failed.error}", name)
    return failed._replace(tolerated=True)
