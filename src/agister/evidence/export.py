"""Copy runs out of the store, byte for byte."""

import filecmp
import os
import resource
import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

from agister.common.errors import AgisterError, reason
from agister.common.locks import try_lock
from agister.common.text import count
from agister.evidence.damage import damage_in
from agister.record.log import EVENTS
from agister.record.store import Store
from agister.record.types import LIVE


class ExportRefused(AgisterError):
    exit_code = 3


class Exported(NamedTuple):
    run_id: str
    outcome: str  # copied, kept, REFUSED or FAILED
    detail: str


def export_runs(
    store: Store, names: list[str], to: Path | None, checkpoint: Callable[[], None]
) -> Iterator[Exported]:
    """Raises before anything is written, unless every run can be held.

    `checkpoint` may raise to stop the export. It is never called between placing a copy and
    reporting it.
    """
    target = _target(store, to)
    _allow_open_files(len(names) + 64)
    with ExitStack() as everything:
        holds: dict[str, ExitStack] = {}
        for name in names:
            try:
                run_id = store.find(name)
            except AgisterError as error:
                raise ExportRefused(str(error)) from None
            if run_id not in holds:
                holds[run_id] = everything.enter_context(_held(store, run_id))
        for run_id, hold in holds.items():
            with hold:
                exported = _export(store.folder(run_id), target / run_id, checkpoint)
            yield exported


def _target(store: Store, to: Path | None) -> Path:
    if to is None:
        raise ExportRefused("no destination is given; name a directory with --to")
    if not to.is_dir():
        state = "is not a directory" if to.exists() else "does not exist"
        raise ExportRefused(f"{to} {state}; give --to a directory that exists")
    if to.resolve().is_relative_to(store.runs.resolve()):
        raise ExportRefused(f"{to} is in the run store; give --to a directory outside {store.runs}")
    return to


def _allow_open_files(number: int) -> None:
    """Each hold is an open file, and the usual soft limit on macOS is 256."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 < soft < number:
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (number, hard))


def _held(store: Store, run_id: str) -> ExitStack:
    with ExitStack() as hold:
        try:
            file = hold.enter_context((store.folder(run_id) / EVENTS).open("rb"))
        except OSError as error:
            raise ExportRefused(f"run {run_id} cannot be read ({reason(error)})") from None
        if not try_lock(file.fileno(), exclusive=False):
            live = store.read(run_id).status in LIVE
            state = "is still running" if live else "is being recovered by another process"
            raise ExportRefused(f"run {run_id} {state}; export it when that is done")
        return hold.pop_all()


def _export(source: Path, place: Path, checkpoint: Callable[[], None]) -> Exported:
    checkpoint()
    run_id = source.name
    partial = place.with_name(f"{run_id}.partial-{os.urandom(4).hex()}")
    try:
        if os.path.lexists(place):
            if differing := _difference(source, place):
                return Exported(
                    run_id, "REFUSED", f"{differing} differs, and a copy is never overwritten"
                )
            damage = damage_in(place)
            return Exported(
                run_id, "FAILED" if damage else "kept", damage or f"{place} is identical"
            )
        files = _files(source)
        partial.mkdir(mode=0o700)
        for name in files:
            checkpoint()
            if not _is_regular(source / name):
                return Exported(run_id, "FAILED", f"{name} is not a regular file")
            _copy(source / name, partial / name)
        if damage := damage_in(partial):
            return Exported(run_id, "FAILED", damage)
        size = sum((partial / name).stat().st_size for name in files)
        checkpoint()
        partial.rename(place)
        return Exported(run_id, "copied", f"{count(len(files), 'file')}, {count(size, 'byte')}")
    except OSError as error:
        return Exported(run_id, "FAILED", reason(error))
    except AgisterError as error:
        return Exported(run_id, "FAILED", str(error).replace(str(partial), str(source)))
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def _files(folder: Path) -> list[Path]:
    found = (path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir())
    return sorted(path.relative_to(folder) for path in found)


def _is_regular(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()


def _copy(source: Path, target: Path) -> None:
    target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with source.open("rb") as original, target.open("xb") as copy:
        shutil.copyfileobj(original, copy)
        copy.flush()
        os.fsync(copy.fileno())
    shutil.copymode(source, target)


def _difference(source: Path, copy: Path) -> Path | None:
    if copy.is_symlink() or not copy.is_dir():  # a link back into the store is no copy
        return copy
    for name in sorted({*_files(source), *_files(copy)}):
        both = _is_regular(source / name) and _is_regular(copy / name)
        if not both or not filecmp.cmp(source / name, copy / name, shallow=False):
            return copy / name
    return None
