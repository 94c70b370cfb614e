"""The runs of one home.

`runs/<id>/` is a run's folder. `active/<id>/` exists while the run is unfinished and holds its
scratch files, so admission never has to look through all the runs.
"""

import fcntl
import math
import os
import re
import shutil
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from itertools import groupby, islice
from pathlib import Path

import msgspec

from agister.common.advice import agister_command, agister_command_here
from agister.common.errors import AgisterError
from agister.common.home import state_folder
from agister.common.locks import is_owned, try_lock
from agister.common.text import listing
from agister.record.events import Event, RunFinished, RunStarted
from agister.record.journal import RECORD, Journal, Observer
from agister.record.log import codec
from agister.record.log.reader import UNREADABLE, LogReader, has_log
from agister.record.model import LIVE, RUN_FORK, SCHEMA, Error, Record
from agister.record.request import Request

_RUN_ID = re.compile(r"\d{8}T\d{6}Z-[0-9a-f]{6}")
NEWS = "index/news"
_POLL_SECONDS = 0.1
_RESERVE = "reserve"
_RESERVED_BYTES = 256 * 1024


def is_run_id(name: str) -> bool:
    return bool(_RUN_ID.fullmatch(name))


class NoSuchRun(AgisterError):
    category = "not_found"
    field = "run_id"


def lost_event(record: Record) -> RunFinished:
    place = "its fork" if record.request.worktree else "the worktree"
    if any(fork.status == "running" and fork.name != RUN_FORK for fork in record.forks):
        place += " and its steps' forks"
    message = f"the runner died before the run ended; its changes are still in {place}"
    return RunFinished("lost", Error("lost", message))


class Store:
    def __init__(self, home: Path, exports: Path | None = None) -> None:
        """With `exports`, it reads the runs in that folder in place of home's."""
        self.home = home
        self.runs = exports or home / "runs"
        self._only: str | None = None
        if exports and has_log(exports):  # one run, and not those beside it
            self.runs, self._only = exports.parent, exports.name
        self.is_exported = exports is not None

    @classmethod
    def around(cls, folder: Path) -> "Store":
        """Return a store for reading the run in any folder, under the folder's name."""
        store = cls(folder.parent, folder.parent)
        store.runs, store._only = folder.parent, folder.name
        return store

    def folder(self, run_id: str) -> Path:
        return self.runs / run_id

    def scratch(self, run_id: str) -> Path:
        return self.home / "active" / run_id

    def create(self, request: Request, version: str, observer: Observer | None) -> Journal:
        """Make a new run's folder, with its log locked and its first event. Raises OSError."""
        run_id = f"{datetime.now(UTC):%Y%m%dT%H%M%SZ}-{os.urandom(3).hex()}"
        # Built under another name, so that no reader meets a run without its first event.
        hidden = state_folder(self.home, "runs") / f".{run_id}"
        with self.changing(run_id):
            hidden.mkdir(mode=0o700)
        descriptor = os.open(hidden / codec.EVENTS, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            first = RunStarted(run_id, request, version)
            journal = Journal.begin(hidden, descriptor, first, observer)
            if journal.failure:
                raise journal.failure
            with self.changing(run_id):
                journal.folder = hidden.rename(self.folder(run_id))
            (state_folder(self.home, "active") / run_id).mkdir(mode=0o700)
        except BaseException:
            os.close(descriptor)
            shutil.rmtree(hidden, ignore_errors=True)
            raise
        with suppress(OSError):  # random, as a file system may compress zeros away
            (self.scratch(run_id) / _RESERVE).write_bytes(os.urandom(_RESERVED_BYTES))
        return journal

    def take_over(self, run_id: str) -> Journal | None:
        """Lock the log of a run that has no runner, so that the caller can record its end.

        Returns None while another process has the lock. Raises OSError or DamagedRun.
        """
        folder = self.folder(run_id)
        with ExitStack() as on_failure:
            descriptor = os.open(folder / codec.EVENTS, os.O_WRONLY | os.O_APPEND | os.O_NONBLOCK)
            on_failure.callback(os.close, descriptor)
            if not try_lock(descriptor, exclusive=True):
                return None
            reader = LogReader(folder)
            if reader.record().status in LIVE:
                os.ftruncate(descriptor, reader.offset)  # drops a torn last line
            on_failure.pop_all()
        return Journal(folder, descriptor, reader.fold)

    def is_live(self, run_id: str) -> bool:
        """Whether a process owns the run: its runner, or one that is finishing or deleting it."""
        folder = self.folder(run_id)
        return has_log(folder) and is_owned(folder / codec.EVENTS)

    @contextmanager
    def changing(self, run_id: str) -> Iterator[None]:
        """Wrap a change to `runs/`, and note it so that the index need not list the folder."""
        before = self.changed_at()
        yield
        with suppress(OSError), (self.home / NEWS).open("a") as news:  # if there is an index
            news.write(f"{run_id} {before} {self.changed_at()}\n")

    def changed_at(self) -> int:
        try:
            return self.runs.stat().st_ctime_ns
        except OSError:
            return 0

    def free_reserve(self, run_id: str) -> None:
        """Give up the room that was kept for recording the run's end on a full disk."""
        with suppress(OSError):
            (self.scratch(run_id) / _RESERVE).unlink()

    def retire(self, run_id: str) -> None:
        """Remove the run's scratch folder, so that it no longer counts as unfinished."""
        shutil.rmtree(self.scratch(run_id), ignore_errors=True)

    def unfinished(self) -> list[str]:
        return _ids_in(self.home / "active")

    def every_id(self) -> list[str]:
        return [self._only] if self._only else _ids_in(self.runs)

    def ids(self, limit: int | None = None, since: str = "") -> list[str]:
        """Return ids newest first, back to the second in which the run `since` started."""
        ordered: list[str] = []
        for second, group in groupby(reversed(self.every_id()), key=lambda run_id: run_id[:16]):
            if second < since[:16]:
                break
            same_second = list(group)
            if len(same_second) > 1:
                same_second.sort(key=self._started, reverse=True)
            ordered += same_second
            if limit is not None and len(ordered) >= limit:
                break
        return ordered[:limit]

    def latest(self) -> Iterator[str]:
        """Yield ids in the order of `last`: newest first, but experiments' attempts at the end."""
        attempts = []
        for _, group in groupby(reversed(self.every_id()), key=lambda run_id: run_id[:16]):
            for run_id in sorted(group, key=self._started, reverse=True):
                if self._is_attempt(run_id):
                    attempts.append(run_id)
                else:
                    yield run_id
        yield from attempts

    def _is_attempt(self, run_id: str) -> bool:
        try:
            return LogReader(self.folder(run_id)).first_event().request.unattended
        except codec.DamagedRun:
            return False

    def _started(self, run_id: str) -> str:
        try:
            return LogReader(self.folder(run_id)).first_event().time
        except codec.DamagedRun:
            return ""

    def find(self, name: str, *, besides: str | None = None) -> str:
        """Return the id that `name` means: itself, `last`, or a unique prefix or suffix."""
        if is_run_id(name) and self._only in (None, name) and self.folder(name).is_dir():
            return name
        if name == "last":
            matches = [*islice((each for each in self.latest() if each != besides), 1)]
        else:
            others = (run_id for run_id in self.every_id() if name and run_id != besides)
            matches = [
                run_id for run_id in others if name in (run_id[: len(name)], run_id[-len(name) :])
            ]
        if len(matches) > 1:
            cause = f"{name!r} fits several runs ({listing(matches, 3)})"
            raise NoSuchRun(cause, "give more of the id")
        if not matches and name == "last":
            fix = f"start one with `{agister_command_here('run', 'WORKFLOW')}`"
            raise NoSuchRun(f"there is no run in {self.runs} yet", fix)
        if not matches:
            fix = f"`{agister_command('runs', 'list')}` shows them"
            raise NoSuchRun(f"there is no run {name!r} in {self.runs}", fix)
        return matches[0]

    def read(self, run_id: str) -> Record:
        """Return the run as it stands. If its runner died it is lost, though nothing is written."""
        folder = self.folder(run_id)
        with suppress(OSError, *UNREADABLE):  # the log is the truth
            record = msgspec.json.decode((folder / RECORD).read_bytes(), type=Record)
            if record.status not in LIVE and record.schema == SCHEMA:
                return record
        is_live = self.is_live(run_id)  # asked first, as the run may end while its log is read
        reader = LogReader(folder)
        record = reader.record()
        if record.status in LIVE and not is_live:
            ending = lost_event(record)
            ending.seq = record.events.count
            reader.fold.apply(ending, record.events.head or "")
        return record

    def follow(self, run_id: str, until: float = math.inf) -> Iterator[tuple[Event, Record]]:
        """Yield events as they come, until the run or its runner ends, or that monotonic time."""
        reader = LogReader(self.folder(run_id))
        while True:
            is_live = self.is_live(run_id)
            try:
                for event in reader.replay():
                    yield event, reader.fold.record
            except codec.DamagedRun:
                if has_log(reader.folder):
                    raise
                return  # it has ended, and was deleted
            if not is_live or reader.fold.record.status not in LIVE or time.monotonic() > until:
                return
            time.sleep(_POLL_SECONDS)

    def has_ended(self, run_id: str) -> bool:
        """Whether the run's end is recorded. Its runner keeps its locks for a moment longer."""
        try:
            return self.read(run_id).status not in LIVE
        except codec.DamagedRun:
            return False


def _ids_in(folder: Path) -> list[str]:
    try:
        return sorted(entry.name for entry in os.scandir(folder) if is_run_id(entry.name))
    except (FileNotFoundError, NotADirectoryError):
        return []


def read_folder(folder: Path) -> Record:
    """Return the run in any folder, such as an exported one."""
    return Store.around(folder).read(folder.name)
