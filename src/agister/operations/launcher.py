"""Start work in a process of its own, such as a run. The other end is `child_main`."""

import asyncio
import fcntl
import json
import math
import os
import select
import subprocess
import sys
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct, structs

from agister.common.advice import agister_command
from agister.common.errors import AgisterError, Fix, Limit, OptionNames, RunError
from agister.common.exit_codes import EXIT_BUG
from agister.common.text import one_line
from agister.common.vocabulary import ErrorCategory, ErrorClass
from agister.engine.replay.dry_run import Forecast
from agister.record.journal import Observer
from agister.record.log.codec import decode
from agister.record.mailbox import ControlMessage, post
from agister.record.model import LIVE, Record
from agister.record.request import Request
from agister.record.store import Store

_FORECAST_TIMEOUT, _INTERRUPT_GRACE, _KILL_GRACE, _POLL = 120, 5, 2, 0.1  # seconds


class SentError(Struct):
    """An AgisterError on its way from the child process."""

    cause: str
    fixes: list[Fix]
    field: str | None
    category: ErrorCategory
    exit_code: int
    kind: ErrorClass | None = None
    limit: Limit | None = None

    @classmethod
    def of(cls, error: AgisterError) -> "SentError":
        sent = cls(error.cause, error.fixes, error.field, error.category, error.exit_code)
        if isinstance(error, RunError):
            sent.kind, sent.limit = error.kind, error.limit
        return sent

    def rebuilt(self) -> AgisterError:
        error = AgisterError(self.cause, *self.fixes)
        if self.kind:
            error = RunError(self.kind, self.cause, *self.fixes, limit=self.limit)
        error.field, error.category, error.exit_code = self.field, self.category, self.exit_code
        return error


class ChildReport(Struct, omit_defaults=True):
    """One line of the child's output. The first without an event is its last."""

    event: str | None = None  # as a line of the log
    record: Record | None = None
    forecast: Forecast | None = None
    error: SentError | None = None


@dataclass(frozen=True)
class DetachedRun:
    store: Store
    record: Record  # as it stood at admission, or at the refusal

    @property
    def run_id(self) -> str:
        return self.record.run_id

    def send(self, message: ControlMessage) -> None:
        with suppress(OSError):
            post(self.store.scratch(self.run_id), message)

    async def wait(self, timeout: float | None = None) -> Record:
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        while True:
            record = await asyncio.to_thread(self.store.read, self.run_id)
            if record.status not in LIVE or time.monotonic() >= deadline:
                return record
            await asyncio.sleep(_POLL)


@dataclass(frozen=True)
class Detached:
    """Starts runs that go on when the caller has gone. An observer sees events until admission."""

    home: Path
    outputs: Collection[Path] = ()  # files that the caller is writing, such as its stdout
    locks: Collection[int] = ()  # held by the child until admission, in case the caller dies
    # Until admission, the child ends with the caller, and can read its pipes as inputs.
    shares_terminal: bool = False
    typed_flags: tuple[str | None, str | None] = (None, None)  # home and dir, for advice to repeat
    returns_when_queued: bool = False  # and does not wait with a run for its worktree

    async def start(self, request: Request, observer: Observer | None = None) -> DetachedRun:
        return await asyncio.to_thread(self.start_blocking, request, observer)

    def start_blocking(self, request: Request, observer: Observer | None = None) -> DetachedRun:
        """Return once the run is admitted or refused. Raise AgisterError if it leaves no run."""
        with self._child(request) as child:
            assert child.stdout is not None
            fix = f"see `{agister_command('runs', 'list')}`"
            try:
                for report in read_reports(child.stdout, "the detached runner died", fix):
                    assert report.record is not None
                    if report.event is None:
                        return DetachedRun(Store(self.home), report.record)
                    if observer:
                        observer(decode(report.event.encode()), report.record)
            except KeyboardInterrupt:
                _wait_for_last_report(child.stdout.fileno())
                raise
        raise AssertionError("the reports end with an error")

    def forecast(self, request: Request, names: OptionNames) -> Forecast:
        """Make a dry run, which takes a hold, starts programs and may block."""
        with self._child(structs.replace(request, dry_run=True), names) as child:
            try:
                output, _ = child.communicate(timeout=_FORECAST_TIMEOUT)
            except subprocess.TimeoutExpired:
                child.terminate()
                with suppress(subprocess.TimeoutExpired):
                    child.wait(_KILL_GRACE)
                child.kill()
                cause = f"the forecast took over {_FORECAST_TIMEOUT} s"
                fix = "make it with `agister run --dry-run`"
                raise AgisterError(cause, fix, category="failed") from None
        report = next(read_reports(output.splitlines(), "the forecast could not be made"))
        assert report.forecast is not None
        return report.forecast

    def _child(self, request: Request, names: OptionNames | None = None) -> subprocess.Popen[bytes]:
        job = {
            "request": structs.asdict(request),
            "outputs": [str(path) for path in self.outputs],
            "flags": self.typed_flags,
            "names": names,
            "shares_terminal": self.shares_terminal,
            "returns_when_queued": self.returns_when_queued,
        }
        return start_child(self.home, job, subprocess.PIPE, self.locks, self.shares_terminal)


def _wait_for_last_report(pipe: int) -> None:
    """Let a child that got the same Ctrl-C record its end, so that it is not seen as running."""
    deadline = time.monotonic() + _INTERRUPT_GRACE
    while select.select([pipe], [], [], max(deadline - time.monotonic(), 0))[0]:
        if not os.read(pipe, 65536):
            return


def start_child(
    home: Path,
    job: dict[str, Any],
    output: int,
    locks: Collection[int] = (),
    shares_terminal: bool = False,
) -> subprocess.Popen[bytes]:
    """Start `child_main` on a job. Its reports and any traceback go to `output`."""
    shared = [number for number in inheritable_descriptors() if shares_terminal and number > 2]
    first, writing = os.pipe()
    reading = fcntl.fcntl(first, fcntl.F_DUPFD_CLOEXEC, 3)  # not in the place of a closed stream
    os.close(first)
    with suppress(BrokenPipeError), os.fdopen(writing, "w") as pipe:
        with os.fdopen(reading):
            child = subprocess.Popen(
                [sys.executable, "-P", "-m", "agister.operations.child_main", str(reading), home],
                stdin=None if shares_terminal else subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                cwd=None if shares_terminal else "/",
                pass_fds=[reading, *locks, *shared],
                start_new_session=not shares_terminal,
            )
        # Unlike msgspec, json can carry a path that is not UTF-8.
        json.dump(job, pipe, default=structs.asdict)
    return child


def read_reports(lines: Iterable[bytes], failure: str, *fixes: str) -> Iterator[ChildReport]:
    """Decode the child's output. Raise the error that it sends, or its last words if it dies."""
    last_words = b""
    for line in lines:
        try:
            report = msgspec.json.decode(line, type=ChildReport)
        except (msgspec.DecodeError, UnicodeDecodeError):
            last_words = (last_words + line)[-300:]
            continue
        if report.error:
            raise report.error.rebuilt()
        yield report
    words = one_line(last_words.decode(errors="replace"), 300)
    error = AgisterError(f"{failure}: {words}" if words else failure, *fixes, category="failed")
    error.exit_code = EXIT_BUG
    raise error


def inheritable_descriptors() -> list[int]:
    descriptors = []
    for descriptor in map(int, os.listdir("/dev/fd")):  # noqa: PTH208
        with suppress(OSError):  # the listing's own is closed by now
            if os.get_inheritable(descriptor):
                descriptors.append(descriptor)
    return descriptors
