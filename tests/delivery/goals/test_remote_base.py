"""`--base` and `--branch`, with a plain remote: what a goal stands on, and what it is called."""

from pathlib import Path

import pytest

from support.box import write
from support.delivery.goals import shell_goals
from support.delivery.worker import add, kinds, stored

pytestmark = pytest.mark.slow
OWN_FILE = 'echo done > "$(basename "$PWD").txt"'


def colleague(box):
    """Give the repository a remote, and return another person's clone of it."""
    box.git("clone", "-q", "--bare", ".", "../origin.git")
    box.git("remote", "add", "origin", "../origin.git")
    box.git("fetch", "-q", "origin")
    box.git("clone", "-q", "../origin.git", "../theirs")
    return box.root / "theirs"


def commit(box, name, cwd=None, push=None):
    write(cwd or box.repo, {name: "x\n"})
    box.git("add", name, cwd=cwd)
    box.git("-c", "user.name=A", "-c", "user.email=a@example.com", "commit", "-qm", name, cwd=cwd)
    if push:
        box.git("push", "-q", "origin", f"HEAD:refs/heads/{push}", cwd=cwd)
    return box.git("rev-parse", "HEAD", cwd=cwd)


def users_refs(box):
    refs = box.git("for-each-ref", "refs/heads", "refs/remotes", "refs/tags")
    return refs, (box.repo / ".git/FETCH_HEAD").read_text()


def test_goals_stand_on_the_fetched_base_and_can_still_be_accepted(box):
    shell_goals(box, OWN_FILE)
    theirs = colleague(box)
    fetched = commit(box, "new", theirs, push="main")
    box.git("push", "-q", "origin", "HEAD:refs/tags/v1", cwd=theirs)
    for setting in ("fetch.prune", "fetch.pruneTags"):
        box.git("config", setting, "true")
    box.git("tag", "mine")
    before = users_refs(box)
    first, second = (add(box, "Work.", "--base", "main") for _ in range(2))
    third = add(box, "Later.", "--base", "main", "--after", first)
    assert users_refs(box) == before

    (box.root / "origin.git").rename(box.root / "gone.git")  # from here on, nothing may ask it
    box.cli("goals", "work")
    assert stored(box, first)["rounds"][0]["base"] == fetched
    judged = stored(box, first)["rounds"][0]["commit"]
    box.cli("goals", "accept", first)  # a stale local branch takes the judged commit as it is
    assert box.git("rev-parse", "HEAD") == judged
    box.cli("goals", "work")
    assert stored(box, third)["rounds"][0]["base"] == judged
    box.cli("goals", "accept", second)
    assert kinds(stored(box, second)) == ["request", "rebase"]
    assert {"new", f"{first}.txt", f"{second}.txt"} <= set(box.git("ls-files").split())


def test_unpushed_commits_stay_out_and_the_advice_of_accept_works(box):
    shell_goals(box, OWN_FILE)
    theirs = colleague(box)
    commit(box, "new", theirs, push="main")
    commit(box, "old", theirs, push="release/1")
    commit(box, "unpushed")
    on_main, on_release = (add(box, "Work.", "--base", name) for name in ("main", "release/1"))
    box.cli("goals", "work")
    assert not Path(stored(box, on_main)["worktree"], "unpushed").exists()

    assert "diverged; pull" in box.cli("goals", "accept", on_main, code=3).err
    box.git("pull", "-q", "--rebase", "origin", "main")
    box.cli("goals", "accept", on_main)
    assert {"new", "unpushed", f"{on_main}.txt"} <= set(box.git("ls-files").split())

    advice = box.cli("goals", "accept", on_release, code=3).err.split("`")[1].split()
    box.git(*advice[advice.index("branch") :])
    merged = box.cli("goals", "accept", on_release, "--json").json["merged"]
    assert box.git("rev-parse", "release/1") == merged


def test_a_base_or_a_branch_that_cannot_be_used_is_refused(box):
    def refusal(*flags, code=64):
        return box.cli("goals", "add", "Work.", *flags, code=code).err

    box.git("branch", "local")
    assert "there is no branch other" in refusal("--base", "other")
    goal = stored(box, add(box, "Work.", "--base", "local", "--branch", "queued"))
    assert (goal["target"], goal["base_remote"], goal["branch"]) == ("local", None, "queued")
    commit(box, "theirs", colleague(box), push="team/topic")
    assert "did you mean main?" in refusal("--base", "origin/main")
    assert "origin has no branch absent" in refusal("--base", "absent")
    assert "cannot be the name" in refusal("--base=--upload-pack=touch x")
    for name in ("", "a..b", "HEAD"):
        assert "cannot be the name" in refusal("--branch", name)
    for name in ("main", "Local", "local/x", "queued", "team", "team/topic", "origin/main"):
        assert "is taken" in refusal("--branch", name)
    box.git("remote", "set-url", "origin", "../nowhere.git")
    assert "origin could not be read" in refusal("--base", "main", code=3)
    box.git("remote", "rename", "origin", "upstream")
    assert "goals.yaml to one of upstream" in refusal("--base", "main", code=3)
    box.settings({"goals.yaml": {"remot": "upstream"}})
    assert "did you mean remote" in refusal("--base", "main")
    box.settings({"goals.yaml": {"remote": "upstream"}})  # which binds no skill yet
    assert "upstream could not be read" in refusal("--base", "main", code=3)
    assert len(box.cli("goals", "list", "--json").json) == 1


def test_the_pattern_names_branches_and_a_persons_branch_is_never_taken(box):
    shell_goals(box, branch="bot/${goal.slug}")
    first, second = add(box, "Fix `a/b`: it's BROKEN"), add(box, "Fix a b, it s broken")
    name = "bot/fix-a-b-it-s-broken"
    assert [stored(box, each)["branch"] for each in (first, second)] == [name, f"{name}-{second}"]
    box.cli("goals", "cancel", second)

    box.git("switch", "-qc", name)
    mine = commit(box, "mine")
    box.git("switch", "-q", "main")
    box.cli("goals", "work", code=1)
    assert "did not make" in stored(box, first)["error"]["message"]
    box.git("branch", "-m", name, "renamed")
    box.cli("goals", "retry", first)
    box.cli("goals", "work")
    assert stored(box, first)["status"] == "review"
    assert box.git("rev-parse", "renamed") == mine

    for pattern, problem in (("fixed", "same name"), ("${goal.slugg}", "did you mean slug")):
        shell_goals(box, branch=pattern)
        done = box.cli("check", code=None)
        assert done.code
        assert problem in done.out + done.err

    box.settings({"goals.yaml": "branch: [bot\n"})
    assert "so the branch is agister/goal-" in box.cli("goals", "add", "Work.").err
