"""Conflicts that a rebase left for an agent to resolve."""

from contextlib import suppress

from agister.delivery.goals.git.branch import changed_between, fork_point, shared_git, target_commit
from agister.delivery.goals.git.state import read_paths, state_path, write_paths
from agister.delivery.goals.model import Goal
from agister.worktree.git import GitError

TARGET_LABEL = "the target branch"
_MARKER = f"^(<{{7,}} HEAD|>{{7,}} [0-9a-f]+ .{TARGET_LABEL})"


def record_conflicts(goal: Goal, commit: str, paths: list[str]) -> None:
    write_paths(goal, f"conflicts-{commit}", paths)
    state_path(goal, "conflicted").touch()


def conflicts_in(goal: Goal, commit: str) -> list[str]:
    """List the paths that the rebase which made this commit could not merge."""
    return read_paths(goal, f"conflicts-{commit}")


def conflict_markers(goal: Goal, commit: str) -> list[str]:
    """List the files in which this commit still has a marker from one of the goal's rebases."""
    if not state_path(goal, "conflicted").exists():
        return []
    base = fork_point(goal, commit, target_commit(goal))
    touched = changed_between(goal, base, commit, "--text", "--diff-filter=d", f"-G{_MARKER}")
    return [path for path in touched if _has_marker(goal, commit, path)]


def _has_marker(goal: Goal, commit: str, path: str) -> bool:
    with suppress(GitError):  # it exits with 1 when nothing matches
        return bool(shared_git(goal, "grep", "-l", "-E", _MARKER, f"{commit}:{path}", "--"))
    return False
