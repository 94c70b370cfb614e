"""A goal's branch, and the locks and notes that are kept for it in the repository."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from agister.common.advice import git_command
from agister.common.errors import reason
from agister.common.locks import try_lock
from agister.delivery.git import HELD_LOCKS, git
from agister.delivery.goals.model import Goal
from agister.worktree.git import GitError, Repository, find_repository, line, split_paths

_LONGEST_WAIT = 1800  # a commit hook may run a whole test suite


def shared_git(goal: Goal, *arguments: str) -> bytes:
    """For refs and objects, which belong to no checkout."""
    return git(Path(goal.repository), *arguments, env={"GIT_DIR": goal.repository})


def users_checkout(goal: Goal) -> Repository | None:
    """The checkout in which the goal was added, if it is still there."""
    directory = Path(goal.directory)
    return find_repository(directory) if directory.is_dir() else None


def tip_of(goal: Goal, branch: str) -> str | None:
    ref = f"refs/heads/{branch}"
    listed = line(shared_git(goal, "for-each-ref", "--format=%(refname) %(objectname)", ref))
    return dict(row.split(" ") for row in listed.split("\n") if row).get(ref)


def target_commit(goal: Goal) -> str:
    if found := tip_of(goal, goal.target):
        return found
    again = git_command(Path(goal.directory), "branch", goal.target)
    fix = f"make it again with `{again} <commit>`, or cancel the goal"
    raise GitError(f"the target branch {goal.target} no longer exists; {fix}")


def listed_worktrees(goal: Goal) -> list[dict[str, str]]:
    """What git says of each worktree of the repository: its `worktree`, `branch` and so on."""
    listed = os.fsdecode(shared_git(goal, "worktree", "list", "--porcelain", "-z"))
    records = (record.split("\0") for record in listed.split("\0\0")[:-1])
    return [dict(fact.partition(" ")[::2] for fact in record) for record in records]


def is_ancestor(goal: Goal, commit: str, of: str) -> bool:
    return not shared_git(goal, "rev-list", "-1", commit, f"^{of}", "--")


def dropped_base(goal: Goal, commit: str, target: str) -> str | None:
    """The commit that the goal stands on, if the target was rewritten and has lost it."""
    base = next((each.base for each in reversed(goal.rounds) if each.base), None)
    if base and not is_ancestor(goal, base, target) and is_ancestor(goal, base, commit):
        return base
    return None


def fork_point(goal: Goal, commit: str, target: str) -> str:
    """Where the goal's own work begins."""
    if dropped := dropped_base(goal, commit, target):
        return dropped
    try:
        return line(shared_git(goal, "merge-base", commit, target))
    except GitError:
        said = f"{goal.branch} and {goal.target} have no commit in common"
        raise GitError(f"{said}; cancel the goal and add it again") from None


def changed_between(goal: Goal, old: str, new: str, *options: str) -> list[str]:
    asked = ("diff-tree", "-r", "-z", "--name-only", "--no-renames", *options)
    return split_paths(shared_git(goal, *asked, old, new, "--"))


def keep_reachable(goal: Goal, commit: str, name: str | None = None) -> None:
    ref = f"refs/agister/goals/{goal.goal_id}/{name or commit}"
    unlock_ref(goal, ref)
    shared_git(goal, "update-ref", ref, commit)


def unlock_ref(goal: Goal, ref: str) -> None:
    """Remove the lock that a killed git left on one of the goal's own refs."""
    with suppress(NotADirectoryError):  # a reftable has no file for each ref
        Path(goal.repository, f"{ref}.lock").unlink(missing_ok=True)


def note(goal: Goal, name: str) -> Path:
    return Path(goal.repository, "agister-goals", goal.goal_id, name)


def noted_paths(goal: Goal, name: str) -> list[str]:
    path = note(goal, name)
    return split_paths(path.read_bytes()) if path.exists() else []


@contextmanager
def locked(goal: Goal, *, shared: bool = False) -> Iterator[None]:
    """The goal's own lock; with `shared`, the one for all goals, which is always taken second."""
    if not Path(goal.repository, "HEAD").is_file():
        fix = "put it back, or cancel the goal"
        raise GitError(f"the goal's repository is no longer at {goal.repository}; {fix}")
    own = note(goal, "lock")
    path = own.parent.with_name("lock") if shared else own
    try:
        own.parent.mkdir(parents=True, exist_ok=True)
        with path.open("ab") as file:
            _acquire(file.fileno(), path)
            token = HELD_LOCKS.set((*HELD_LOCKS.get(), file.fileno()))
            try:
                yield
            finally:
                HELD_LOCKS.reset(token)
                fcntl.flock(file, fcntl.LOCK_UN)  # a daemon that a hook started has it open too
    except OSError as error:
        raise GitError(f"{reason(error)}; put that right and try again") from None


def _acquire(descriptor: int, path: os.PathLike[str]) -> None:
    deadline = time.monotonic() + _LONGEST_WAIT
    while time.monotonic() < deadline:
        if try_lock(descriptor, exclusive=True):
            return
        time.sleep(0.02)
    raise GitError(f"an earlier git command or hook still holds {path}; end it and try again")
