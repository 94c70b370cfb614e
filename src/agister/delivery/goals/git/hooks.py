"""Find the user's commit hooks from a goal's worktree, where git alone may find none."""

import glob
import os
from pathlib import Path

from agister.delivery.git import git_path
from agister.delivery.goals.git.branch import users_checkout
from agister.delivery.goals.model import Goal

_COMMIT_HOOKS = ("pre-commit", "prepare-commit-msg", "commit-msg")
_LOCAL_SETTINGS = (".pre-commit-config.yaml", "lefthook-local.*", ".lefthook-local*")


def hook_patterns(goal: Goal) -> list[str]:
    """Return `copy` patterns for the ignored files that hooks may need, as husky's do."""
    if (checkout := users_checkout(goal)) is None:
        return []
    folder = git_path(checkout.root, "hooks")
    inside = folder.relative_to(checkout.root).parts if checkout.root in folder.parents else ()
    own = [glob.escape("/".join(inside))] if inside and ".git" not in inside else []
    return [*own, *_LOCAL_SETTINGS]


def missing_hooks(goal: Goal, root: Path) -> Path | None:
    """Return the user's hooks folder, if the one that git finds from `root` lacks a hook."""
    if (checkout := users_checkout(goal)) is None:
        return None
    users, own = git_path(checkout.root, "hooks"), git_path(root, "hooks")
    hooks = [path.name for path in users.glob("*") if _is_hook(path)] if users.is_dir() else []
    return None if all(_is_hook(own / name) for name in hooks) else users


def has_commit_hooks(goal: Goal, root: Path) -> bool:
    folder = missing_hooks(goal, root) or git_path(root, "hooks")
    return any(_is_hook(folder / name) for name in _COMMIT_HOOKS)


def _is_hook(path: Path) -> bool:
    return os.access(path, os.X_OK) and path.is_file()
