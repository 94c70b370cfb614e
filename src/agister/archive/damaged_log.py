"""Read a log that may be damaged, to its end, and note each thing that is wrong with it."""

from pathlib import Path
from typing import Any

import msgspec

from agister.archive.manifest import Named, named_files
from agister.record.events import Event, RunFinished, RunStarted
from agister.record.fold.run import Fold
from agister.record.log.codec import EVENTS, decode, line_hash
from agister.record.log.reader import UNREADABLE, LogReader


class Damage(msgspec.Struct, frozen=True):
    file: str
    problem: str
    line: int | None = None

    def __str__(self) -> str:
        return f"{self.file}{f':{self.line}' if self.line else ''} {self.problem}"


class ChainCheck:
    def __init__(self, mark: int) -> None:
        """`mark` is the number of events that `record.json` claims to be the fold of."""
        self.faults: list[Damage] = []
        self.named: dict[Named, None] = {}
        self.fold: Fold | None = None
        self.count = 0
        self.head: str | None = None
        self.finished = False
        self.torn = False
        self.hash_at_mark: str | None = None
        self.fold_at_mark: Any = None  # stays None if the log is damaged before there
        self._mark = mark
        self._seq = 0

    def read(self, folder: Path) -> None:
        reader = LogReader(folder)
        for line in reader.lines():
            self._check_line(line)
        self.torn = reader.torn
        if self.torn and self.finished:
            self.faults.append(Damage(EVENTS, "has bytes after the end of the run"))

    def _check_line(self, line: bytes) -> None:
        self.count += 1
        self._seq += 1
        head = line_hash(line)
        try:
            event = decode(line)
            self._check(event)
            self.named |= dict.fromkeys(named_files(event))
            if not self.faults:
                self._apply(event, head)
        except UNREADABLE as error:
            self._fault(f"is damaged: {error}")
        self.head = head
        if self.count == self._mark:
            self.hash_at_mark = head
            if self.fold and not self.faults:
                self.fold_at_mark = msgspec.to_builtins(self.fold.record)

    def _check(self, event: Event) -> None:
        if self.finished:
            self._fault("comes after the end of the run")
        elif (event.seq, event.prev) != (self._seq, self.head):
            self._fault("does not follow from the line before it")
        elif isinstance(event, RunStarted) != (self.count == 1):
            self._fault("is out of place: a log has RUN_STARTED first, and only there")
        self._seq = event.seq  # one gap is one fault
        self.finished |= isinstance(event, RunFinished)

    def _apply(self, event: Event, head: str) -> None:
        if isinstance(event, RunStarted):
            self.fold = Fold(event)
        assert self.fold
        self.fold.apply(event, head)

    def _fault(self, problem: str) -> None:
        self.faults.append(Damage(EVENTS, problem, self.count))
