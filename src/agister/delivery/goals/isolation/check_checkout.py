"""The new checkout in which a commit is verified. It holds nothing that an agent left elsewhere."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from agister.delivery.git import git
from agister.delivery.goals.git.ignored_files import copy_files, ignored_to_copy
from agister.delivery.goals.git.private_git import make_private
from agister.delivery.goals.git.state import write_paths
from agister.delivery.goals.git.worktree import remove_check_checkout
from agister.delivery.goals.isolation.other_checkouts import OtherCheckouts
from agister.delivery.goals.model import Goal


def check_root(goal: Goal, home: Path) -> Path:
    """Choose the check's folder, outside every checkout: Node and others search parents."""
    worktree = goal.root
    if OtherCheckouts(goal, home, worktree).enclosing():
        return Path(tempfile.gettempdir()).resolve() / f"agister-{goal.goal_id}-check"
    return worktree.with_name(f"{goal.goal_id}-check")


def make_check_checkout(
    goal: Goal, root: Path, commit: str, home: Path, copy: Sequence[str]
) -> None:
    remove_check_checkout(goal)
    root.mkdir(mode=0o700)
    write_paths(goal, "check-path", [str(root)])
    # Inside the checkout, so that code which asks git for the main checkout finds `root`.
    make_private(goal, goal.root, root / ".git", root, commit)
    # The whole commit, even if the user's checkout is sparse: a test that is left out cannot fail.
    with (root / ".git/config").open("a") as config:
        config.write("[core]\nsparseCheckout = false\n[index]\nsparse = false\n")
    git(root, "read-tree", "-u", "--reset", "--no-recurse-submodules", commit)
    copy_files(goal, root, ignored_to_copy(goal, root, home, copy))
