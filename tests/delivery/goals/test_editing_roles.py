"""Plan and Governance with `access: read-write`."""

import signal

import pytest

from support.box import write
from support.delivery.goals import PASS, PLAN, hook, in_round, set_up_goals, shell_goals
from support.delivery.worker import add, kinds, merges, retried, stored, turns, worked
from support.faults.kill_at_event import killed_at

pytestmark = pytest.mark.slow

EDITS = {"access": "read-write"}


def governs(box, script, skills=("governance",), **options):
    """Set up goals whose Governance runs a script with `$ROUND` set, and then passes the work."""
    bound = {"governance": {"enter": [{"skill": skill, "agent": "player"} for skill in skills]}}
    shell_goals(box, roles={"governance": EDITS}, bindings=bound, **options)
    write(box.notes, {"governance.sh": script})


def test_edits_are_verified_and_judged_before_they_merge_also_after_a_kill(box):
    mended = PASS["answer"] | {"commit_message": "Add the notice"}
    script = {
        "plan": [PLAN | {"write": {"PLAN.md": "steps\n"}}],
        "governance": [{"answer": mended, "write": {"NOTICE": "ours\n"}}],
    }
    check = f"echo $(git ls-files | grep -v README) >> {box.notes}/checked"
    set_up_goals(box, script, check=check, roles={"plan": EDITS, "governance": EDITS})
    goal_id = add(box)
    for event in ("STEP_ENDED plan", "STEP_ENDED governance"):
        box.cli("goals", "work", "--auto-accept", env=killed_at(box, event), code=-signal.SIGKILL)
    assert merges(box) == 0
    box.cli("goals", "work", "--auto-accept")

    goal = stored(box, goal_id)
    first, second = goal["rounds"]
    assert kinds(goal) == ["request", "edit"]
    assert turns(box) == ["governance"] * 2 + ["implement", "plan"] + ["quality"] * 2
    assert box.note("checked").splitlines()[-2:] == ["PLAN.md work.txt", "NOTICE PLAN.md work.txt"]
    assert first["commit"] != second["commit"] == goal["merged"] == box.git("rev-parse", "HEAD")
    judged = {(each["source"], each["commit"]) for each in second["verdicts"]}
    assert judged == {(source, goal["merged"]) for source in ("verify", "quality", "governance")}
    assert box.git("log", "-1", "--format=%s") == "Add the notice"
    shown = box.cli("goals", "show", goal_id).out
    for words in ("plan edited PLAN.md", "governance edited NOTICE", "(an earlier commit)"):
        assert words in shown


def test_a_judge_that_always_edits_loses_the_right_until_a_decline(box):
    scenes = [PASS | {"write": {f"{n}.txt": "x"}, "when": in_round(n)} for n in range(1, 7)]
    tools = {"require": ["repository.read", "repository.write"]}
    set_up_goals(box, {"governance": scenes}, roles={"governance": EDITS | {"tools": tools}})
    goal = worked(box)
    assert (goal["status"], kinds(goal)) == ("review", ["request", "edit", "edit"])

    box.cli("goals", "decline", "last", "--reason", "Again.")
    box.cli("goals", "work", "--auto-accept")
    assert box.git("ls-files", "[0-9].txt").split() == ["1.txt", "2.txt", "4.txt", "5.txt"]


def test_an_edit_that_breaks_the_check_or_skips_a_hook_does_not_merge(box):
    edits = """
        case $ROUND in
        1) test -e broken || { touch broken; git add -A; git commit -qnm Mine; } ;;
        3) echo SECRET > key; git add -A; git commit -qnm Mine --allow-empty ;;
        esac
    """
    implement = "rm -f broken key; echo done > work.txt"
    governs(box, edits, ("governance", "plan"), implement=implement, check="test ! -e broken")
    hook(box, "pre-commit", "! git diff --cached | grep '^+SECRET'")
    goal = worked(box, "--auto-accept")

    assert kinds(goal) == ["request", "edit", "recovery", "edit", "recovery"]
    failed = [v["source"] for r in goal["rounds"] for v in r["verdicts"] if not v["passed"]]
    assert (failed, goal["status"]) == (["verify", "hook"], "done")
    assert "SECRET" not in box.git("log", "-p")
    assert not (box.repo / "broken").exists()


def test_what_a_failed_judge_left_is_judged_and_an_edit_needs_a_new_accept(box):
    edits = """
        case $ROUND in
        1) test -e half || { touch half; exit 1; } ;;
        3) touch late ;;
        esac
    """
    governs(box, edits)
    assert worked(box, code=1)["error"]["status"] == "governance"
    goal = retried(box)
    assert (goal["status"], kinds(goal)) == ("review", ["request", "edit"])

    box.commit({"moved.txt": "x"})
    goal = box.cli("goals", "accept", "last", "--json", code=1).json
    assert (goal["status"], kinds(goal)[2:], merges(box)) == ("review", ["rebase", "edit"], 0)
    box.cli("goals", "accept", "last")
    assert box.git("ls-files", "half", "late").split() == ["half", "late"]
