"""Advice about publishing a goal."""

import pytest

from support.advice import follows
from support.delivery.goals import hook, shell_goals
from support.delivery.publishing import candidate, judged, judged_again, plain_remote
from support.delivery.worker import stored

pytestmark = pytest.mark.slow

PUBLISH = ("goals", "publish", "last")


@follows(
    "delivery/goals/publishing/publish.py _require_own_work: agister goals publish",
    "delivery/goals/publishing/push.py push: agister goals publish",
    "delivery/goals/publishing/push.py require_own_tip: git push",
)
def test_unpushed_commits_a_refusal_and_a_deleted_branch(box, user):
    refs = plain_remote(box)
    box.commit({"private.txt": "Not for the team yet.\n"})
    goal = judged(box)
    ref = f"refs/heads/{goal['branch']}"

    unpushed = user.types(*PUBLISH, code=3).text
    assert "stands on 1 commit" in unpushed
    assert ref not in refs()
    user.follows(unpushed, "goals publish")
    assert refs()[ref] == candidate(goal)

    box.git("push", "-q", "origin", "main", f":{ref}")
    user.follows(user.types(*PUBLISH, code=3).text, "git push")
    assert refs()[ref] == candidate(goal)

    goal = judged(box)
    hook(box, "pre-push", "echo rule-4711; exit 1")
    refused = user.types(*PUBLISH, code=3).text
    assert "rule-4711" in refused
    assert stored(box, goal["goal_id"])["publication"] is None
    hook(box, "pre-push", "true")
    user.follows(refused, "goals publish")
    assert refs()[f"refs/heads/{goal['branch']}"] == candidate(goal)


@follows("delivery/goals/publishing/publish.py _require_own_work: agister goals cancel")
def test_a_goal_that_the_base_already_has(box, user):
    plain_remote(box)
    goal = judged(box)
    box.git("push", "-q", "origin", f"{goal['branch']}:main")

    user.follows(user.types(*PUBLISH, code=3).text, "goals cancel")

    assert stored(box, goal["goal_id"])["status"] == "cancelled"


@follows(
    "delivery/goals/publishing/push.py require_own_tip: agister goals sync",
    "delivery/goals/publishing/push.py require_own_tip: agister goals decline",
    "delivery/goals/publishing/pull_request.py not_open: agister goals sync",
)
def test_a_persons_commit_is_built_on_and_never_dropped(box, user, forge):
    goal = judged(box)
    user.types(*PUBLISH)
    theirs = forge.push(forge.pull, {"theirs.txt": "kept"})
    judged_again(box, goal)
    user.follows(user.types(*PUBLISH, code=3).text, "goals sync")
    pushed = forge.pull.head
    assert (forge.show(pushed, "theirs.txt"), forge.show(pushed, "work.txt")) == ("kept", "2")

    shell_goals(box, "git reset -q --hard main; echo anew > other.txt")
    judged_again(box, goal)
    dropping = user.types(*PUBLISH, code=3).text
    assert theirs[:12] in dropping
    assert forge.pull.head == pushed
    user.follows(dropping, "goals decline")
    shell_goals(box, 'eval "$(grep -o "git merge [0-9a-f]*" "$NOTES/implement-$ROUND" | head -1)"')
    box.cli("goals", "work")
    user.types(*PUBLISH)
    assert [forge.show(forge.pull.head, f"{n}.txt") for n in ("theirs", "other")] == [
        "kept",
        "anew",
    ]

    forge.close(forge.pull)
    user.follows(user.types(*PUBLISH, code=3).text, "goals sync")
    assert stored(box, goal["goal_id"])["status"] == "cancelled"
