"""Bring the files to the planned content, with the exact states that the forks recorded."""

import os
import shutil
import stat
from collections.abc import Iterable
from pathlib import Path

from agister.archive.replaced_files import folder_for_copies
from agister.common.text import listing
from agister.engine.workspace.file_records import bytes_name, read_record
from agister.engine.workspace.workspace import Workspace
from agister.operations.apply.merges import Change
from agister.record.run_folder import RunFolder
from agister.worktree.apply import Move
from agister.worktree.file_state import (
    FileChange,
    FileChanges,
    FileState,
    folders_of,
    is_folder,
    reversed_changes,
)
from agister.worktree.replace_files import InTheWay


class FileMove:
    """A planned change of files. Planning raises InTheWay if bytes would be lost."""

    def __init__(
        self, run: RunFolder, workspace: Workspace, changes: list[Change], contents: tuple[str, str]
    ) -> None:
        self._run, self._workspace, self._contents = run, workspace, contents
        self._disk = workspace.disk()
        self._recorded: set[tuple[str, object]] = set()
        self._made: set[tuple[str, object]] = set()  # those that a fork ended with
        self._wanted: dict[str, FileState] = {}
        self._left_out: set[str] = set()
        for change in changes:
            self._follow(self._file_changes(change), is_undone=change.is_undone)
        self._refuse_sparse_deletions()
        used = folders_of(workspace.changed(*contents))
        wanted = {
            path: state
            for path, state in self._wanted.items()
            if not is_folder(path) or (state.mode and (path in used or self._disk.state(path).mode))
        }
        self._move = Move(workspace.content, self._disk, contents, wanted, self._is_recorded)
        self.paths = self._move.paths

    def _refuse_sparse_deletions(self) -> None:
        """Refuse to delete a file that is not checked out, which only the index could show."""
        deleted = (c.path for c in self._workspace.objects.changes(*self._contents) if not c.blob)
        states = {path: self._disk.state(path) for path in deleted}
        if absent := [path for path, state in states.items() if state.blob and not state.mode]:
            cause = f"{listing(absent)} is to be deleted, and the sparse checkout leaves it out"
            raise InTheWay(cause, "add it to the sparse checkout first")

    def _is_recorded(self, path: str, state: FileState) -> bool:
        return (path, state.bytes_id) in self._recorded

    def _file_changes(self, change: Change) -> FileChanges:
        if change.fork.files is None:
            return {}
        changes = read_record(self._run, change.fork.files).changes
        for path, states in changes.items():
            self._recorded |= {(path, state.bytes_id) for state in states}
            self._made.add((path, states.after.bytes_id))
            for state in filter(self._is_kept, states):
                file = self._run.folder / "artifacts" / bytes_name(state.form)
                self._workspace.saved.add_recorded(state.form, file)
        return reversed_changes(changes) if change.is_undone else changes

    def _is_kept(self, state: FileState) -> bool:
        """Whether the run's folder has bytes of this file that git does not see."""
        artifacts = self._run.record.result.artifacts
        return state.digest is not None and bytes_name(state.form) in artifacts

    def _follow(self, changes: FileChanges, *, is_undone: bool) -> None:
        """Take each recorded state where the user's file is the one that the fork began with."""
        for path, change in changes.items():
            before, after = change
            if not (is_folder(path) or before.blob or after.blob) or (
                after.digest and not after.blob
            ):
                continue  # it is not content, or has left it and stays on disk
            now = self._wanted.pop(path, None) or self._disk.state(path)
            self._left_out.discard(path)
            if now.bytes_id in (before.bytes_id, after.bytes_id):
                self._wanted[path] = after.with_mode(_merged_mode(now, change))
            elif self._is_kept(after) and not is_undone:
                self._left_out.add(path)

    def warnings(self) -> Iterable[str]:
        if self._left_out:
            names = listing(sorted(self._left_out))
            yield f"{names} is not as the run found it, so bytes that git does not see are left out"

    def save_uncommitted(self, home: Path, name: str) -> Path | None:
        """Copy the files to be replaced that no commit and no fork's result has. Return where."""
        workspace, changes = self._workspace, self._move.changes
        committed = workspace.content.of_commit(workspace.head)
        edited = set(workspace.changed(committed, self._contents[0]))
        paths = [
            path
            for path in self.paths
            if (was := changes[path].before).mode
            and (path in edited or not workspace.saved.git_restores(path, was))
            and (path, was.bytes_id) not in self._made
        ]
        if not paths:
            return None
        folder = folder_for_copies(home, name)
        for path in paths:
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            _copy(workspace.root / path, folder / path)
        return folder

    def make(self) -> None:
        """Change the files. If this raises, they are as they were."""
        self._move.make()


def _merged_mode(now: FileState, change: FileChange) -> int:
    """Return the user's mode, with the permission bits that the fork changed."""
    before, after = change.before.mode, change.after.mode
    if stat.S_IFMT(now.mode) != stat.S_IFMT(after):
        return after
    changed = before ^ after if stat.S_IFMT(before) == stat.S_IFMT(after) else 0
    return now.mode & ~changed | after & changed


def _copy(source: Path, target: Path) -> None:
    shutil.copy2(source, target, follow_symlinks=False)
    if not target.is_symlink():
        with target.open("rb") as file:
            os.fsync(file.fileno())
