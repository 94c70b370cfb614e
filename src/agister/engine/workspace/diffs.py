"""The text of a `git.diff` value."""

import json
import tempfile
from collections.abc import Sequence
from contextlib import suppress

from agister.common.exact_text import readable
from agister.common.size_limits import MAX_INPUT, TooLarge, read_limited
from agister.worktree.generated_files import without_generated
from agister.worktree.objects import Objects, TreeChange

_MAX_GENERATED_ALONE = 100_000  # bytes
_STATUS = {"A": "added", "D": "deleted"}
_NOTE = (
    "These lock or generated files changed too, and their hunks are left out of this diff. "
    "Read one in the worktree if the change depends on it:"
)
_LEFT_OUT = (
    "These files could configure a tool, or are links, so the worktree does not have their "
    "changes. Judge them by this diff:"
)


def diff_text(
    objects: Objects, before: str, after: str, exclude: Sequence[str], limit: int = MAX_INPUT
) -> str:
    """Raises TooLarge past `limit` bytes."""
    with tempfile.TemporaryFile(dir=objects.scratch) as file:
        objects.write_diff(before, after, exclude, file)
        file.seek(0)
        return read_limited(file, limit).decode(errors="replace")


def diff_omitting_generated(
    objects: Objects, before: str, after: str, exclude: Sequence[str]
) -> tuple[str, list[str]]:
    """Return a diff that only names lock and generated files, and those files.

    Where nothing else changed they are the change, and so are shown if they are short.
    """
    changes = objects.changes(before, after, exclude=exclude)
    rest = without_generated(objects, before, after, changes)
    if not rest.omitted:
        return diff_text(objects, before, after, exclude), []
    if len(rest.omitted) == len(changes):
        with suppress(TooLarge):
            return diff_text(objects, before, after, exclude, _MAX_GENERATED_ALONE), []
    hunks = diff_text(objects, rest.before, rest.after, exclude)
    text = "\n".join((_NOTE, *map(_named, rest.omitted), "", hunks))
    return text, [change.path for change in rest.omitted]


def noting_left_out(diff: str, left_out: Sequence[str]) -> str:
    """Say which of a pull request's changes its checkout does not show."""
    if not (diff and left_out):
        return diff
    names = (f"  {json.dumps(name, ensure_ascii=False)}" for name in left_out)
    return "\n".join((_LEFT_OUT, *names, "", diff))


def _named(change: TreeChange) -> str:
    """The blob's id makes the value differ when only that file does."""
    path = json.dumps(readable(change.path), ensure_ascii=False)
    return f"  {_STATUS.get(change.status, 'modified')} {path} {change.blob[:12]}".rstrip()
