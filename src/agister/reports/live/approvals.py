"""The approvals that wait in a home, at a cost that does not grow with the runs that have ended."""

from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from threading import Lock
from typing import NamedTuple

from msgspec import structs

from agister.record.approvals import approval_of, open_approvals
from agister.record.events import ApprovalRequested
from agister.record.log.codec import DamagedRun
from agister.record.log.reader import LogReader
from agister.record.model import Approval
from agister.record.request import Request
from agister.record.store import Store


class OpenApproval(NamedTuple):
    """None of it is redacted."""

    run_id: str
    workflow: str
    request: Request
    approval: Approval
    seq: int  # of the event that asked
    since: str


def waiting_approvals(home: Path) -> list[OpenApproval]:
    """List them, oldest first. A later call reads only what the live runs have logged since."""
    return _live_runs(home).waiting()


class _LiveRun:
    def __init__(self, folder: Path) -> None:
        self._run_id, self._reader = folder.name, LogReader(folder)
        self._asked: dict[str, tuple[int, str]] = {}

    def waiting(self) -> list[OpenApproval]:
        with suppress(DamagedRun):  # it counts as far as it can be read
            for event in self._reader.replay():
                if isinstance(event, ApprovalRequested):
                    self._asked[approval_of(event).key] = event.seq, event.time
        if not self._asked:
            return []
        record = self._reader.fold.record
        run = (self._run_id, record.workflow, record.request)
        # Copied, as the fold goes on changing its own.
        return [
            OpenApproval(*run, structs.replace(each), *self._asked[each.key])
            for each in open_approvals(record)
        ]


class _LiveRuns:
    def __init__(self, home: Path) -> None:
        self._store, self._lock = Store(home), Lock()
        self._runs: dict[str, _LiveRun] = {}

    def waiting(self) -> list[OpenApproval]:
        store = self._store
        with self._lock:
            self._runs = {
                run_id: self._runs.get(run_id) or _LiveRun(store.folder(run_id))
                for run_id in filter(store.is_live, store.unfinished())
            }
            found = [each for run in self._runs.values() for each in run.waiting()]
        return sorted(found, key=lambda each: each.since)


_live_runs = lru_cache(1)(_LiveRuns)
