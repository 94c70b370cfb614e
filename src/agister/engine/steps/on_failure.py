"""Go on past a failed step, as its `on_failure` allows."""

from agister.common.errors import RunError
from agister.engine.context import RunContext
from agister.engine.errors import restated, without_flags
from agister.engine.steps.revert import RevertPoint
from agister.engine.steps.scope import Outcome
from agister.plan import model
from agister.record import events


async def tolerate(
    run: RunContext, step: model.BaseStep, name: str, failed: Outcome, mark: RevertPoint
) -> Outcome:
    """Let the run go on past a failed step, reverting to `mark` if its `on_failure` says so.

    If the revert is not possible, the outcome still `stops`.
    """
    assert failed.error
    await run.recorder.sync()
    failure = without_flags(failed.error)
    reverts = step.on_failure == "revert" and step.writes
    if reverts:
        mark.warn_of_deleted_repositories(name)
    if reverts and (why := mark.why_not_revert()):
        run.recorder.warn(f"{why} during this step, so its changes cannot be taken back", name)
        return failed
    run.recorder.emit(events.StepTolerated(), name)
    try:
        if reverts:
            await mark.revert(name)
    except RunError as error:
        return Outcome(failed.output, restated(error, prefix=f"{failure}; ", step=name))
    how = "its changes were taken back and the run goes on" if reverts else "the run goes on"
    run.recorder.warn(f"did not complete, so {how}: {failure}", name)
    return failed._replace(tolerated=True)
