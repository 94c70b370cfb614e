"""Read the receipts of a plan's slots, and believe only those that are intact."""

import os
from itertools import count
from pathlib import Path

from msgspec import Struct

from agister.experiments.bundle import RECEIPT, Bundle
from agister.experiments.comparison.model import RepeatResult, SlotOutcome
from agister.experiments.model import Receipt, Slot
from agister.experiments.reading import DamagedBundle, matches_own_digest, read_receipt

_OUTCOMES: dict[str, SlotOutcome] = {"passed": "passed", "failed": "failed", "fault": "fault"}


class SlotReading(Struct, frozen=True):
    slot: Slot
    result: RepeatResult
    receipts: list[Receipt]  # those that are intact, oldest first


def read_slot(bundle: Bundle, slot: Slot) -> SlotReading:
    receipts: list[Receipt] = []
    result = RepeatResult(repeat=slot.repeat, outcome="unfinished")
    for number in count(1):
        folder = bundle.attempt_folder(slot, number)
        name = folder.relative_to(bundle.folder).as_posix()
        if not os.path.lexists(folder / RECEIPT):
            break
        try:
            receipt = _intact(folder / RECEIPT, slot, number)
        except DamagedBundle as error:
            reason = f"its receipt {error.problem}"
            result = RepeatResult(
                repeat=slot.repeat, outcome="untrusted", reason=reason, folder=name
            )
            break
        receipts.append(receipt)
        result = _result(receipt, name)
        if result.outcome != "fault":
            break  # a slot has one grade, so a later attempt cannot replace it
    return SlotReading(slot, result, receipts)


def _intact(path: Path, slot: Slot, number: int) -> Receipt:
    receipt = read_receipt(path)
    if not matches_own_digest(path):
        raise DamagedBundle(path, "does not match its digest")
    if (receipt.slot, receipt.number) != (slot.key, number):
        raise DamagedBundle(path, "is that of another attempt")
    if receipt.grade.outcome not in _OUTCOMES:
        raise DamagedBundle(path, "has an outcome that this release does not know")
    return receipt


def _result(receipt: Receipt, folder: str) -> RepeatResult:
    return RepeatResult(
        repeat=receipt.repeat,
        outcome=_OUTCOMES[receipt.grade.outcome],
        reason=receipt.grade.reason,
        run_id=receipt.runs[-1] if receipt.runs else None,
        run_status=receipt.status,
        folder=folder,
        cost=receipt.cost,
        seconds=receipt.seconds,
        restored=receipt.grade.restored,
    )
