"""A run's events as redacted JSON: one by one, in batches for a stream, or in bounded pages.

Nothing here knows an event's type, so a later version's events are shown too.
"""

import hashlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from agister.common.advice import verify_advice
from agister.common.errors import AgisterError
from agister.common.files import MIB
from agister.common.jsonvalues import MAX_STORED_DEPTH, map_strings, parse_json
from agister.common.secrets.json_redactor import Scrubber
from agister.common.text import shorten
from agister.record.log.codec import EVENTS
from agister.record.log.reader import DamagedLine, LogReader, Position
from agister.record.model import is_within
from agister.record.redact import scrubber_in, scrubber_of

MAX_EVENTS, MIN_BYTES, MAX_BYTES = 100, 1024, 65_536
_FRAME = 300  # bytes of a page that are not its events
_BATCH = 64 * 1024
_HEADER = ("seq", "time", "type", "step")
_NEVER_SECRET = ("seq", "time", "type", "prev")  # only the runner writes these


class EventPage(msgspec.Struct, kw_only=True):
    events: list[dict[str, Any]]
    next_cursor: str | None  # null once no whole event is left
    resume_cursor: str  # where events that are written later will begin
    torn_tail: bool = False
    problem: str | None = None  # a damaged line, at which paging stops


class JsonEvent(NamedTuple):
    event: dict[str, Any]
    start: Position
    whole: bool  # if not, it was too long to hold, and this is only its header


class Batch(NamedTuple):
    events: list[dict[str, Any]]
    end: Position


def json_events(
    reader: LogReader,
    after: int = 0,
    step: str | None = None,
    *,
    longest: int = -1,
    scrubber: Scrubber | None = None,
) -> Iterator[JsonEvent]:
    """Yield the events after `after` that are within `step`. Raises DamagedLine."""
    scrubber = scrubber or scrubber_in(reader.folder)

    def parse(line: bytes) -> JsonEvent:
        whole = line.endswith(b"\n")
        data = line if whole else line.partition(b',"prev":')[0] + b"}"
        event = parse_json(data, MAX_STORED_DEPTH)
        reader.check_seq(event["seq"])
        return JsonEvent(event, reader.position, whole)

    for event, start, whole in reader.read(parse, longest):
        if event["seq"] > after and is_within(event.get("step"), step):
            own = {name: event[name] for name in _NEVER_SECRET if name in event}
            yield JsonEvent(scrubber.value(event | dict.fromkeys(own)) | own, start, whole)
    if reader.torn and reader.seq == 0:  # a run appears only once its first event is whole
        raise DamagedLine(damage_at(reader))


def damage_at(reader: LogReader) -> str:
    """Say where a reader met a damaged line, and what to do about it."""
    return f"{EVENTS} is damaged at byte {reader.offset:,}; {verify_advice(reader.folder)}"


class EventBatches:
    """Reads from any position, for many streams at once."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._scrubber = scrubber_of(LogReader(folder).first_event().request)

    def after(self, seq: int) -> Position:
        return LogReader(self.folder).skip_to(seq)

    def read(self, start: Position, max_bytes: int = _BATCH) -> Batch:
        """Read up to the next multiple of `max_bytes`, so that streams come to share batches."""
        reader, events = LogReader(self.folder, start), []
        border = (start.offset // max_bytes + 1) * max_bytes
        try:
            for item in json_events(reader, scrubber=self._scrubber):
                events.append(item.event)
                if reader.offset >= border:
                    break
        except DamagedLine:
            if not events:  # else the next read meets it first
                raise
        return Batch(events, reader.position)


def event_page(
    folder: Path,
    *,
    cursor: str | None = None,
    after: int = 0,
    step: str | None = None,
    limit: int = 50,
    max_bytes: int = 32_768,
) -> EventPage:
    """Return the page at `cursor`. `max_bytes` bounds the whole page, as compact JSON."""
    _check_range("limit", limit, 1, MAX_EVENTS)
    _check_range("max_bytes", max_bytes, MIN_BYTES, MAX_BYTES)
    reader = LogReader(folder)
    if cursor is not None:
        _move_to(reader, cursor)
    events: list[dict[str, Any]] = []
    room, next_start, problem = max_bytes - _FRAME, None, None
    try:
        for item in json_events(reader, after, step, longest=MIB):
            event = _fitted(item, reader.offset - item.start.offset, max_bytes - _FRAME)
            room -= _size(event)
            if room < 0 or len(events) == limit:
                next_start = item.start
                break
            events.append(event)
    except DamagedLine:
        problem = damage_at(reader)
    here = _cursor_at(reader, (next_start or reader.position).offset)
    return EventPage(
        events=events,
        next_cursor=here if next_start else None,
        resume_cursor=here,
        torn_tail=reader.torn,
        problem=problem,
    )


def _check_range(name: str, value: int, low: int, high: int) -> None:
    if not low <= value <= high:
        raise AgisterError(f"{name} must be from {low:,} to {high:,}, not {value:,}", field=name)


def _size(event: dict[str, Any]) -> int:
    return len(msgspec.json.encode(event)) + 1


def _fitted(item: JsonEvent, line_bytes: int, room: int) -> dict[str, Any]:
    """Return the event whole if it fits, else with its texts cut, else as a header alone."""
    if item.whole and _size(item.event) <= room:
        return item.event
    mark = {"truncated": True, "original_bytes": line_bytes}
    event = map_strings(item.event, lambda text: shorten(text, 500)) | mark
    if _size(event) <= room:
        return dict(event)
    header = {k: event[k] if isinstance(event.get(k), int | str) else None for k in _HEADER}
    return dict(map_strings(header, lambda text: shorten(text, 30)) | mark)


def _cursor_at(reader: LogReader, offset: int) -> str:
    """Write an offset with a hash of the log's start and of the bytes before the offset.

    Programs keep cursors across upgrades, so this form never changes.
    """
    size = min(offset, 256)
    hashed = b"%d" % offset + reader.bytes_at(0, size) + reader.bytes_at(offset - size, size)
    return f"{offset:x}-{hashlib.sha256(hashed).hexdigest()[:12]}"


def _move_to(reader: LogReader, cursor: str) -> None:
    parts = re.fullmatch(r"([0-9a-f]{1,12})-[0-9a-f]{12}", cursor)
    if parts:
        offset = int(parts[1], 16)
        if cursor == _cursor_at(reader, offset) and reader.skip_to_byte(offset).offset == offset:
            return
    raise AgisterError(
        "the cursor is not one of this run's", "leave it out to start again", field="cursor"
    )
