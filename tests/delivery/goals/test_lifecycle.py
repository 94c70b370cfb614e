"""A goal from `add` to `done`, and what a person may do to it on the way."""

import shutil
from pathlib import Path

from support.delivery.goals import PASS, fail, in_round, set_up_goals, work
from support.delivery.worker import add, kinds, statuses, stored


def test_a_finding_is_fixed_and_only_the_judged_commit_is_merged(box):
    scenes = {
        "implement": [work({"a": "bad\n"}, when=in_round(1)), work({"a": "good\n"})],
        "quality": [fail("It is bad.", when=in_round(1)), PASS],
    }
    set_up_goals(box, scenes)
    goal_id = add(box)
    box.cli("goals", "work")
    goal = stored(box, goal_id)
    assert (goal["status"], kinds(goal)) == ("review", ["request", "recovery"])
    first, judged = (round["commit"] for round in goal["rounds"])
    assert "look at it again" in box.cli("goals", "accept", "last", "--commit", first, code=64).err
    stray = Path(goal["worktree"], "stray")
    stray.touch()
    assert "stray" in box.cli("goals", "accept", goal_id[2:], code=1).err
    stray.unlink()
    box.files({"a": "mine\n"})
    assert "uncommitted work" in box.cli("goals", "accept", "last", code=3).err
    assert (box.repo / "a").read_text() == "mine\n"
    box.files({"a": None})

    assert box.cli("goals", "accept", "last", "--json").json["merged"] == judged
    assert box.git("rev-parse", "HEAD") == judged
    assert (box.repo / "a").read_text() == "good\n"
    assert not Path(goal["worktree"]).exists()
    assert statuses(stored(box, goal_id))[-1] == "done"


def test_a_goal_that_waits_for_a_cancelled_one_is_told_so(box):
    set_up_goals(box)
    first = add(box)
    second = add(box, "Later.", "--after", "last")
    box.cli("goals", "cancel", first)
    assert "can never start" in box.cli("goals", "work", "--json").json["notes"][second]
    assert not (box.home / "runs").exists()


def test_a_stored_goal_stays_readable(box):
    shutil.copytree(Path(__file__).parents[2] / "fixtures/goals-v1", box.home / "goals")
    goal = box.cli("goals", "show", "last", "--json").json
    assert (goal["status"], kinds(goal)) == ("done", ["request", "recovery"])
