"""Reuse where git does not see everything: the same content id can stand for other files.

A step's key holds the content id. What the id leaves out, bytes that a filter drops and modes, is
compared here for every file that a step of either run has written.
"""

import stat

from agister.common.text import listing
from agister.engine.history import EarlierCall
from agister.engine.workspace.content_tracker import ContentTracker
from agister.engine.workspace.workspace import Workspace
from agister.worktree.file_state import FileChange, FileChanges, is_folder
from agister.worktree.logical_files import combine_changes


def why_not_replay(
    workspace: Workspace, tracker: ContentTracker, recorded: EarlierCall, changes: FileChanges
) -> str | None:
    """Say why a step whose key matches still has to run. `changes` are what it did."""
    files = workspace.files
    if edited := {*files.conflicts(changes), *_written_otherwise(workspace, tracker, recorded)}:
        return f"{listing(sorted(edited))} changed in a way that git does not see"
    if missing := files.unavailable(changes):
        return f"git's filters do not give the bytes that it wrote to {listing(missing)}"
    return None


def _written_otherwise(
    workspace: Workspace, tracker: ContentTracker, recorded: EarlierCall
) -> list[str]:
    """List the files that the preceding steps left differently in the earlier run."""
    then, _ = combine_changes(_steps_before(workspace, recorded))
    now, _ = combine_changes(edit.files for edit in tracker.edits)
    if then == now:
        return []
    disk, differing = workspace.disk(), []
    is_here = workspace.is_where_it_worked(recorded.run.record)
    for path in then.keys() | now.keys():
        expected = then[path].after if path in then else now[path].before
        state = workspace.files.wanted.get(path, disk.state(path))
        if state.blob != expected.blob or not (state.blob or is_folder(path)):
            continue  # the key covers the first, and ignored files are in no key
        has_new_mode = _sets_mode(then.get(path)) or _sets_mode(now.get(path))
        # Whether the group may write is a matter of each user's umask.
        other_mode = state.mode and expected.mode and (state.mode ^ expected.mode) & ~stat.S_IWGRP
        other_bytes = state.form != expected.form and (
            is_here or not disk.saved.git_restores(path, state)
        )
        if (has_new_mode and other_mode) or other_bytes:
            differing.append(path)
    return differing


def _sets_mode(change: FileChange | None) -> bool:
    return change is not None and change.before.mode != change.after.mode


def _steps_before(workspace: Workspace, recorded: EarlierCall) -> list[FileChanges]:
    """Return the changes of the earlier run's preceding steps, less those reverted by then."""
    earlier, step = workspace.files.earlier, recorded.call.step
    if not any(earlier.values()):
        return []
    reverted = (f"{state.step}/" for state in recorded.run.record.steps if state.reverted)
    gone = tuple(prefix for prefix in reverted if not f"{step}/".startswith(prefix))
    before = list(earlier)[: list(earlier).index(step)] if step in earlier else []
    return [earlier[name] for name in before if not f"{name}/".startswith(gone)]
