"""Write a run's folder. Whoever has `events.jsonl` locked owns the run."""

import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import IO

import msgspec

from agister.common.errors import Fix, RunError, reason
from agister.common.files import file_digest, hex_of, write_atomically
from agister.record import events as e
from agister.record.fold.run import Fold
from agister.record.log import codec
from agister.record.model import LIVE, Artifact, Record

RECORD = "record.json"
Observer = Callable[[e.Event, Record], None]
Writer = Callable[[IO[bytes]], object]

_SNAPSHOT_SECONDS = 1.0
_SNAPSHOT_SHARE = 50  # rewriting the record takes at most about 1/50 of a long run


def storage_error(error: OSError) -> RunError:
    return RunError(
        "storage",
        f"cannot write the run's record ({reason(error)})",
        "free some space",
        Fix("choose a writable home with {option}", "home"),
    )


def record_json(value: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value), indent=2) + b"\n"


class Journal:
    def __init__(
        self, folder: Path, descriptor: int, fold: Fold, observer: Observer | None = None
    ) -> None:
        self.folder = folder
        self.failure: RunError | None = None
        self._descriptor = descriptor
        self._fold = fold
        self._observer = observer
        self._next_snapshot = 0.0
        self._last_end = 0  # the seq of the last event that ended a step or the run
        self._synced = 0  # the last of those that is known to be on disk

    @classmethod
    def begin(
        cls, folder: Path, descriptor: int, first: e.RunStarted, observer: Observer | None
    ) -> "Journal":
        first.time = codec.now()
        stored = codec.decode(codec.encode(first))
        assert isinstance(stored, e.RunStarted)
        journal = cls(folder, descriptor, Fold(stored), observer)
        journal.emit(first)
        return journal

    @property
    def record(self) -> Record:
        return self._fold.record

    def is_open(self, step: str) -> bool:
        return self._fold.steps.is_open(step)

    def emit(self, event: e.Event, step: str | None = None) -> None:
        """Fold and append an event. If the write fails, set `failure` and write no more.

        It does not wait for the disk: after a step or the run ends, await `sync`.
        """
        head = self.record.events
        event.seq, event.prev, event.step = head.count + 1, head.head, step
        event.time = event.time or codec.now()
        line = codec.encode(event)
        if not isinstance(event, e.TRACE_ONLY):  # fold exactly what a later reader will
            event = msgspec.json.decode(line, type=type(event))
        self._fold.apply(event, codec.line_hash(line))
        if self.failure is None:
            try:
                self._append(line, event)
            except OSError as error:
                self.failure = storage_error(error)
        if self._observer:
            self._observer(event, self.record)

    def _append(self, line: bytes, event: e.Event) -> None:
        unwritten = memoryview(line + b"\n")
        while unwritten:
            unwritten = unwritten[os.write(self._descriptor, unwritten) :]
        if isinstance(event, e.StepEnded | e.RunFinished):
            self._last_end = event.seq
        elif isinstance(event, e.RunStarted | e.ApprovalRequested | e.Ordered) or (
            isinstance(event, e.TurnEnded) and time.monotonic() >= self._next_snapshot
        ):
            self.snapshot()

    async def sync(self) -> None:
        """Wait until every end of a step or of the run is on disk. Like `emit`, it never raises."""
        from agister.common.threads import in_thread  # readers import this file, without asyncio

        last_end = self._last_end
        if self.failure or self._synced >= last_end:
            return
        try:
            await in_thread(self._fsync)
            self._synced = max(self._synced, last_end)
            # Only now, so that the record never claims an end that a power cut could undo.
            if self.record.status not in LIVE or time.monotonic() >= self._next_snapshot:
                self.snapshot()
        except OSError as error:
            self.failure = storage_error(error)

    def _fsync(self) -> None:
        os.fsync(self._descriptor)
        if not os.fstat(self._descriptor).st_nlink:
            raise OSError("its folder was removed during the run")

    def snapshot(self) -> None:
        started = time.monotonic()
        write_atomically(self.folder / RECORD, record_json(self.record))
        ended = time.monotonic()
        self._next_snapshot = ended + max(_SNAPSHOT_SECONDS, (ended - started) * _SNAPSHOT_SHARE)

    def write(self, relative: str, data: bytes | Writer, *, sync: bool = False) -> Artifact:
        """Write a file into the run's folder, and describe it. Raises OSError."""
        path = self.folder / relative
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            with open(path, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                if isinstance(data, bytes):
                    file.write(data)
                else:
                    data(file)
                if sync:
                    file.flush()
                    os.fsync(file.fileno())
        except BaseException:
            if path.is_file():
                path.unlink()
            raise
        return Artifact(relative, file_digest(path), path.stat().st_size)

    def keep_definition(self, digest: str, data: bytes) -> None:
        if not (self.folder / "definitions" / hex_of(digest)).exists():
            self.write(f"definitions/{hex_of(digest)}", data)

    def close(self) -> None:
        os.close(self._descriptor)
