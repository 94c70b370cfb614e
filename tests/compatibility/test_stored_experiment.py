"""A bundle as an earlier version stored it opens whole, verifies, and keeps its attempts."""

import json
import shutil
from pathlib import Path

import msgspec
import pytest

from agister.experiments.bundle import Bundle
from agister.experiments.model import slots_of
from agister.experiments.store import ExperimentStore
from support.experiment_runs import run, scores
from support.stored import within

SAMPLE = Path(__file__).parents[1] / "fixtures" / "experiment-v1"


def test_no_field_of_a_stored_plan_or_receipt_is_lost():
    bundle = Bundle(SAMPLE / "bundle")
    plan = bundle.plan()
    finished = [slot for slot in slots_of(plan.sealed) if bundle.receipts(slot)]
    assert [slot.variant.name for slot in finished] == ["good", "idle"]
    paths = [bundle.attempt_folder(slot, 1) / "receipt.json" for slot in finished]
    stored = [json.loads(path.read_text()) for path in [bundle.folder / "plan.json", *paths]]
    read = [plan, *(bundle.receipts(slot)[0] for slot in finished)]
    assert within(stored, msgspec.to_builtins(read)) == stored


@pytest.mark.slow
def test_a_stored_bundle_verifies_and_its_experiment_goes_on(box):
    assert box.cli("experiment", "verify", SAMPLE / "bundle", "--json").json["valid"]

    shutil.copytree(SAMPLE / "repository", box.repo, dirs_exist_ok=True)
    box.commit()
    shutil.copytree(SAMPLE / "bundle", ExperimentStore(box.home).bundle("trial", box.repo).folder)
    done = run(box)

    assert scores(done) == {"good": (1, 1), "idle": (0, 1), "later": (1, 1)}
    counts = [done.json["invocation"][name] for name in ("earlier", "finished", "shared_calls")]
    assert counts == [2, 1, 1]
