"""Apply a run's result to a worktree: three-way, all or nothing, and never to HEAD or the index."""

import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec import Struct

from agister.archive.fork_edits import edits_in_fork
from agister.common.advice import verify_advice
from agister.common.errors import AgisterError, Fix, path_trouble
from agister.common.files import require_directory
from agister.common.processes.process_tree import ProcessTree
from agister.common.text import listing
from agister.engine.workspace.workspace import Workspace
from agister.operations.apply.choice import ApplyRefused, choose_fork, doubts_about
from agister.operations.apply.files import FileMove
from agister.operations.apply.merges import Merges
from agister.record.model import Fork, Record, checkout_to_apply_in, step_of_fork
from agister.record.run_folder import DamagedFile, RunFolder
from agister.record.store import Store, is_run_id
from agister.worktree.git import Repository, find_repository
from agister.worktree.holds import Hold, holders
from agister.worktree.merge import Conflict
from agister.worktree.replace_files import InTheWay, Swap

_RELEASE_SECONDS = 5.0  # a runner keeps its hold for a moment after its run has ended


class Applied(Struct, kw_only=True):
    run_id: str
    step: str | None  # the try or entry, in full
    path: str  # the worktree
    outcome: str = "unchanged"  # or applied, or conflict
    reason: str | None = None  # why nothing was changed
    files_changed: list[str] = []
    conflicts: list[str] = []
    undone: str | None = None  # the try that was taken back
    exact: bool = False  # the worktree now has the very content that the run, or the step, left
    saved: str | None = None  # a folder with the uncommitted files that were merged into
    warnings: list[str] = []


def apply_run(
    store: Store,
    run: RunFolder,
    *,
    step: str | None = None,
    directory: Path | None = None,
    unverified: bool = False,
) -> Applied:
    """Apply a run, or one of its tries or isolated entries. A conflict is an outcome."""
    record = run.record
    fork = choose_fork(store, record, step, unverified=unverified)
    repository = _repository(store, run, directory)
    name = step_of_fork(fork.name)
    applied = Applied(run_id=record.run_id, step=name, path=str(repository.root))
    if edited := edits_in_fork(store.home, run, fork):
        cause = f"later edits to {edited} in the fork {fork.path} are not applied"
        applied.warnings.append(f"{cause}, as no patch holds them; copy them from there")
    if fork.patch is None and fork.files is None:
        applied.reason = f"{name or 'the run'} changed nothing"
        return applied
    try:
        with _held(store, repository, _safe_id(record)), tempfile.TemporaryDirectory() as scratch:
            applied.warnings += _undo_unfinished_move(repository)
            workspace = Workspace(repository.root, repository)
            workspace.open(Path(scratch), lambda path: False, writes=True)
            _apply(run, fork, workspace, store.home, applied)
    except Conflict as conflict:
        applied.outcome, applied.conflicts = "conflict", conflict.paths
        applied.reason = conflict.cause
    except InTheWay as error:
        fixes = [fix for fix in error.fixes if fix.option != "reuse"]
        raise ApplyRefused(f"{error.cause}, so nothing was changed", *fixes) from None
    except DamagedFile as error:
        raise AgisterError(error.cause, verify_advice(run.folder), category="failed") from None
    except OSError as error:
        cause = f"nothing was changed: {path_trouble(error)}"
        raise AgisterError(cause, category="failed") from None
    return applied


def _apply(run: RunFolder, fork: Fork, workspace: Workspace, home: Path, applied: Applied) -> None:
    now, place = workspace.on_disk, run.record.in_place
    assert now
    merges = Merges(run, workspace, now)
    target = merges.plan(fork)
    move = FileMove(run, workspace, merges.changes, (now, target))
    if move.paths:
        saved = move.save_uncommitted(home, _safe_id(run.record))
        if workspace.content.take() != now:
            raise ApplyRefused("the worktree was edited meanwhile", "apply the run again")
        move.make()
        applied.outcome, applied.files_changed = "applied", move.paths
        applied.saved = str(saved) if saved else None
        applied.undone = merges.undone
    else:
        applied.reason = "the worktree has these changes already"
    merges.note_taken()
    differing = set(workspace.changed(fork.result if fork.patch else fork.base, target))
    applied.exact = differing <= set(place.set_aside if place else ())
    for each in (change.fork for change in merges.changes if not change.is_undone):
        applied.warnings += doubts_about(run.record, each)
    applied.warnings += move.warnings()


def _safe_id(record: Record) -> str:
    """Return the run's id as a file name. An export may have any text there."""
    return record.run_id if is_run_id(record.run_id) else "export"


def _repository(store: Store, run: RunFolder, directory: Path | None) -> Repository:
    """Return the worktree of `directory`, else the current one, else a stored run's own."""
    places = [directory or Path.cwd()]
    require_directory(places[0])
    own = checkout_to_apply_in(run.record)
    if directory is None and own and run.folder.parent == store.runs:
        places.append(Path(own))
    for place in places:
        if place.is_dir() and (repository := find_repository(place.resolve())):
            return repository
    cause = f"{places[0].resolve()} is in no git worktree"
    raise ApplyRefused(cause, Fix("name one with {option}", "dir"), field="dir")


@contextmanager
def _held(store: Store, repository: Repository, run_id: str) -> Iterator[None]:
    """Hold the worktree as a writer, in the name of the run that is applied."""
    hold, deadline = Hold(repository, run_id, writes=True), time.monotonic() + _RELEASE_SECONDS
    while busy := hold.try_take():
        live = [holder.run_id for holder in holders(busy) if holder.alive]
        if not all(map(store.has_ended, live)) or time.monotonic() > deadline:
            names = listing(f"run {name}" for name in live) or "a process that an earlier run left"
            raise ApplyRefused(f"{busy.root} is in use by {names}", "wait for that to end")
        time.sleep(0.05)
    try:
        for holder in holders(repository):
            if holder.writes and not holder.alive and (left := ProcessTree(holder.run_id).end()):
                cause = f"run {holder.run_id} left processes that cannot be ended"
                raise ApplyRefused(f"{cause} ({listing(map(str, left))})", "end them first")
        yield
    finally:
        hold.release()


def _undo_unfinished_move(repository: Repository) -> Iterator[str]:
    undone, cause = Swap.undo_unfinished(repository), "an earlier command died as it replaced files"
    if undone.paths:
        yield f"{cause}; {listing(undone.paths)} was first put back"
    for path, older in undone.edited.items():
        yield f"{cause}; {path} was edited since and stays, and what it held is in {older}"
