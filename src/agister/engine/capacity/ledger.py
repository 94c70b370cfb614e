"""What a home has spent on each day. It is kept apart from the runs, which may be deleted.

`spend/<UTC date>.jsonl` only grows. A line states a total and not an addition, so any runner may
write it again, with no lock.
"""

import os
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import msgspec

from agister.common.files import stamp_of
from agister.common.home import state_folder
from agister.record.model import LIVE, Record, calls_by_step
from agister.record.run_folder import readable_runs
from agister.record.store import Store

_FOLDER = "spend"


class Entry(msgspec.Struct, frozen=True, omit_defaults=True):
    """A run's cost on that day, or with a `ticket` the assumed cost of one of its turns."""

    run_id: str
    usd: float
    ticket: str | None = None
    ended: bool = False  # so its record need not be read again


def today() -> date:
    return datetime.now(UTC).date()


def cost_on(day: date, record: Record) -> float:
    """Add up the turns that the run paid for, and that ended on that day."""
    calls = (call for call in calls_by_step(record).values() if not call.reused_from)
    turns = (t for call in calls for t in call.turns if (t.timing.ended or "")[:10] == str(day))
    return round(sum(turn.cost.known_usd for turn in turns), 10)


class Ledger:
    """Its methods raise OSError."""

    def __init__(self, home: Path) -> None:
        self._home = home
        self._cached: tuple[object, list[Entry]] = (None, [])

    def _path(self, day: date) -> Path:
        return self._home / _FOLDER / f"{day}.jsonl"

    def _entries(self, day: date) -> list[Entry]:
        path, cached = self._path(day), self._cached
        if (stamp := (day, stamp_of(path))) != cached[0]:
            entries = []
            for line in path.read_bytes().splitlines() if path.exists() else ():
                with suppress(msgspec.DecodeError):  # torn by a full disk
                    entries.append(msgspec.json.decode(line, type=Entry))
            self._cached = cached = (stamp, entries)
        return cached[1]

    def _totals(self, day: date) -> dict[str, float]:
        by_amount = sorted(self._entries(day), key=lambda entry: entry.usd)
        return {entry.ticket or entry.run_id: entry.usd for entry in by_amount}

    def spent(self, day: date) -> float:
        return round(sum(self._totals(day).values(), 0.0), 10)

    def assumed(self, day: date) -> float:
        """Return the part of `spent` that stands for turns which never told their cost."""
        turns = {entry.ticket for entry in self._entries(day) if entry.ticket}
        return round(sum((usd for key, usd in self._totals(day).items() if key in turns), 0.0), 10)

    def add(self, day: date, entries: list[Entry]) -> None:
        if entries:
            state_folder(self._home, _FOLDER)
            with self._path(day).open("a+b") as file:
                is_torn = file.tell() and os.pread(file.fileno(), 1, file.tell() - 1) != b"\n"
                lines = msgspec.json.Encoder().encode_lines(entries)
                file.write(b"\n" + lines if is_torn else lines)

    def raise_to(self, day: date, run_id: str, usd: float) -> None:
        if usd > self._totals(day).get(run_id, 0):
            self.add(day, [Entry(run_id, usd)])

    def missing(self, day: date, besides: str | None = None) -> list[Entry]:
        """Read from their records what runs have not entered: they had no limit, or were killed."""
        store, totals = Store(self._home), self._totals(day)
        since = f"{day - timedelta(days=1):%Y%m%d}"
        recent = {*(run_id for run_id in store.every_id() if run_id > since), *store.unfinished()}
        recent -= {besides, *(entry.run_id for entry in self._entries(day) if entry.ended)}
        entries = (
            Entry(record.run_id, cost_on(day, record), ended=record.status not in LIVE)
            for record, _ in readable_runs(store, sorted(recent))
        )
        return [e for e in entries if e.ended or e.usd > totals.get(e.run_id, 0)]

    def spent_with_missing(self, day: date) -> float:
        """Return what `spent` would after adding the missing entries, and write nothing."""
        totals = self._totals(day)
        more = (max(entry.usd - totals.get(entry.run_id, 0), 0) for entry in self.missing(day))
        return round(sum(totals.values(), 0.0) + sum(more), 10)
