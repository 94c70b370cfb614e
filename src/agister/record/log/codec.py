"""The lines of `events.jsonl`: each names the hash of the one before."""

import hashlib
import time
from functools import lru_cache

import msgspec

from agister.common.errors import AgisterError
from agister.common.jsonvalues import plain_json
from agister.record.events import BY_TYPE, Event, type_of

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
    return msgspec.json.encode(header | plain_json(event))


def decode(line: bytes) -> Event:
    """Decode a line. An event of a type that this version does not know keeps only its header."""
    header = msgspec.json.decode(line, type=_EventHeader)
    if kind := BY_TYPE.get(header.type):
        return msgspec.json.decode(line, type=kind)
    return Event(seq=header.seq, time=header.time, step=header.step, prev=header.prev)
