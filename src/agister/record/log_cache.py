"""Keep what was read of a log, so that a server's next request reads only what is new."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from threading import Lock

import msgspec

from agister.record.events import Event, RunStarted
from agister.record.fold.run import Fold
from agister.record.fold.tree import REQUESTS, EventSummary, StepNode, Tree
from agister.record.log.codec import EVENTS, DamagedRun, decode
from agister.record.log.reader import UNREADABLE, LogReader
from agister.record.model import LIVE, Cost, Record
from agister.record.redact import redacted_record
from agister.record.store import Store

_MARK = msgspec.json.Decoder(EventSummary)


def redacted_record_json(store: Store, run_id: str) -> bytes:
    if not store.is_live(run_id):
        return msgspec.json.encode(redacted_record(store.read(run_id)))
    reader, lock = _shared_reader(store.folder(run_id))
    with lock:
        return msgspec.json.encode(redacted_record(reader.record()))


@lru_cache(4)
def _shared_reader(folder: Path) -> "tuple[LogReader, Lock]":
    return LogReader(folder), Lock()


class Log:
    """A run's step tree, and the events of any part of it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.tree = Tree()
        self.damage: str | None = None
        self.has_runner = False
        self.lock = Lock()
        self._reader = LogReader(folder)

    def catch_up(self) -> None:
        self.damage = None
        # Asked first, as the run may end while its log is read.
        self.has_runner = Store.around(self.folder).is_live(self.folder.name)
        try:
            for _ in self._reader.read(self._add):
                pass
        except DamagedRun as error:
            self.damage = str(error)

    def _add(self, line: bytes) -> None:
        self._reader.check_format(line)
        mark = _MARK.decode(line)
        self._reader.check_seq(mark.seq)
        mark.offset = self._reader.offset
        self.tree.add(mark)

    def tree_at(self, seq: int) -> Tree:
        tree = Tree()
        for mark in self.tree.marks[:seq]:
            tree.add(mark)
        return tree

    def events(self, marks: Iterable[EventSummary]) -> list[Event]:
        with self._reporting_damage():
            return [decode(line) for line in self._reader.lines_at(m.offset for m in marks)]

    def record(self, tree: Tree, shown: Iterable[StepNode]) -> Record:
        """Fold only what a page shows: the run's own events, its approvals, and those steps.

        Folding thousands of other steps would take longer than a page may.
        """
        names = {mark.step or "" for mark in tree.shared if mark.type in REQUESTS}
        whole = [tree.root, *(tree.nodes[name] for name in names), *shown]
        marks = {mark.seq: mark for node in whole for mark in node.marks}
        marks |= {mark.seq: mark for mark in tree.shared}
        events = self.events(marks[seq] for seq in sorted(marks))
        with self._reporting_damage():
            if not isinstance(events[0], RunStarted):
                raise ValueError("it does not begin with the run's start")
            fold = Fold(events[0])
            for event in events:
                fold.apply(event, "")
        fold.record.result.cost = tree.root.cost
        if fold.record.request.interactive and not tree.root.costs and fold.record.status in LIVE:
            fold.record.result.cost = Cost(None)  # a session's program never says what it spends
        return fold.record

    @contextmanager
    def _reporting_damage(self) -> Iterator[None]:
        try:
            yield
        except UNREADABLE as error:
            raise DamagedRun(f"{self.folder / EVENTS} is damaged: {error}") from None


@lru_cache(6)
def _shared_log(folder: Path, _inode: int) -> Log:
    return Log(folder)


@contextmanager
def log_of(folder: Path) -> Iterator[Log]:
    """Lend the run's log, brought up to date, to one request at a time."""
    try:
        log = _shared_log(folder, (folder / EVENTS).stat().st_ino)
    except OSError:
        log = Log(folder)
    with log.lock:
        log.catch_up()
        yield log
