"""Write an attempt's receipt, which finishes the attempt."""

from typing import Any

import msgspec

from agister.archive.manifest import files_in
from agister.common.files import file_digest, write_atomically
from agister.experiments.bundle import RECEIPT, Bundle
from agister.experiments.model import (
    RECEIPT_SCHEMA,
    ExperimentPlan,
    Grade,
    Receipt,
    Slot,
    digest_of,
)
from agister.experiments.receipts.evidence import is_litter
from agister.record.log.codec import now

RUNS = "runs"  # in an attempt's folder: the export of each run, under its id
PENDING = ".pending"


def write_receipt(
    bundle: Bundle, plan: ExperimentPlan, slot: Slot, number: int, grade: Grade, **fields: Any
) -> Receipt:
    """Bind every file of the attempt's folder, where nothing may change afterwards.

    `fields` are further ones of `Receipt`, such as `runs`, `command` and `spent`.
    """
    folder = bundle.attempt_folder(slot, number)
    folder.mkdir(parents=True, exist_ok=True)
    for partial in folder.glob(".*.partial"):  # left by a kill
        partial.unlink()
    names = [
        name for name, is_regular in files_in(folder).items() if is_regular and not is_litter(name)
    ]
    receipt = Receipt(
        schema=RECEIPT_SCHEMA,
        plan=plan.digest,
        slot=slot.key,
        task=slot.task.name,
        variant=slot.variant.name,
        repeat=slot.repeat,
        series=slot.series,
        number=number,
        grade=grade,
        files={name: file_digest(folder / name) for name in names if name != RECEIPT},
        **{"ended": now(), **fields},
    )
    receipt = msgspec.convert(msgspec.to_builtins(receipt), Receipt)  # as it will be read: 0 is 0.0
    receipt = msgspec.structs.replace(receipt, digest=digest_of(receipt))
    # A second copy of the digest shows a deleted attempt. It is pending while the receipt is
    # written, so that a kill at any point leaves a valid bundle.
    entry = bundle.issued(receipt.digest)
    entry.parent.mkdir(exist_ok=True)
    write_atomically(entry.with_suffix(PENDING), folder.name.encode(), sync=True)
    write_atomically(folder / RECEIPT, msgspec.json.format(msgspec.json.encode(receipt)), sync=True)
    entry.with_suffix(PENDING).replace(entry)
    return receipt
