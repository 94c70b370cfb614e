"""Advice about publishing a goal."""

import pytest

from support.advice import follows
from support.delivery.goals import hook
from support.delivery.publishing import candidate, judged, plain_remote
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
    assert "stands on 1 commit" in unpushed and ref not in refs()
    user.follows(unpushed, "goals publish")
    assert refs()[ref] == candidate(goal)

    box.git("push", "-q", "origin", "main", f":{ref}")
    user.follows(user.types(*PUBLISH, code=3).text, "git push")
    assert refs()[ref] == candidate(goal)

    goal = judged(box)
    hook(box, "pre-push", "echo rule-4711; exit 1")
    refused = user.types(*PUBLISH, code=3).text
    assert "rule-4711" in refused and stored(box, goal["goal_id"])["publication"] is None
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
