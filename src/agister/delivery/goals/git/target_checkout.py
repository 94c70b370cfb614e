"""Where the target is checked out, and what of the user's work there is in a merge's way."""

import os
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from agister.common.advice import git_command
from agister.delivery.git import git, uncommitted
from agister.delivery.goals.git.branch import changed_between, listed_worktrees
from agister.delivery.goals.model import Goal
from agister.worktree.git import GitError, Repository, find_repository, split_paths

_UNDER_WAY = {
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "sequencer": "cherry-pick",
    "rebase-apply/applying": "am",
    "rebase-apply": "rebase",
    "rebase-merge": "rebase",
    "BISECT_START": "bisect",
}
# These detach HEAD, and name the branch that they will return to.
_RETURNING = {
    "rebase-merge/head-name": "rebase",
    "rebase-merge/update-refs": "rebase",
    "rebase-apply/head-name": "rebase",
    "BISECT_START": "bisect",
}


def checkout_of_target(goal: Goal) -> Repository | None:
    """Find where the target is checked out. Raises if a merge or the like is under way there."""
    ref, checkouts = f"refs/heads/{goal.target}", []
    for facts in listed_worktrees(goal):
        is_ours = facts.get("branch") == ref
        if (is_ours or "detached" in facts) and (checkout := _open(goal, facts["worktree"])):
            _refuse_under_way(goal, checkout, is_on_target=is_ours)
            if is_ours:
                checkouts.append(checkout)
        elif is_ours and "prunable" not in facts:
            cause = f"{goal.target} is checked out in {facts['worktree']}, which cannot be reached"
            raise GitError(cause, "bring it back or remove that worktree, and accept again")
    if len(checkouts) > 1:
        cause = f"{goal.target} is checked out in {' and '.join(str(c.root) for c in checkouts)}"
        raise GitError(cause, "switch all but one to another branch, and accept again")
    return checkouts[0] if checkouts else None


def _open(goal: Goal, listed: str) -> Repository | None:
    """Open a listed worktree. For a submodule or --separate-git-dir, git lists its own folder."""
    common = Path(goal.repository).resolve()
    is_git_dir = Path(listed).resolve() == common
    for place in map(Path, (listed, goal.directory) if is_git_dir else (listed,)):
        checkout = find_repository(place) if place.is_dir() else None
        if checkout is None or checkout.common_dir != common:
            continue
        if (checkout.git_dir if is_git_dir else checkout.root).resolve() == Path(listed).resolve():
            return checkout
    return None


def _refuse_under_way(goal: Goal, checkout: Repository, *, is_on_target: bool) -> None:
    names = {os.fsencode(goal.target), os.fsencode(f"refs/heads/{goal.target}")}
    for name, command in (_UNDER_WAY if is_on_target else _RETURNING).items():
        path = checkout.git_dir / name
        if path.exists() and (is_on_target or names.intersection(path.read_bytes().split())):
            end = git_command(checkout.root, command, "reset" if command == "bisect" else "--abort")
            cause = f"a git {command} of {goal.target} is in progress in {checkout.root}"
            raise GitError(cause, f"finish it or run `{end}`, and accept again")


def is_already_staged(goal: Goal, root: Path, old: str, new: str) -> bool:
    """Whether the index has the merge, as after a crash before the branch was moved."""
    differing = split_paths(git(root, "diff-index", "--cached", "-z", "--name-only", new, "--"))
    return set(changed_between(goal, old, new)).isdisjoint(differing)


def work_in_the_way(goal: Goal, root: Path, old: str, new: str) -> list[str]:
    changed = set(changed_between(goal, old, new))
    folders = {folder for path in changed for folder in _folders_of(path)}
    dirty = (path.rstrip("/") for path in uncommitted(root))
    blocking = {p for p in dirty if p in folders or changed.intersection([p, *_folders_of(p)])}
    deleted = set(changed_between(goal, old, new, "--diff-filter=D"))
    for path in changed_between(goal, old, new, "--diff-filter=A"):
        blocking.update(_files_at(root, path, deleted))
    return sorted(blocking)


def _folders_of(path: str) -> list[str]:
    return [str(folder) for folder in reversed(PurePosixPath(path).parents[:-1])]


def _files_at(root: Path, path: str, deleted: set[str]) -> Iterator[str]:
    """Yield what is on disk where a new file goes. Git would overwrite it if it is ignored."""
    for name in (*_folders_of(path), path):
        if not os.path.lexists(root / name):
            return
        if (root / name).is_symlink() or not (root / name).is_dir():
            if not _will_be_deleted(root, name, deleted):
                yield name
            return
    for entry in (root / path).iterdir():
        yield from _files_at(root, f"{path}/{entry.name}", deleted)


def _will_be_deleted(root: Path, name: str, deleted: set[str]) -> bool:
    """Whether the merge deletes the file, under this name or one that differs only in case."""
    twins = (root / other for other in deleted if other.casefold() == name.casefold())
    return name in deleted or any(
        os.path.lexists(twin) and os.path.samestat(twin.lstat(), (root / name).lstat())
        for twin in twins
    )
