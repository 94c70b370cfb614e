"""Questions about a goal's branch and its target, and the refs that keep its commits."""

from contextlib import suppress
from pathlib import Path

from agister.common.advice import git_command
from agister.delivery.git import git
from agister.delivery.goals.git import remote
from agister.delivery.goals.model import Goal
from agister.engine.isolation.other_checkouts import OtherCheckouts
from agister.worktree.git import GitError, Repository, find_repository, line, split_paths


def shared_git(goal: Goal, *arguments: str) -> bytes:
    """Run a git command that needs only refs and objects, and no checkout."""
    return git(Path(goal.repository), *arguments, env={"GIT_DIR": goal.repository})


def users_checkout(goal: Goal) -> Repository | None:
    """Return the checkout in which the goal was added, if it is still there."""
    directory = Path(goal.directory)
    return find_repository(directory) if directory.is_dir() else None


def default_name(goal: Goal) -> str:
    return f"agister/goal-{goal.goal_id}"


def tip_of(goal: Goal, branch: str) -> str | None:
    return remote.local_tip(Path(goal.repository), f"refs/heads/{branch}")


def target_commit(goal: Goal) -> str:
    """Return the commit that the goal is to stand on. It never asks the remote."""
    if goal.base_remote:
        return remote.fetched_base(goal)
    return local_target(goal)


def local_target(goal: Goal) -> str:
    if tip := tip_of(goal, goal.target):
        return tip
    again = git_command(Path(goal.directory), "branch", goal.target)
    fix = f"make it again with `{again} <commit>`, or cancel the goal"
    raise GitError(f"the target branch {goal.target} no longer exists", fix)


def other_checkouts(goal: Goal, home: Path, root: Path) -> OtherCheckouts:
    checkout = users_checkout(goal)
    return OtherCheckouts(root, home, Path(goal.repository), checkout.root if checkout else None)


def is_ancestor(goal: Goal, commit: str, of: str) -> bool:
    return not shared_git(goal, "rev-list", "-1", commit, f"^{of}", "--")


def dropped_base(goal: Goal, commit: str, target: str) -> str | None:
    """Return the goal's base commit if the target was rewritten and no longer has it."""
    base = next((each.base for each in reversed(goal.rounds) if each.base), None)
    if base and not is_ancestor(goal, base, target) and is_ancestor(goal, base, commit):
        return base
    return None


def fork_point(goal: Goal, commit: str, target: str) -> str:
    """Return the commit after which the goal's own work begins."""
    if dropped := dropped_base(goal, commit, target):
        return dropped
    try:
        return line(shared_git(goal, "merge-base", commit, target))
    except GitError:
        cause = f"{goal.branch} and {goal.target} have no commit in common"
        raise GitError(cause, "cancel the goal and add it again") from None


def changed_between(goal: Goal, old: str, new: str, *options: str) -> list[str]:
    arguments = ("diff-tree", "-r", "-z", "--name-only", "--no-renames", *options)
    return split_paths(shared_git(goal, *arguments, old, new, "--"))


def keep_reachable(goal: Goal, commit: str, name: str | None = None) -> None:
    ref = f"refs/agister/goals/{goal.goal_id}/{name or commit}"
    unlock_ref(goal, ref)
    shared_git(goal, "update-ref", ref, commit)


def unlock_ref(goal: Goal, ref: str) -> None:
    """Remove the lock that a killed git left on one of the goal's own refs."""
    with suppress(NotADirectoryError):  # a reftable has no file for each ref
        Path(goal.repository, f"{ref}.lock").unlink(missing_ok=True)
