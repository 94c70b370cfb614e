"""A run's events, redacted: one by one, or in pages of a bounded size."""

import hashlib
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import msgspec

from agister.common.advice import verify_advice
from agister.common.errors import AgisterError, reason
from agister.common.files import MIB
from agister.common.jsonvalues import map_strings, parse_json
from agister.common.text import shorten
from agister.record.log.codec import EVENTS, DamagedRun
from agister.record.redact import scrubber_in

MOST_EVENTS, FEWEST_BYTES, MOST_BYTES = 100, 1024, 65_536
_FRAME = 300  # bytes of a page that are not its events
_HEADER = ("seq", "time", "type", "step")


class EventPage(msgspec.Struct, kw_only=True):
    events: list[dict[str, Any]]
    next_cursor: str | None  # null once no whole event is left
    resume_cursor: str  # where events that are written later will begin
    torn_tail: bool = False
    problem: str | None = None  # a damaged line, at which paging stops


class Line(NamedTuple):
    event: dict[str, Any]
    size: int
    whole: bool  # if not, it was too long to hold, and this is only its header


class DamagedLine(DamagedRun):
    pass


def is_within(name: object, step: str | None) -> bool:
    return step is None or (isinstance(name, str) and f"{name}/".startswith(f"{step}/"))


def open_log(folder: Path) -> BinaryIO:
    path = folder / EVENTS
    if path.is_symlink() or not path.is_file():  # the folder may come from a stranger
        raise DamagedRun(f"{path} is missing, or is not a plain file")
    try:
        return path.open("rb")
    except OSError as error:
        raise DamagedRun(f"cannot read the run's events ({reason(error)})") from None


class Reader:
    """Reads whole lines from where the file stands. It knows no event type, so any will do."""

    def __init__(self, folder: Path, file: BinaryIO, longest: int = -1) -> None:
        self._folder, self._file, self._longest = folder, file, longest
        self._scrubber = scrubber_in(folder)
        self._seq = 0 if file.tell() == 0 else None  # of the line before, if that is known
        self.offset = file.tell()  # the end of the last line that the caller has gone past
        self.torn = False

    def lines(self, after: int = 0, step: str | None = None) -> Iterator[Line]:
        while start := self._file.readline(self._longest):
            size, last = len(start), start
            while not last.endswith(b"\n") and self._longest > 0 and len(last) == self._longest:
                last = self._file.readline(self._longest)
                size += len(last)
            if not last.endswith(b"\n"):
                if self.offset == 0:  # a run appears only once its first event is whole
                    self._parsed(b"")
                self.torn = True
                return
            whole = size == len(start)
            event = self._parsed(start if whole else start.partition(b',"prev":')[0] + b"}")
            if event["seq"] > after and is_within(event.get("step"), step):
                yield self._redacted(Line(event, size, whole))
            self.offset += size

    def _parsed(self, line: bytes) -> dict[str, Any]:
        try:
            event = parse_json(line)
        except ValueError:
            event = None
        if isinstance(event, dict) and type(event.get("seq")) is int and 0 < event["seq"] < 2**63:
            before, self._seq = self._seq, event["seq"]
            if before in (None, event["seq"] - 1):
                return event
        damage = f"{EVENTS} is damaged at byte {self.offset:,}"
        raise DamagedLine(f"{damage}; {verify_advice(self._folder)}")

    def _redacted(self, line: Line) -> Line:
        try:
            return line._replace(event=self._scrubber.value(line.event))
        except RecursionError:
            header = self._scrubber.value(_header(line.event))
            return Line(header, line.size, whole=False)


def event_page(
    folder: Path,
    *,
    cursor: str | None = None,
    after: int = 0,
    step: str | None = None,
    limit: int = 50,
    max_bytes: int = 32_768,
) -> EventPage:
    """`max_bytes` bounds the whole page, as compact JSON."""
    _check_range("limit", limit, 1, MOST_EVENTS)
    _check_range("max_bytes", max_bytes, FEWEST_BYTES, MOST_BYTES)
    events: list[dict[str, Any]] = []
    room, more, problem = max_bytes - _FRAME, False, None
    with open_log(folder) as file:
        file.seek(0 if cursor is None else _offset_of(file, cursor))
        reader = Reader(folder, file, MIB)
        try:
            for line in reader.lines(after, step):
                event = _fitted(line, max_bytes - _FRAME)
                room -= _size(event)
                if more := room < 0 or len(events) == limit:
                    break
                events.append(event)
        except DamagedLine as damage:
            problem = str(damage)
        here = _cursor_at(file, reader.offset)
    return EventPage(
        events=events,
        next_cursor=here if more else None,
        resume_cursor=here,
        torn_tail=reader.torn,
        problem=problem,
    )


def _check_range(name: str, value: int, least: int, most: int) -> None:
    if not least <= value <= most:
        raise AgisterError(f"{name} must be from {least:,} to {most:,}, not {value:,}")


def _size(event: dict[str, Any]) -> int:
    return len(msgspec.json.encode(event)) + 1


def _header(event: dict[str, Any]) -> dict[str, Any]:
    return {k: v if isinstance(v := event.get(k), int | str) else None for k in _HEADER}


def _fitted(line: Line, room: int) -> dict[str, Any]:
    if line.whole and _size(line.event) <= room:
        return line.event
    mark = {"truncated": True, "original_bytes": line.size}
    event = map_strings(line.event, lambda text: shorten(text, 500)) | mark
    if _size(event) <= room:
        return dict(event)
    return dict(map_strings(_header(event), lambda text: shorten(text, 30)) | mark)


def _cursor_at(file: BinaryIO, offset: int) -> str:
    """The offset, and a check of the log's start and of the bytes before the offset."""
    near = min(offset, 256)
    seen = (os.pread(file.fileno(), near, start) for start in (0, offset - near))
    return f"{offset:x}-{hashlib.sha256(b'%d' % offset + b''.join(seen)).hexdigest()[:12]}"


def _offset_of(file: BinaryIO, cursor: str) -> int:
    if found := re.fullmatch(r"([0-9a-f]{1,12})-[0-9a-f]{12}", cursor):
        offset = int(found[1], 16)
        starts_a_line = offset == 0 or os.pread(file.fileno(), 1, offset - 1) == b"\n"
        if starts_a_line and cursor == _cursor_at(file, offset):
            return offset
    raise AgisterError("the cursor is not one of this run's; leave it out to start again")
