"""A run's log as a page needs it. Of a log that was read before, only what is new is read."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from threading import Lock

import msgspec

from agister.common.locks import is_owned
from agister.record.events import Event, RunStarted
from agister.record.fold.run import Fold
from agister.record.fold.tree import Mark, Node, Tree
from agister.record.log.codec import EVENTS, DamagedRun, decode
from agister.record.log.paging import open_log
from agister.record.model import SCHEMA, Record

_MARK = msgspec.json.Decoder(Mark)
_UNREADABLE = (msgspec.DecodeError, ValueError, LookupError, RecursionError)


class Log:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.tree = Tree()
        self.damage: str | None = None
        self.has_runner = False
        self.lock = Lock()
        self._offset = 0

    def catch_up(self) -> None:
        self.damage = None
        self.has_runner = is_owned(self.folder / EVENTS)  # first: it may end while the log is read
        try:
            with open_log(self.folder) as file:
                file.seek(self._offset)
                for line in file:
                    if line.endswith(b"\n"):
                        self._add(line)
        except DamagedRun as error:
            self.damage = str(error)
        except _UNREADABLE as error:
            self.damage = f"{EVENTS}:{len(self.tree.marks) + 1} is damaged: {error}"

    def _add(self, line: bytes) -> None:
        mark = _MARK.decode(line)
        if mark.seq != len(self.tree.marks) + 1:
            raise ValueError(f"it is event {mark.seq}")
        if mark.seq == 1 and mark.schema != SCHEMA:
            raise ValueError(f"it is of {mark.schema}")
        mark.offset = self._offset
        self.tree.add(mark)
        self._offset += len(line)

    def tree_at(self, seq: int) -> Tree:
        tree = Tree()
        for mark in self.tree.marks[:seq]:
            tree.add(mark)
        return tree

    def events(self, marks: Iterable[Mark]) -> list[Event]:
        found = []
        with open_log(self.folder) as file, self._sound():
            for mark in marks:
                file.seek(mark.offset)
                found.append(decode(file.readline()))
        return found

    def record(self, tree: Tree, chosen: Node | None) -> Record:
        """The fold of what a page shows: the run's own events, its approvals, and one step.

        Folding thousands of other steps would take longer than a page may.
        """
        names = {mark.step or "" for mark in tree.shared if mark.type == "APPROVAL_REQUESTED"}
        whole = [tree.root, *(tree.nodes[name] for name in names), *filter(None, [chosen])]
        marks = {mark.seq: mark for node in whole for mark in node.marks}
        marks |= {mark.seq: mark for mark in tree.shared}
        events = self.events(marks[seq] for seq in sorted(marks))
        with self._sound():
            if not isinstance(first := events[0], RunStarted):
                raise ValueError("it does not begin with the run's start")
            fold = Fold(first)
            for event in events:
                fold.apply(event, "")
        fold.record.result.cost = tree.root.cost
        return fold.record

    @contextmanager
    def _sound(self) -> Iterator[None]:
        try:
            yield
        except _UNREADABLE as error:
            raise DamagedRun(f"{self.folder / EVENTS} is damaged: {error}") from None


@lru_cache(6)
def _kept(folder: Path, _identity: int | None) -> Log:
    return Log(folder)


@contextmanager
def log_of(folder: Path) -> Iterator[Log]:
    try:
        log = _kept(folder, (folder / EVENTS).stat().st_ino)
    except OSError:
        log = Log(folder)
    with log.lock:
        log.catch_up()
        yield log
