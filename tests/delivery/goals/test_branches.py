"""A goal's worktree, candidates, merge and rebase, on real git."""

import os
import shutil
import sys

import pytest

from agister.delivery.goals.git.candidate import commit_candidate
from agister.delivery.goals.git.merge import is_merged, merge
from agister.delivery.goals.git.rebase import conflict_markers, rebase
from agister.delivery.goals.git.state import state_path
from agister.delivery.goals.git.worktree import (
    check_worktree,
    diff_of,
    ensure_worktree,
    remove_worktree,
)
from agister.delivery.goals.model import Goal, Round
from agister.worktree.git import GitError
from support.box import write
from support.delivery.goals import hook
from support.delivery.worker import add, stored

pytestmark = pytest.mark.slow


@pytest.fixture
def goal(box, monkeypatch):
    for name, value in box.env.items():
        monkeypatch.setenv(name, value)
    base = box.commit({".gitignore": "*.env\ndeps/\n", "a": "a\n", "b": "b\n"})
    return Goal(
        goal_id="g1",
        title="Goal",
        request="Do it",
        created="",
        directory=str(box.repo),
        repository=str(box.repo / ".git"),
        target="main",
        branch="goal/g1",
        rounds=[Round(number=1, kind="request", request="", started="", base=base)],
    )


def candidate(box, goal, files):
    write(ensure_worktree(goal, box.home, []), files)
    return commit_candidate(goal, "Work")


def state(box):
    files = [p for p in box.repo.rglob("*") if p.is_file() and ".git" not in p.parts]
    return (
        box.git("rev-parse", "main"),
        box.git("ls-files", "-s"),
        {p: p.read_text() for p in files},
    )


def test_a_deleted_half_made_or_locked_worktree_is_mended(box, goal):
    home = box.repo / "home"
    root = ensure_worktree(goal, home, [])
    write(root, {"a": "work\n"})
    write(box.repo, {".git/worktrees/g1/index.lock": "", ".git/refs/heads/goal/g1.lock": ""})
    commit = commit_candidate(goal, "Work")
    assert box.git("status", "--porcelain") == ""
    shutil.rmtree(root)
    assert (ensure_worktree(goal, home, []) / "a").read_text() == "work\n"
    state_path(goal, "making").touch()
    (root / ".git").unlink()
    ensure_worktree(goal, home, [])
    assert commit_candidate(goal, "Again") == commit
    box.git("switch", "-qc", "other", cwd=root)
    with pytest.raises(GitError, match="switch goal/g1"):
        check_worktree(goal)
    box.git("switch", "-q", goal.branch, cwd=root)
    write(root, {"loose": "unfinished"})
    remove_worktree(goal)
    remove_worktree(goal)
    assert box.git("show", "refs/agister/goals/g1/uncommitted:loose") == "unfinished"
    assert not root.exists()
    assert "g1" not in box.git("worktree", "list")
    assert b"+work" in diff_of(goal)


def test_only_ignored_files_are_copied_and_none_is_committed(box, goal):
    write(box.root, {"outside/x.env": "far"})
    box.files({"my.env": "secret", "deps/x/y": "y", "loose": "l", "a": "edited"})
    (box.repo / "deps/out").symlink_to(box.root / "outside")
    with pytest.raises(GitError, match="not inside the checkout"):
        ensure_worktree(goal, box.home, ["../outside"])
    root = ensure_worktree(goal, box.home, ["*.env", "deps/", "loose", "a", "absent"])
    assert [(root / n).read_text() for n in ("my.env", "deps/x/y", "a")] == ["secret", "y", "a\n"]
    assert (root / "deps/out").is_symlink()
    assert not (root / "loose").exists()
    box.git("add", "-f", "deps/x/y", cwd=root)
    commit = candidate(box, goal, {".gitignore": "\n\n"})
    assert box.git("diff", "--name-only", "main", commit) == ".gitignore"
    assert box.git("status", "--porcelain", cwd=root) == ""


def test_a_hook_s_changes_are_in_the_candidate_and_its_refusal_counts(box, goal):
    hook(box, "pre-commit", "echo formatted > a")
    commit = candidate(box, goal, {"a": "raw\n"})
    assert box.git("show", f"{commit}:a") == "formatted"
    hook(box, "pre-commit", "echo lint says no; exit 1")
    with pytest.raises(GitError, match="lint says no"):
        candidate(box, goal, {"b": "bad\n"})
    assert box.git("rev-parse", goal.branch) == commit


def test_unrelated_work_stays_as_it_is(box, goal):
    commit = candidate(box, goal, {"a": "work\n", "new/file": "n"})
    box.files({"b": "staged\n"})
    box.git("add", "b")
    box.files({"b": "unstaged\n", "new/mine": "m"})
    os.utime(box.repo / "a", (1, 1))
    before = box.git("status", "--porcelain", "-uall")
    assert [is_merged(goal, commit), merge(goal, commit), merge(goal, commit)] == [
        False,
        True,
        True,
    ]
    assert box.git("rev-parse", "main") == commit
    assert box.git("status", "--porcelain", "-uall") == before
    assert (box.git("show", ":b"), (box.repo / "a").read_text()) == ("staged", "work\n")


@pytest.mark.parametrize("mine", ["a", "new", "x.env", "deps/f/inner", "dir.env"])
def test_work_in_the_way_is_named_and_untouched(box, goal, mine):
    files = dict.fromkeys(["a", "new", "x.env", "deps/f", "dir.env/f", ".gitignore"], "work\n")
    commit = candidate(box, goal, files)
    box.git("config", "merge.autoStash", "true")
    box.files({mine: "mine\n"})
    before = state(box)
    with pytest.raises(GitError, match=f": {mine}; commit it"):
        merge(goal, commit)
    assert state(box) == before


def test_files_go_back_when_the_branch_cannot_move(box, goal):
    commit = candidate(box, goal, {"a": "work\n", "new": "n"})
    box.files({".git/refs/heads/main.lock": ""})
    before = state(box)
    with pytest.raises(GitError, match="main could not be moved"):
        merge(goal, commit)
    assert state(box) == before


def test_a_bisect_of_the_target_refuses(box, goal):
    commit = candidate(box, goal, {"a": "work\n"})
    box.git("bisect", "start")
    box.git("checkout", "-q", "--detach")
    with pytest.raises(GitError, match="bisect reset"):
        merge(goal, commit)


def test_the_target_may_be_elsewhere_nowhere_or_gone(box, goal):
    box.git("switch", "-qc", "other")
    first = candidate(box, goal, {"a": "one\n"})
    assert merge(goal, first)
    assert (box.git("rev-parse", "main"), (box.repo / "a").read_text()) == (first, "a\n")
    box.git("worktree", "add", box.root / "second", "main")
    assert merge(goal, candidate(box, goal, {"a": "two\n"}))
    assert (box.root / "second/a").read_text() == "two\n"
    box.git("update-ref", "-d", "refs/heads/main")
    with pytest.raises(GitError, match="main no longer exists"):
        merge(goal, first)


def test_a_rebase_does_not_bring_back_what_the_target_dropped(box, goal):
    goal.rounds[0].base = box.commit({"dropped": "d"})
    judged = candidate(box, goal, {"a": "work\n"})
    box.git("reset", "-q", "--hard", "HEAD^")
    assert not merge(goal, judged)
    rebased = rebase(goal)
    assert rebase(goal) == rebased
    assert merge(goal, rebased.commit)
    assert box.git("diff", "--name-only", rebased.base, "main") == "a"
    assert "refs/agister" in box.git("for-each-ref", "--contains", judged)


def test_markers_are_never_merged_and_leave_no_history(box, goal):
    judged = candidate(box, goal, {"a": "goal\n"})
    base = box.commit({"a": "target\n", "b": "moved\n"})
    assert not merge(goal, judged)
    rebased = rebase(goal)
    assert (rebased.base, rebased.conflicts, rebase(goal)) == (base, ["a"], rebased)
    assert box.git("status", "--porcelain", cwd=box.home / "worktrees/g1") == ""
    careless = candidate(box, goal, {"c": "c"})
    with pytest.raises(GitError, match="markers are left in a"):
        merge(goal, careless)
    resolved = candidate(box, goal, {"a": "both\n"})
    assert conflict_markers(goal, resolved) == []
    assert merge(goal, resolved)
    assert (box.git("rev-parse", "main^"), (box.repo / "b").read_text()) == (base, "moved\n")


def test_a_rebase_that_was_cut_off_starts_again(box, goal):
    judged = candidate(box, goal, {"a": "goal\n"})
    box.commit({"b": "moved\n", "new": "n"})
    root = box.home / "worktrees/g1"
    write(root, {"b": "half", "new": "half"})
    with pytest.raises(GitError, match="uncommitted changes: b, new"):
        rebase(goal)
    state_path(goal, "rebasing").touch()
    rebased = rebase(goal)
    assert box.git("diff", "--name-only", judged, rebased.commit).split() == ["b", "new"]
    assert (rebased.conflicts, (root / "b").read_text()) == ([], "moved\n")


def test_a_repository_with_a_submodule_merges_and_so_does_the_submodule(box, goal):
    shutil.copytree(box.repo, box.root / "library")
    box.git("-c", "protocol.file.allow=always", "submodule", "add", box.root / "library", "lib")
    box.git("config", "submodule.recurse", "true")
    goal.rounds[0].base = box.commit()
    box.files({"lib/b": "mine\n"})
    assert merge(goal, candidate(box, goal, {"a": "outer\n"}))
    goal.goal_id, goal.rounds = "g2", []
    goal.directory, goal.repository = str(box.repo / "lib"), str(box.repo / ".git/modules/lib")
    assert merge(goal, candidate(box, goal, {"a": "inner\n"}))
    texts = [(box.repo / name).read_text() for name in ("a", "lib/a", "lib/b")]
    assert texts == ["outer\n", "inner\n", "mine\n"]


@pytest.mark.skipif(sys.platform == "darwin", reason="its file names are always UTF-8")
def test_a_branch_or_folder_that_is_not_utf8_is_refused_until_it_is_renamed(box):
    box.git("branch", "-m", "caf\udce9")
    assert "rename the branch" in box.cli("goals", "add", "Do.", code=64).err
    box.git("branch", "-m", "cafe")
    moved = box.repo.rename(box.root / "caf\udce9")
    assert "rename that folder" in box.cli("goals", "add", "Do.", cwd=moved, code=64).err
    moved.rename(box.repo)
    assert stored(box, add(box))["target"] == "cafe"
