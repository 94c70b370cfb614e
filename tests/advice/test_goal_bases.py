"""Advice about a goal's issue, base and branch."""

import shlex

import pytest

from support.advice import follows
from support.delivery.goals import set_up_goals
from support.delivery.worker import stored

pytestmark = pytest.mark.slow


def bare_clone(box):
    box.git("clone", "-q", "--bare", ".", box.root / "origin.git")
    return box.root / "origin.git"


@follows(
    "delivery/goals/git/remote.py _ask: git ls-remote",
    "delivery/goals/git/merge.py _local_target: git branch",
    "delivery/goals/git/merge.py _local_target: agister goals publish",
)
def test_a_goal_for_a_branch_that_only_the_remote_has_is_delivered(box, user):
    set_up_goals(box)
    box.git("remote", "add", "origin", box.root / "origin.git")
    adding = ("goals", "add", "Work.", "--base", "release")
    refusal = user.types(*adding, code=3).text
    user.follows(refusal, "git ls-remote", code=128)
    origin = bare_clone(box)
    box.git("branch", "release", cwd=origin)
    assert "release" in user.follows(refusal, "git ls-remote")
    published, accepted = (user.types(*adding).out.strip() for _ in range(2))
    user.types("goals", "work")
    user.follows(user.types("goals", "accept", published, code=3).text, "agister goals publish")
    assert box.git("show", f"agister/goal-{published}:work.txt", cwd=origin) == "done"
    user.follows(user.types("goals", "accept", accepted, code=3).text, "git branch")
    user.types("goals", "accept", accepted)
    assert box.git("show", "release:work.txt") == "done"


@follows("delivery/goals/git/remote.py require_remote: git remote")
def test_a_remote_is_added_to_publish_to(box, user):
    set_up_goals(box)
    url = shlex.quote(str(bare_clone(box)))
    goal_id = user.types("goals", "add", "Work.").out.strip()
    user.types("goals", "work")
    refusal = user.types("goals", "publish", goal_id, code=3).text
    user.follows(refusal, "git remote add", fill={"URL": url})
    user.types("goals", "publish", goal_id)


@follows("delivery/goals/git/worktree.py _refuse_anothers_branch: git branch")
def test_a_branch_that_is_in_a_goals_way_is_renamed(box, user):
    set_up_goals(box)
    goal_id = user.types("goals", "add", "Work.", "--branch", "topic").out.strip()
    box.git("branch", "topic")
    user.follows(user.types("goals", "work", code=1).text, "git branch -m", fill={"NAME": "mine"})
    user.types("goals", "retry", goal_id)
    user.types("goals", "work")
    assert box.git("diff", "--name-only", "mine", "topic") == "work.txt"


@follows("delivery/goals/from_issues.py _add: agister goals cancel")
def test_an_issue_that_has_changed_is_queued_anew(box, user, forge):
    issue = forge.issue()
    adding = ("goals", "add", "--issue", issue.number)
    user.types(*adding)
    issue.body = "It is worse."
    user.follows(user.types(*adding).text, "agister goals cancel")
    assert "It is worse." in stored(box, user.types(*adding).out.strip())["request"]
