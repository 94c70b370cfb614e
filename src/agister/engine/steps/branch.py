"""Run the first arm of a branch whose condition holds."""

from agister.engine.steps.host import StepHost, condition_holds
from agister.engine.steps.scope import Frame, Outcome
from agister.engine.steps.sequence import run_sequence
from agister.plan import model
from agister.record import events


async def run_branch(host: StepHost, step: model.BranchStep, name: str, frame: Frame) -> Outcome:
    run = host.run
    for number, (condition, steps) in enumerate(step.arms, 1):
        if condition is None or condition_holds(run, condition, "branch", name, step.site, frame):
            run.history.check_arm(name, number, steps)
            run.recorder.emit(events.BranchTaken(number, step.site), name)
            outcome, _ = await run_sequence(host, steps, frame.under(name))
            return outcome if outcome.stops else Outcome(outcome.output, unknown=outcome.unknown)
    run.recorder.emit(events.BranchTaken(None, step.site), name)
    return Outcome()
