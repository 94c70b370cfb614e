"""Remove the forks that stopped runs have kept, but none that a live or a staying run has.

The unit is a folder `forks/<id>`. It belongs to the run with that id and to those that resumed it.
"""

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from msgspec import Struct, structs

from agister.archive.fork_edits import edits_in_fork
from agister.common.errors import reason
from agister.common.locks import FORKS_LOCK, is_owned, try_lock
from agister.common.processes.process_tree import ProcessTree
from agister.common.text import listing
from agister.record.index.entries import Filter
from agister.record.index.query import find_runs
from agister.record.model import Fork
from agister.record.run_folder import RunFolder, readable_runs
from agister.record.store import Store, is_run_id
from agister.worktree.checkout.fork import remove_fork

_HIDDEN = ".deleted-"
_IN_USE = "a live run works there"


class ForkRemoval(Struct, kw_only=True):
    path: str
    runs: list[str]  # those that it belongs to, oldest first
    bytes: int = 0
    outcome: str = "planned"  # as for a run
    reason: str | None = None
    warnings: list[str] = []  # of work that only this folder holds


def plan_removals(
    store: Store, run_ids: Collection[str], *, unowned_before: datetime | None = None
) -> list[ForkRemoval]:
    """Plan to remove these runs' forks, and those of no run that were made before that time."""
    cutoff = f"{unowned_before.astimezone(UTC):%Y%m%dT%H%M%SZ}" if unowned_before else ""
    return [
        _planned(store, folder, owners, run_ids)
        for folder, owners in _owners(store).items()
        if any(run_id in run_ids for run_id in owners)
        or (not owners and folder.name[:16] <= cutoff)
    ]


def _owners(store: Store) -> dict[Path, list[str]]:
    """Map each folder to the stored run that began it and those that went on in it, in order."""
    names = sorted(folder.name for folder in store.home.glob("forks/*") if is_run_id(folder.name))
    owners = {name: [name] if store.folder(name).is_dir() else [] for name in names}
    entries = find_runs(store, Filter()).entries[::-1] if names else []
    resumes = (e for e in entries if "resumed_from" in e.links and e.run_id[:16] >= names[0][:16])
    for record, _ in readable_runs(store, (e.run_id for e in resumes if e.status != "refused")):
        # By its paths too, since the run that it resumed may have been deleted.
        named = {part for fork in record.forks for part in Path(fork.path).parts[-3:-2]}
        for name, runs in owners.items():
            if name != record.run_id and (name in named or record.request.resume in runs):
                runs.append(record.run_id)
    return {store.home / "forks" / name: runs for name, runs in owners.items()}


def _planned(store: Store, folder: Path, owners: list[str], going: Collection[str]) -> ForkRemoval:
    removal = ForkRemoval(path=str(folder), runs=owners)
    if is_owned(folder / FORKS_LOCK):
        removal.outcome, removal.reason = "kept", _IN_USE
    elif staying := [run_id for run_id in owners if run_id not in going]:
        removal.outcome, removal.reason = "kept", f"run {staying[-1]} has them too"
    else:
        removal.bytes = size_of(folder)
        runs = list(readable_runs(store, owners))
        if checkouts := list(_unrecorded(store.home, folder, runs)):
            names = listing(str(checkout.relative_to(folder)) for checkout in checkouts)
            removal.warnings = [
                f"no patch holds all that was done in {names}; this is the only copy"
            ]
    return removal


def _unrecorded(home: Path, folder: Path, runs: list[RunFolder]) -> Iterator[Path]:
    """Yield the checkouts whose changes these runs, which come oldest first, have not saved."""
    is_saved: dict[tuple[str, ...], bool] = {}
    last: dict[tuple[str, ...], tuple[RunFolder, Fork]] = {}
    for run in runs:
        record = run.record
        for fork in record.forks:
            place = Path(fork.path).parts[-2:]
            writers = (c for c in record.calls if c.writes and c.workspace == fork.name)
            is_unused = not any(writers) and is_saved.get(place, True)
            is_saved[place] = fork.result is not None or is_unused
            if fork.result:
                last[place] = run, fork
    for git_dir in sorted(folder.glob("*/*/.git")) if not folder.is_symlink() else ():
        place = git_dir.parent.parts[-2:]
        if not is_saved.get(place) or (place in last and edits_in_fork(home, *last[place])):
            yield git_dir.parent


def size_of(folder: Path) -> int:
    total = 0
    for parent, _, names in os.walk(folder) if not folder.is_symlink() else ():
        with suppress(OSError):
            total += sum(Path(parent, name).lstat().st_size for name in names)
    return total


def remove_planned(
    store: Store, plan: list[ForkRemoval], run_ids: Collection[str]
) -> list[ForkRemoval]:
    """Remove what was planned, unless a run other than these has come to have it."""
    owners = _owners(store) if plan else {}
    try:
        return [
            _remove(store, each, owners.get(Path(each.path), []), run_ids)
            if each.outcome == "planned"
            else each
            for each in plan
        ]
    finally:
        for hidden in store.home.glob(f"forks/{_HIDDEN}*"):  # of a removal that was killed
            with suppress(OSError):
                remove_fork(hidden)


def _remove(
    store: Store, removal: ForkRemoval, owners: list[str], going: Collection[str]
) -> ForkRemoval:
    folder = Path(removal.path)
    hidden = folder.with_name(f"{_HIDDEN}{folder.name}-{os.urandom(3).hex()}")
    try:
        with _locked(folder) as is_free:
            if why := _why_it_stays(store, owners, going) if is_free else _IN_USE:
                return structs.replace(removal, outcome="refused", reason=f"{folder} stays: {why}")
            with suppress(FileNotFoundError):  # another caller was quicker
                folder.rename(hidden)  # so that a resume never meets half a checkout
            remove_fork(hidden)
    except OSError as error:
        why = f"{folder} could not be removed in full ({reason(error)}); check its permissions"
        return structs.replace(removal, outcome="failed", reason=why)
    return structs.replace(removal, outcome="deleted")


def _why_it_stays(store: Store, owners: list[str], going: Collection[str]) -> str | None:
    for run_id in owners:
        if run_id not in going or store.is_live(run_id):
            return f"run {run_id} has it"
    for run_id in filter(lambda run_id: store.scratch(run_id).is_dir(), owners):
        if survivors := ProcessTree(run_id).end():
            return (
                f"run {run_id} left processes that cannot be ended ({listing(map(str, survivors))})"
            )
    return None


@contextmanager
def _locked(folder: Path) -> Iterator[bool]:
    """Lock the folder as a run does, and yield whether that succeeded."""
    if folder.is_symlink() or not folder.is_dir():
        yield True
        return
    descriptor = os.open(folder / FORKS_LOCK, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
    try:
        yield try_lock(descriptor, exclusive=True)
    finally:
        os.close(descriptor)
