"""Rounds after the first: recoveries, a decline, a rebase and a conflict."""

import shutil
from pathlib import Path

import pytest

from agister.delivery.goals.store import GoalStore
from agister.delivery.goals.transitions import add_round, move
from support.box import write
from support.delivery.goals import PASS, fail, in_round, set_up_goals, work
from support.delivery.worker import add, kinds, merges, stored, turns

pytestmark = pytest.mark.slow


def test_five_recoveries_are_the_budget_and_a_repeated_finding_stops_sooner(box):
    faults = [fail(f"Fault {number}.", when=in_round(number)) for number in range(1, 7)]
    set_up_goals(box, {"quality": [*faults, fail("Always.")]})
    goal_id = add(box)
    box.cli("goals", "work", code=1)
    goal = stored(box, goal_id)
    assert (goal["error"]["class"], len(goal["rounds"])) == ("exhausted", 6)
    box.cli("goals", "retry", goal_id)
    box.cli("goals", "work", code=1)
    goal = stored(box, goal_id)
    assert (goal["error"]["class"], len(goal["rounds"]), goal["recoveries"]) == ("repeated", 8, 2)


def test_goals_that_change_the_same_lines_conflict_and_others_are_rebased(box):
    scenes = [
        work({"README.md": "one and two\n"}, when="conflict markers"),
        work({"README.md": "one\n"}, when="Say one."),
        work({"README.md": "two\n"}, when="Say two."),
        work({"other": "three\n"}),
    ]
    set_up_goals(box, {"implement": scenes})
    one, two, three = (add(box, f"Say {word}.") for word in ("one", "two", "three"))
    box.cli("goals", "work", "--parallel", 3)
    box.cli("goals", "accept", one)
    box.cli("goals", "accept", two, code=1)
    goal = stored(box, two)
    assert (goal["status"], kinds(goal), merges(box)) == ("review", ["request", "conflict"], 1)

    before = turns(box)
    rebased = box.cli("goals", "accept", three, "--verify-only", "--json").json["rounds"][-1]
    assert (rebased["verify_only"], turns(box)) == (True, before)

    goal = box.cli("goals", "accept", two, "--json").json
    assert turns(box) == sorted([*before, "quality", "governance"])
    assert {v["commit"] for v in goal["rounds"][-1]["verdicts"]} == {box.git("rev-parse", "HEAD")}
    assert (box.repo / "README.md").read_text() == "one and two\n"
    assert (box.repo / "other").exists()


def test_two_workers_that_accept_unasked_merge_each_goal_once(box):
    names = ["one", "two", "three"]
    set_up_goals(box, {"implement": [work({name: "x\n"}, when=f"Say {name}.") for name in names]})
    goals = [add(box, f"Say {name}.") for name in names]
    flags = ("--parallel", 2, "--auto-accept", "--verify-only")
    for worker in [box.start("goals", "work", *flags) for _ in range(2)]:
        worker.finish(0)
    assert {stored(box, goal)["status"] for goal in goals} == {"done"}
    assert (merges(box), turns(box).count("implement")) == (3, 3)
    assert box.git("ls-files").split() == sorted(["README.md", *names])


def test_gates_of_todo_and_review_run_in_their_places_and_one_can_stop_a_merge(box):
    gate = [{"skill": "quality", "agent": "player"}]
    both = {"enter": gate, "exit": gate}
    script = {"review_exit": [fail("Not now.", when=in_round(1)), PASS], "*": [PASS]}
    set_up_goals(box, script, bindings={"todo": both, "review": both})
    goal_id = add(box)
    box.cli("goals", "work")
    box.cli("goals", "accept", goal_id, code=1)
    goal = stored(box, goal_id)
    keys = [each["key"].rsplit("/", 1)[0] for each in goal["rounds"][0]["invocations"]]
    assert keys[:2] + keys[-2:] == [
        "1/todo/enter",
        "1/todo/exit",
        "1/review/enter",
        "1/review/exit",
    ]
    assert (kinds(goal), merges(box)) == (["request", "recovery"], 0)
    box.cli("goals", "work", "--auto-accept")
    assert merges(box) == 1


def test_a_failed_verification_opens_a_round_before_any_judge_is_paid(box):
    scenes = [work({"a": "bad\n"}, when=in_round(1)), work({"a": "good\n"})]
    set_up_goals(box, {"implement": scenes}, check="grep good a")
    goal_id = add(box)
    box.cli("goals", "work")
    goal = stored(box, goal_id)
    assert (goal["status"], kinds(goal)) == ("review", ["request", "recovery"])
    assert turns(box) == ["governance", "implement", "implement", "plan", "plan", "quality"]


def test_a_commit_that_comes_after_the_accept_is_never_rebased_into_the_target(box):
    set_up_goals(box, check="echo x > report.xml")
    goal_id = add(box)
    assert "report.xml, which is not in the candidate" in box.cli("goals", "work").err
    box.commit({"moved": "on\n"})
    with GoalStore(box.home).change(goal_id) as goal:  # as a worker that was killed here leaves it
        goal.accepting = add_round(goal, "rebase", goal.request).verify_only = True
        move(goal, "implement")
    write(Path(goal.worktree), {"unjudged": "x"})
    box.git("add", "-A", cwd=goal.worktree)
    box.git("commit", "-qm", "Unjudged", cwd=goal.worktree)
    box.cli("goals", "work", code=1)
    assert (stored(box, goal_id)["error"]["class"], merges(box)) == ("candidate", 0)
    assert not box.cli("goals", "retry", goal_id, "--json").json["accepting"]


def test_goals_are_judged_again_once_at_most_and_not_at_all_if_nothing_is_left(box):
    scenes = [work({name: "x\n"}, when=f"Make {name}.") for name in "abc"]
    set_up_goals(box, {"implement": scenes})
    ids = [add(box, f"Make {name}.") for name in "abca"]
    box.cli("goals", "work", "--parallel", 4)
    shutil.rmtree(stored(box, ids[0])["worktree"])
    box.commit({"moved": "on\n"})
    box.cli("goals", "work", "--parallel", 4, "--auto-accept")
    assert [kinds(stored(box, goal_id)) for goal_id in ids] == [["request", "rebase"]] * 4
    assert (turns(box).count("quality"), merges(box)) == (4 + 3, 3)
