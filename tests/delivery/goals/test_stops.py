"""What ends or holds up the work on a goal."""

import json
import signal
import time
from datetime import datetime

import pytest

from support.box import is_alive, wait_for
from support.delivery.goals import PLAN, ROLES, set_up_goals, work
from support.delivery.worker import (
    add,
    held_until,
    kinds,
    merges,
    on_the_candidate,
    statuses,
    stored,
    turns,
)

pytestmark = pytest.mark.slow


def test_a_second_worker_leaves_a_taken_goal_alone_and_ctrl_c_gives_it_up(box):
    set_up_goals(box, check=on_the_candidate(held_until(box, "go")))
    goal_id = add(box)
    first = box.start("goals", "work")
    box.note("started")
    box.cli("goals", "work")
    first.process.send_signal(signal.SIGINT)
    first.finish(2)
    assert stored(box, goal_id)["status"] == "implement"
    (box.notes / "go").touch()
    box.cli("goals", "work")
    assert (stored(box, goal_id)["status"], turns(box)) == ("review", sorted(ROLES))


def test_a_result_that_comes_after_a_cancel_does_not_undo_it(box):
    set_up_goals(box, check=on_the_candidate(held_until(box, "go")))
    goal_id = add(box)
    worker = box.start("goals", "work", "--auto-accept")
    command = int(box.note("started"))
    worker.process.send_signal(signal.SIGSTOP)
    try:
        box.cli("goals", "cancel", goal_id)
        (box.notes / "go").touch()
        wait_for(lambda: not is_alive(command))
    finally:
        worker.process.send_signal(signal.SIGCONT)
    worker.finish(0)
    goal = stored(box, goal_id)
    assert (statuses(goal)[-2:], goal["worktree"]) == (["implement", "cancelled"], None)
    assert (goal["rounds"][0]["verdicts"], merges(box)) == ([], 0)
    assert box.git("show", f"{goal['branch']}:work.txt") == "done"


def test_the_worker_sleeps_at_a_usage_limit_and_goes_on(box):
    set_up_goals(box, bindings={"plan": {"enter": [{"skill": "plan", "agent": "limited"}]}})
    box.agent("limited", "exit 75", capacity_waits=[])
    goal_id = add(box)
    worker = box.start("goals", "work")
    wait_for(lambda: stored(box, goal_id)["waits_until"])
    box.settings({"agents/limited.yaml": {"runtime": "scripted", "script": {"plan": [PLAN] * 3}}})
    assert "usage limit" in worker.finish(0).err
    goal = stored(box, goal_id)
    assert (goal["status"], goal["recoveries"], goal["waits_until"]) == ("review", 0, None)


def test_the_cost_cap_holds_across_goals_and_leaves_them_to_go_on(box):
    set_up_goals(box, {"plan": [PLAN | {"cost_usd": 1}]})
    goals = [add(box), add(box)]
    stopped = box.cli("goals", "work", "--parallel", 2, "--max-cost", 2, "--json", code=2).json
    assert (stopped["stopped"], turns(box)) == ("budget", ["plan", "plan"])
    box.cli("goals", "work", "--parallel", 2)
    assert [stored(box, goal)["status"] for goal in goals] == ["review", "review"]
    assert turns(box) == sorted(ROLES * 2)


def test_a_failed_setup_spends_no_round_and_no_change_is_no_success(box):
    set_up_goals(box, {"implement": [work({})]}, setup=f"test -e {box.notes}/ready")
    goal_id = add(box)
    box.cli("goals", "work", code=1)
    assert (stored(box, goal_id)["error"]["class"], turns(box)) == ("setup", [])
    (box.notes / "ready").touch()
    box.cli("goals", "retry", goal_id)
    box.cli("goals", "work", code=1)
    goal = stored(box, goal_id)
    assert (goal["error"]["class"], kinds(goal)) == ("no_change", ["request"])


def test_a_limit_is_slept_out_until_its_reset_and_cancel_still_works(box):
    reset = int(time.time()) + 5 * 3600
    lines = [
        {"type": "system", "subtype": "init", "session_id": "s"},
        {"type": "rate_limit_event", "rate_limit_info": {"status": "rejected", "resetsAt": reset}},
        {
            "type": "result",
            "subtype": "success",
            "is_error": True,
            "api_error_status": 429,
            "result": "Usage limit reached",
        },
    ]
    stream = "\n".join(map(json.dumps, lines))
    box.program("claude", f"test \"$1\" = --version && exec echo 2.1.200\necho '{stream}'; exit 1")
    set_up_goals(box, bindings={"plan": {"enter": [{"skill": "plan", "agent": "limited"}]}})
    box.settings({"agents/limited.yaml": {"runtime": "claude-code"}})
    goal_id = add(box)
    worker = box.start("goals", "work")
    wait_for(lambda: stored(box, goal_id)["waits_until"] or worker.process.poll() is not None)
    until = stored(box, goal_id)["waits_until"]
    box.cli("goals", "cancel", goal_id)
    worker.finish(0)
    assert datetime.fromisoformat(until).timestamp() == reset + 1
    assert turns(box) == ["plan"]
