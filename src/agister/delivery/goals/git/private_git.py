"""Give a goal's set-up and check a git directory that is not the user's."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from agister.common.files import write_atomically
from agister.delivery.git import git_path, head_of
from agister.delivery.goals.git.branch import users_checkout
from agister.delivery.goals.git.state import state_path
from agister.delivery.goals.model import Goal
from agister.worktree.checkout import private_git
from agister.worktree.checkout.git_config import GitConfig
from agister.worktree.git import Repository


def copy_filter_keys(goal: Goal, git_dir: Path) -> None:
    checkout = users_checkout(goal)
    sources = filter(None, (Path(goal.repository), checkout and checkout.git_dir))
    private_git.copy_filter_keys(sources, git_dir)


def make_private(goal: Goal, worktree: Path, git_dir: Path, root: Path, commit: str) -> None:
    """Make `git_dir` for the checkout `root`, at `commit`, set up like the goal's `worktree`."""
    source = Repository(worktree, git_path(worktree, "HEAD").parent, Path(goal.repository))
    branch = f"refs/heads/{goal.branch}"
    private_git.make_private(source, git_dir, GitConfig(worktree), branch, commit)
    copy_filter_keys(goal, git_dir)
    if git_dir != root / ".git":
        _write_git_file(root, b"gitdir: " + os.fsencode(git_dir) + b"\n")


def setup_git_dir(goal: Goal) -> Path:
    return state_path(goal, "setup.git")


@contextmanager
def detached(goal: Goal, root: Path) -> Iterator[None]:
    """Give the goal's worktree a private git directory for a while."""
    git_dir, index, commit = setup_git_dir(goal), git_path(root, "index"), head_of(root)
    write_atomically(state_path(goal, "link"), (root / ".git").read_bytes(), sync=True)
    try:
        make_private(goal, root, git_dir, root, commit)
        if (patterns := index.parent / "info/sparse-checkout").is_file():
            shutil.copyfile(patterns, git_dir / "info/sparse-checkout")
        for file in (index, *index.parent.glob("sharedindex.*")):
            shutil.copy2(file, git_dir)
        yield
    finally:
        reattach(goal, root)


def reattach(goal: Goal, root: Path) -> None:
    """Link the worktree to the user's repository again, also after a kill."""
    if (link := state_path(goal, "link")).exists():
        if root.is_dir():
            _write_git_file(root, link.read_bytes())
        link.unlink()


def _write_git_file(root: Path, text: bytes) -> None:
    partial = root.with_name(f".{root.name}.partial")  # outside, so that no commit can take it
    partial.unlink(missing_ok=True)
    partial.write_bytes(text)
    partial.replace(root / ".git")
