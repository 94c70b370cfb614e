"""Read a goal's diff, and decline the goal with comments on its lines."""

from collections.abc import Iterator
from typing import Annotated, Literal

from msgspec import Meta, Struct

from agister.common.errors import AgisterError
from agister.common.text import code_block, is_blank, printable, shorten, unbroken
from agister.delivery.goals import actions
from agister.delivery.goals.git.worktree import diff_of, last_committed
from agister.delivery.goals.model import Goal
from agister.delivery.goals.view import Standing
from agister.operations.goals import change_goal, goal_view
from agister.operations.scope import Scope
from agister.record.redact import scrubber_of
from agister.reports.patches import Change, FilePatch, Line, parse_patch, text_of_patch
from agister.reports.redacted_lines import redacted_lines

_MAX_PATCH = 8_000_000  # characters
_MAX_QUOTED = 1000
_SIGNS = {"+": "added", "-": "removed", " ": "unchanged"}


class ChangedFile(Struct):
    path: str
    old_path: Annotated[str | None, Meta(description="If it was renamed")]
    change: Change
    binary: bool
    added: int
    removed: int
    hunks: Annotated[str | None, Meta(description="From the first `@@`. Null if it is too long")]


class GoalDiff(Struct):
    commit: Annotated[str | None, Meta(description="The goal's last commit, if it has one")]
    is_candidate: Annotated[bool, Meta(description="False while a later round has no commit")]
    files: list[ChangedFile]


class LineComment(Struct, forbid_unknown_fields=True):
    file: Annotated[str, Meta(description="The file's `path` in the goal's diff")]
    line: Annotated[int, Meta(ge=1, le=2**31)]
    body: str
    side: Annotated[Literal["old", "new"], Meta(description="`old` for a removed line")] = "new"


def goal_diff(scope: Scope, name: str) -> GoalDiff:
    """Return the diff, redacted. Past a limit on its size, the longest files have no hunks."""
    goal = goal_view(scope, name)
    if (round := last_committed(goal)) is None:
        return GoalDiff(None, False, [])
    files, scrub = _files_of(goal), scrubber_of().text
    hunks, room = {}, _MAX_PATCH
    for file in sorted(files, key=lambda file: len(file.hunks)):
        if (room := room - len(file.hunks)) >= 0:
            hunks[file] = "".join(map(_as_text, redacted_lines(list(file.lines()), scrub)))
    changed = [
        ChangedFile(
            path=scrub(file.path),
            old_path=file.old_path and scrub(file.old_path),
            change=file.change,
            binary=file.is_binary,
            added=file.added,
            removed=file.removed,
            hunks=hunks.get(file),
        )
        for file in files
    ]
    return GoalDiff(round.commit, round.commit == goal.candidate, changed)


def _as_text(line: Line) -> str:
    sign = {"@": "", "\\": "\\ "}.get(line.sign, line.sign)
    return f"{sign}{line.text}\n"


def _files_of(goal: Goal) -> list[FilePatch]:
    try:
        return parse_patch(text_of_patch(diff_of(goal))).files
    except AgisterError as error:
        error.category, error.field = "conflict", "goal_id"
        raise


def decline(
    scope: Scope,
    name: str,
    reason: str,
    commit: str | None,
    comments: list[LineComment],
    decline_id: str,
) -> Standing:
    """Open a round whose request is the reason, and then each comment with its line."""
    if is_blank(reason) and not comments:
        fix = "say what the next round is to change, or comment on a line"
        raise AgisterError("the reason is empty", fix, field="reason")
    if comments:
        if commit is None:
            fix = "give the commit whose diff they are on"
            raise AgisterError("the comments name no commit", fix, field="commit")
        goal = goal_view(scope, name)
        actions.require_declinable(goal, commit)  # or its lines would be another commit's
        parts = [] if is_blank(reason) else [reason]
        heading = f"Comments on the diff of commit {commit[:12]}:"
        reason = "\n\n".join([*parts, heading, *_quoted(goal, comments)])
    return change_goal(scope, name, actions.decline, reason, commit, decline_id)


def _quoted(goal: Goal, comments: list[LineComment]) -> Iterator[str]:
    scrub, named = scrubber_of().text, {comment.file for comment in comments}
    lines = {
        (path, side, number): (file, line)
        for file in _files_of(goal)
        if (path := scrub(file.path)) in named
        for line in redacted_lines(list(file.lines()), scrub)
        for side, number in (("old", line.old), ("new", line.new))
    }
    for comment in comments:
        path = unbroken(printable(shorten(comment.file, _MAX_QUOTED)))
        if (found := lines.get((comment.file, comment.side, comment.line))) is None:
            cause = f"the diff has no line {comment.line} on the {comment.side} side of {path}"
            raise AgisterError(cause, "comment on a line that it shows", field="comments")
        if is_blank(comment.body):
            cause = f"the comment on line {comment.line} of {path} is empty"
            raise AgisterError(cause, "write it, or leave it out", field="comments")
        file, line = found
        place = f"line {line.new}"
        if line.new is None:
            was = unbroken(printable(scrub(file.old_path))) if file.old_path else "the file"
            place = f"line {line.old} of {was} as it was"
        text = code_block(shorten(line.text.removesuffix("\r"), _MAX_QUOTED)) or "(an empty line)"
        yield f"{path}, {place} ({_SIGNS[line.sign]}):\n{text}\n{comment.body}"
