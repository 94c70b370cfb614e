"""Commit a goal's work through the user's hooks. Each function may be repeated after a kill."""

import os
from pathlib import Path

from agister.common.text import listing
from agister.delivery.commits import commit_with_hooks
from agister.delivery.git import GIT_TIMEOUT, git, git_path, head_of, uncommitted
from agister.delivery.goals.git import branch
from agister.delivery.goals.git.ignored_files import refuse_committed_copies
from agister.delivery.goals.git.rebase import is_unresolved
from agister.delivery.goals.git.state import locked
from agister.delivery.goals.git.worktree import check_worktree, recover, stage_all, worktree_of
from agister.delivery.goals.model import Goal
from agister.delivery.provenance.attribution import Attribution
from agister.worktree.git import GitError

_COMMIT_HOOKS = ("pre-commit", "prepare-commit-msg", "commit-msg")


def messages_to_redo(goal: Goal, start: str, *, always: bool = False) -> str | None:
    """Return the messages of the agent's commits since `start`, if they must be made again.

    An agent can pass the hooks by, so where there are hooks its commits go through them once more.
    """
    root = worktree_of(goal)
    head = head_of(root)
    has_committed = head != start and branch.is_ancestor(goal, start, head)
    if not (has_committed and (always or _has_commit_hooks(goal, root))):
        return None
    arguments = ("rev-list", "--reverse", "--no-commit-header", "--format=%B", f"{start}..{head}")
    messages = branch.shared_git(goal, *arguments, "--")
    if messages != branch.shared_git(goal, *arguments, f"^{branch.target_commit(goal)}", "--"):
        return None  # it took in the target's commits, which must stay as they are
    return messages.decode(errors="replace")


def commit_candidate(
    goal: Goal,
    message: str,
    *,
    timeout: float = GIT_TIMEOUT,
    onto: str | None = None,
    by: Attribution | None = None,
) -> str:
    """Commit all that is not ignored. The worktree is then exactly the commit that is returned.

    With `onto`, the commits after that one become part of this one. Raises HookRefusal.
    """
    with locked(goal):
        root = worktree_of(goal)
        recover(goal, root)
        if onto:
            branch.keep_reachable(goal, head_of(root))
            git(root, "reset", "-q", "--soft", onto)
        head = head_of(root)
        amend = is_unresolved(goal, head)
        if by and amend:
            by = by.in_place_of(root, [head])
        commit_with_hooks(
            root,
            lambda: stage_all(goal, root),
            message,
            timeout=timeout,
            amend=amend,
            hooks=missing_hooks(goal, root),
            by=by,
        )
        check_worktree(goal)
        if left := listing(uncommitted(root)):
            cause = f"{left} in {root} still differ after a commit, as a changed submodule does"
            raise GitError(cause, "commit or undo the changes inside it, and retry the goal")
        commit = head_of(root)
        refuse_committed_copies(goal, commit, branch.target_commit(goal))
        branch.keep_reachable(goal, commit)
        return commit


def missing_hooks(goal: Goal, root: Path) -> Path | None:
    """Return the user's hooks folder, if the one that git finds from `root` lacks a hook."""
    if (checkout := branch.users_checkout(goal)) is None:
        return None
    users, own = git_path(checkout.root, "hooks"), git_path(root, "hooks")
    hooks = [path.name for path in users.glob("*") if _is_hook(path)] if users.is_dir() else []
    return None if all(_is_hook(own / name) for name in hooks) else users


def _has_commit_hooks(goal: Goal, root: Path) -> bool:
    folder = missing_hooks(goal, root) or git_path(root, "hooks")
    return any(_is_hook(folder / name) for name in _COMMIT_HOOKS)


def _is_hook(path: Path) -> bool:
    return os.access(path, os.X_OK) and path.is_file()
