"""A person steps in: pause, cancel, decline, and changes to the worktree."""

import shutil

import pytest

from support.box import is_alive
from support.delivery.goals import PASS, ROLES, fail, in_round, set_up_goals, shell_goals
from support.delivery.worker import (
    add,
    held_until,
    kinds,
    on_the_candidate,
    statuses,
    stored,
    turns,
)

pytestmark = pytest.mark.slow


def test_a_paused_goal_starts_nothing_and_one_added_meanwhile_is_taken_up(box):
    set_up_goals(box, check=on_the_candidate(held_until(box, "go")))
    paused = add(box)
    worker = box.start("goals", "work")
    box.note("started")
    box.cli("goals", "pause", paused)
    later = add(box, "Later.")
    (box.notes / "go").touch()
    worker.finish(0)
    assert stored(box, later)["status"] == "review"
    assert turns(box) == sorted([*ROLES, "plan", "implement"])
    box.cli("goals", "retry", paused)
    box.cli("goals", "work")
    assert (stored(box, paused)["status"], turns(box)) == ("review", sorted(ROLES * 2))


def test_cancel_ends_the_live_run_and_keeps_uncommitted_work(box):
    set_up_goals(box, bindings={"implement": {"enter": [{"skill": "implement", "agent": "slow"}]}})
    box.agent("slow", f"echo half > half.txt; {held_until(box, 'never')}")
    goal_id = add(box)
    worker = box.start("goals", "work")
    agent = int(box.note("started"))
    box.cli("goals", "cancel", goal_id)
    worker.finish(0)
    goal = stored(box, goal_id)
    assert (goal["status"], goal["worktree"], is_alive(agent)) == ("cancelled", None, False)
    assert box.git("show", f"{goal['branch']}:half.txt") == "half"


@pytest.mark.parametrize("held", ["agent", "trial", "check"])
def test_a_run_that_lost_its_worker_is_resumed_and_a_check_starts_in_a_new_checkout(box, held):
    waiting = f"touch left-over; {held_until(box, 'go')}"
    if held == "agent":
        shell_goals(box, implement=waiting)
    else:
        check = f"test ! -e left-over && {{ {waiting}; }}"
        set_up_goals(box, check=check if held == "trial" else on_the_candidate(check))
    goal_id = add(box)
    worker = box.start("goals", "work")
    box.note("started")
    worker.process.kill()
    (box.notes / "go").touch()
    box.cli("goals", "work")
    goal = stored(box, goal_id)
    ((lost, again),) = (e["runs"] for e in goal["rounds"][0]["invocations"] if e["runs"][1:])
    resumed = box.cli("runs", "show", again).json["links"].get("resumed_from", {}).get("run")
    assert resumed == (lost if held == "agent" else None)
    assert (goal["status"], len(goal["rounds"])) == ("review", 1)


def test_a_decline_opens_a_round_even_if_the_worktree_was_deleted(box):
    set_up_goals(box, setup=f"echo x >> {box.notes}/setups")
    goal_id = add(box)
    box.cli("goals", "work")
    shutil.rmtree(stored(box, goal_id)["worktree"])
    box.cli("goals", "decline", goal_id, "--reason", "Say it better.")
    box.cli("goals", "work")
    goal = stored(box, goal_id)
    assert (goal["status"], kinds(goal)) == ("review", ["request", "decline"])
    assert (goal["rounds"][1]["request"], box.note("setups")) == ("Say it better.", "x\nx\nx\nx")


def test_every_exit_gate_runs_before_a_finding_holds_the_goal_back(box):
    gates = [{"skill": skill, "agent": "player"} for skill in ("quality", "governance")]
    script = {"plan_exit": [fail("Too vague.", when=in_round(1)), PASS]}
    set_up_goals(
        box,
        script,
        bindings={"plan": {"enter": [{"skill": "plan", "agent": "player"}], "exit": gates}},
    )
    goal_id = add(box)
    box.cli("goals", "work", "--auto-accept")
    goal = stored(box, goal_id)
    assert statuses(goal) == ["todo", "plan", *ROLES, "review", "done"]
    assert [v["source"] for v in goal["rounds"][0]["verdicts"]] == ["quality", "governance"]


def test_a_goal_starts_on_top_of_the_one_that_it_waits_for(box):
    set_up_goals(box, check="true")
    first = add(box)
    second = add(box, "Later.", "--after", first)
    box.cli("goals", "work", "--parallel", 2)
    assert stored(box, second)["status"] == "todo"
    box.cli("goals", "work", "--parallel", 2, "--auto-accept", code=1)  # it has nothing to change
    assert stored(box, second)["rounds"][0]["base"] == stored(box, first)["merged"]


@pytest.mark.parametrize(("action", "note"), [("cancel", "was cancelled"), ("pause", "is paused")])
def test_an_accept_that_is_stopped_meanwhile_does_not_advise_work(box, action, note):
    set_up_goals(box, check=f"test ! -e later.txt || {{ {held_until(box, 'go')}; }}")
    goal_id = add(box)
    box.cli("goals", "work")
    box.commit({"later.txt": "x\n"})
    accepting = box.start("goals", "accept", goal_id)
    box.note("started")
    box.cli("goals", action, goal_id)
    (box.notes / "go").touch()
    assert f"is not merged; it {note}" in accepting.finish(1).err
