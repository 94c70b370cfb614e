"""Check that an attempt's folder, its receipt and its plan belong together."""

import os
from collections.abc import Iterator
from pathlib import Path

import msgspec

from agister.archive.manifest import files_in
from agister.archive.verify import verify_as_named
from agister.common.errors import reason
from agister.experiments.bundle import RECEIPT
from agister.experiments.grading.changes import CHANGES, Changes
from agister.experiments.model import ExperimentPlan, Receipt, Slot
from agister.experiments.reading import is_digest, matches_own_digest, read_file, read_receipt
from agister.experiments.receipts.evidence import Evidence, is_litter, mismatch
from agister.experiments.receipts.write import PENDING, RUNS


def inspect_attempt(evidence: Evidence, folder: Path) -> tuple[Receipt | None, bool]:
    """Note an attempt's problems. Return its receipt, and whether all that it binds is whole."""
    before, receipt, is_whole = len(evidence.problems), None, False
    with evidence.noting():
        receipt = read_receipt(folder / RECEIPT)
        if not (matches_own_digest(folder / RECEIPT) and is_digest(receipt.plan)):
            evidence.note(folder / RECEIPT, "does not match its digest")
            return receipt, False
        data = read_file(folder / RECEIPT)
        if data != msgspec.json.format(msgspec.json.encode(msgspec.json.decode(data))):
            evidence.note(folder / RECEIPT, "is not laid out as it was written")
        _check_place(evidence, folder, receipt)
        if _check_files(evidence, folder, receipt):
            _check_runs(evidence, folder, receipt)
            is_whole = _changes_are_whole(evidence, folder, receipt)
        is_whole &= evidence.are_whole(receipt.grade.outputs)
        plan = evidence.plan(receipt.plan)
        is_whole &= plan is not None and _fits_plan(evidence, folder, receipt, plan)
    return receipt, is_whole and len(evidence.problems) == before


def _check_place(evidence: Evidence, folder: Path, receipt: Receipt) -> None:
    if folder.name != (own := f"{receipt.slot}-{receipt.number}"):
        what = f"task {receipt.task}, variant {receipt.variant}, repeat {receipt.repeat}"
        evidence.note(folder / RECEIPT, f"belongs in attempts/{own} ({what})")
    if folder.is_symlink() or (folder / RECEIPT).is_symlink():
        evidence.note(folder / RECEIPT, "is reached through a link")
    entry = evidence.bundle.issued(receipt.digest)
    if os.path.lexists(pending := entry.with_suffix(PENDING)):
        entry = pending
    if not os.path.lexists(entry):
        evidence.note(
            folder / RECEIPT, f"is not among those issued: issued/{entry.name} is missing"
        )
    elif read_file(entry) != own.encode():
        evidence.note(entry, f"does not name attempts/{own}")


def _check_files(evidence: Evidence, folder: Path, receipt: Receipt) -> bool:
    try:
        present = files_in(folder)
    except OSError as error:
        evidence.note(folder, f"cannot be read ({reason(error)})")
        return False
    problems = {name: "is missing" for name in receipt.files if name not in present}
    for name in present.keys() - {RECEIPT}:
        if name not in receipt.files:
            if not is_litter(name):
                problems[name] = "was added after the receipt"
        elif problem := mismatch(folder / name, receipt.files[name]):
            problems[name] = problem
    for name in sorted(problems):
        evidence.note(folder / name, problems[name])
    return not problems


def _check_runs(evidence: Evidence, folder: Path, receipt: Receipt) -> None:
    exported = {name.split("/")[1] for name in receipt.files if name.startswith(f"{RUNS}/")}
    for run_id in receipt.runs:
        run = folder / RUNS / run_id
        if run_id not in exported:
            if receipt.grade.outcome != "fault":  # the fault may be that the record was lost
                evidence.note(run, "is missing")
            continue
        for damage in verify_as_named(run).faults:
            evidence.note(run / damage.file, damage.problem)


def _changes_are_whole(evidence: Evidence, folder: Path, receipt: Receipt) -> bool:
    if CHANGES not in receipt.files:
        return True
    try:
        changes = msgspec.json.decode(read_file(folder / CHANGES), type=Changes)
    except ValueError:
        evidence.note(folder / CHANGES, "is not a list of changes")
        return False
    return evidence.are_whole(changes.written)


def _fits_plan(evidence: Evidence, folder: Path, receipt: Receipt, plan: ExperimentPlan) -> bool:
    slots = (
        Slot(task=task, variant=variant, repeat=receipt.repeat, series=receipt.series)
        for task in plan.sealed.tasks
        for variant in plan.sealed.variants
        if (task.name, variant.name) == (receipt.task, receipt.variant)
    )
    slot = next(slots, None)
    if slot is None or slot.key != receipt.slot or not 1 <= slot.repeat <= plan.sealed.repeats:
        evidence.note(folder / RECEIPT, "names a task, variant and repeat that are not its slot's")
        return False
    for problem in _grade_problems(receipt, slot):
        evidence.note(folder / RECEIPT, problem)
    return evidence.task_is_whole(slot.task) & evidence.are_whole(slot.variant.settings)


def _grade_problems(receipt: Receipt, slot: Slot) -> Iterator[str]:
    grade = receipt.grade
    planned = [("grader", slot.task.grader.command), *slot.task.checks.items()]
    ran = [(check.name, check.command) for check in grade.checks]
    if any(each not in planned for each in ran):
        yield "has a check that its plan lacks"
    if any(check.log not in receipt.files for check in grade.checks):
        yield "has a check without its log"
    all_passed = all(check.passed and check.exit_code == 0 for check in grade.checks)
    if grade.outcome == "passed" and not (all_passed and sorted(ran) == sorted(planned)):
        yield "says passed, though not every check of its plan passed"
