"""Take the hold that keeps other runs out of a worktree, waiting for it if asked to."""

from contextlib import suppress

from agister.common.errors import Fix, RunError
from agister.common.processes.process_tree import ProcessTree
from agister.common.text import listing
from agister.common.threads import in_thread
from agister.engine.context import PendingRun
from agister.engine.limits import Limits
from agister.record import events
from agister.worktree.git import Repository
from agister.worktree.holds import Hold, holders

UNHELD = ".watcher"  # ends the name of a note whose run keeps nobody out
POLL, _SLOWEST_POLL = 0.05, 0.5  # a blocking flock could not be cancelled
_GUARDIAN_SECONDS = 5.0  # a dead runner's guardian keeps the hold while it ends what was left


async def take_hold(run: PendingRun, hold: Hold, limits: Limits) -> None:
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


async def clear_notes(repository: Repository) -> None:
    """End the processes of dead holders and remove their notes.

    This covers a run of another home whose guardian died with it.
    """
    for holder in holders(repository):
        if not holder.alive:
            survivors = await in_thread(ProcessTree(holder.run_id).end)
            if survivors and holder.writes:
                raise cannot_end(holder.run_id, survivors)
            with suppress(OSError):
                holder.note.unlink()


def cannot_end(run_id: str, survivors: list[int]) -> RunError:
    cause = f"the worktree is in use: run {run_id} left processes that cannot be ended"
    return RunError(
        "in_use", f"{cause} ({listing(map(str, survivors))})", "end them and run again", field="dir"
    )
