"""Copy runs out of the store: byte for byte, or without their secrets."""

import filecmp
import os
import resource
import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import BinaryIO

from msgspec import Struct

from agister.archive.manifest import files_in
from agister.archive.redacted_copy import RedactedCopy, files_with_secrets
from agister.archive.verify import IntegrityReport, verify_run
from agister.common.errors import AgisterError, reason
from agister.common.locks import try_lock
from agister.common.text import count, listing
from agister.record.log.reader import open_to_lock
from agister.record.model import LIVE, Redacted
from agister.record.run_folder import folder_named
from agister.record.store import Store, is_run_id, read_folder


class ExportRefused(AgisterError):
    category = "conflict"


class Exported(Struct):
    run_id: str
    outcome: str  # copied, kept, refused or failed
    detail: str
    path: str | None = None
    secrets: list[str] = []  # the files of a plain copy that seem to hold one
    redacted: Redacted | None = None


def export_runs(
    store: Store,
    names: list[str],
    to: Path | None,
    checkpoint: Callable[[], None],
    *,
    redact: bool = False,
) -> Iterator[Exported]:
    """Export each run. If any cannot be locked, raise before anything is written.

    `checkpoint` may raise to stop the export. It is never called between placing a copy and
    reporting it.
    """
    if to is None:
        raise ExportRefused("no destination is given; name a directory with --to")
    _check_target(store, to)
    _allow_open_files(len(names) + 64)
    with ExitStack() as all_locks:
        locks: dict[Path, BinaryIO] = {}
        for name in names:
            try:
                source = folder_named(store, name)
            except AgisterError as error:
                raise ExportRefused(str(error)) from None
            if to.resolve().is_relative_to(source.resolve()):
                raise ExportRefused(f"{to} is in the run's folder; give --to another directory")
            if source not in locks:
                locks[source] = all_locks.enter_context(_locked(source))
        for source, lock in locks.items():
            with lock:
                exported = _export(source, to, checkpoint, redact=redact)
            yield exported


def _check_target(store: Store, to: Path) -> None:
    if not to.is_dir():
        state = "is not a directory" if to.exists() else "does not exist"
        raise ExportRefused(f"{to} {state}; give --to a directory that exists")
    if to.resolve().is_relative_to(store.runs.resolve()):
        raise ExportRefused(f"{to} is in the run store; give --to a directory outside {store.runs}")


def _allow_open_files(number: int) -> None:
    """Raise the limit on open files: each lock is one, and macOS usually allows only 256."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 < soft < number:
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (number, hard))


def _locked(folder: Path) -> BinaryIO:
    try:
        lock = open_to_lock(folder)
    except OSError as error:
        raise ExportRefused(f"run {folder.name} cannot be read ({reason(error)})") from None
    if try_lock(lock.fileno(), exclusive=False):
        return lock
    lock.close()
    live = read_folder(folder).status in LIVE
    state = "is still running" if live else "is being recovered by another process"
    raise ExportRefused(f"run {folder.name} {state}", "export it when that is done")


def _export(
    source: Path, target: Path, checkpoint: Callable[[], None], *, redact: bool
) -> Exported:
    checkpoint()
    run_id, partial = source.name, None
    try:
        verdict = _verified(source)
        if not is_run_id(run_id) and is_run_id(verdict.run_id):  # an export that was renamed
            run_id = verdict.run_id
        place = target / run_id
        if os.path.lexists(place) and not redact:
            return _compare_with_existing(source, place, verdict, warn=True)
        partial = target / f"{run_id}.partial-{os.urandom(4).hex()}"
        partial.mkdir(mode=0o700)
        if redact:
            RedactedCopy(source, partial).write()
        else:
            _copy_all(source, partial, checkpoint)
        verdict = _verified(partial)
        if os.path.lexists(place):
            return _compare_with_existing(partial, place, verdict, warn=False)
        secrets = [] if redact else files_with_secrets(partial)
        detail = _size_in_words(partial, verdict)
        checkpoint()
        partial.rename(place)
        return Exported(run_id, "copied", detail, str(place), secrets, verdict.redacted)
    except OSError as error:
        return Exported(run_id, "failed", reason(error))
    except AgisterError as error:
        return Exported(run_id, "failed", str(error))
    finally:
        if partial:
            shutil.rmtree(partial, ignore_errors=True)


def _verified(folder: Path) -> IntegrityReport:
    """Verify the run, and raise if it is damaged or newer. An unfinished log is accepted."""
    verdict = verify_run(folder)
    if verdict.faults:
        raise AgisterError(listing(map(str, verdict.faults), 3))
    if verdict.status == "newer":
        raise AgisterError(verdict.notes[0])
    return verdict


def _compare_with_existing(
    wanted: Path, place: Path, verdict: IntegrityReport, *, warn: bool
) -> Exported:
    """Compare with what is already in the copy's place, and keep or refuse it."""
    if differing := _difference(wanted, place):
        detail = f"{differing} differs, and a copy is never overwritten"
        return Exported(place.name, "refused", detail)
    secrets = files_with_secrets(place) if warn else []
    detail = f"{place} is identical"
    return Exported(place.name, "kept", detail, str(place), secrets, verdict.redacted)


def _size_in_words(copy: Path, verdict: IntegrityReport) -> str:
    sizes = [(copy / name).stat().st_size for name in files_in(copy)]
    detail = f"{count(len(sizes), 'file')}, {count(sum(sizes), 'byte')}"
    if verdict.redacted:
        return f"{detail}; redacted, {count(len(verdict.redacted.changed), 'file')} changed"
    return detail


def _copy_all(source: Path, target: Path, checkpoint: Callable[[], None]) -> None:
    for name, is_regular in files_in(source).items():
        checkpoint()
        if not is_regular:
            raise AgisterError(f"{name} is not a regular file")
        (target / name).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with (source / name).open("rb") as original, (target / name).open("xb") as copy:
            shutil.copyfileobj(original, copy)
            copy.flush()
            os.fsync(copy.fileno())
        shutil.copymode(source / name, target / name)


def _difference(source: Path, copy: Path) -> Path | None:
    if copy.is_symlink() or not copy.is_dir():  # a link back into the store is no copy
        return copy
    ours, theirs = files_in(source), files_in(copy)
    for name in sorted({*ours, *theirs}):
        both = ours.get(name) and theirs.get(name)
        if not both or not filecmp.cmp(source / name, copy / name, shallow=False):
            return copy / name
    return None
