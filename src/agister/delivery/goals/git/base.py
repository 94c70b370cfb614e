"""Choose the branch that a new goal is for, and whether it stands on the remote's copy of it."""

from contextlib import suppress
from typing import NamedTuple

from agister.common.errors import AgisterError, Fix
from agister.common.exact_text import readable
from agister.common.text import suggest
from agister.delivery.git import branch_of
from agister.delivery.goals.git import remote
from agister.delivery.goals.git.branch import is_ancestor, target_commit, tip_of
from agister.delivery.goals.git.branch_names import require_branch_name
from agister.delivery.goals.model import Goal
from agister.worktree.git import GitError, Repository


class Base(NamedTuple):
    branch: str
    remote: str | None = None
    remote_branches: tuple[str, ...] = ()  # whose names the goal's branch cannot have


def current_base(repository: Repository) -> Base:
    repository.require_commit("HEAD")
    if not (target := branch_of(repository.root)):
        raise GitError("HEAD is detached", "switch to the branch that the goal is for")
    if readable(target) != target:
        cause = f"a goal cannot store the branch name {readable(target)}, which is not UTF-8"
        raise AgisterError(cause, "rename the branch, or switch to another", field="dir")
    return Base(target)


def remote_base(repository: Repository, name: str, branch: str | None) -> Base:
    """Fetch `branch`, by default the remote's main one. With no remote at all, it is local."""
    common_dir = repository.common_dir
    if branch is not None:
        require_branch_name(repository.root, branch, "base")
    if not remote.remotes(common_dir):
        return _local_base(repository, branch) if branch else current_base(repository)
    remote.require_remote(common_dir, name)
    if not (branch := branch or remote.default_branch(common_dir, name)):
        name_it = Fix("name the base with {option}", "base")
        raise AgisterError(f"{name} has no default branch", name_it, field="base")
    branches = branches_on(repository, name)
    if branch not in branches or not remote.fetch_branch(common_dir, name, branch):
        fix = suggest(branch.removeprefix(f"{name}/"), branches, "push it there first")
        raise AgisterError(f"{name} has no branch {branch}", fix, field="base")
    return Base(branch, name, branches)


def branches_on(repository: Repository, name: str) -> tuple[str, ...]:
    refs = remote.remote_refs(repository.common_dir, name, "refs/heads/*")
    return tuple(ref.removeprefix("refs/heads/") for ref in refs if ref.startswith("refs/heads/"))


def _local_base(repository: Repository, branch: str) -> Base:
    if remote.local_tip(repository.common_dir, f"refs/heads/{branch}") is None:
        fix = Fix("give {option} the name of a local branch", "base")
        raise AgisterError(f"there is no branch {branch}", fix, field="base")
    return Base(branch)


def remote_to_stand_on(goal: Goal, awaited: list[Goal]) -> str | None:
    """Return the remote whose target has the awaited goals' work, or None for the local target."""
    name, local = goal.base_remote, tip_of(goal, goal.target)
    for other in awaited:
        publication = other.publication
        is_alike = (other.repository, other.target) == (goal.repository, goal.target)
        if not (is_alike and publication and publication.state == "merged"):
            continue
        if name or not _holds(goal, local, other.merged):
            tip = remote.fetch_base(goal, name or publication.remote)
            name = name or (None if _holds(goal, local, tip) else publication.remote)
    if goal.base_remote and any(_is_only_local(goal, other) for other in awaited):
        return None
    return name


def _holds(goal: Goal, tip: str | None, commit: str | None) -> bool:
    with suppress(GitError):  # the commit has not been fetched
        return bool(tip and commit and is_ancestor(goal, commit, tip))
    return False


def _is_only_local(goal: Goal, other: Goal) -> bool:
    """Whether `other` was accepted into the goal's local target, and its remote lacks that."""
    is_accepted = other.merged and not (other.publication and other.publication.state == "merged")
    if not is_accepted or (other.repository, other.target) != (goal.repository, goal.target):
        return False
    local, merged = tip_of(goal, goal.target), other.merged or ""
    is_local = bool(local and is_ancestor(goal, merged, local))
    return is_local and not is_ancestor(goal, merged, target_commit(goal))
