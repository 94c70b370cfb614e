"""Tell where the change that a run reviewed is now, and which patches had a part in it."""

import os
import re
from difflib import get_close_matches
from pathlib import Path

from agister.record.run_folder import RunFolder
from agister.reports.diffs import diffs_of, sections_of
from agister.worktree.git import GitError, git

_NEW_BLOB = re.compile(rb"^index [0-9a-f]+\.\.([0-9a-f]+)", re.MULTILINE)
_MAX_TIPS = 200
_MAX_COMPARED = 100  # lines of each side, as each is compared with each


def changed_lines(diff: str) -> set[tuple[str, str]]:
    """Return each added or removed line with its file. Spaces go, as a formatter moves them.

    A file that is new or has no hunks also counts as a whole, with an empty line.
    """
    found: set[tuple[str, str]] = set()
    for name, section in sections_of(diff):
        head, _, hunks = section.partition("\n@@")
        lines = (line for line in hunks.split("\n") if line.startswith(("+", "-")))
        found.update((name, "".join(line.split())) for line in lines if re.search(r"\w", line))
        if not hunks or head.startswith("new file"):
            found.add((name, ""))
    return found


def has_similar_line(written: set[tuple[str, str]], reviewed: set[tuple[str, str]]) -> bool:
    """Whether a line that a patch added is still to be recognised after an edit."""
    files = {name for name, _ in written} & {name for name, _ in reviewed}

    def added(lines: set[tuple[str, str]]) -> list[tuple[str, str]]:
        shared = (each for each in lines if each[0] in files and each[1].startswith("+"))
        return sorted(shared)[:_MAX_COMPARED]

    now = added(reviewed)
    return any(
        get_close_matches(line[1:200], [text[1:200] for file, text in now if file == name], 1, 0.7)
        for name, line in added(written)
    )


def is_unapplied(patch: bytes, root: Path) -> bool:
    """Whether the files are still as they were before the patch."""
    return _applies(patch, root) and not _applies(patch, root, "--reverse")


def is_elsewhere(review: RunFolder, root: Path) -> bool:
    """Whether the change was stashed, discarded or left on another branch, and not just edited."""
    diffs, place = [diff.encode() for diff in diffs_of(review)], review.record.in_place
    if not diffs or any(_applies(diff, root, "--reverse") for diff in diffs):
        return False
    if all(_applies(diff, root) for diff in diffs):
        return True
    if not (place and place.head):
        return False
    try:
        return _is_on_other_branch(place.head, root) or _is_committed_apart(diffs, place.head, root)
    except GitError:
        return False


def _is_on_other_branch(commit: str, root: Path) -> bool:
    """A commit that was amended or rebased is on no branch, or only on a backup of this one."""
    is_outside_head = git(root, "rev-list", "-1", commit, "^HEAD", "--")
    if not (is_outside_head and git(root, "branch", "--contains", commit)):
        return False
    return commit.encode() not in _former_tips(root)


def _is_committed_apart(diffs: list[bytes], head: str, root: Path) -> bool:
    """Whether the reviewed files were committed on another branch, and none of them on this."""
    blobs = {blob for diff in diffs for blob in _NEW_BLOB.findall(diff) if blob.strip(b"0")}
    since = ("log", "--format=", "--raw", "--no-abbrev", "--no-renames", "--no-show-signature")

    def has_one(*revisions: str) -> bool:
        changes = git(root, *since, *revisions, f"^{head}", "--").splitlines()
        stored = [line.split()[3] for line in changes if line.startswith(b":")]
        return any(each.startswith(tuple(blobs)) for each in stored)

    former = [tip.decode() for tip in _former_tips(root)]
    return has_one("--branches", "^HEAD") and not has_one("HEAD", *former)


def _former_tips(root: Path) -> list[bytes]:
    """Return the commits at which the current branch has lately stood."""
    branch = git(root, "branch", "--show-current").strip()
    if not branch:
        return []
    ref = f"refs/heads/{os.fsdecode(branch)}"
    return git(root, "rev-list", "--walk-reflogs", f"-{_MAX_TIPS}", ref, "--").split()


def _applies(patch: bytes, root: Path, *flags: str) -> bool:
    try:
        git(root, "apply", "--check", "--whitespace=nowarn", *flags, stdin=patch)
    except GitError:
        return False
    return True
