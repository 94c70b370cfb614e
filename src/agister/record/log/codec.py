"""The lines of `events.jsonl`: each names the hash of the one before."""

import hashlib
import time
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

import msgspec

from agister.common.errors import AgisterError
from agister.common.jsonvalues import encodable, map_strings
from agister.record.events import BY_TYPE, Event, RunStarted, type_of
from agister.record.fold.run import Fold
from agister.record.model import SCHEMA

EVENTS = "events.jsonl"


class DamagedRun(AgisterError):
    category = "failed"


class NewerRun(DamagedRun):
    """A later version of Agister wrote it."""


class _EventHeader(msgspec.Struct):
    seq: int
    time: str
    type: str
    step: str | None = None
    prev: str | None = None


class _Format(msgspec.Struct):
    schema: str = SCHEMA


def now() -> str:
    second, micros = divmod(time.time_ns() // 1000, 1_000_000)
    return f"{_to_the_second(second)}.{micros:06}Z"


@lru_cache(1)
def _to_the_second(second: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(second))


def line_hash(line: bytes) -> str:
    return hashlib.sha256(line).hexdigest()


def encode(event: Event) -> bytes:
    header = {"seq": 0, "time": "", "type": type_of(event), "step": None, "prev": None}
    fields = header | msgspec.to_builtins(event, enc_hook=str)
    try:
        return msgspec.json.encode(fields)
    except UnicodeEncodeError:  # a file name that is not UTF-8
        return msgspec.json.encode(map_strings(fields, encodable))


def decode(line: bytes) -> Event:
    """Decode a line. An event of a type that this version does not know keeps only its header."""
    header = msgspec.json.decode(line, type=_EventHeader)
    if kind := BY_TYPE.get(header.type):
        return msgspec.json.decode(line, type=kind)
    return Event(seq=header.seq, time=header.time, step=header.step, prev=header.prev)


class Replay:
    """Folds a run's log, and can go on as the log grows."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / EVENTS
        self.offset = 0  # the end of the last whole line; a crash may leave a torn one after it
        self._fold: Fold | None = None

    @property
    def fold(self) -> Fold:
        if self._fold is None:
            raise DamagedRun(f"{self.path} holds no event")
        return self._fold

    def advance(self) -> Iterator[Event]:
        with self.path.open("rb") as file:
            file.seek(self.offset)
            for line in file:
                if not line.endswith(b"\n"):
                    return
                event = self._apply(line[:-1])
                self.offset += len(line)
                yield event

    def to_end(self) -> Fold:
        for _ in self.advance():
            pass
        return self.fold

    def _check_format(self, first: bytes) -> None:
        """Apart from decoding, since a later format's first event may not fit this one's type."""
        if (schema := msgspec.json.decode(first, type=_Format).schema) != SCHEMA:
            raise NewerRun(f"{self.path} is {schema}; upgrade Agister to read it")

    def _apply(self, line: bytes) -> Event:
        try:
            if self._fold is None:
                self._check_format(line)
            event = decode(line)
            if isinstance(event, RunStarted):
                self._fold = Fold(event)
            if event.seq != self.fold.record.events.count + 1:
                raise ValueError(f"it is event {event.seq}")
            self.fold.apply(event, line_hash(line))
        except (msgspec.DecodeError, ValueError, LookupError, RecursionError) as error:
            number = self._fold.record.events.count + 1 if self._fold else 1
            raise DamagedRun(f"{self.path}:{number} is damaged: {error}") from None
        return event
