"""The advice of `agister tasks`."""

import pytest

from support.advice import follows
from support.experiments import CHECK, layer, tiny_experiment
from support.tasks import submitted, tasks

pytestmark = pytest.mark.slow


@follows(
    "cli/commands/tasks/status.py _list: agister tasks register",
    "cli/commands/tasks/register.py run: agister tasks submit",
    "cli/commands/tasks/display.py advise: agister tasks",
    "experiments/tasks/store.py find: agister tasks status",
    "experiments/tasks/transitions.py _refusal: agister tasks status",
    "experiments/tasks/worker.py _admit: agister tasks retry",
    "experiments/tasks/worker.py _admit: agister tasks resume",
)
def test_each_message_leads_to_the_next_step_of_a_task(box, user):
    tiny_experiment(box, {"good": {"workflow": "solve"}}, repeats=2)
    text = user.follows(user.types("tasks", "status", "none", code=64).text, "tasks status")
    place = f"--max-cost 0.2 --dir ../{box.repo.name}"
    names = {"ACTION": "nightly", "EXPERIMENT": "trial"}
    text = user.follows(text, "tasks register", fill=names, add=place)
    task_id = user.follows(text, "tasks submit").split()[0]
    text = user.types("tasks", "start", task_id, "--attempt", 1, code=3).text
    for words in ("tasks status", "tasks approve", "tasks start"):
        text = user.follows(text, words)
    text = user.follows(text, "tasks status", code=2)
    assert "interrupted (budget)" in text
    assert "tasks retry" not in text  # it would pay again, and stop at the same limit
    resume = "tasks", "resume", task_id, "--attempt", 1
    (receipt,) = box.home.glob("bundles/*/attempts/*/receipt.json")
    receipt.rename(box.notes / "receipt")
    damaged = user.types(*resume, code=3).text
    (box.notes / "receipt").rename(receipt)
    text = user.follows(user.types(*resume, code=3).text, "tasks resume")
    assert "2 of 2 passed" in user.follows(text, "tasks status")
    assert "attempt 2  awaiting_approval" in user.follows(damaged, "tasks retry")


@follows("experiments/tasks/registry.py unchanged_plan: agister experiment prepare")
def test_a_changed_plan_is_registered_again_as_advised(box, user):
    tiny_experiment(box)
    submitted(box)
    layer(box, {"graders/check.sh": f"{CHECK}\n"})
    text = user.types("tasks", "submit", "nightly", "new", code=3).text
    user.follows(text, "experiment prepare")
    tasks(box, "register", "nightly", "trial", "--replace")
    assert tasks(box, "submit", "nightly", "new")["status"] == "awaiting_approval"
