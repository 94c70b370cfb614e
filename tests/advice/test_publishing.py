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


@follows(
    "delivery/goals/publishing/history.py refuse_secrets: git reset",
    "delivery/goals/publishing/history.py refuse_secrets: agister goals decline",
)
def test_a_secret_in_an_earlier_commit_is_not_pushed(box, user):
    box.commit({".gitignore": ".env\n"})
    box.files({".env": "private\n"})
    refs, key, login = plain_remote(box), "ghp_" + "a1" * 18, "dummy-login-4711"
    script = f"""
        [ "$ROUND" = 1 ] || exit 0
        echo {key} > größe.py; echo {key[:-1]}2 > fixture.txt; echo {login} > log.txt
        git add -f .; git commit -qm First
        git rm -q --cached .env; rm log.txt; echo clean > größe.py
    """
    goal = judged(box, implement=script, copy=[".env"])

    refused = user.types(*PUBLISH, code=3, env={"GH_TOKEN": login}).text
    assert "the value of GH_TOKEN in log.txt" in refused
    refused = user.types(*PUBLISH, code=3).text
    assert "taken out of größe.py, .env, which `copy` brought" in refused
    assert (len(refs()), key in refused, "fixture" in refused) == (1, False, False)
    user.follows(refused, "git reset")
    user.follows(refused, "goals decline")
    box.cli("goals", "work")
    user.types(*PUBLISH)

    pushed = (
        "-c",
        "core.quotePath=false",
        "log",
        "--format=",
        "--name-only",
        f"main..{goal['branch']}",
    )
    assert box.git(*pushed, cwd=box.root / "remote.git").split() == ["fixture.txt", "größe.py"]


@follows("delivery/goals/publishing/hook_edits.py _set_aside: git diff")
@follows("delivery/goals/publishing/push.py push: git push")
def test_a_formatter_in_the_pre_push_hook_costs_no_round(box, user):
    refs = plain_remote(box)
    goal = judged(box)
    edit = "echo tidy >> work.txt; echo new > report.txt"
    hook(box, "pre-push", f"{edit}; exit 1")

    user.types(*PUBLISH, code=3)
    refused = user.types(*PUBLISH, code=3).text
    assert "the pre-push hook changed report.txt, work.txt" in refused
    assert "+tidy" in user.follows(refused, "git diff")
    box.git("tag", "-am", "private", "private")
    box.git("config", "push.followTags", "true")
    user.follows(refused, "git push")
    user.follows(refused, "goals publish")

    assert refs()[f"refs/heads/{goal['branch']}"] == candidate(goal)
    assert len(refs()) == 2


@follows("delivery/goals/publishing/publish.py _require_shared_history: git fetch")
def test_a_shallow_clone_that_lacks_the_way_to_the_base(box, user):
    bare = box.root / "remote.git"
    refs = plain_remote(box, f"file://{bare}")
    goal = judged(box)
    later = box.git("commit-tree", "-p", "main", "-m", "Later", "main^{tree}", cwd=bare)
    box.git("update-ref", "refs/heads/main", later, cwd=bare)
    box.git("fetch", "-q", "--depth=1")

    user.follows(user.types(*PUBLISH, code=3).text, "git fetch")
    user.types(*PUBLISH)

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
    judged_again(box, goal)
    theirs = forge.push(forge.pull, {"theirs.txt": "kept"})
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
