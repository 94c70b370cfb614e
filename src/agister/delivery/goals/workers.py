"""The list of a home's workers, wherever they were started, and the way to stop one.

`goals/workers/<id>.json` is a worker's record. It lives while it has `<id>.lock` locked, and
stops when `<id>.stop` appears, so no signal ever goes to a pid that may be another's by now.
"""

import os
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import Struct, structs

from agister.common.exact_text import readable
from agister.common.files import write_atomically
from agister.common.home import state_folder
from agister.common.locks import is_owned, locked_file
from agister.common.text import one_line
from agister.delivery.goals.transitions import now
from agister.delivery.goals.worker_state import POLL, WorkerState
from agister.record.redact import scrubber_of

_WORKER_ID = re.compile(r"[0-9a-f]{12}")
_MAX_ENDED = 20  # records that are kept, for each repository
_MAX_LINES = 20


class WorkOptions(Struct):
    parallel: int = 1
    max_cost_usd: float | None = None
    auto_accept: bool = False
    verify_only: bool = False
    publish: bool = False
    watch: float | None = None  # seconds between looks at a pull request


class WorkerRecord(Struct, kw_only=True):
    """These names are the stored format: add fields, never rename them."""

    schema: str = "agister.worker/v1"
    worker_id: str
    command: str  # work or sync
    origin: str  # terminal or server
    pid: int
    directory: str
    repository: str  # git's common directory
    options: WorkOptions
    started: str
    spent_usd: float = 0.0  # by its runs that have ended, as far as their cost is known
    has_unknown_cost: bool = False
    progress: list[str] = []  # its last lines
    ended: str | None = None
    ending: str | None = None  # finished, budget, interrupted or error
    has_failed: bool = False  # a goal failed, or could not be merged, published or synced
    problem: str | None = None  # of an `error`


class WorkerView(WorkerRecord, kw_only=True):
    status: str  # running, stopping or ended; `ending` is `lost` if it was killed


class Launch(NamedTuple):
    """How a server starts a worker: only as the one of its repository, and only once."""

    worker_id: str
    on_listed: Callable[[], None]


class Workers:
    def __init__(self, home: Path) -> None:
        self._home, self._folder = home, home / "goals" / "workers"

    def all(self) -> list[WorkerView]:
        """List them newest first."""
        found = (self.find(path.stem) for path in self._folder.glob("*.json"))
        return sorted(filter(None, found), key=lambda worker: worker.started, reverse=True)

    def find(self, worker_id: str) -> WorkerView | None:
        if not _WORKER_ID.fullmatch(worker_id):
            return None
        is_live = is_owned(self._path(worker_id, "lock"))  # first, as it writes its end under that
        try:
            data = self._path(worker_id, "json").read_bytes()
            record = msgspec.json.decode(data, type=WorkerRecord)
        except (OSError, ValueError):
            return None
        status = "stopping" if self._path(worker_id, "stop").exists() else "running"
        if record.ended or not is_live:
            status, record.ending = "ended", record.ending or "lost"
        return WorkerView(**structs.asdict(record), status=status)

    def ask_to_stop(self, worker_id: str) -> None:
        self._path(worker_id, "stop").touch()

    @contextmanager
    def listed(
        self,
        state: WorkerState,
        directory: Path,
        repository: str,
        command: str,
        options: WorkOptions,
        launch: Launch | None = None,
    ) -> Iterator[WorkerRecord]:
        """List this process as a worker while the block runs, and then note why it ended."""
        record = WorkerRecord(
            worker_id=launch.worker_id if launch else new_worker_id(),
            command=command,
            origin="server" if launch else "terminal",
            pid=os.getpid(),
            directory=readable(str(directory.resolve())),
            repository=readable(repository),
            options=options,
            started=now(),
        )
        state_folder(self._home, "goals")
        self._folder.mkdir(mode=0o700, exist_ok=True)
        with locked_file(self._path(record.worker_id, "lock")):
            self._write(record)
            self._prune(record.repository)
            if launch:
                launch.on_listed()
            with self._keeping_up(state, record):
                yield record

    @contextmanager
    def _keeping_up(self, state: WorkerState, record: WorkerRecord) -> Iterator[None]:
        say, scrub, has_ended = state.say, scrubber_of().text, threading.Event()
        lines: list[str] = []

        def say_and_keep(line: str) -> None:
            lines.append(one_line(scrub(readable(line)), 500))
            del lines[:-_MAX_LINES]
            say(line)

        def store(*, always: bool = False) -> None:
            news = [*lines], state.budget.spent, state.budget.has_unknown_cost
            if always or (record.progress, record.spent_usd, record.has_unknown_cost) != news:
                record.progress, record.spent_usd, record.has_unknown_cost = news
                with suppress(OSError):  # a full disk is for the goals to report
                    self._write(record)

        def watch() -> None:
            while not has_ended.wait(2 * POLL):
                if self._path(record.worker_id, "stop").exists():
                    state.signals.interrupt()
                store()

        state.say = say_and_keep
        (watcher := threading.Thread(target=watch, daemon=True)).start()
        try:
            yield
            record.ending = "budget" if state.budget.ran_out else "finished"
        except Exception as error:
            record.ending = "error"
            record.problem = one_line(scrub(readable(str(error) or repr(error))), 2000)
            raise
        finally:
            has_ended.set()
            watcher.join()
            record.ended = now()
            if state.signals.reason:
                record.ending = "interrupted"
            store(always=True)

    def _prune(self, repository: str) -> None:
        ended = [w for w in self.all() if w.repository == repository and w.status == "ended"]
        for worker in ended[_MAX_ENDED:]:
            for suffix in ("json", "stop", "lock"):
                self._path(worker.worker_id, suffix).unlink(missing_ok=True)

    def _write(self, record: WorkerRecord) -> None:
        write_atomically(self._path(record.worker_id, "json"), msgspec.json.encode(record))

    def _path(self, worker_id: str, suffix: str) -> Path:
        return self._folder / f"{worker_id}.{suffix}"


def new_worker_id() -> str:
    return os.urandom(6).hex()
