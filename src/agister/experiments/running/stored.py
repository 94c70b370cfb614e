"""An attempt's intent and the exports of its runs, in its folder of the bundle."""

from contextlib import suppress
from functools import reduce
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import structs

from agister.archive.export import export_runs
from agister.common.errors import AgisterError
from agister.common.files import write_atomically
from agister.engine.replay.resume import successor_of
from agister.experiments.bundle import Bundle
from agister.experiments.model import Slot
from agister.experiments.receipts.write import RUNS
from agister.experiments.running.model import Intent
from agister.record.costs import has_open_turn
from agister.record.model import Cost, Record
from agister.record.run_folder import RunFolder
from agister.record.store import Store, read_folder
from agister.worktree.checkout.files import remove_tree

_INTENT = "attempt.json"


def read_intent(folder: Path) -> Intent | None:
    try:
        return msgspec.json.decode((folder / _INTENT).read_bytes(), type=Intent)
    except FileNotFoundError:
        return None
    except msgspec.DecodeError as error:
        cause = f"{folder / _INTENT} is damaged ({error})"
        fix = "remove its folder to make that attempt anew"
        raise AgisterError(cause, fix, category="conflict") from None


def spent_on(bundle: Bundle, series: str = "") -> Cost:
    """Add up all that a series has spent, under any plan, with faults and unfinished attempts."""
    intents = filter(None, map(read_intent, bundle.folder.glob("attempts/*/")))
    costs = (cost for each in intents if each.series == series for cost in each.runs.values())
    return reduce(Cost.plus, costs, Cost())


class SlotSpend(NamedTuple):
    graded: float  # the known dollars of its attempt that has a grade
    unfinished: float  # those of its attempt that has no receipt yet


def spent_by(bundle: Bundle, slot: Slot) -> SlotSpend:
    receipts = bundle.receipts(slot)
    intent = read_intent(bundle.attempt_folder(slot, len(receipts) + 1)) or Intent()
    graded = sum(each.spent.known_usd for each in receipts if each.grade.outcome != "fault")
    return SlotSpend(graded, sum(cost.known_usd for cost in intent.runs.values()))


class StoredAttempt:
    def __init__(self, folder: Path, store: Store, series: str) -> None:
        self.folder, self._store = folder, store
        self.intent = read_intent(folder) or Intent(series=series)

    def save(self, *, sync: bool = True) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        write_atomically(self.folder / _INTENT, msgspec.json.encode(self.intent), sync=sync)

    def note(self, record: Record) -> None:
        """Store a run and its cost, which is unknown for as long as a turn is under way."""
        cost, is_new = record.result.cost, record.run_id not in self.intent.runs
        if self.intent.is_command or has_open_turn(record.running):
            cost = structs.replace(cost, usd=None)
        if self.intent.runs.get(record.run_id) != cost:
            self.intent.runs[record.run_id] = cost
            self.save(sync=is_new)

    def catch_up(self) -> None:
        """Note what its runs did last, as the runner may have died, or a person resumed one."""
        runs = self.runs()
        while runs and (resumed := successor_of(self._store, runs[-1].record.run_id)):
            runs.append(RunFolder(resumed, self._store.folder(resumed.run_id)))
        for run in runs:
            self.note(run.record)

    def start_anew(self) -> None:
        self.intent.given_up, self.intent.is_set_up = len(self.intent.runs), False
        self.save()

    @property
    def spent(self) -> Cost:
        return reduce(Cost.plus, self.intent.runs.values(), Cost())

    @property
    def run_ids(self) -> list[str]:
        """Those of the runs in its present checkout, oldest first."""
        return [*self.intent.runs][self.intent.given_up :]

    def runs(self) -> list[RunFolder]:
        """Read the runs in its present checkout, but for those that are gone."""
        return [run for run_id in self.run_ids if (run := self._read(run_id))]

    def exported(self) -> list[RunFolder]:
        return [run for run in self.runs() if run.folder.is_relative_to(self.folder)]

    def _read(self, run_id: str) -> RunFolder | None:
        for folder in (self.folder / RUNS / run_id, self._store.folder(run_id)):
            with suppress(AgisterError, OSError):
                return RunFolder(read_folder(folder), folder)
        return None

    def export(self) -> list[str]:
        """Copy its ended runs into the bundle, and say why any could not be."""
        (to := self.folder / RUNS).mkdir(parents=True, exist_ok=True)
        for partial in to.glob("*.partial-*"):  # left by a kill
            remove_tree(partial)
        problems = []
        for run_id in self.intent.runs:
            if not (to / run_id).exists() and self._store.folder(run_id).exists():
                try:
                    (copy,) = export_runs(self._store, [run_id], to, lambda: None)
                except AgisterError as error:
                    problems.append(error.cause)
                else:
                    problems += [] if copy.path else [f"run {run_id}: {copy.detail}"]
        return problems
