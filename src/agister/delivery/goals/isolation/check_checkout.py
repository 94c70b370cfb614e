"""The new checkout in which a commit is verified. It holds nothing that an agent left elsewhere."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from agister.common.files import write_atomically
from agister.delivery.git import git
from agister.delivery.goals.git.branch import note, noted_paths
from agister.delivery.goals.git.files import remove_tree
from agister.delivery.goals.git.ignored_files import copy_files, ignored_to_copy
from agister.delivery.goals.isolation.loaded_modules import bytecode_tree
from agister.delivery.goals.isolation.other_checkouts import OtherCheckouts
from agister.delivery.goals.isolation.private_git import make_private
from agister.delivery.goals.model import Goal
from agister.worktree.git import join_paths


def check_root(goal: Goal, home: Path) -> Path:
    """Beside the worktree, unless that is in a checkout: Node and others search parent folders."""
    worktree = Path(goal.worktree or "")
    if OtherCheckouts(goal, home, worktree).enclosing():
        return Path(tempfile.gettempdir()).resolve() / f"agister-{goal.goal_id}-check"
    return worktree.with_name(f"{goal.goal_id}-check")


def check_git_dir(root: Path) -> Path:
    """Inside the checkout, so that code which looks for the main checkout from it finds `root`."""
    return root / ".git"


def make_check_checkout(
    goal: Goal, root: Path, commit: str, home: Path, copy: Sequence[str]
) -> None:
    remove_check_checkout(goal)
    root.mkdir(mode=0o700)
    write_atomically(note(goal, "check-path"), join_paths([str(root)]), sync=True)
    make_private(goal, Path(goal.worktree or ""), check_git_dir(root), root, commit)
    # The whole commit, even if the user's checkout is sparse: a test that is left out cannot fail.
    with (check_git_dir(root) / "config").open("a") as config:
        config.write("[core]\nsparseCheckout = false\n[index]\nsparse = false\n")
    git(root, "read-tree", "-u", "--reset", "--no-recurse-submodules", commit)
    copy_files(goal, root, ignored_to_copy(goal, root, home, copy))


def remove_check_checkout(goal: Goal) -> None:
    for path in noted_paths(goal, "check-path"):
        remove_tree(Path(path))
    remove_tree(bytecode_tree(goal))
    note(goal, "check-path").unlink(missing_ok=True)
