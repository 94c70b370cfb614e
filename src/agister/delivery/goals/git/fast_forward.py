"""Move the target branch and its checkout to a commit. It is finished, or else undone."""

import os
from contextlib import suppress
from pathlib import Path

from agister.common.text import listing, one_line
from agister.delivery.git import GitFailed, git, head_of
from agister.delivery.goals.git.branch import changed_between, is_ancestor, shared_git, tip_of
from agister.delivery.goals.git.files import (
    blobs_of,
    bytes_of,
    checked_out_bytes,
    link_or_copy,
    not_in_commit,
    remove_tree,
)
from agister.delivery.goals.git.kept_files import keep_files, kept_folder
from agister.delivery.goals.git.state import locked, read_paths, state_path, write_paths
from agister.delivery.goals.git.target_checkout import (
    checkout_of_target,
    is_already_staged,
    work_in_the_way,
)
from agister.delivery.goals.model import Goal
from agister.worktree.git import GitError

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


def fast_forward(goal: Goal, old: str, new: str) -> None:
    """Move the target from `old` to `new`. Call it under both of the goal's locks."""
    ref, why = f"refs/heads/{goal.target}", f"agister: accept goal {goal.goal_id}"
    checkout = checkout_of_target(goal)
    if checkout is None or is_already_staged(goal, checkout.root, old, new):
        shared_git(goal, "update-ref", "-m", why, ref, new, old)
        return
    root = checkout.root
    if paths := work_in_the_way(goal, root, old, new):
        cause = f"the merge would overwrite uncommitted work in {root}: {listing(paths)}"
        raise GitError(cause, "commit it, stash it or move it away, and accept again")
    remove_tree(state_path(goal, _BACKUP))
    for name in changed_between(goal, old, new, "--diff-filter=a"):
        if _is_file(root / name):
            link_or_copy(root / name, state_path(goal, _BACKUP) / name)
    write_paths(goal, _JOURNAL, [str(root), old, new])
    try:
        alias = {"alias.agister-forward": _SCRIPT}
        git(root, "agister-forward", ref, old, new, why, config=alias, critical=True)
    except GitFailed as failure:
        cause = f"{goal.target} could not be moved in {root}: {one_line(failure.output, 600)}"
        raise GitError(cause, "put that right, and accept again") from None
    finally:
        _finish_or_undo(goal)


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
        tip = tip_of(goal, goal.target)
        if not (tip and is_ancestor(goal, new, tip)):
            _undo(goal, root, old, new)
        # A clean filter can hide a part of a file from git, such as a notebook's results.
        saved = [name for name in changed_between(goal, old, new) if _is_file(backup / name)]
        keep_files(backup, not_in_commit(backup, saved, root, old), kept_folder(goal) / "checkout")
    state_path(goal, _JOURNAL).unlink()
    remove_tree(backup)


def _undo(goal: Goal, root: Path, old: str, new: str) -> None:
    """Put the old files back, by links, which need no space. Later edits are left alone."""
    backup, written = state_path(goal, _BACKUP), blobs_of(root, new)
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
            link_or_copy(backup / name, root / name)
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
    expected = checked_out_bytes(root, name, blob)
    return expected is not None and expected.startswith(bytes_of(path))


def _is_file(path: Path) -> bool:
    return path.is_symlink() or path.is_file()


def _is_same_file(one: Path, other: Path) -> bool:
    return _is_file(one) and _is_file(other) and os.path.samestat(one.lstat(), other.lstat())
