"""A goal's state files and locks, in `agister-goals/<id>/` of the repository's git directory."""

import fcntl
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from agister.common.errors import reason
from agister.common.files import write_atomically
from agister.common.locks import try_lock
from agister.delivery.git import HELD_LOCKS
from agister.delivery.goals.model import Goal
from agister.worktree.git import GitError, join_paths, split_paths

_LOCK_TIMEOUT = 1800  # a commit hook may run a whole test suite


def state_path(goal: Goal, name: str) -> Path:
    return Path(goal.repository, "agister-goals", goal.goal_id, name)


def read_paths(goal: Goal, name: str) -> list[str]:
    path = state_path(goal, name)
    return split_paths(path.read_bytes()) if path.exists() else []


def write_paths(goal: Goal, name: str, paths: Iterable[str]) -> None:
    write_atomically(state_path(goal, name), join_paths(paths), sync=True)


@contextmanager
def locked(goal: Goal, *, shared: bool = False) -> Iterator[None]:
    """Hold the goal's lock, or with `shared` the one for all goals, which is taken second."""
    if not Path(goal.repository, "HEAD").is_file():
        fix = "put it back, or cancel the goal"
        raise GitError(f"the goal's repository is no longer at {goal.repository}", fix)
    own = state_path(goal, "lock")
    with holding(own.parent.with_name("lock") if shared else own, own.parent):
        yield


@contextmanager
def holding(path: Path, folder: Path | None = None) -> Iterator[None]:
    """Hold a lock that git inherits. `folder`, by default the lock's own, is made first."""
    try:
        (folder or path.parent).mkdir(parents=True, exist_ok=True)
        with path.open("ab") as file:
            _acquire(file.fileno(), path)
            token = HELD_LOCKS.set((*HELD_LOCKS.get(), file.fileno()))
            try:
                yield
            finally:
                HELD_LOCKS.reset(token)
                fcntl.flock(file, fcntl.LOCK_UN)  # a daemon that a hook started has it open too
    except OSError as error:
        raise GitError(reason(error), "put that right and try again") from None


def _acquire(descriptor: int, path: os.PathLike[str]) -> None:
    deadline = time.monotonic() + _LOCK_TIMEOUT
    while time.monotonic() < deadline:
        if try_lock(descriptor, exclusive=True):
            return
        time.sleep(0.02)
    raise GitError(f"an earlier git command or hook still holds {path}", "end it and try again")
