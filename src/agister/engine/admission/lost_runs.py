"""Record the end of runs whose runner died, and end the processes that they left."""

from contextlib import closing, suppress
from pathlib import Path

from agister.common.errors import RunError
from agister.common.processes.process_tree import ProcessTree
from agister.common.text import listing
from agister.common.threads import in_thread
from agister.engine.context import PendingRun
from agister.engine.limits import Limits
from agister.engine.workspace.step_files import save_for_lost_steps
from agister.record import events
from agister.record.log.codec import DamagedRun
from agister.record.log.reader import LogReader, UnreadableLog
from agister.record.model import LIVE, Record
from agister.record.store import lost_event
from agister.worktree.git import Repository
from agister.worktree.holds import holders

POLL = 0.05  # locks are polled, since a blocking flock could not be cancelled
_READER_SECONDS = 1.0  # how long to wait for an export that has the run's log locked


async def finish_lost_runs(run: PendingRun, roots: set[Path], limits: Limits) -> None:
    """Finish this home's runs whose runner died. `roots` are the worktrees that `run` overlaps."""
    store = run.recorder.store
    for run_id in store.unfinished():
        if run_id == run.recorder.run_id or store.is_live(run_id):
            continue
        try:
            await _finish(run, run_id, roots, limits)
        except UnreadableLog:
            continue
        except (FileNotFoundError, DamagedRun):  # only its scratch folder is left
            await in_thread(ProcessTree(run_id).end)
            store.retire(run_id)
        except OSError:
            continue


def _wrote_in(record: Record, roots: set[Path]) -> bool:
    place = record.in_place
    return place is not None and place.hold == "exclusive" and Path(place.path) in roots


async def _finish(run: PendingRun, run_id: str, roots: set[Path], limits: Limits) -> None:
    store = run.recorder.store
    overlaps = _wrote_in(LogReader(store.folder(run_id)).record(), roots)
    deadline = limits.clock.now() + _READER_SECONDS
    while (journal := store.take_over(run_id)) is None:
        if not overlaps or store.is_live(run_id):  # another caller is finishing it
            return
        if limits.clock.now() > deadline and not run.request.wait:
            cause = f"the worktree is in use: run {run_id} has not finished, and it is being read"
            raise RunError("in_use", cause, "run again when its export is done", field="dir")
        await limits.sleep(POLL)
    with closing(journal):
        if survivors := await in_thread(ProcessTree(run_id).end):
            if overlaps:
                raise _cannot_end(run_id, survivors)
            return
        if journal.record.status in LIVE:
            await in_thread(lambda: save_for_lost_steps(journal, store.scratch(run_id)))
            journal.emit(lost_event(journal.record))
            await journal.sync()
            place = journal.record.in_place
            if place and Path(place.path) in roots:
                run.recorder.emit(events.WorktreeRunReaped(run_id))
        else:
            journal.snapshot()
        if journal.failure is None:
            store.retire(run_id)


async def clear_notes(repository: Repository) -> None:
    """End the processes of dead holders and remove their notes.

    This covers a run of another home whose guardian died with it.
    """
    for holder in holders(repository):
        if not holder.alive:
            survivors = await in_thread(ProcessTree(holder.run_id).end)
            if survivors and holder.writes:
                raise _cannot_end(holder.run_id, survivors)
            with suppress(OSError):
                holder.note.unlink()


def _cannot_end(run_id: str, survivors: list[int]) -> RunError:
    cause = f"the worktree is in use: run {run_id} left processes that cannot be ended"
    pids = listing(map(str, survivors))
    return RunError("in_use", f"{cause} ({pids})", "end them and run again", field="dir")
