"""Goals as earlier versions stored them open whole, and go on from where they were."""

import json
import subprocess
from pathlib import Path

import msgspec
import pytest

from agister.delivery.goals.store import GoalStore
from agister.delivery.goals.workers import Workers
from support.box import write
from support.delivery.goals import shell_goals
from support.delivery.syncing import EACH_ROUND, synced
from support.delivery.worker import kinds, stored, turns
from support.stored import within

FIXTURES = Path(__file__).parents[1] / "fixtures"


def restored(box, name):
    """Put the sample's goals, branches and worktrees in the box. Return the goals, oldest first."""
    stream = (FIXTURES / name / "repository.fast-export").read_bytes()
    importing = ["git", "fast-import", "--quiet", "--force"]
    subprocess.run(importing, input=stream, cwd=box.repo, env=box.env, check=True)
    shell_goals(box, EACH_ROUND)
    goals = []
    for path in (FIXTURES / name).glob("goals/*/goal.json"):
        goals.append(goal := json.loads(path.read_text().replace('"/project/', f'"{box.root}/')))
        write(box.home, {f"goals/{goal['goal_id']}/goal.json": goal})
        if goal["worktree"]:
            box.git("worktree", "add", "-q", goal["worktree"], goal["branch"])
    return sorted(goals, key=lambda goal: goal["created"])


@pytest.mark.parametrize("name", ["goals-unfinished-v1", "goals-published-v1"])
def test_no_field_of_a_stored_goal_is_lost(box, name):
    goals = restored(box, name)
    read = json.loads(msgspec.json.encode(GoalStore(box.home).all()))
    assert within(goals, read) == goals
    shown = box.cli("goals", "show", "last", "--json").json
    assert (shown["status"], kinds(shown)) == (goals[-1]["status"], kinds(goals[-1]))


def test_a_stored_refusal_decline_notices_checks_and_worker_open_whole():
    names = ("refused", "published", "declined")
    refused, published, declined = (FIXTURES / "goals-board-v1" / name for name in names)
    for path, read in {
        refused / "goals/2d67327f/goal.json": GoalStore(refused).read("2d67327f"),
        published / "goals/2d67327f/goal.json": GoalStore(published).read("2d67327f"),
        declined / "goals/d733147b/goal.json": GoalStore(declined).read("d733147b"),
        published / "goals/2d67327f/checks.json": GoalStore(published).checks("2d67327f"),
        published / "goals/workers/e8da63884f86.json": Workers(published).find("e8da63884f86"),
    }.items():
        sample = json.loads(path.read_text())
        assert within(sample, json.loads(msgspec.json.encode(read))) == sample


def test_goals_from_before_publishing_are_worked_on_and_published(box, start_forge):
    judged, queued = restored(box, "goals-unfinished-v1")
    assert (judged["status"], queued["status"]) == ("review", "todo")
    forge = start_forge()
    box.cli("goals", "work", "--publish")
    assert {pull.branch: pull.head for pull in forge.pulls.values()} == {
        judged["branch"]: judged["rounds"][0]["commit"],
        queued["branch"]: stored(box, queued["goal_id"])["rounds"][0]["commit"],
    }
    assert turns(box).count("implement") == 1


def test_a_stored_publication_keeps_its_answered_check_and_its_count_of_rounds(box, start_forge):
    (goal,) = restored(box, "goals-published-v1")
    forge, goal_id = start_forge(), goal["goal_id"]
    forge.issue()
    first, second = (round["commit"] for round in goal["rounds"])
    box.git("push", "-q", "origin", f"{first}:refs/heads/{goal['branch']}")
    forge.check(forge.open_pull(goal["branch"], author="me"), "unit")
    assert "still failed" in synced(box, goal_id)["note"]

    box.git("push", "-q", "origin", f"{second}:refs/heads/{goal['branch']}")
    forge.comment(forge.pull, "Add a third.")
    goal = synced(box, goal_id)
    assert (kinds(goal)[2:], goal["publication"]["rounds_spent"]) == (["feedback"], 2)
    assert forge.pull.head == goal["rounds"][2]["commit"]
    assert "Fixes #1" in forge.pull.body


def test_the_lines_of_stored_findings_are_kept(box):
    [path] = FIXTURES.glob("goals-lines-v1/*/goal.json")
    goal = json.loads(path.read_text())
    write(box.home, {f"goals/{goal['goal_id']}/goal.json": goal})
    [read] = json.loads(msgspec.json.encode(GoalStore(box.home).all()))
    assert within(goal, read) == goal
    assert "Again (größe.py:7)" in box.cli("goals", "show", "last").out
