"""Read a run's log from any event on, redacted, without folding what came before."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, NamedTuple

import msgspec

from agister.common.errors import reason
from agister.common.files import MIB
from agister.record.log.codec import EVENTS, DamagedRun, Replay
from agister.record.model import Record
from agister.record.redact import scrubber_of

_BATCH = 64 * 1024
_HEADER = ("seq", "time", "type", "prev")  # the runner's own words, with nothing to redact


class Cursor(NamedTuple):
    seq: int  # of the last event before it
    offset: int


class Batch(NamedTuple):
    events: list[dict[str, Any]]
    end: Cursor


@contextmanager
def _readable(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise DamagedRun(f"cannot read the run in {folder} ({reason(error)})") from None


def record_at(folder: Path, seq: int) -> Record:
    """The record after that event, or after the last one if there are fewer."""
    replay = Replay(folder)
    with _readable(folder):
        next((event for event in replay.advance() if event.seq >= seq), None)
    return replay.fold.record


class Tail:
    def __init__(self, folder: Path) -> None:
        self.path = folder / EVENTS
        self._scrubber = scrubber_of(record_at(folder, 1).request)

    @contextmanager
    def _opened(self) -> Iterator[IO[bytes]]:
        with _readable(self.path.parent), self.path.open("rb") as file:
            yield file

    def after(self, seq: int) -> Cursor:
        """Line N is event N. A log that is shorter gives its end."""
        cursor, start = Cursor(0, 0), 0
        with self._opened() as file:
            while cursor.seq < seq and (block := file.read(MIB)):
                *lines, rest = block.split(b"\n", min(seq - cursor.seq, MIB))
                start += len(block)
                if lines:
                    cursor = Cursor(cursor.seq + len(lines), start - len(rest))
        return cursor

    def read(self, cursor: Cursor, most: int = _BATCH) -> Batch:
        """Whole lines only. Batches end at fixed borders, so that readers fall into step."""
        events: list[dict[str, Any]] = []
        border = (cursor.offset // most + 1) * most
        with self._opened() as file:
            file.seek(cursor.offset)
            while cursor.offset < border and (line := file.readline()).endswith(b"\n"):
                try:
                    events.append(self._event(line, cursor.seq + 1))
                except DamagedRun:
                    if events:  # the next read meets it first
                        break
                    raise
                cursor = Cursor(cursor.seq + 1, cursor.offset + len(line))
        return Batch(events, cursor)

    def _event(self, line: bytes, seq: int) -> dict[str, Any]:
        try:
            fields = msgspec.json.decode(line, type=dict[str, Any])
            header = {name: fields.pop(name, None) for name in _HEADER}
            if header["seq"] != seq:
                raise ValueError("it is out of order")
            return {**header, **self._scrubber.value(fields)}
        except (msgspec.DecodeError, ValueError, RecursionError) as error:
            raise DamagedRun(f"{self.path}:{seq} is damaged: {error}") from None
