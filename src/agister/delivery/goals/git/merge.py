"""Fast-forward the target to a judged commit, or move the goal's work onto a target that moved."""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from agister.common.advice import agister_command
from agister.common.errors import RunError
from agister.common.text import listing
from agister.delivery.git import git, head_of, uncommitted
from agister.delivery.goals.git.branch import (
    dropped_base,
    fork_point,
    is_ancestor,
    keep_reachable,
    target_commit,
)
from agister.delivery.goals.git.conflict_markers import (
    TARGET_LABEL,
    conflict_markers,
    conflicts_in,
    record_conflicts,
)
from agister.delivery.goals.git.fast_forward import fast_forward
from agister.delivery.goals.git.ignored_files import refuse_committed_copies, withdraw_exposed
from agister.delivery.goals.git.kept_files import keep_written
from agister.delivery.goals.git.state import locked, state_path
from agister.delivery.goals.git.worktree import discard_changes, recover, worktree_of
from agister.delivery.goals.model import Goal
from agister.worktree.git import GitError, line, split_paths


class Rebased(NamedTuple):
    base: str
    commit: str
    conflicts: list[str]  # `commit` holds these with their markers, for an agent to resolve


def is_merged(goal: Goal, commit: str) -> bool:
    return is_ancestor(goal, commit, target_commit(goal))


def merge(goal: Goal, commit: str) -> bool:
    """Fast-forward the target, or return False if it has moved. A refusal changes nothing."""
    with locked(goal), locked(goal, shared=True):
        old = target_commit(goal)
        if is_ancestor(goal, commit, old):
            return True
        if not is_ancestor(goal, old, commit) or dropped_base(goal, commit, old):
            return False
        refuse_committed_copies(goal, commit, old)
        if marked := conflict_markers(goal, commit):
            fix = "decline the goal, and ask for them to be resolved"
            raise GitError(f"conflict markers are left in {listing(marked)}", fix)
        try:
            fast_forward(goal, old, commit)
        except GitError:
            if target_commit(goal) == old:
                raise
            return is_merged(goal, commit)
        return True


def rebase(goal: Goal, judged: str | None = None) -> Rebased:
    """Make the goal's work one commit on the target, and leave the worktree clean at it.

    With `judged`, the branch must be at that commit, or at what a rebase has made of it.
    """
    with locked(goal):
        root = worktree_of(goal)
        recover(goal, root)
        old, base = head_of(root), target_commit(goal)
        if judged and old != judged and not state_path(goal, f"rebased-{old}").exists():
            cause = f"{goal.branch} has moved to {old[:12]}, which nobody accepted"
            retry = agister_command("goals", "retry", goal.goal_id)
            raise RunError("candidate", cause, f"`{retry}` takes that into a new round")
        fork = fork_point(goal, old, base)
        if fork == base:
            return Rebased(base, old, conflicts_in(goal, old))
        withdraw_exposed(goal, root)
        if dirty := uncommitted(root):
            cause = f"the goal's worktree {root} has uncommitted changes: {listing(dirty)}"
            raise GitError(cause, "commit or remove them there, and retry the goal")
        keep_reachable(goal, old)
        keep_written(goal, root, old)  # the target may have a file where an ignored one lies
        state_path(goal, "rebasing").touch()
        try:
            return _replay(goal, root, fork, old, base)
        finally:
            discard_changes(goal, root)


def _replay(goal: Goal, root: Path, fork: str, old: str, base: str) -> Rebased:
    """Build the rebased commit, then move the branch, so a kill leaves no rebase under way."""
    unresolved = conflict_markers(goal, old) or conflicts_in(goal, old)
    conflicts = sorted({*_stage_targets_changes(root, fork, base), *unresolved})
    tree = line(git(root, "write-tree"))
    commit = base  # if the target already has all of the work
    if conflicts or tree != line(git(root, "rev-parse", f"{base}^{{tree}}")):
        arguments = ("rev-list", "--reverse", "--no-commit-header", "--format=%B", f"{fork}..{old}")
        message = git(root, *arguments, "--").strip() or os.fsencode(goal.title)
        signs = git(root, "config", "--type=bool", "--default=false", "commit.gpgSign") == b"true\n"
        options = ("-p", base, *(["-S"] if signs else []))
        commit = line(git(root, "commit-tree", *options, tree, stdin=message + b"\n"))
    if conflicts:
        record_conflicts(goal, commit, conflicts)
    keep_reachable(goal, commit)
    for earlier in state_path(goal, "").glob("rebased-*"):
        if earlier.name != f"rebased-{old}":
            earlier.unlink()
    state_path(goal, f"rebased-{commit}").touch()
    git(root, "update-ref", "-m", "agister: rebase", f"refs/heads/{goal.branch}", commit, old)
    return Rebased(base, commit, conflicts)


def _stage_targets_changes(root: Path, fork: str, base: str) -> list[str]:
    """Stage what the target did since `fork`, and return the paths that conflict."""
    change = line(git(root, "commit-tree", "-p", fork, "-m", TARGET_LABEL, f"{base}^{{tree}}"))
    with suppress(GitError):
        git(root, "update-index", "-q", "--refresh")
    try:
        git(root, "cherry-pick", "--no-commit", change, config={"rerere.enabled": "false"})
    except GitError:
        unmerged = split_paths(git(root, "ls-files", "-z", "--unmerged"))
        if not unmerged:
            raise
        git(root, "add", "-u", "--sparse")
        return [entry.partition("\t")[2] for entry in unmerged]
    return []
