"""Move the target branch and its checkout to a commit, unless the user's work is in the way.

A move that is cut off is later finished, or else undone.
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

from agister.common.advice import git_command
from agister.common.text import listing, one_line
from agister.delivery.git import GitFailed, git, head_of, uncommitted
from agister.delivery.goals.git import branch, files
from agister.delivery.goals.git.branch import changed_between
from agister.delivery.goals.git.kept_work import keep_files, kept_folder
from agister.delivery.goals.git.state import locked, read_paths, state_path, write_paths
from agister.delivery.goals.model import Goal
from agister.worktree.checkout.files import remove_tree
from agister.worktree.checkout.listing import listed_worktrees
from agister.worktree.git import GitError, Repository, find_repository, split_paths

# One child does both steps, so it finishes them even if Agister is killed. Plumbing reads no
# merge.autoStash or mergeOptions, and update-ref moves the branch only from the expected commit.
_SCRIPT = """!forward() {
    git update-index -q --refresh >/dev/null
    test "$(git symbolic-ref -q HEAD) $(git rev-parse HEAD)" = "$1 $2" ||
        { echo "HEAD has just moved" >&2; return 1; }
    git read-tree -m -u --no-recurse-submodules "$2" "$3" && git update-ref -m "$4" "$1" "$3" "$2"
}; forward"""
_JOURNAL = "forwarding"  # the checkout and both commits, from before its first file changes
_BACKUP = "replaced"  # the files that the merge replaces, as they were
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


def fast_forward(goal: Goal, old: str, new: str) -> None:
    """Move the target from `old` to `new`. Call it under both of the goal's locks."""
    ref, why = f"refs/heads/{goal.target}", f"agister: accept goal {goal.goal_id}"
    checkout = checkout_of_target(goal)
    if checkout is None or is_already_staged(goal, checkout.root, old, new):
        branch.shared_git(goal, "update-ref", "-m", why, ref, new, old)
        return
    root = checkout.root
    _refuse_to_overwrite(root, work_in_the_way(goal, root, old, new))
    remove_tree(state_path(goal, _BACKUP))
    for name in changed_between(goal, old, new, "--diff-filter=a"):
        if _is_file(root / name):
            files.link_or_copy(root / name, state_path(goal, _BACKUP) / name)
    write_paths(goal, _JOURNAL, [str(root), old, new])
    try:
        alias = {"alias.agister-forward": _SCRIPT}
        git(root, "agister-forward", ref, old, new, why, config=alias, critical=True)
    except GitFailed as failure:
        cause = f"{goal.target} could not be moved in {root}: {one_line(failure.output, 600)}"
        raise GitError(cause, "put that right, and accept again") from None
    finally:
        _finish_or_undo(goal)


def require_room_after_rebase(goal: Goal, old: str, commit: str) -> None:
    """Raise for what would refuse the merge only after a rebase and its judges were paid for."""
    if goal.round.base and (checkout := checkout_of_target(goal)):
        own = set(changed_between(goal, goal.round.base, commit))
        paths = work_in_the_way(goal, checkout.root, old, commit)
        _refuse_to_overwrite(checkout.root, [path for path in paths if path in own])


def _refuse_to_overwrite(root: Path, paths: list[str]) -> None:
    if paths:
        cause = f"the merge would overwrite uncommitted work in {root}: {listing(paths)}"
        raise GitError(cause, "commit it, stash it or move it away, and accept again")


def undo_unfinished(goal: Goal) -> None:
    """Put back what a merge that was cut off had changed in the user's checkout."""
    if state_path(goal, _JOURNAL).exists():
        with locked(goal), locked(goal, shared=True):
            _finish_or_undo(goal)


def _finish_or_undo(goal: Goal) -> None:
    if not (noted := read_paths(goal, _JOURNAL)):
        return
    root, old, new, backup = Path(noted[0]), noted[1], noted[2], state_path(goal, _BACKUP)
    if root.is_dir():
        tip = branch.tip_of(goal, goal.target)
        if not (tip and branch.is_ancestor(goal, new, tip)):
            _undo(goal, root, old, new)
        # A clean filter can hide a part of a file from git, such as a notebook's results.
        saved = [name for name in changed_between(goal, old, new) if _is_file(backup / name)]
        hidden = files.not_in_commit(backup, saved, root, old)
        keep_files(backup, hidden, kept_folder(goal) / "checkout")
    state_path(goal, _JOURNAL).unlink()
    remove_tree(backup)


def _undo(goal: Goal, root: Path, old: str, new: str) -> None:
    """Put the old files back, by links, which need no space. Later edits are left alone."""
    backup, written = state_path(goal, _BACKUP), files.blobs_of(root, new)
    names = changed_between(goal, old, new)
    if (head := head_of(root)) != old:
        names = sorted(set(names).difference(changed_between(goal, old, head)))
    for name in names:
        if name in written and _was_written(root, name, written[name], backup / name):
            (root / name).unlink()
            with suppress(OSError):
                os.removedirs((root / name).parent)
    for name in names:
        if _is_file(backup / name) and not os.path.lexists(root / name):
            files.link_or_copy(backup / name, root / name)
        if _is_same_file(backup / name, root / name):
            (backup / name).unlink()
    if head == old and is_already_staged(goal, root, old, new):
        git(root, "read-tree", "-m", "-i", new, old)


def _was_written(root: Path, name: str, blob: str, backup: Path) -> bool:
    """Whether the file is the merge's: all of the new content, or the start of it."""
    path = root / name
    if not _is_file(path) or _is_same_file(path, backup):
        return False
    if not os.path.lexists(backup) and Path(os.path.realpath(path.parent)) != path.parent:
        return False  # behind a link that the merge had not yet replaced with a folder
    expected = files.checked_out_bytes(root, name, blob)
    return expected is not None and expected.startswith(files.bytes_of(path))


def _is_file(path: Path) -> bool:
    return path.is_symlink() or path.is_file()


def _is_same_file(one: Path, other: Path) -> bool:
    return _is_file(one) and _is_file(other) and os.path.samestat(one.lstat(), other.lstat())


def checkout_of_target(goal: Goal) -> Repository | None:
    """Find where the target is checked out. Raises if a merge or the like is under way there."""
    ref, checkouts = f"refs/heads/{goal.target}", []
    for facts in listed_worktrees(Path(goal.repository)):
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
    return name in deleted or any(_is_same_file(twin, root / name) for twin in twins)
