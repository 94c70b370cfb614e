"""Move a goal's work onto a target that has moved, and track the conflicts that this leaves."""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from agister.common.advice import agister_command
from agister.common.errors import RunError
from agister.common.text import listing
from agister.delivery.git import git, head_of, uncommitted
from agister.delivery.goals.git import branch
from agister.delivery.goals.git.attribution import attribution_of
from agister.delivery.goals.git.ignored_files import withdraw_exposed
from agister.delivery.goals.git.kept_work import keep_written
from agister.delivery.goals.git.state import locked, read_paths, state_path, write_paths
from agister.delivery.goals.git.worktree import discard_changes, recover, worktree_of
from agister.delivery.goals.model import Goal
from agister.delivery.goals.transitions import move
from agister.delivery.goals.worker_state import LockedGoal
from agister.delivery.provenance.attribution import Attribution
from agister.worktree.git import GitError, line, split_paths

_TARGET_LABEL = "the target branch"
_MARKER = f"^(<{{7,}} HEAD|>{{7,}} [0-9a-f]+ .{_TARGET_LABEL})"
_RESOLVE = (
    "The target branch has moved, and the files below conflict. They are committed with conflict"
    " markers: the HEAD side is this goal's work, and the other is the target's. Edit them so that"
    " both intentions hold, and remove every marker. A file with no markers is binary, or was"
    " deleted on one side: decide what it should be. Do not commit, merge or rebase."
)


class Rebased(NamedTuple):
    base: str
    commit: str
    conflicts: list[str]  # `commit` holds these with their markers, for an agent to resolve


class Merge(NamedTuple):
    message: str
    parents: tuple[str, str]


def rebase_on_target(claimed: LockedGoal) -> bool:
    """Rebase. False if nothing is left to merge, or a conflict has become the round's request."""
    by = attribution_of(claimed.goal, claimed.home)
    rebased = rebase(claimed.goal, claimed.goal.rounds[-2].commit, by)
    with claimed.change() as goal:
        round = goal.round
        round.base = rebased.base
        if rebased.commit == rebased.base:
            round.commit, goal.merged, goal.accepting = rebased.commit, rebased.commit, False
            move(goal, "done", f"{goal.target} already has all of it")
            return False
        if not rebased.conflicts:
            round.commit = rebased.commit
            return True
        round.kind, round.checklist, round.verify_only = "conflict", [], False
        round.request = "\n- ".join([_RESOLVE, *rebased.conflicts])
        goal.accepting = False
        move(goal, "plan", f"conflict with {goal.target} in {listing(rebased.conflicts, 3)}")
    return False


def rebase(goal: Goal, judged: str | None = None, by: Attribution | None = None) -> Rebased:
    """Make the goal's work one commit on the target, and leave the worktree clean at it.

    With `judged`, the branch must be at that commit, or at what a rebase has made of it.
    """
    with locked(goal):
        root = worktree_of(goal)
        recover(goal, root)
        old, base = head_of(root), branch.target_commit(goal)
        if judged and old != judged and not state_path(goal, f"rebased-{old}").exists():
            cause = f"{goal.branch} has moved to {old[:12]}, which nobody accepted"
            retry = agister_command("goals", "retry", goal.goal_id)
            raise RunError("candidate", cause, f"`{retry}` takes that into a new round")
        fork = branch.fork_point(goal, old, base)
        if fork == base:
            return Rebased(base, old, conflicts_in(goal, old))
        return move_onto(goal, fork, base, by)


def move_onto(
    goal: Goal, fork: str, base: str, by: Attribution | None, merge: Merge | None = None
) -> Rebased:
    """Make the work since `fork` one commit on `base`. Call it under the goal's lock.

    With `merge` that commit has its parents, whose own commits so stay as they are.
    """
    root = worktree_of(goal)
    old = head_of(root)
    withdraw_exposed(goal, root)
    if dirty := uncommitted(root):
        cause = f"the goal's worktree {root} has uncommitted changes: {listing(dirty)}"
        raise GitError(cause, "commit or remove them there, and retry the goal")
    branch.keep_reachable(goal, old)
    keep_written(goal, root, old)  # the target may have a file where an ignored one lies
    state_path(goal, "rebasing").touch()
    try:
        return _replay(goal, root, fork, old, base, by, merge)
    finally:
        discard_changes(goal, root)


def _replay(
    goal: Goal,
    root: Path,
    fork: str,
    old: str,
    base: str,
    by: Attribution | None,
    merge: Merge | None,
) -> Rebased:
    """Build the rebased commit, then move the branch, so a kill leaves no rebase under way."""
    unresolved = conflict_markers(goal, old) or conflicts_in(goal, old)
    conflicts = sorted({*_stage_targets_changes(root, fork, base), *unresolved})
    tree = line(git(root, "write-tree"))
    commit = base  # if the target already has all of the work
    if merge or conflicts or tree != line(git(root, "rev-parse", f"{base}^{{tree}}")):
        arguments = ("rev-list", "--reverse", "--no-commit-header", "--format=%B", f"{fork}..{old}")
        message = os.fsencode(merge.message) if merge else git(root, *arguments, "--").strip()
        message = message or os.fsencode(goal.title)
        if by and not merge:
            by = by.in_place_of(root, line(git(root, "rev-list", f"{fork}..{old}", "--")).split())
        commit = _commit_tree(root, tree, merge.parents if merge else (base,), message, by)
    if conflicts:
        write_paths(goal, f"conflicts-{commit}", conflicts)
        state_path(goal, "conflicted").touch()
    branch.keep_reachable(goal, commit)
    for earlier in state_path(goal, "").glob("rebased-*"):
        if earlier.name != f"rebased-{old}":
            earlier.unlink()
    state_path(goal, f"rebased-{commit}").touch()
    git(root, "update-ref", "-m", "agister: rebase", f"refs/heads/{goal.branch}", commit, old)
    return Rebased(base, commit, conflicts)


def _commit_tree(
    root: Path, tree: str, parents: tuple[str, ...], message: bytes, by: Attribution | None
) -> str:
    signs = git(root, "config", "--type=bool", "--default=false", "commit.gpgSign") == b"true\n"
    options = (*(word for each in parents for word in ("-p", each)), *(["-S"] if signs else []))
    env, config = (by.env, by.config) if by else (None, None)
    if by:
        message = os.fsencode(by.with_trailers(os.fsdecode(message)))
    return line(
        git(root, "commit-tree", *options, tree, stdin=message + b"\n", env=env, config=config)
    )


def _stage_targets_changes(root: Path, fork: str, base: str) -> list[str]:
    """Stage what the target did since `fork`, and return the paths that conflict."""
    change = line(git(root, "commit-tree", "-p", fork, "-m", _TARGET_LABEL, f"{base}^{{tree}}"))
    with suppress(GitError):
        git(root, "update-index", "-q", "--refresh")
    try:
        git(root, "cherry-pick", "--no-commit", change, config={"rerere.enabled": "false"})
    except GitError:
        unmerged = split_paths(git(root, "ls-files", "-z", "--unmerged"))
        if not unmerged:
            raise
        # Only these: a submodule's checkout is still at its old commit.
        paths = [entry.partition("\t")[2] for entry in unmerged]
        options = ("-u", "--sparse", "--pathspec-from-file=-", "--pathspec-file-nul")
        names = b"\0".join(map(os.fsencode, dict.fromkeys(paths)))
        git(root, "add", *options, stdin=names, env={"GIT_LITERAL_PATHSPECS": "1"})
        return paths
    return []


def conflicts_in(goal: Goal, commit: str) -> list[str]:
    """List the paths that the rebase which made this commit could not merge."""
    return read_paths(goal, f"conflicts-{commit}")


def conflict_markers(goal: Goal, commit: str) -> list[str]:
    """List the files in which this commit still has a marker from one of the goal's rebases."""
    if not state_path(goal, "conflicted").exists():
        return []
    base = branch.fork_point(goal, commit, branch.target_commit(goal))
    options = ("--text", "--diff-filter=d", f"-G{_MARKER}")
    touched = branch.changed_between(goal, base, commit, *options)
    return [path for path in touched if _has_marker(goal, commit, path)]


def is_unresolved(goal: Goal, commit: str) -> bool:
    """Whether the next candidate replaces this commit, so that no history has its conflict."""
    return bool(conflicts_in(goal, commit) or conflict_markers(goal, commit))


def _has_marker(goal: Goal, commit: str, path: str) -> bool:
    with suppress(GitError):  # it exits with 1 when nothing matches
        return bool(branch.shared_git(goal, "grep", "-l", "-E", _MARKER, f"{commit}:{path}", "--"))
    return False
