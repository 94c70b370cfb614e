"""Commit the work in a goal's worktree. Each function may be called again after a kill."""

from pathlib import Path

from agister.common.text import listing
from agister.delivery.commits import commit_with_hooks
from agister.delivery.git import GIT_TIMEOUT, git, head_of, uncommitted
from agister.delivery.goals.git.branch import is_ancestor, keep_reachable, shared_git, target_commit
from agister.delivery.goals.git.hooks import has_commit_hooks, missing_hooks
from agister.delivery.goals.git.ignored_files import refuse_committed_copies
from agister.delivery.goals.git.rebase import conflict_markers, conflicts_in
from agister.delivery.goals.git.state import locked
from agister.delivery.goals.git.worktree import check_worktree, recover, stage_all, worktree_of
from agister.delivery.goals.model import Goal
from agister.worktree.git import GitError


def messages_to_redo(goal: Goal, start: str) -> str | None:
    """Return the messages of the agent's commits since `start`, if they must be made again.

    An agent can pass the hooks by, so where there are hooks its commits go through them once more.
    """
    root = worktree_of(goal)
    head = head_of(root)
    if head == start or not is_ancestor(goal, start, head) or not has_commit_hooks(goal, root):
        return None
    arguments = ("rev-list", "--reverse", "--no-commit-header", "--format=%B", f"{start}..{head}")
    messages = shared_git(goal, *arguments, "--")
    if messages != shared_git(goal, *arguments, f"^{target_commit(goal)}", "--"):
        return None  # it took in the target's commits, which must stay as they are
    return messages.decode(errors="replace")


def commit_candidate(
    goal: Goal, message: str, *, timeout: float = GIT_TIMEOUT, onto: str | None = None
) -> str:
    """Commit all that is not ignored. The worktree is then exactly the commit that is returned.

    With `onto`, the commits after that one become part of this one. Raises HookRefusal.
    """
    with locked(goal):
        root = worktree_of(goal)
        recover(goal, root)
        if onto:
            keep_reachable(goal, head_of(root))
            git(root, "reset", "-q", "--soft", onto)
        head = head_of(root)
        commit_with_hooks(
            root,
            lambda: stage_all(goal, root),
            message,
            timeout=timeout,
            # A commit with conflict markers is replaced, so that the target's history never has it.
            amend=bool(conflicts_in(goal, head) or conflict_markers(goal, head)),
            hooks=missing_hooks(goal, root),
        )
        check_worktree(goal)
        _require_clean(root)
        commit = head_of(root)
        refuse_committed_copies(goal, commit, target_commit(goal))
        keep_reachable(goal, commit)
        return commit


def _require_clean(root: Path) -> None:
    if left := uncommitted(root):
        cause = (
            f"{listing(left)} in {root} still differ after a commit, as a changed submodule does"
        )
        raise GitError(cause, "commit or undo the changes inside it, and retry the goal")
