"""What others push, merge, close and delete, also in the middle of a round."""

import os
import signal

import pytest

from support.box import write
from support.delivery.goals import hook, shell_goals
from support.delivery.syncing import EACH_ROUND, files_on, published, synced
from support.delivery.worker import add, held_until, kinds, stored, turns


def in_held_round(box, forge, *command, work=EACH_ROUND):
    """Start a command that answers a comment, and return it while Implement is under way."""
    write(box.notes, {"implement.sh": f"{work}; {held_until(box, 'go')}"})
    forge.comment(forge.pull, "Change it.")
    started = box.start("goals", *command)
    box.note("started")
    return started


def test_a_persons_commits_are_built_upon_also_when_forced_or_pushed_mid_round(box, forge):
    goal_id = published(box, verify={"protect": ["tests/*"]})
    theirs = forge.push(forge.pull, {"tests/theirs": "x\n"}, start="main")  # it drops round 1
    assert kinds(synced(box, goal_id)) == ["request"]

    first = in_held_round(box, forge, "sync")
    assert synced(box, goal_id)["note"] == "another command is working on it"
    later = forge.push(forge.pull, {"later.txt": "x\n"})
    (box.notes / "go").touch()
    first.finish(0)

    goal = stored(box, goal_id)
    assert (kinds(goal), turns(box).count("implement")) == (["request", "feedback", "update"], 2)
    assert forge.repository.git("rev-list", "main.." + goal["branch"]).split() == [
        goal["rounds"][2]["commit"],
        later,
        theirs,
    ]
    assert {v["commit"] for v in goal["rounds"][2]["verdicts"]} == {forge.pull.head}
    expected = ["README.md", "later.txt", "round-2.txt", "tests/theirs"]
    assert files_on(forge, forge.pull.head) == expected


def test_a_conflict_with_the_base_is_merged_in_without_a_forced_push(box, forge):
    implement = 'test $ROUND = 1 || grep -q "<<<" README.md; echo "ours $ROUND" > README.md'
    goal_id = published(box, implement)
    theirs = forge.push(forge.pull, {"theirs.txt": "x\n"})
    main = forge.push("main", {"README.md": "the base's\n", "new.txt": "x\n"})
    once = 'test $1 = committed && grep -q refs/heads/ && ! test -e "$NOTES/started" || exit 0'
    hook(box, "reference-transaction", f"{once}\n{held_until(box, 'go')}")
    killed = box.start("goals", "sync")
    box.note("started")  # the branch has moved, and the goal does not say so yet
    os.killpg(killed.process.pid, signal.SIGKILL)
    (box.notes / "go").touch()
    killed.finish()
    goal = synced(box, goal_id)
    assert (kinds(goal), goal["rounds"][1]["base"]) == (["request", "conflict"], main)
    parents = forge.repository.git("log", "-1", "--format=%P", forge.pull.head).split()
    assert (parents, forge.show(forge.pull.head, "README.md")) == ([theirs, main], "ours 2")
    assert "new.txt" not in box.cli("goals", "show", goal_id, "--diff").out


def test_a_merge_mid_round_ends_the_round_and_keeps_its_work(box, forge):
    goal_id = published(box)
    head = forge.pull.head
    watching = in_held_round(box, forge, "work", "--watch", "--interval", "1s")
    forge.merge(forge.pull, "merge")
    assert "without round 2" in watching.finish(0).out
    goal = stored(box, goal_id)
    assert (goal["status"], goal["worktree"], forge.tip(goal["branch"])) == ("done", None, head)
    assert box.git("show", f"{goal['branch']}:round-2.txt") == "2"


def test_faults_and_kills_repeat_no_round_and_a_close_cancels(box, forge):
    goal_id = published(box)
    waiting = add(box, "Later.", "--after", goal_id)
    forge.comment(forge.pull, "Change it.")
    for kind, on, words in (("no_login", "pull", "login"), ("empty", "comments", "try again")):
        forge.fault(kind, on)
        goal = synced(box, goal_id, code=1)
        assert (kinds(goal), words in goal["note"]) == (["request"], True), goal["note"]

    for on in ("push", "set_body"):
        held = forge.fault("act_then_hold", on)
        syncing = box.start("goals", "sync")
        held.wait()
        os.killpg(syncing.process.pid, signal.SIGKILL)
        held.drop()
        syncing.finish()
    goal = synced(box, goal_id)
    assert (kinds(goal), turns(box).count("implement")) == (["request", "feedback"], 2)
    assert (goal["publication"]["round"], forge.pull.head) == (2, goal["rounds"][1]["commit"])

    forge.close(forge.pull)
    goal = synced(box, goal_id, "--read-only")
    assert (goal["status"], goal["worktree"]) == ("cancelled", None)
    assert f"goal {waiting} can never start" in goal["note"]


def test_a_new_base_is_followed(box, forge):
    goal_id = published(box)
    release = forge.push("release", {"release.txt": "x\n"})
    forge.pull.base = "release"
    forge.check(release)
    forge.check(forge.pull)
    goal = synced(box, goal_id)
    assert (goal["target"], "on the base too" in goal["note"]) == ("release", True)


@pytest.mark.slow
def test_with_a_plain_remote_sync_builds_on_others_commits_and_watching_ends(box):
    remote, clone = box.root / "remote.git", box.root / "clone"
    box.git("clone", "-q", "--bare", ".", remote)
    box.git("remote", "add", "origin", remote)
    shell_goals(box, 'echo "ours $ROUND" > README.md')
    goal_id = add(box)
    for flags in (["--auto-accept"], ["--interval", "5"], ["--watch", "--interval", "soon"]):
        box.cli("goals", "work", "--publish", *flags, code=64)
    box.cli("goals", "work", "--publish", "--watch")

    box.cli("goals", "decline", goal_id, "--reason", "Again.")
    box.cli("goals", "work")
    branch = stored(box, goal_id)["branch"]
    box.git("clone", "-q", "-b", branch, remote, clone)
    write(clone, {"README.md": "theirs\n"})
    box.git("-c", "user.name=P", "-c", "user.email=p@example.com", "commit", "-amx", cwd=clone)
    box.git("push", "-q", cwd=clone)
    assert "goals sync" in box.cli("goals", "work", "--publish", code=1).out
    assert kinds(synced(box, goal_id)) == ["request", "decline", "conflict"]
    assert box.git("show", f"{branch}:README.md", cwd=remote) == "ours 3"
    assert box.git("rev-parse", f"{branch}^", cwd=remote) == box.git("rev-parse", "@", cwd=clone)

    box.git("branch", "-M", branch, "main", cwd=remote)
    goal = synced(box, goal_id)
    assert (goal["status"], goal["merged"]) == ("done", goal["rounds"][2]["commit"])
