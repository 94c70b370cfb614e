"""The one reader of a run's log. It can stop at any line, and go on as the log grows."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, NamedTuple, TypeVar

import msgspec

from agister.common.errors import reason
from agister.common.files import MIB, stamp_of
from agister.record.events import Event, RunStarted
from agister.record.fold.run import Fold
from agister.record.log.codec import EVENTS, DamagedRun, NewerRun, decode, line_hash
from agister.record.model import SCHEMA, Record

# What decoding or folding a line can raise. A run's folder may come from a stranger.
UNREADABLE = (msgspec.MsgspecError, ValueError, LookupError, TypeError, RecursionError)
_Parsed = TypeVar("_Parsed")


class DamagedLine(DamagedRun):
    """The reader stands before a line that is not the next event."""


class UnreadableLog(DamagedRun):
    """The log is there and may be sound, but the system refuses to read it."""

    def __init__(self, folder: Path, error: OSError) -> None:
        self.reason = reason(error)
        super().__init__(f"cannot read the run in {folder} ({self.reason})")


class Position(NamedTuple):
    """A place between two lines. Line N holds event N."""

    seq: int = 0  # of the event before it
    offset: int = 0


START = Position()


class _LogFormat(msgspec.Struct):
    schema: str = SCHEMA


def has_log(folder: Path) -> bool:
    return os.path.isfile(folder / EVENTS)  # noqa: PTH113 (Path.is_file raises for a long name)


def open_to_lock(folder: Path) -> BinaryIO:
    """Open a run's log to lock it: its runner owns the lock, and an export shares it."""
    extra = os.O_NOFOLLOW | os.O_NONBLOCK
    return open(folder / EVENTS, "rb", opener=lambda name, flags: os.open(name, flags | extra))


class LogReader:
    """Reads whole lines only, as a crash may leave a torn one at the end. Raises DamagedRun."""

    def __init__(self, folder: Path, start: Position = START) -> None:
        self.folder = folder
        self.seq, self.offset = start  # just past the last line that was given out
        self.torn = False  # whether part of a line followed the last whole one
        self._path = folder / EVENTS
        self._fold: Fold | None = None

    @property
    def position(self) -> Position:
        return Position(self.seq, self.offset)

    @property
    def fold(self) -> Fold:
        """The fold of the events that `replay` has given out."""
        if self._fold is None:
            raise DamagedRun(f"{self._path} holds no event")
        return self._fold

    def read(self, parse: Callable[[bytes], _Parsed], longest: int = -1) -> Iterator[_Parsed]:
        """Yield each further line as `parse` makes it. A line that it raises for is damaged.

        `parse` gets the line with its newline, or only the first `longest` bytes of a longer one.
        """
        self.torn = False
        with self._open() as file:
            file.seek(self.offset)
            while line := file.readline(longest):
                size, last = len(line), line
                while len(last) == longest and not last.endswith(b"\n"):
                    last = file.readline(longest)
                    size += len(last)
                if not last.endswith(b"\n"):
                    self.torn = True
                    return
                try:
                    parsed = parse(line)
                except UNREADABLE as error:
                    raise DamagedLine(f"{self._path}:{self.seq + 1} is damaged: {error}") from None
                self.seq += 1
                self.offset += size
                yield parsed

    def lines(self) -> Iterator[bytes]:
        """Yield each further line unchecked, without its newline."""
        return self.read(lambda line: line[:-1])

    def replay(self) -> Iterator[Event]:
        """Yield each further event, once `fold` has taken it in."""
        return self.read(self._apply)

    def record(self, at: int | None = None) -> Record:
        """Replay up to the event `at`, or to the end, and return the record as it stood there."""
        for event in self.replay():
            if event.seq == at:
                break
        return self.fold.record

    def first_event(self) -> RunStarted:
        """Return the run's start, which has every param whole. The reader does not move."""
        for event in LogReader(self.folder).replay():
            if isinstance(event, RunStarted):
                return event
        raise DamagedRun(f"{self._path} holds no event")

    def skip_to(self, seq: int) -> Position:
        """Move past that event, or to the end of a shorter log, by counting lines alone."""
        with self._open() as file:
            end = file.seek(self.offset)
            while self.seq < seq and (block := file.read(MIB)):
                *lines, rest = block.split(b"\n", min(seq - self.seq, MIB))
                end += len(block)
                if lines:
                    self.seq, self.offset = self.seq + len(lines), end - len(rest)
        return self.position

    def skip_to_byte(self, offset: int) -> Position:
        """Move past the lines that end by that offset, by counting them alone."""
        with self._open() as file:
            start = file.seek(self.offset)
            while block := file.read(min(MIB, offset - start)):
                if lines := block.count(b"\n"):
                    self.seq, self.offset = self.seq + lines, start + block.rindex(b"\n") + 1
                start += len(block)
        return self.position

    def lines_at(self, offsets: Iterable[int]) -> Iterator[bytes]:
        """Yield the lines that begin at those offsets. The reader does not move."""
        with self._open() as file:
            for offset in offsets:
                file.seek(offset)
                yield file.readline()

    def bytes_at(self, offset: int, size: int) -> bytes:
        with self._open() as file:
            return os.pread(file.fileno(), size, offset)

    def stamp(self) -> object:
        """Return a value that changes when the log does."""
        return stamp_of(self._path)

    def check_seq(self, seq: object) -> None:
        """For a `parse`: raise unless the line in hand holds the next event."""
        if type(seq) is not int or seq != self.seq + 1:
            raise ValueError(f"it is event {seq}")

    def check_format(self, line: bytes) -> None:
        """For a `parse`, before decoding: a later format's first event may not fit this one's."""
        if self.seq == 0:
            schema = msgspec.json.decode(line, type=_LogFormat).schema
            if schema != SCHEMA:
                raise NewerRun(f"{self._path} is {schema}; upgrade Agister to read it")

    def _apply(self, line: bytes) -> Event:
        self.check_format(line)
        event = decode(line)
        self.check_seq(event.seq)
        if isinstance(event, RunStarted) != (self._fold is None):
            raise ValueError("a log has RUN_STARTED first, and only there")
        if isinstance(event, RunStarted):
            self._fold = Fold(event)
        self.fold.apply(event, line_hash(line[:-1]))
        return event

    @contextmanager
    def _open(self) -> Iterator[BinaryIO]:
        try:
            if self._path.is_symlink() or not self._path.is_file():
                problem = f"{EVENTS} is missing, or is not a plain file"
                raise DamagedRun(f"cannot read the run in {self.folder}: {problem}")
            with self._path.open("rb") as file:
                yield file
        except OSError as error:
            raise UnreadableLog(self.folder, error) from None
