"""Tell where the change that a run reviewed is now, and which patches had a part in it."""

import re
from pathlib import Path

from agister.record.model import all_inputs
from agister.record.run_folder import RunFolder
from agister.worktree.git import GitError, git

_HEADER = re.compile(r'^diff --git .* "?b/(.*)\n', re.MULTILINE)


def diffs_of(review: RunFolder) -> list[str]:
    """Return the diffs that the run was given, but for empty ones."""
    inputs = (item for item in all_inputs(review.record) if item.source == "git.diff")
    return list(dict.fromkeys(filter(None, map(review.input_text, inputs))))


def changed_lines(diff: str) -> set[tuple[str, str]]:
    """Return each added or removed line with its file. Spaces go, as a formatter moves them.

    A file that is new or has no hunks also counts as a whole, with an empty line.
    """
    _, *parts = _HEADER.split(diff)
    found: set[tuple[str, str]] = set()
    for name, section in zip(parts[::2], parts[1::2], strict=True):
        head, _, hunks = section.partition("\n@@")
        lines = (line for line in hunks.split("\n") if line.startswith(("+", "-")))
        found.update((name, "".join(line.split())) for line in lines if re.search(r"\w", line))
        if not hunks or head.startswith("new file"):
            found.add((name, ""))
    return found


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
    return bool(place and place.head and _is_on_other_branch(place.head, root))


def _is_on_other_branch(commit: str, root: Path) -> bool:
    """A commit that was amended or rebased is on no branch."""
    try:
        is_outside_head = git(root, "rev-list", "-1", commit, "^HEAD", "--")
        return bool(is_outside_head and git(root, "branch", "--contains", commit))
    except GitError:
        return False


def _applies(patch: bytes, root: Path, *flags: str) -> bool:
    try:
        git(root, "apply", "--check", "--whitespace=nowarn", *flags, stdin=patch)
    except GitError:
        return False
    return True
