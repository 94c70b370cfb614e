"""Ignored files that are brought from the user's checkout, and that no commit may hold."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from agister.common.text import listing
from agister.delivery.git import git, git_path, untracked
from agister.delivery.goals.git.branch import changed_between, fork_point, users_checkout
from agister.delivery.goals.git.state import read_paths, state_path, write_paths
from agister.delivery.goals.model import Goal
from agister.worktree.checkout import copied_files
from agister.worktree.git import GitError, join_paths, split_paths


def include_patterns(goal: Goal) -> str:
    checkout = users_checkout(goal)
    return copied_files.include_patterns(checkout.root) if checkout else ""


def hook_patterns(goal: Goal) -> list[str]:
    if (checkout := users_checkout(goal)) is None:
        return []
    return copied_files.hook_patterns(checkout.root, git_path(checkout.root, "hooks"))


def copy_ignored(goal: Goal, root: Path, home: Path, patterns: Sequence[str]) -> None:
    """Copy into the goal's worktree, and note the names so that no commit takes them."""
    source = source_of_copies(goal, patterns)
    if source and (names := copied_files.ignored_to_copy(source, root, home, patterns)):
        known = read_paths(goal, "copied")
        write_paths(goal, "copied", {*known, *names})
        copied = copied_files.copy_files(source, root, names)
        write_paths(goal, "copied", {*known, *copied})


def source_of_copies(goal: Goal, patterns: Sequence[str]) -> Path | None:
    """Return the user's checkout. It may be gone only if `patterns` ask nothing of it."""
    checkout = users_checkout(goal)
    if checkout is None and patterns:
        raise GitError(f"copy: {goal.directory} is no longer in a git checkout", "put it back")
    return checkout.root if checkout else None


def withdraw_exposed(goal: Goal, root: Path) -> None:
    """Move out each copy that is no longer ignored, since a later run would take it for work."""
    if not (copied := set(read_paths(goal, "copied"))):
        return
    staged = ("diff-index", "--cached", "-z", "--name-only", "--diff-filter=A", "HEAD", "--")
    if forced := copied.intersection(split_paths(git(root, *staged))):
        git(root, "update-index", "--force-remove", "-z", "--stdin", stdin=join_paths(forced))
    for name in copied.intersection(untracked(root)):
        aside = state_path(goal, "withdrawn") / name
        aside.parent.mkdir(parents=True, exist_ok=True)
        aside.unlink(missing_ok=True)
        shutil.move(root / name, aside)


def refuse_committed_copies(goal: Goal, commit: str, target: str) -> None:
    if not (copied := set(read_paths(goal, "copied"))):
        return
    added = changed_between(goal, fork_point(goal, commit, target), commit, "--diff-filter=A")
    if names := sorted(copied.intersection(added)):
        cause = f"{goal.branch} has committed {listing(names)}, which `copy` brought along"
        raise GitError(cause, "take that out of the branch's commits, or cancel the goal")
