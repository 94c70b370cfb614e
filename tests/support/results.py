"""Bundles with given results, written without running anything."""

import msgspec
from msgspec import structs

from agister.experiments import model
from agister.experiments.bundle import RECEIPT
from agister.experiments.store import ExperimentStore
from agister.record.model import Cost

_OUTCOMES = {"P": "passed", "F": "failed", "!": "fault"}
_REASONS = {"P": None, "F": "the grader exited with 1", "!": "the provider is overloaded"}


def bundle_with(home, root, results, *, name="prompts", fields=lambda slot: {}):
    """Write a bundle from `{variant: "PPF PF! ..."}`, a word for a task and a letter for a repeat.

    `!` is a fault and `.` is unfinished. `fields` gives more of a slot's receipt.
    """
    words = {variant: text.split() for variant, text in results.items()}
    first = next(iter(words.values()))
    grader = model.FrozenGrader(command="true", timeout=60.0)
    sealed = model.Sealed(
        schema=model.PLAN_SCHEMA,
        name=name,
        tasks=[
            model.FrozenTask(name=f"task-{number}", tree=model.digest_of({}), grader=grader)
            for number in range(1, len(first) + 1)
        ],
        variants=[model.FrozenVariant(name=variant, command="true") for variant in words],
        repeats=len(first[0]),
    )
    origin = model.Origin(repository=str(root), created="2026-01-02T03:04:05Z", agister="0")
    plan = model.ExperimentPlan(digest=model.digest_of(sealed), sealed=sealed, origin=origin)
    bundle = ExperimentStore(home).bundle(name, root)
    bundle.add_plan(plan)
    for slot in model.slots_of(sealed):
        letter = words[slot.variant.name][sealed.tasks.index(slot.task)][slot.repeat - 1]
        if letter != ".":
            add_receipt(bundle, slot, letter, **fields(slot))
    return bundle


def add_receipt(bundle, slot, letter, number=1, *, reason=None, restored=(), **fields):
    grade = model.Grade(
        outcome=_OUTCOMES[letter], reason=reason or _REASONS[letter], restored=list(restored)
    )
    receipt = model.Receipt(
        schema=model.RECEIPT_SCHEMA,
        plan=bundle.plan().digest,
        slot=slot.key,
        task=slot.task.name,
        variant=slot.variant.name,
        repeat=slot.repeat,
        series=slot.series,
        number=number,
        grade=grade,
        ended="2026-01-02T03:04:05Z",
        **{"spent": Cost(0.25, 0.25), "cost": Cost(0.5, 0.5), "seconds": 60.0} | fields,
    )
    path = bundle.attempt_folder(slot, number) / RECEIPT
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(msgspec.json.encode(structs.replace(receipt, digest=model.digest_of(receipt))))
    return path
