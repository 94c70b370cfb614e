"""Take the hold that keeps other runs out of a worktree, waiting for it if asked to."""

from contextlib import ExitStack

from agister.common.errors import Fix, RunError
from agister.common.processes.guardian import guarded
from agister.common.text import listing
from agister.engine.admission.lost_runs import POLL, clear_notes, finish_lost_runs
from agister.engine.context import PendingRun
from agister.engine.limits import Limits
from agister.record import events
from agister.worktree.holds import Hold, holders, worktree_id

UNHELD = ".watcher"  # ends the name of a note whose run keeps nobody out
_SLOWEST_POLL = 0.5
_GUARDIAN_SECONDS = 5.0  # a dead runner's guardian keeps the hold while it ends what was left


async def enter_worktree(
    run: PendingRun, hold: Hold | None, limits: Limits, held: ExitStack
) -> None:
    """Take the hold, start the guardian, and finish lost runs. `held` keeps the first two."""
    roots, locks = set() if run.workspace.repository else {run.workspace.root}, []
    if hold and run.workspace.repository:
        held.callback(hold.release)
        await _acquire(run, hold, limits)
        run.workspace.worktree_id = worktree_id(run.workspace.repository)
        roots, locks = {other.root for other in (*hold.held, *hold.enclosing)}, hold.locks
    held.enter_context(guarded(run.recorder.run_id, locks))
    await finish_lost_runs(run, roots, limits)


async def _acquire(run: PendingRun, hold: Hold, limits: Limits) -> None:
    deadline = limits.clock.now() + _GUARDIAN_SECONDS
    waiting, pause = False, POLL
    while busy := hold.try_take():
        holding = (h for h in holders(busy) if h.note.suffix != UNHELD)
        live = [h for h in holding if h.alive and (h.writes or hold.writes)]
        is_working = any(not run.store.has_ended(holder.run_id) for holder in live)
        if is_working or limits.clock.now() > deadline:
            names = listing(
                f"run {h.run_id} ({'a writer' if h.writes else 'a reader'})" for h in live
            )
            cause = f"{busy.root} is in use by {names or 'a process that an earlier run left'}"
            if not run.request.wait:
                wait = Fix("wait for it with {option}", "wait")
                raise RunError("in_use", cause, wait, "use another worktree", field="dir")
            if not waiting:
                run.recorder.emit(events.RunWaiting(cause))
            waiting, pause = True, min(pause * 1.2, _SLOWEST_POLL)
        await limits.sleep(pause)
    for repository in (*hold.held, *hold.enclosing):
        await clear_notes(repository)
