"""`goals work` is killed at each transition, and started again."""

import signal

import pytest

from support.delivery.goals import PASS, ROLES, fail, in_round, set_up_goals, work
from support.delivery.worker import add, kinds, merges, statuses, stored, turns
from support.faults.kill_at_event import killed_at

pytestmark = pytest.mark.slow

# Dies just before the write that would move the goal on, and just after it, each once.
KILLER = """
import json, os, pathlib, signal
real = pathlib.Path.replace
def die_once(name):
    mark = pathlib.Path(os.environ["NOTES"], name)
    if not mark.exists():
        mark.touch()
        os.kill(os.getpid(), signal.SIGKILL)
def replace(self, target):
    if not str(target).endswith("goal.json"):
        return real(self, target)
    status = json.loads(self.read_text())["status"]
    if status != "todo":
        die_once(f"before-{status}")
    done = real(self, target)
    if status != "todo":
        die_once(f"after-{status}")
    return done
pathlib.Path.replace = replace
"""


def test_a_kill_at_each_transition_runs_and_merges_nothing_twice(box):
    counted = f"echo x >> {box.notes}"
    set_up_goals(box, setup=f"{counted}/setups", check=f"{counted}/checks")
    goal_id = add(box)
    (site := box.root / "site").mkdir()
    (site / "sitecustomize.py").write_text(KILLER)
    for _ in range(12):
        box.cli(
            "goals", "work", "--auto-accept", env={"PYTHONPATH": str(site)}, code=-signal.SIGKILL
        )
    box.cli("goals", "work", "--auto-accept")
    goal = stored(box, goal_id)
    assert statuses(goal) == ["todo", *ROLES, "review", "done"]
    assert (turns(box), merges(box), goal["worktree"]) == (sorted(ROLES), 1, None)
    assert (box.note("setups"), box.note("checks")) == ("x\nx", "x")  # one setup in each checkout


def test_a_run_that_ended_unnoticed_is_taken_as_it_is(box):
    set_up_goals(box)
    goal_id = add(box)
    for event in ("RUN_STARTED", "RUN_FINISHED", "STEP_ENDED implement"):
        box.cli("goals", "work", env=killed_at(box, event), code=-signal.SIGKILL)
    box.cli("goals", "work")
    assert (stored(box, goal_id)["status"], turns(box)) == ("review", sorted(ROLES))


def test_a_kill_at_the_start_of_each_kind_of_round_repeats_nothing(box):
    scenes = [work({"README.md": "both\n"}, when="conflict markers"), work({"README.md": "mine\n"})]
    set_up_goals(box, {"implement": scenes, "quality": [fail("No.", when=in_round(1)), PASS]})
    goal_id = add(box)
    (site := box.root / "site").mkdir()
    by_round = (
        """(g := json.loads(self.read_text()))["rounds"][-1]["kind"] + str(len(g["rounds"]))"""
    )
    killer = KILLER.replace('json.loads(self.read_text())["status"]', by_round)
    (site / "sitecustomize.py").write_text(killer)

    def work_through_kills(*flags):
        env = {"PYTHONPATH": str(site)}
        codes = (box.cli("goals", "work", *flags, env=env, code=None).code for _ in range(9))
        return next(kills for kills, code in enumerate(codes) if code != -signal.SIGKILL)

    assert work_through_kills() == 4  # around the request and the recovery
    box.commit({"README.md": "theirs\n"})
    assert work_through_kills("--auto-accept") == 4  # around the rebase and its conflict
    goal = stored(box, goal_id)
    assert (goal["status"], kinds(goal)) == ("done", ["request", "recovery", "conflict"])
    assert (turns(box), merges(box)) == (sorted(ROLES * 3)[1:], 1)  # round 1 had no governance
    assert (box.repo / "README.md").read_text() == "both\n"
