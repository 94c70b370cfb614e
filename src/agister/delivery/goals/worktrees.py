"""A goal's worktree and its candidates. Each function may be called again after a kill."""

import os
import shutil
import stat
from collections.abc import Sequence
from pathlib import Path

from agister.common.files import write_atomically
from agister.common.text import listing
from agister.delivery.git import branch_of, git, head_of, uncommitted, untracked
from agister.delivery.goals.branch import (
    fork_point,
    keep_reachable,
    locked,
    note,
    noted_paths,
    shared_git,
    target_commit,
    tip_of,
)
from agister.delivery.goals.copies import copy_ignored, refuse_committed_copies, withdraw_exposed
from agister.delivery.goals.markers import conflict_markers, conflicts_in
from agister.delivery.goals.model import Goal
from agister.worktree.git import GitError, Repository, join_paths, line, repository_at

_COMMIT_TRIES = 3  # a formatter's hook changes files, or fails once, and is then content


def ensure_worktree(goal: Goal, home: Path, copy: Sequence[str]) -> Path:
    home = home.resolve()
    root = Path(goal.worktree) if goal.worktree else (home / "worktrees").resolve() / goal.goal_id
    with locked(goal):
        if note(goal, "making").exists() or not root.exists():
            _make(goal, root)
            copy_ignored(goal, root, home, copy)
            note(goal, "making").unlink()
        else:
            recover(goal, root)
            if not goal.set_up:  # `copy` may have been corrected after a failed setup
                copy_ignored(goal, root, home, copy)
    return root


def _make(goal: Goal, root: Path) -> None:
    write_atomically(note(goal, "path"), join_paths([str(root)]), sync=True)
    note(goal, "making").touch()
    root.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    write_atomically(root.parent / ".gitignore", b"*\n")
    _delete(goal, root)
    _unlock_branch(goal)
    with locked(goal, shared=True):  # git trips over another worktree that is half registered
        if tip_of(goal, goal.branch) is None:
            start = _last_commit(goal) or target_commit(goal)
            shared_git(goal, "branch", "--no-track", "--", goal.branch, start)
        shared_git(goal, "worktree", "add", "-q", "--no-checkout", str(root), goal.branch)
    discard_changes(goal, root)


def _last_commit(goal: Goal) -> str | None:
    commits = (each.commit or each.base for each in reversed(goal.rounds))
    return next(filter(None, commits), None)


def _unlock_branch(goal: Goal) -> None:
    Path(goal.repository, "refs/heads", f"{goal.branch}.lock").unlink(missing_ok=True)


def discard_changes(goal: Goal, root: Path) -> None:
    git(root, "reset", "-q", "--hard", "--no-recurse-submodules")
    withdraw_exposed(goal, root)
    git(root, "clean", "-q", "-f", "-d")
    note(goal, "rebasing").unlink(missing_ok=True)


def worktree_of(goal: Goal) -> Path:
    if found := goal.worktree or next(iter(noted_paths(goal, "path")), None):
        return Path(found)
    raise GitError(f"goal {goal.goal_id} has no worktree; run `agister goals work` to make it")


def check_worktree(goal: Goal) -> None:
    _checked(goal, worktree_of(goal))


def _checked(goal: Goal, root: Path) -> Repository:
    found = repository_at(root)
    if not found or found.common_dir != Path(goal.repository).resolve():
        said = f"{root} is no longer a worktree of {goal.repository}"
        raise GitError(f"{said}; move that folder away if it is there, and retry the goal")
    if _registered_at(found.git_dir) != found.root:
        raise GitError(f"git has not registered {root}; run `git worktree repair` there")
    if branch_of(root) != goal.branch:
        fix = f"run `git switch {goal.branch}` there, and retry the goal"
        raise GitError(f"{root} is no longer on the goal's branch; {fix}")
    return found


def _registered_at(git_dir: Path) -> Path | None:
    try:
        named = os.fsdecode((git_dir / "gitdir").read_bytes()).removesuffix("\n")
    except OSError:
        return None
    return (git_dir / named).parent.resolve() if named else None


def recover(goal: Goal, root: Path) -> None:
    """Call it under the goal's lock: then no git of ours is alive, and its lock files are stale."""
    for stale in _checked(goal, root).git_dir.glob("*.lock"):
        stale.unlink(missing_ok=True)
    _unlock_branch(goal)
    if note(goal, "rebasing").exists():  # it began in a clean worktree, so nothing is lost
        discard_changes(goal, root)


def commit_candidate(goal: Goal, message: str) -> str:
    """Commit all that is not ignored. The worktree is then exactly the commit that is returned."""
    with locked(goal):
        root = worktree_of(goal)
        recover(goal, root)
        head = head_of(root)
        # A commit with conflict markers is replaced, so that the target's history never has it.
        _commit_all(goal, root, message, amend=_is_unresolved(goal, head))
        _checked(goal, root)
        commit = head_of(root)
        refuse_committed_copies(goal, commit, target_commit(goal))
        keep_reachable(goal, commit)
        return commit


def _is_unresolved(goal: Goal, commit: str) -> bool:
    return bool(conflicts_in(goal, commit) or conflict_markers(goal, commit))


def _commit_all(goal: Goal, root: Path, message: str, *, amend: bool) -> None:
    refusal, refused_tree = None, None
    for _ in range(_COMMIT_TRIES):
        tree = _stage(goal, root)
        if tree == git(root, "rev-parse", "HEAD^{tree}") and not uncommitted(root):
            return
        if tree == refused_tree:
            break
        options = ("-q", "--allow-empty", "--cleanup=whitespace", *(["--amend"] if amend else []))
        try:
            git(root, "commit", *options, "-F", "-", stdin=message.encode(errors="replace"))
            refusal, amend = None, True
        except GitError as error:
            refusal, refused_tree = error, tree
    if refusal:
        raise GitError(f"{refusal}; put that right in the worktree, and retry the goal")
    if left := uncommitted(root):
        said = f"{listing(left)} in {root} still differ after a commit"
        raise GitError(f"{said}; look for a hook that rewrites them, or changes in a submodule")


def _stage(goal: Goal, root: Path) -> bytes:
    withdraw_exposed(goal, root)
    if nested := [name for name in untracked(root) if name.endswith("/")]:
        said = f"{listing(nested)} in {root} is a repository, so no commit would hold its files"
        raise GitError(f"{said}; remove its .git or ignore it, and retry the goal")
    git(root, "add", "-A")
    return git(root, "write-tree")


def remove_worktree(goal: Goal) -> None:
    """The branch and the candidates stay, and so does uncommitted work, under a ref of its own."""
    with locked(goal):
        if not (goal.worktree or noted_paths(goal, "path")):
            return
        root = worktree_of(goal)
        if root.exists() and not note(goal, "making").exists():
            recover(goal, root)
            _keep_uncommitted(goal, root)
        note(goal, "making").touch()  # what a kill leaves of it must not be worked in
        _delete(goal, root)
        _remove_tree(note(goal, "withdrawn"))
        note(goal, "making").unlink()


def _keep_uncommitted(goal: Goal, root: Path) -> None:
    if uncommitted(root):
        tree = line(_stage(goal, root))
        commit = line(git(root, "commit-tree", "-p", "HEAD", "-m", "Uncommitted work", tree))
        keep_reachable(goal, commit, "uncommitted")


def _delete(goal: Goal, root: Path) -> None:
    """Not by `git worktree prune`, which would also forget the user's own absent worktrees."""
    if root.name != goal.goal_id or root.is_symlink():
        raise GitError(f"{root} was not made for goal {goal.goal_id}, so remove it yourself")
    _remove_tree(root)
    with locked(goal, shared=True):
        for entry in Path(goal.repository, "worktrees").glob("*"):
            place = _registered_at(entry)
            if place == root.resolve() or (place is None and entry.name == root.name):
                _remove_tree(entry)


def _remove_tree(root: Path) -> None:
    shutil.rmtree(root, ignore_errors=True)
    if not root.exists():
        return
    root.chmod(stat.S_IRWXU)
    for parent, folders, _ in os.walk(root):  # some package managers make folders read-only
        for folder in (Path(parent, name) for name in folders):
            if not folder.is_symlink():
                folder.chmod(stat.S_IRWXU)
    shutil.rmtree(root)


def diff_of(goal: Goal) -> bytes:
    """The goal's own committed change. It needs no worktree."""
    last = next((each for each in reversed(goal.rounds) if each.commit), None)
    commit = goal.merged or (last.commit if last else tip_of(goal, goal.branch))
    if commit is None:
        return b""
    base = (last and last.base) or fork_point(goal, commit, target_commit(goal))
    return shared_git(goal, "diff-tree", "-p", "-M", base, commit, "--")
