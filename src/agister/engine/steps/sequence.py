"""Run steps one after another."""

from collections.abc import Sequence

from agister.engine.steps.host import StepHost
from agister.engine.steps.parallel import run_parallel
from agister.engine.steps.scope import Frame, Outcome, for_expressions
from agister.plan import model


async def run_sequence(
    host: StepHost, steps: Sequence[model.Step], frame: Frame
) -> tuple[Outcome, dict[str, Outcome]]:
    """Return the outcome of the last step that ran, and the outcome of each by its node."""
    visible = dict(frame.names["steps"])
    frame = frame.seeing(steps=visible)
    last = previous = Outcome()
    ended: dict[str, Outcome] = {}
    for step in steps:
        if isinstance(step, model.ParallelStep) and not step.node:  # a fan_out
            previous, nodes = await run_parallel(host, step, frame)
        else:
            previous = await host.run_step(step, frame, previous)
            nodes = {step.node: previous}
        ended |= nodes
        visible |= for_expressions(nodes)
        last = last if previous.skipped else previous
        if previous.stops:
            break
    return last, ended
