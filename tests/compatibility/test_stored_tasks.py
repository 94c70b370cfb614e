"""Durable tasks as earlier versions stored them open whole, and go on from where they were."""

import json
import shutil
from pathlib import Path

import msgspec

from agister.experiments.tasks.store import TaskStore
from support.stored import within
from support.tasks import ask, tasks

SAMPLE = Path(__file__).parents[1] / "fixtures" / "tasks-v1"
RETRIED, LOST = "2c70e12b7a06", "d9298a10d1b0"


def test_no_field_of_a_stored_action_or_state_is_lost():
    store = TaskStore(SAMPLE)
    read = [store.action("nightly"), *store.states(RETRIED), *store.states(LOST)]
    paths = [SAMPLE / "tasks/actions/nightly.json", *sorted(SAMPLE.glob("tasks/*/states/*.json"))]
    stored = [json.loads(path.read_text()) for path in paths]
    assert within(stored, msgspec.to_builtins(read)) == stored
    assert store.states(RETRIED)[-1].series == f"{RETRIED}-2"  # which finds its receipts


def test_a_stored_task_keeps_its_key_and_takes_a_request(box):
    shutil.copytree(SAMPLE / "tasks", box.home / "tasks")
    (box.home / "tasks" / LOST / "states/000005.json").unlink()  # as before its cancel
    assert tasks(box, "submit", "nightly", "key")["task_id"] == RETRIED
    lost = ask(box, "cancel", tasks(box, "submit", "nightly", "other"))
    assert (lost["task_id"], lost["revision"], lost["termination"]) == (LOST, 5, "unverified")
