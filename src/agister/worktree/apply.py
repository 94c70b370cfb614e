"""Change the worktree's files from one content to another, exactly or not at all."""

import os
import stat
from collections.abc import Callable, Mapping
from pathlib import Path

from agister.common.text import listing
from agister.worktree.content import Content
from agister.worktree.disk_files import DiskFiles
from agister.worktree.file_state import (
    ABSENT,
    CRLF,
    PLAIN,
    UNKNOWN,
    FileChange,
    FileChanges,
    FileState,
    is_folder,
    usual_mode,
)
from agister.worktree.git import GitError, line
from agister.worktree.objects import GITLINK, TreeChange
from agister.worktree.replace_files import InTheWay, Swap, obstacles
from agister.worktree.saved_bytes import SKIP_REUSE


class Move:
    """A planned change of files. Planning raises if it would overwrite bytes saved nowhere.

    `wanted` has the recorded state of each path, and `is_recorded` says whether a run holds the
    bytes that a path has now. Where no state is recorded, the file is written as git would.
    """

    def __init__(
        self,
        content: Content,
        disk: DiskFiles,
        contents: tuple[str, str],
        wanted: Mapping[str, FileState],
        is_recorded: Callable[[str, FileState], bool],
    ) -> None:
        self._content, self._disk, self._saved = content, disk, disk.saved
        self._root = content.repository.root
        self._now, self._target = contents
        in_git = {c.path: c for c in content.objects.changes(*contents) if c.mode != GITLINK}
        self.changes: FileChanges = {}
        self.exposed: set[str] = set()  # after `make`: files that only the old rules ignored
        # A submodule's link to a git directory that is gone would make every git command fail.
        deleted = content.objects.deleted_repositories()
        dangling = {os.path.relpath(root / ".git", self._root) for root in deleted}
        for path in sorted({*in_git, *wanted} - dangling):
            state = self._wanted_state(path, wanted.get(path), in_git.get(path))
            if state != disk.state(path):
                self.changes[path] = FileChange(disk.state(path), state)
        files = {path: change for path, change in self.changes.items() if not is_folder(path)}
        self._leaving = {p for p, (was, new) in files.items() if was.mode and not new.mode}
        arriving = {p for p, (was, new) in files.items() if new.mode and not was.mode}
        self._present = set(filter(self._holds_already, arriving))
        self._writing = {p for p, (_, new) in files.items() if new.mode} - self._present
        self._refuse_obstacles(arriving - self._present)
        self._refuse_moved_repositories(arriving)
        self._refuse_losses(is_recorded)

    @property
    def paths(self) -> list[str]:
        """The files that are to be written or removed."""
        return sorted(self._leaving | self._writing)

    def _wanted_state(
        self, path: str, recorded: FileState | None, change: TreeChange | None
    ) -> FileState:
        now = self._disk.state(path)
        blob = change.blob if change else now.blob
        if recorded is not None and recorded.blob == blob and recorded.form != UNKNOWN:
            return recorded
        if change is None:
            return now
        if not blob:
            return ABSENT
        mode = usual_mode(change.mode, self._disk.umask)
        if stat.S_ISREG(now.mode) and stat.S_ISREG(mode):
            executable = (now.mode & 0o444) >> 2 if mode & stat.S_IXUSR else 0
            mode = now.mode & ~0o111 | executable if (now.mode ^ mode) & stat.S_IXUSR else now.mode
        return FileState(mode, blob, UNKNOWN)

    def _holds_already(self, path: str) -> bool:
        """Whether a file that is not content, such as an ignored one, is the one to be written."""
        file, wanted = self._root / path, self.changes[path].after
        if not file.is_file() or file.resolve() != file:
            return False
        status = file.stat()
        if wanted.form != UNKNOWN:
            return self._saved.read_state(path, wanted.blob, status) == wanted
        same_mode = stat.S_ISREG(wanted.mode) and not (status.st_mode ^ wanted.mode) & stat.S_IXUSR
        git = self._content.objects.git
        return same_mode and wanted.blob == line(git("hash-object", "--", path))

    def _refuse_obstacles(self, arriving: set[str]) -> None:
        blocked = set(obstacles(self._root, arriving, self._leaving))
        # An edited settings file counts as HEAD's, so no content id would show its loss.
        blocked |= (self._leaving | self._writing) & self._content.held
        if blocked:
            cause = f"{listing(sorted(blocked))} would be overwritten"
            raise InTheWay(f"{cause}, and is ignored, a setting or an input", "move it away first")

    def _refuse_moved_repositories(self, arriving: set[str]) -> None:
        """Refuse to move a nested repository's files, since its .git would be left behind."""
        coming = {self.changes[path].after.blob: path for path in arriving}
        for path in sorted(self._leaving):
            if not (blob := self.changes[path].before.blob) or blob not in coming:
                continue
            for folder in Path(path).parents[:-1]:
                other = coming[blob].removesuffix(f"/{Path(path).relative_to(folder)}")
                here, there = (self._root / place / ".git" for place in (folder, other))
                if other != coming[blob] and here.exists() and not there.exists():
                    cause = f"the repository {other} was moved to {folder}"
                    raise InTheWay(cause, "move it back yourself")

    def _refuse_losses(self, is_recorded: Callable[[str, FileState], bool]) -> None:
        unsaved, missing = [], []
        for path in sorted(self._leaving | self._writing):
            now, wanted = self.changes[path]
            is_saved = wanted.form != UNKNOWN and is_recorded(path, now)
            if not is_saved and not self._saved.git_restores(path, now):
                unsaved.append(path)
            if wanted.digest and not self._saved.find(path, wanted):
                missing.append(path)
        if unsaved:
            held = "holds bytes that git does not see and that could not be put back"
            raise InTheWay(f"{listing(unsaved)} would be overwritten, and {held}", SKIP_REUSE)
        if missing:
            cause = f"git's filters do not give the recorded bytes of {listing(missing)} here"
            raise InTheWay(cause, SKIP_REUSE)

    def make(self) -> None:
        """Change the files. If this raises, they are as they were."""
        leaving, writing = self._leaving, self._writing
        modes = {p: new.mode for p, (_, new) in self.changes.items() if is_folder(p) and new.mode}
        rules = {path for path in leaving | writing if _is_named(path, ".gitignore")}
        first = rules - {p for p in writing if any(str(up) in leaving for up in Path(p).parents)}
        with Swap(self._content.repository, sorted(leaving | writing)) as swap:
            self._write_new_files(swap)
            swap.begin(modes)
            swap.replace(leaving & first, writing & first)
            # A file may have left the content only because it came to be ignored. That one stays.
            ignored = leaving & self._content.untracked(ignored=True) if first else set()
            staying = {p for p in ignored if self.changes[p].before.blob}
            staying = {p for p in staying if not _collides(p, writing)}
            swap.replace(leaving - first - staying, writing - first)
            swap.set_modes(modes)
            self._content.count_again({p for p in self._present if self.changes[p].after.blob})
            self._reconcile(rules_changed=bool(rules))

    def _write_new_files(self, swap: Swap) -> None:
        from_blobs = {}
        for path in self._writing:
            wanted = self.changes[path].after
            if wanted.digest:
                self._saved.write(path, wanted, swap.new(path))
            elif wanted.form == UNKNOWN and self._needs_checkout(path):
                self._saved.check_out(path, wanted.blob, swap.new(path))
            else:
                from_blobs[path] = wanted
        blobs = self._content.objects.read_blobs([state.blob for state in from_blobs.values()])
        for (path, wanted), data in zip(from_blobs.items(), blobs, strict=True):
            if stat.S_ISLNK(wanted.mode):
                swap.new(path).symlink_to(os.fsdecode(data))
            else:
                is_crlf = wanted.form == CRLF
                swap.new(path).write_bytes(data.replace(b"\n", b"\r\n") if is_crlf else data)
        for path in self._writing:
            if stat.S_ISREG(mode := self.changes[path].after.mode):
                swap.new(path).chmod(stat.S_IMODE(mode))

    def _needs_checkout(self, path: str) -> bool:
        """Whether to write through git's filters: not if the user keeps the file unconverted."""
        now, wanted = self.changes[path]
        if stat.S_ISLNK(wanted.mode):
            return False
        is_plain = stat.S_ISREG(now.mode) and now.form == PLAIN
        return not (is_plain and self._saved.checkout_alters(path, now.blob))

    def _differences(self) -> list[TreeChange]:
        return self._content.objects.changes(self._target, self._content.take())

    def _reconcile(self, *, rules_changed: bool) -> None:
        """Make the content id agree with the target, or raise if the files do not allow that."""
        content, written = self._content, self._writing | self._present
        if extra := self._differences():
            # What the old rules ignored is in neither content, so it stays, and is left out.
            added = {change.path for change in extra if change.status == "A"}
            deleted = {change.path for change in extra if change.status == "D"}
            self.exposed = added - written if rules_changed else set()
            content.leave_out(self.exposed | added & written)
            content.count_anyway(deleted & written)
            content.copy_index_again()  # it knows what a sparse checkout leaves out
            extra = self._differences()
        if read_otherwise := {c.path for c in extra if c.status in "MT" and self._is_exact(c.path)}:
            content.pin(self._target, read_otherwise)
            extra = self._differences()
        if extra:
            paths = listing(change.path for change in extra)
            cause = f"the worktree could not be brought to the recorded content at {paths}"
            raise GitError(f"{cause}, so its files are as they were")

    def _is_exact(self, path: str) -> bool:
        if path in self.changes:
            wanted = self.changes[path].after
            return bool(wanted.mode) and wanted.form != UNKNOWN
        return any(_is_named(changed, ".gitattributes") for changed in self.changes)


def _is_named(path: str, name: str) -> bool:
    return path.rpartition("/")[2] == name


def _collides(path: str, writing: set[str]) -> bool:
    folders = (str(up) for up in Path(path).parents)
    return not writing.isdisjoint(folders) or any(new.startswith(f"{path}/") for new in writing)
