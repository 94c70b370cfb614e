"""Delete runs from the store, but never one that is live, in use or being exported."""

import errno
import os
import re
import shutil
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime
from pathlib import Path

from msgspec import Struct, structs

from agister.archive.kept_forks import ForkRemoval, plan_removals, remove_planned
from agister.archive.manifest import files_in
from agister.archive.only_copies import only_copy_warnings
from agister.archive.replaced_files import CopiesRemoval, plan_copies, remove_copies
from agister.common.errors import AgisterError, reason
from agister.common.files import hex_of
from agister.common.locks import try_lock
from agister.common.processes.process_tree import ProcessTree
from agister.common.text import listing
from agister.knowledge.memory.index import forget_deleted_runs
from agister.record.index.entries import Entry, Filter, describe
from agister.record.index.query import find_runs, forget_deleted, runs_linked_to
from agister.record.log.reader import open_to_lock
from agister.record.model import LIVE, all_inputs
from agister.record.run_folder import RunFolder, readable_runs
from agister.record.store import NoSuchRun, Store, is_run_id

_HIDDEN = ".deleted-"
_READER_SECONDS = 0.3  # whoever asks whether a run is live has its lock for an instant
_EXIT_SECONDS = 5.0  # for a runner to let go of a run whose end it has recorded
_USES = {
    "goal": "takes its goal from it",
    "judgement": "answers its judgement",
    "continued_from": "continued it",
    "implementer": "fixed its change",
    "reused_from": "reused it",
    "resumed_from": "resumed it",
    "opened_from": "opened one of its sessions",
}


class DeleteRefused(AgisterError):
    category = "conflict"


class DeleteFailed(AgisterError):
    category = "failed"


class Deletion(Struct, kw_only=True):
    run_id: str
    workflow: str | None
    status: str
    bytes: int
    outcome: str = "planned"  # then deleted; or kept, refused or failed, with a reason
    reason: str | None = None
    warnings: list[str] = []


class DeletionPlan(Struct):
    runs: list[Deletion]
    forks: list[ForkRemoval]
    spared: list[str] = []  # the runs that lose their forks, and keep their records
    replaced: list[CopiesRemoval] = []


def plan_delete(
    store: Store, names: Iterable[str], open_goals: Collection[str], *, only_forks: bool = False
) -> DeletionPlan:
    """Plan to delete the named runs. Raises unless every one of them can be deleted."""
    _require_home(store)
    run_ids = list(dict.fromkeys(_id_in_store(store, name) for name in names))
    live = _live_runs(store)
    for run_id in run_ids:
        with _locked(store, run_id, live):
            pass
    forks = plan_removals(store, run_ids)
    if only_forks:
        return DeletionPlan([], forks, run_ids)
    entries = [describe(store.folder(run_id))[0] for run_id in run_ids]
    runs = _planned(store, entries, {})
    for entry, run in zip(entries, runs, strict=True):
        if (goal := entry.metadata.get("goal")) in open_goals:
            run.warnings.append(f"goal {goal} is unfinished, and may pay for this work again")
    return DeletionPlan(runs, forks)


def plan_prune(
    store: Store,
    fitting: Filter,
    before: datetime,
    open_goals: Collection[str],
    *,
    only_forks: bool = False,
) -> DeletionPlan:
    """Plan to delete the runs that started before then, oldest first. Some may be `kept`.

    Their forks go too, and if there is no filter, so do the forks of no run. The same holds
    for the files that an apply replaced before then. `open_goals` are the ids of unfinished goals.
    """
    entries, kept = _prunable(store, fitting, before, open_goals)
    run_ids = {entry.run_id for entry in entries} - kept.keys()
    forks = plan_removals(store, run_ids, unowned_before=before if fitting == Filter() else None)
    if only_forks:
        return DeletionPlan([], forks, sorted(run_ids))
    replaced = plan_copies(store.home, before, None if fitting == Filter() else run_ids)
    return DeletionPlan(_planned(store, entries, kept), forks, replaced=replaced)


def _prunable(
    store: Store, fitting: Filter, before: datetime, open_goals: Collection[str]
) -> tuple[list[Entry], dict[str, str]]:
    """Return the runs that fit, and why some of them must be kept."""
    _require_home(store)
    entries = find_runs(store, structs.replace(fitting, until=before)).entries[::-1]
    live, kept = _live_runs(store), {}
    for entry in entries:
        if entry.status == "newer":
            kept[entry.run_id] = "a later version of Agister wrote it; prune it with that one"
        elif entry.status in LIVE:
            kept[entry.run_id] = "it is still running"
        elif user := _user_of(entry.run_id, live):
            kept[entry.run_id] = f"run {user} is using it"
        elif (goal := entry.metadata.get("goal")) in open_goals:
            kept[entry.run_id] = f"goal {goal} is neither done nor cancelled"
        elif _is_in_unfinished_attempt(entry, store.home):
            kept[entry.run_id] = f"experiment {entry.metadata['experiment']} has yet to grade it"
    return entries, kept


def _is_in_unfinished_attempt(entry: Entry, home: Path) -> bool:
    """An attempt's checkout is removed once it has its receipt."""
    checkout = Path(entry.path or "/")
    is_attempt = "experiment" in entry.metadata and checkout.is_relative_to(home / "attempts")
    return is_attempt and checkout.exists()


def delete_planned(store: Store, plan: DeletionPlan) -> DeletionPlan:
    """Delete what was planned. Each run is checked again, as the user may have been slow."""
    try:
        runs = [_try_delete(store, run) if run.outcome == "planned" else run for run in plan.runs]
    finally:
        _clean_up(store)
    forks = remove_planned(store, plan.forks, set(plan.spared))
    return DeletionPlan(runs, forks, replaced=[remove_copies(each) for each in plan.replaced])


def delete_run(store: Store, run_id: str) -> None:
    """Delete one run at once. Raises NoSuchRun, DeleteRefused or DeleteFailed.

    Nobody is warned first, so forks with work that no patch holds are left for a prune.
    """
    _require_home(store)
    if not is_run_id(run_id) or not os.path.lexists(store.folder(run_id)):
        raise NoSuchRun(f"there is no run {run_id!r} in {store.runs}")
    forks = [folder for folder in plan_removals(store, [run_id]) if not folder.warnings]
    _delete(store, run_id)
    _clean_up(store)
    remove_planned(store, forks, ())


def _require_home(store: Store) -> None:
    if store.is_exported:
        cause = "only runs in home's store are deleted"
        raise AgisterError(cause, "remove an exported run's folder yourself")


def _id_in_store(store: Store, name: str) -> str:
    if "/" in name:
        cause = f"{name} is a path, and only runs in the store are deleted"
        raise AgisterError(cause, "give an id")
    return store.find(name)


def _planned(store: Store, entries: list[Entry], kept: dict[str, str]) -> list[Deletion]:
    deleted = {entry.run_id: entry for entry in entries if entry.run_id not in kept}
    warnings = {run_id: list(_losses(store, entry, deleted)) for run_id, entry in deleted.items()}
    for run_id, warning in only_copy_warnings(store, deleted):
        warnings[run_id].append(warning)
    linked = {entry.run_id: entry for entry in runs_linked_to(store, list(deleted))}
    for later in linked.values():
        for kind, run_id in later.links.items():
            if run_id in deleted and later.run_id not in deleted:
                use = _USES.get(kind, "links to it")
                warnings[run_id].append(f"run {later.run_id} {use}, and will name a missing run")
    return [
        Deletion(
            run_id=entry.run_id,
            workflow=entry.workflow,
            status=entry.status,
            bytes=_size(store.folder(entry.run_id)),
            outcome="kept" if entry.run_id in kept else "planned",
            reason=kept.get(entry.run_id),
            warnings=warnings.get(entry.run_id, []),
        )
        for entry in entries
    ]


def _losses(store: Store, entry: Entry, deleted: dict[str, Entry]) -> Iterator[str]:
    """Yield warnings of what deleting this run means for those that stay."""
    stay = {
        kind: run_id
        for kind, run_id in entry.links.items()
        if run_id not in deleted and is_run_id(run_id) and store.folder(run_id).is_dir()
    }
    if (earlier := stay.get("resumed_from")) and entry.status != "refused":
        yield f"it resumed run {earlier}, which can then be resumed again, repeating its work"
    if earlier := stay.get("continued_from") or stay.get("implementer"):
        cause = f"it continued run {earlier}, whose session will keep turns that no run shows"
        yield f"{cause}; start afresh rather than continue or reuse that run"
    if entry.status == "lost" and store.scratch(entry.run_id).is_dir():
        yield "processes that it left are ended; any changes that it made in the worktree stay"
    if entry.status == "newer":
        yield "a later version of Agister wrote it"


def _size(folder: Path) -> int:
    with suppress(OSError):
        if not folder.is_symlink():
            return sum((folder / name).lstat().st_size for name in files_in(folder))
    return 0


def _try_delete(store: Store, deletion: Deletion) -> Deletion:
    try:
        _delete(store, deletion.run_id)
    except (DeleteRefused, DeleteFailed) as error:
        outcome = "refused" if isinstance(error, DeleteRefused) else "failed"
        return structs.replace(deletion, outcome=outcome, reason=str(error))
    return structs.replace(deletion, outcome="deleted")


def _delete(store: Store, run_id: str) -> None:
    folder, hidden = store.folder(run_id), store.runs / f"{_HIDDEN}{run_id}-{os.urandom(3).hex()}"
    live = _live_runs(store)
    with _locked(store, run_id, live):
        _end_leftovers(store, run_id)
        cached = _cached_by(readable_runs(store, [run_id])) - _cached_by(live)
        try:
            with suppress(FileNotFoundError), store.changing(run_id):  # another caller was quicker
                folder.rename(hidden)
            with store.changing(run_id):
                _remove(hidden)
            for name in cached:
                _remove(store.home / "cache" / name)
        except OSError as error:
            cause = f"run {run_id} could not be removed in full ({reason(error)})"
            raise DeleteFailed(cause, f"check the permissions in {store.home}") from None


def _remove(path: Path) -> None:
    with suppress(FileNotFoundError):
        if path.is_symlink() or not path.is_dir():
            path.unlink()
        else:
            shutil.rmtree(path)


def _clean_up(store: Store) -> None:
    """Finish what a killed deletion left, and take the deleted runs' words out of the index."""
    for hidden in store.runs.glob(f"{_HIDDEN}*"):
        with suppress(OSError):
            _remove(hidden)
    forget_deleted(store)
    forget_deleted_runs(store)


@contextmanager
def _locked(store: Store, run_id: str, live: list[RunFolder]) -> Iterator[None]:
    if user := _user_of(run_id, live):
        raise DeleteRefused(f"run {run_id} is in use by run {user}", "wait for that one to end")
    with ExitStack() as held:
        try:
            log = held.enter_context(open_to_lock(store.folder(run_id)))
        except OSError as error:
            if error.errno not in (errno.ENOENT, errno.ENOTDIR, errno.EISDIR, errno.ELOOP):
                cause = f"run {run_id} may be live, for its log cannot be opened ({reason(error)})"
                raise DeleteRefused(cause, "check its permissions") from None
        else:
            _wait_for_lock(log.fileno(), store, run_id)
        yield


def _wait_for_lock(descriptor: int, store: Store, run_id: str) -> None:
    started = last_owned = time.monotonic()
    while not try_lock(descriptor, exclusive=True):
        if store.is_live(run_id):
            last_owned = time.monotonic()
            if not store.has_ended(run_id) or last_owned > started + _EXIT_SECONDS:
                raise DeleteRefused(f"run {run_id} is still running", "cancel it", "wait for it")
        elif time.monotonic() > last_owned + _READER_SECONDS:
            raise DeleteRefused(f"run {run_id} is being exported", "delete it when that is done")
        time.sleep(0.01)


def _end_leftovers(store: Store, run_id: str) -> None:
    """End the processes that a lost run left, as the next run would have done."""
    if not store.scratch(run_id).is_dir():
        return
    if survivors := ProcessTree(run_id).end():
        cause = f"run {run_id} left processes that cannot be ended"
        raise DeleteRefused(f"{cause} ({listing(map(str, survivors))})", "end them first")
    store.retire(run_id)


def _live_runs(store: Store) -> list[RunFolder]:
    return [run for run in readable_runs(store, store.unfinished()) if run.record.status in LIVE]


def _user_of(run_id: str, live: list[RunFolder]) -> str | None:
    """Find a live run that reuses, resumes or continues this one, and so still reads it."""
    for record, _ in live:
        request, continued = record.request, record.links.get("continued_from")
        if run_id in (request.reuse, request.resume, continued and continued.run):
            return record.run_id
    return None


def _cached_by(runs: Iterable[RunFolder]) -> set[str]:
    """Name their cached inputs by digest. A recorded path may be anything in a stranger's run."""
    inputs = (item for run in runs for item in all_inputs(run.record) if item.cache_path)
    names = {hex_of(item.digest) for item in inputs}
    return {name for name in names if re.fullmatch(r"[0-9a-f]{64}", name)}
