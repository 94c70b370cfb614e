"""Verify the receipts of one attempt of a task. No code of the experiment runs."""

import os
from itertools import count
from pathlib import Path

from msgspec import Struct

from agister.experiments.bundle import RECEIPT
from agister.experiments.model import Receipt, slots_of
from agister.experiments.receipts.attempt import inspect_attempt
from agister.experiments.receipts.evidence import Evidence
from agister.experiments.receipts.verify import check_issued
from agister.experiments.tasks.model import Task
from agister.experiments.tasks.registry import registered_plan


class TaskEvidence(Struct, frozen=True):
    receipts: dict[str, str]  # the digests of those that verify, by the name of their folder
    ungraded: int  # slots with no verified pass or fail
    problems: list[str]

    @property
    def is_whole(self) -> bool:
        return not (self.ungraded or self.problems)


def verified_evidence(home: Path, task: Task) -> TaskEvidence:
    bundle, plan = registered_plan(home, task.action)
    slots, checked = slots_of(plan.sealed, task.series), Evidence(bundle)
    found: dict[str, Receipt | None] = {}
    verified, graded = {}, set()
    for slot in slots:
        for number in count(1):
            if not os.path.lexists((folder := bundle.attempt_folder(slot, number)) / RECEIPT):
                break
            receipt, is_valid = inspect_attempt(checked, folder)
            found[f"attempts/{folder.name}"] = receipt
            if receipt and is_valid:
                verified[folder.name] = receipt.digest
                if receipt.grade.outcome in ("passed", "failed"):
                    graded.add(slot.key)
    # This finds the lost receipts of every series, and only this one's matter.
    check_issued(issued := Evidence(bundle), found)
    own = tuple(f"attempts/{slot.key}-" for slot in slots)
    problems = [*checked.problems, *(p for p in issued.problems if p.file.startswith(own))]
    words = [str(problem) for problem in dict.fromkeys(problems)] or [
        f"attempts/{name}/{RECEIPT} is not the receipt that the task noted"
        for name, digest in task.receipts.items()
        if verified.get(name) != digest
    ]
    return TaskEvidence(verified, len(slots) - len(graded), words)
