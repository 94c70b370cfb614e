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
    """Raises if git is in the middle of something on that branch."""
    ref, found = f"refs/heads/{goal.target}", []
    for facts in listed_worktrees(goal):
        is_ours = facts.get("branch") == ref
        if (is_ours or "detached" in facts) and (checkout := _open(goal, facts["worktree"])):
            _refuse_under_way(goal, checkout, is_on_target=is_ours)
            found += [checkout] if is_ours else []
        elif is_ours and "prunable" not in facts:
            said = f"{goal.target} is checked out in {facts['worktree']}, which cannot be reached"
            raise GitError(f"{said}; bring it back or remove that worktree, and accept again")
    if len(found) > 1:
        said = f"{goal.target} is checked out in {' and '.join(str(c.root) for c in found)}"
        raise GitError(f"{said}; switch all but one to another branch, and accept again")
    return found[0] if found else None


def _open(goal: Goal, listed: str) -> Repository | None:
    """For a submodule, or with --separate-git-dir, git lists its own folder as the checkout."""
    common = Path(goal.repository).resolve()
    is_git_dir = Path(listed).resolve() == common
    for place in map(Path, (listed, goal.directory) if is_git_dir else (listed,)):
        found = find_repository(place) if place.is_dir() else None
        if found is None or found.common_dir != common:
            continue
        if (found.git_dir if is_git_dir else found.root).resolve() == Path(listed).resolve():
            return found
    return None


def _refuse_under_way(goal: Goal, checkout: Repository, *, is_on_target: bool) -> None:
    names = {os.fsencode(goal.target), os.fsencode(f"refs/heads/{goal.target}")}
    for name, command in (_UNDER_WAY if is_on_target else _RETURNING).items():
        path = checkout.git_dir / name
        if path.exists() and (is_on_target or names.intersection(path.read_bytes().split())):
            end = git_command(checkout.root, command, "reset" if command == "bisect" else "--abort")
            said = f"a git {command} of {goal.target} is in progress in {checkout.root}"
            raise GitError(f"{said}; finish it or run `{end}`, and accept again")


def is_already_staged(goal: Goal, root: Path, old: str, new: str) -> bool:
    """As after a crash between the update of the files and that of the branch."""
    differing = split_paths(git(root, "diff-index", "--cached", "-z", "--name-only", new, "--"))
    return set(changed_between(goal, old, new)).isdisjoint(differing)


def in_the_way(goal: Goal, root: Path, old: str, new: str) -> list[str]:
    changed = set(changed_between(goal, old, new))
    folders = {folder for path in changed for folder in _folders_of(path)}
    dirty = (path.rstrip("/") for path in uncommitted(root))
    found = {p for p in dirty if p in folders or changed.intersection([p, *_folders_of(p)])}
    deleted = set(changed_between(goal, old, new, "--diff-filter=D"))
    for path in changed_between(goal, old, new, "--diff-filter=A"):
        found.update(_occupants(root, path, deleted))
    return sorted(found)


def _folders_of(path: str) -> list[str]:
    return [str(folder) for folder in reversed(PurePosixPath(path).parents[:-1])]


def _occupants(root: Path, path: str, deleted: set[str]) -> Iterator[str]:
    """What is on disk where a new file goes. Git would overwrite it if it is ignored."""
    for name in (*_folders_of(path), path):
        if not os.path.lexists(root / name):
            return
        if (root / name).is_symlink() or not (root / name).is_dir():
            if not _is_leaving(root, name, deleted):
                yield name
            return
    for entry in (root / path).iterdir():
        yield from _occupants(root, f"{path}/{entry.name}", deleted)


def _is_leaving(root: Path, name: str, deleted: set[str]) -> bool:
    """Where the file system ignores case, a file that changes only its case is in its own way."""
    twins = (root / other for other in deleted if other.casefold() == name.casefold())
    return name in deleted or any(
        os.path.lexists(twin) and os.path.samestat(twin.lstat(), (root / name).lstat())
        for twin in twins
    )
