"""The lines of `events.jsonl`: each names the hash of the one before."""

import hashlib
from datetime import UTC, datetime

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
    return f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%S.%fZ}"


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
