"""Read the receipts of a plan's slots, and believe only those that are intact."""

from itertools import count

import msgspec
from msgspec import Struct, structs

from agister.experiments.bundle import RECEIPT, Bundle
from agister.experiments.comparison.model import RepeatResult, SlotOutcome
from agister.experiments.model import Receipt, Slot, digest_of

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
        try:
            receipt = _intact((folder / RECEIPT).read_bytes(), slot, number)
        except FileNotFoundError:
            break
        except (OSError, ValueError, msgspec.DecodeError) as error:
            reason = f"its receipt cannot be trusted: {error}"
            result = RepeatResult(
                repeat=slot.repeat, outcome="untrusted", reason=reason, folder=name
            )
            break
        receipts.append(receipt)
        result = _result(receipt, name)
        if result.outcome != "fault":
            break  # a slot has one grade, so a later attempt cannot replace it
    return SlotReading(slot, result, receipts)


def _intact(data: bytes, slot: Slot, number: int) -> Receipt:
    receipt = msgspec.json.decode(data, type=Receipt)
    if receipt.digest != digest_of(structs.replace(receipt, digest="")):
        raise ValueError("it does not match its own digest")
    if (receipt.slot, receipt.number) != (slot.key, number):
        raise ValueError("it is that of another attempt")
    if receipt.grade.outcome not in _OUTCOMES:
        raise ValueError("this version of Agister does not know its outcome")
    return receipt


def _result(receipt: Receipt, folder: str) -> RepeatResult:
    return RepeatResult(
        repeat=receipt.repeat,
        outcome=_OUTCOMES[receipt.grade.outcome],
        reason=receipt.grade.reason,
        run_id=receipt.runs[-1] if receipt.runs else None,
        folder=folder,
        cost=receipt.cost,
        seconds=receipt.seconds,
        restored=receipt.grade.restored,
    )
