"""Check a bundle against its digests. That needs no home and no repository, and runs no code."""

import os
from collections import Counter
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from agister.common.exact_text import readable
from agister.common.files import file_digest, hex_of
from agister.experiments.bundle import RECEIPT, Bundle
from agister.experiments.grading.changes import link_digest
from agister.experiments.model import ExperimentPlan, Files, Receipt, slots_of
from agister.experiments.reading import read_file, read_plan
from agister.experiments.receipts.attempt import inspect_attempt
from agister.experiments.receipts.evidence import Evidence, Problem, mismatch
from agister.experiments.receipts.write import PENDING

_EVIDENCE = ("plan.json", "plans", "blobs", "attempts", "issued", "settings")
_WORKING_FILES = ("cleared", "checked", "runner.lock", "setup.log")


class VerifiedAttempt(Struct, frozen=True, kw_only=True):
    folder: str
    valid: bool
    # As its receipt says, if that can be read.
    task: str | None = None
    variant: str | None = None
    repeat: int | None = None
    series: str | None = None
    outcome: str | None = None
    digest: str | None = None


class Originals(Struct, frozen=True, kw_only=True):
    """The files that the last plan was frozen from. They have no bearing on validity."""

    state: str  # unchanged, changed or unavailable
    changed: list[str] = []
    missing: list[str] = []


class Verification(Struct, frozen=True, kw_only=True):
    bundle: str
    name: str | None
    plan: str | None  # the digest of the last one
    valid: bool
    integrity: str  # intact, damaged, or unverifiable if a later release wrote some of it
    problems: list[Problem]
    attempts: list[VerifiedAttempt]
    outcomes: dict[str, int]  # of the valid attempts
    unfinished: list[str]  # folders of attempts that have no receipt yet
    ungraded: int  # how many of the last plan's attempts have no valid grade here
    unbound: list[str]  # other files that no digest covers
    originals: Originals


def verify_bundle(bundle: Bundle) -> Verification:
    """Check every plan, frozen file and receipt. It never raises for what the bundle holds."""
    evidence = Evidence(bundle)
    last = _check_plans(evidence)
    folders = [f"attempts/{name}" for name in evidence.names_in("attempts")]
    finished = [name for name in folders if os.path.lexists(bundle.folder / name / RECEIPT)]
    receipts, attempts = {}, []
    for name in finished:
        receipts[name], is_valid = inspect_attempt(evidence, bundle.folder / name)
        attempts.append(_described(name, receipts[name], is_valid=is_valid))
    check_issued(evidence, receipts)
    for name in evidence.names_in("blobs"):  # one that nothing names now may be used again
        if not name.endswith(".partial"):
            evidence.is_whole(f"sha256:{name}")
    unfinished = [
        name for name in folders if name not in receipts and (bundle.folder / name).is_dir()
    ]
    unbound = _unbound(evidence, [*finished, *unfinished])
    problems = list(evidence.problems)
    integrity = "damaged" if any(not problem.newer for problem in problems) else "unverifiable"
    outcomes = Counter(each.outcome for each in attempts if each.valid and each.outcome)
    return Verification(
        bundle=readable(str(bundle.folder)),
        name=last.sealed.name if last else None,
        plan=last.digest if last else None,
        valid=not problems,
        integrity=integrity if problems else "intact",
        problems=problems,
        attempts=attempts,
        outcomes={"passed": 0, "failed": 0, "fault": 0, **outcomes},
        unfinished=list(map(readable, unfinished)),
        ungraded=_ungraded(last, attempts),
        unbound=list(map(readable, unbound)),
        originals=_originals(last),
    )


def _check_plans(evidence: Evidence) -> ExperimentPlan | None:
    path, last = evidence.bundle.folder / "plan.json", None
    with evidence.noting():
        last = read_plan(path)
    stored = (name.removesuffix(".json") for name in evidence.names_in("plans"))
    digests = [f"sha256:{name}" for name in stored if not name.endswith(".partial")]
    for digest in dict.fromkeys([*digests, *([last.digest] if last else [])]):
        if plan := evidence.plan(digest):
            for task in plan.sealed.tasks:
                evidence.task_is_whole(task)
            for variant in plan.sealed.variants:
                evidence.are_whole(variant.settings)
                _check_copy(evidence, variant.settings)
    if last and evidence.plan(last.digest):
        copy = f"plans/{hex_of(last.digest)}.json"
        if read_file(path) != read_file(evidence.bundle.folder / copy):
            evidence.note(path, f"differs from {copy}")
    return last


def _check_copy(evidence: Evidence, settings: Files) -> None:
    """Runs read this copy. It is made when one needs it, so a missing file is no damage."""
    folder = evidence.bundle.settings_copy(settings)
    for name, file in settings.items():
        if os.path.lexists(folder / name) and (problem := mismatch(folder / name, file.digest)):
            evidence.note(folder / name, problem)


def _described(folder: str, receipt: Receipt | None, *, is_valid: bool) -> VerifiedAttempt:
    if receipt is None:
        return VerifiedAttempt(folder=readable(folder), valid=False)
    return VerifiedAttempt(
        folder=readable(folder),
        valid=is_valid,
        task=receipt.task,
        variant=receipt.variant,
        repeat=receipt.repeat,
        series=receipt.series,
        outcome=receipt.grade.outcome,
        digest=receipt.digest,
    )


def check_issued(evidence: Evidence, receipts: dict[str, Receipt | None]) -> None:
    """Find the receipts that were issued and are no longer there."""
    root = evidence.bundle.folder
    present = {hex_of(receipt.digest) for receipt in receipts.values() if receipt}
    for name in evidence.names_in("issued"):
        if name in present or name.endswith((PENDING, ".partial")):
            continue
        with evidence.noting():
            folder = read_file(root / "issued" / name)[:100].decode(errors="replace")
            path = root / "attempts" / folder.replace("/", "").replace("\0", "") / RECEIPT
            if not os.path.lexists(path):
                evidence.note(path, f"is missing, though issued/{name} says that it was written")
            elif receipts.get(f"attempts/{folder}"):
                evidence.note(path, f"is not the receipt that issued/{name} stands for")


def _ungraded(plan: ExperimentPlan | None, attempts: list[VerifiedAttempt]) -> int:
    """A bundle that was copied without its attempts is like one that was never run."""
    graded = [each for each in attempts if each.valid and each.outcome != "fault"]
    keys = {Path(each.folder).name.partition("-")[0] for each in graded}
    if plan is None:
        return 0
    every_series = {"", *(each.series or "" for each in graded)}
    return min(sum(s.key not in keys for s in slots_of(plan.sealed, one)) for one in every_series)


def _unbound(evidence: Evidence, attempts: list[str]) -> list[str]:
    known = {*_EVIDENCE, *_WORKING_FILES, *attempts}
    inner = (f"attempts/{name}" for name in evidence.names_in("attempts"))
    return [name for name in (*evidence.names_in(""), *inner) if name not in known]


def _originals(plan: ExperimentPlan | None) -> Originals:
    if plan is None:
        return Originals(state="unavailable")
    changed: list[str] = []
    missing: list[str] = []
    originals = plan.origin.originals
    for name, digest in sorted(originals.items()):
        path, found = Path(plan.origin.repository, name), None
        with suppress(OSError, ValueError):
            if plan.origin.kinds.get(name) == "link" and path.is_symlink():
                found = link_digest(path)
            elif path.is_file():
                found = file_digest(path)
        shown = name.removeprefix(f"{plan.origin.repository}/")
        if found != digest:
            (changed if found else missing).append(shown)
    if len(missing) == len(originals):
        return Originals(state="unavailable", missing=missing)
    state = "changed" if changed or missing else "unchanged"
    return Originals(state=state, changed=changed, missing=missing)
