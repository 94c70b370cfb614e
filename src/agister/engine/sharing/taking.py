"""Leave a run as it would be had it made a shared call itself."""

from agister.engine.context import RunContext
from agister.engine.history import EarlierCall
from agister.engine.limits import Limits
from agister.engine.sharing.side_effects import repeat_side_effects
from agister.plan.model import CallStep, CommandStep


async def catch_up_with(run: RunContext, recorded: EarlierCall, limits: Limits) -> None:
    """Write the call's files at once, and count its money and time against the limits."""
    call = recorded.call
    if run.request.resume is None:  # otherwise the files are there already
        await run.tracker.sync_worktree(call.step)
        await run.tracker.between_moves(lambda: repeat_side_effects(run.workspace.root, recorded))
    run.progress.any_program_ran = True
    paid = call.saved.cost if call.saved else call.result.cost
    seconds = call.saved.seconds if call.saved else call.result.timing.seconds
    working = (s for s in run.recorder.record.steps if s.kind in (CallStep.kind, CommandStep.kind))
    # The time of steps that run together must not add up, so only the last of them counts.
    is_last = not any(state.status == "running" for state in working)
    limits.carry_in_all(paid.known_usd, (seconds or 0) if is_last else 0)
