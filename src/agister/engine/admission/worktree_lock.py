"""Take a run's hold, after clearing away what dead runners left."""

import os
from contextlib import suppress
from pathlib import Path

from agister.common.errors import RunError
from agister.common.locks import is_owned, try_lock
from agister.common.processes.process_tree import ProcessTree
from agister.common.text import listing
from agister.common.threads import in_thread
from agister.engine.context import PendingRun
from agister.engine.limits import Limits
from agister.engine.workspace.step_files import keep_for_lost_step
from agister.record import events
from agister.record.journal import Journal
from agister.record.log import codec
from agister.record.model import LIVE, Record
from agister.record.store import lost_event
from agister.worktree.git import Repository
from agister.worktree.holds import Hold, holders

UNHELD = ".watcher"  # ends the name of a note whose run keeps nobody out
_POLL, _SLOWEST_POLL = 0.05, 0.5  # a blocking flock could not be cancelled
_GUARDIAN_SECONDS = 5.0  # a dead runner's guardian keeps the hold while it ends what was left
_READER_SECONDS = 1.0


async def take_hold(run: PendingRun, hold: Hold, limits: Limits) -> None:
    patience = limits.clock.now() + _GUARDIAN_SECONDS
    waiting, pause = False, _POLL
    while busy := hold.try_take():
        holding = (h for h in holders(busy) if h.note.suffix != UNHELD)
        live = [h for h in holding if h.alive and (h.writes or hold.writes)]
        is_working = any(not run.store.has_ended(holder.run_id) for holder in live)
        if is_working or limits.clock.now() > patience:
            names = listing(
                f"run {h.run_id} ({'a writer' if h.writes else 'a reader'})" for h in live
            )
            said = f"{busy.root} is in use by {names or 'a process that an earlier run left'}"
            if not run.request.wait:
                raise RunError(
                    "in_use", f"{said}; wait for it with --wait, or use another worktree"
                )
            if not waiting:
                run.recorder.emit(events.RunWaiting(said))
            waiting, pause = True, min(pause * 1.2, _SLOWEST_POLL)
        await limits.sleep(pause)
    for repository in (*hold.held, *hold.enclosing):
        await clear_notes(repository)


async def clear_notes(repository: Repository) -> None:
    """Covers a run of another home whose guardian died with it."""
    for holder in holders(repository):
        if not holder.alive:
            survivors = await in_thread(ProcessTree(holder.run_id).end)
            if survivors and holder.writes:
                raise _cannot_end(holder.run_id, survivors)
            with suppress(OSError):
                holder.note.unlink()


def _cannot_end(run_id: str, survivors: list[int]) -> RunError:
    said = f"the worktree is in use: run {run_id} left processes that cannot be ended"
    return RunError("in_use", f"{said} ({listing(map(str, survivors))}); end them and run again")


async def reap(run: PendingRun, roots: set[Path], limits: Limits) -> None:
    """Finish this home's runs whose runner died. `roots` are the worktrees that `run` overlaps."""
    for run_id in run.recorder.store.unfinished():
        path = run.recorder.store.folder(run_id) / codec.EVENTS
        if run_id == run.recorder.run_id or is_owned(path):
            continue
        try:
            await _reap_one(run, run_id, roots, limits)
        except (
            FileNotFoundError,
            codec.DamagedRun,
        ):  # deleted or damaged: only its scratch is left
            await in_thread(ProcessTree(run_id).end)
            run.recorder.store.retire(run_id)
        except OSError:
            continue


def _wrote_in(record: Record, roots: set[Path]) -> bool:
    place = record.in_place
    return place is not None and place.hold == "exclusive" and Path(place.path) in roots


async def _reap_one(run: PendingRun, run_id: str, roots: set[Path], limits: Limits) -> None:
    folder = run.recorder.store.folder(run_id)
    replay = codec.Replay(folder)
    overlaps = _wrote_in(replay.to_end().record, roots)
    descriptor = os.open(replay.path, os.O_WRONLY | os.O_APPEND)
    try:
        patience = limits.clock.now() + _READER_SECONDS
        while not try_lock(descriptor, exclusive=True):
            if not overlaps or is_owned(replay.path):  # another caller is finishing it
                return
            if limits.clock.now() > patience and not run.request.wait:
                said = (
                    f"the worktree is in use: run {run_id} has not finished, and it is being read"
                )
                raise RunError("in_use", f"{said}; run again when its export is done")
            await limits.sleep(_POLL)
        if survivors := await in_thread(ProcessTree(run_id).end):
            if overlaps:
                raise _cannot_end(run_id, survivors)
            return
        journal = Journal(folder, descriptor, replay.to_end())
        if journal.record.status in LIVE:
            os.ftruncate(descriptor, replay.offset)  # drops a torn last line
            keep_for_lost_step(journal, run.recorder.store.scratch(run_id))
            journal.emit(lost_event())
            place = journal.record.in_place
            if place and Path(place.path) in roots:
                run.recorder.emit(events.WorktreeRunReaped(run_id))
        else:
            journal.snapshot()
        if journal.failure is None:
            run.recorder.store.retire(run_id)
    finally:
        os.close(descriptor)
