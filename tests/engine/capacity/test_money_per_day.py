"""`service.max_cost_per_day_usd` holds all the runs of a home."""

import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from support.box import events_in, wait_for
from support.capacity import launch, ps, service
from support.control import ask, workflow
from support.delivery.goals import PLAN, set_up_goals
from support.delivery.worker import add, stored
from support.fakes.claude_turns import HANG, claude, gate, result, scripted

pytestmark = pytest.mark.slow

STORED = Path(__file__).parents[2] / "fixtures/spend-v1/2026-12-28.jsonl"

# The ledger's clock is a day behind until the test makes the file `midnight`.
BEFORE_MIDNIGHT = """
import datetime, os
from agister.engine.capacity import ledger
real = ledger.today
def today():
    return real() - datetime.timedelta(days=not os.path.exists(os.environ["NOTES"] + "/midnight"))
ledger.today = today
"""


def spent(box):
    return ps(box)["today"]["spent_usd"]


def test_every_run_of_the_day_counts_once_and_the_rest_wait_for_a_higher_limit(box):
    scripted(box, {"answer": "ok", "cost_usd": 1})
    workflow(box, ask("n"))
    first = box.run()  # before there is a limit
    service(box, max_cost_per_day_usd=4)
    box.run("--reuse", first.id)
    second = box.run()
    box.cli("runs", "prune", "--older-than", "2999-01-01", "--yes")
    assert (first.folder.exists(), second.folder.exists(), spent(box)) == (False, False, 2)

    runs = [box.start("run", "w", "--json") for _ in range(4)]

    def waiting():
        return [w for w in ps(box)["waiting"] if "spent $4.00 of its $4 a day" in w["reason"]]

    wait_for(lambda: len(waiting()) == 2)
    assert spent(box) == 4
    service(box, max_cost_per_day_usd=6)
    assert sum("00:00 UTC" in run.finish(0).err for run in runs) >= 2
    assert spent(box) == 6


def test_a_limit_that_is_set_during_a_run_holds_its_next_turn(box):
    claude(box, [gate("go"), result(usd=2)], [result(usd=1)])
    workflow(box, ask("one"), ask("two"))
    run = launch(box, until="TURN_STARTED")
    service(box, max_cost_per_day_usd=2)
    (box.notes / "go").touch()

    (queued,) = wait_for(lambda: events_in(run.folder, "TURN_QUEUED"))
    assert "spent $2.00 of its $2 a day" in queued["reason"]
    service(box, max_cost_per_day_usd=4)
    run.finish(0)
    assert spent(box) == 3


def test_a_council_that_times_out_on_a_spent_day_says_why(box):
    scripted(box, {"answer": "ok", "cost_usd": 1})
    workflow(box, ask("n"))
    service(box, max_cost_per_day_usd=1)
    box.run()
    stopped = box.cli("council", "Why?", "--agent", "a", "--timeout", "5s", code=2)
    assert "timeout of 5s while a turn was queued (this home has spent $1.00" in stopped.err


def test_midnight_frees_the_queue(box):
    scripted(box, {"answer": "ok", "cost_usd": 1})
    workflow(box, ask("n"))
    service(box, max_cost_per_day_usd=6)
    (box.home / "spend").mkdir()
    shutil.copy(STORED, box.home / f"spend/{datetime.now(UTC).date() - timedelta(days=1)}.jsonl")
    (box.notes / "sitecustomize.py").write_text(BEFORE_MIDNIGHT)
    run = launch(box, env={"PYTHONPATH": str(box.notes)})

    (box.notes / "midnight").touch()

    assert "spent $6.25 of its $6 a day" in run.finish(0).err
    assert spent(box) == 1


def test_a_stored_ledger_counts_on_its_own_day_alone(box):
    scripted(box, {"answer": "ok", "cost_usd": 1})
    workflow(box, ask("n"))
    service(box, max_cost_per_day_usd=7)
    today = datetime.now(UTC).date()
    (box.home / "spend").mkdir()
    shutil.copy(STORED, box.home / f"spend/{today - timedelta(days=1)}.jsonl")
    assert spent(box) == 0
    (box.home / f"spend/{today}.jsonl").write_bytes(STORED.read_bytes() + b'{"run_id":"20')
    assert spent(box) == 6.25
    box.cli("runs", "delete", box.run().id, "--yes")
    assert spent(box) == 7.25


def test_live_turns_reserve_and_one_that_never_tells_its_cost_is_not_free(box):
    cut = result("", usd=1, subtype="error_max_budget_usd", is_error=True)
    claude(box, [HANG], [HANG], [HANG], [cut], [result(usd=1.5)])
    workflow(box, ask("n"))
    service(box, max_cost_per_day_usd=6)  # so a turn is expected to cost $2
    live = []
    for number in (1, 2, 3):
        live.append(launch(box, until="TURN_STARTED"))
        box.note(f"message-{number}")
    last = launch(box)
    assert "is reserved" in events_in(last.folder, "TURN_QUEUED")[0]["reason"]
    assert ps(box)["today"]["reserved_usd"] == 6

    live[0].process.kill()
    for run in live[1:]:
        box.cli("runs", "cancel", run.id)
    wait_for(lambda: spent(box) == 6)
    assert not events_in(last.folder, "TURN_STARTED")
    service(box, max_cost_per_day_usd=8)

    argvs = [turn["argv"] for turn in last.finish(0).call["turns"]]
    assert [float(argv[argv.index("--max-budget-usd") + 1]) for argv in argvs] == [2, 1]
    assert (spent(box), ps(box)["today"]["assumed_usd"]) == (7.5, 6)
    assert "$7.50 of $8 spent ($6.00 of it assumed" in box.cli("ps").out


def test_a_goal_waits_for_money_and_its_worker_says_so(box):
    set_up_goals(box, {"plan": [PLAN | {"cost_usd": 1}]})
    service(box, max_cost_per_day_usd=1)
    goal_id, worker = add(box), box.start("goals", "work")

    (wait,) = wait_for(lambda: ps(box)["waiting"])
    assert (wait["goal"], wait["kind"]) == (goal_id, "max_cost_per_day_usd")
    (box.home / "service.yaml").unlink()

    done = worker.finish(0)
    assert "is queued: this home has spent $1.00 of its $1 a day" in done.out + done.err
    assert stored(box, goal_id)["status"] == "review"
