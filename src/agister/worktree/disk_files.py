"""The exact state of each file of the content, followed from step to step.

A file's bytes must be known before a step overwrites them. Most are their blob's, which shows in
their size and attributes, so only the others are read.
"""

import os
import re
import shutil
import stat
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress

from agister.common.file_cache import is_settled
from agister.common.files import stamp_of
from agister.worktree.content import Content
from agister.worktree.file_state import (
    ABSENT,
    FileChange,
    FileChanges,
    FileState,
    current_umask,
    folders_of,
    is_folder,
    usual_mode,
)
from agister.worktree.git import GitError, join_paths, split_paths
from agister.worktree.ignored_moves import IgnoredFiles
from agister.worktree.saved_bytes import SavedBytes

# Line endings are not among them, since converting those always changes a file's size.
_CONVERSIONS = ("filter", "ident", "working-tree-encoding")
_LFS_POINTER = re.compile(rb"version https://\S+\noid (sha256:[0-9a-f]{64})\nsize (\d+)\n")
_MAX_POINTER = 1024
_SECOND = 10**9
_UNRELIABLE = (b"core.trustctime", b"core.checkstat")  # these make git overlook a chmod


class DiskFiles:
    """Tracks the files on disk. Each `tree` passed in is the content id that was just taken."""

    def __init__(self, content: Content, saved: SavedBytes, tree: str) -> None:
        self.saved = saved
        self.ignored = IgnoredFiles(content.repository.root, content.uncounted())
        self.umask = current_umask()
        self.unusual: dict[str, FileState] = {}  # all that differ from a plain checkout
        self._usual = {usual_mode(mode, self.umask) for mode in ("100644", "100755", "120000")}
        self._usual.add(stat.S_IFDIR | 0o777 & ~self.umask)
        self._content, self._tree = content, tree
        self._prefix = f"{content.repository.root}/"
        self._states: dict[str, FileState] = {}
        self._marked: dict[str, FileState] = {}  # as they were at the mark
        self._watched: dict[str, object] = {}  # looked at each time; with the stamp when last read
        self._outside: set[str] = set()  # followed, though they are not content
        self._indexes = {prefix: IndexStamps(part) for prefix, part in content.parts().items()}
        content.copy_uncommitted_objects(tree)
        self._survey()
        for prefix in filter(None, self._indexes):
            self.follow_outside(f"{prefix}.git")  # a submodule's link to its history

    def state(self, path: str) -> FileState:
        if is_folder(path) and path not in self._states:
            self._read(path, "")
        return self._states.get(path, ABSENT)

    def follow_outside(self, path: str) -> None:
        """From now on, follow a file that is not content."""
        if path not in self._outside and not self.state(path).blob:
            self._outside.add(path)
            self._read(path, "")

    def mark(self) -> None:
        """Count changes from here."""
        self._marked = {}

    def changes(self, earlier: FileChanges) -> FileChanges:
        """Return the changes from the mark to the last `look`, on top of `earlier` ones."""
        before = self._marked | {path: change.before for path, change in earlier.items()}
        changes = {path: FileChange(was, self.state(path)) for path, was in before.items()}
        held = self._content.held
        changes = {p: c for p, c in changes.items() if p not in held and _is_change(c)}
        written = [p for p, c in changes.items() if c.after.blob and stat.S_ISREG(c.after.mode)]
        for moved in self.ignored.moved_to(written):
            if not self.state(moved.path).blob:
                was = FileState(moved.mode, "", self.saved.copy(moved.to, moved.size))
                self.follow_outside(moved.path)
                changes[moved.path] = FileChange(was, self.state(moved.path))
        return changes

    def look(self, tree: str) -> None:
        """Bring every state up to date."""
        self._content.copy_uncommitted_objects(tree)
        changed = {c.path: c.blob for c in self._content.objects.changes(self._tree, tree)}
        self._watched |= dict.fromkeys(changed)
        for path in (*folders_of(changed), *self._touched()):
            self._watched.setdefault(path, None)
        for path, stamp in self._watched.items():
            if stamp is None or stamp != _stamp(self._status(path)):
                was = self._states.get(path, ABSENT)
                self._marked.setdefault(path, was)
                self._read(path, changed.get(path, was.blob))
        self._tree = tree

    def _touched(self) -> Iterable[str]:
        if len(self._watched) >= len(self._states) and self._watched.keys() >= self._states.keys():
            return ()
        paths: list[str] = []
        for prefix, index in self._indexes.items():
            if (touched := index.touched()) is None:
                return list(self._states)
            paths += [prefix + path for path in touched]
        return paths

    def _status(self, path: str) -> os.stat_result | None:
        try:
            return os.lstat(self._prefix + path.removesuffix("/"))
        except (FileNotFoundError, NotADirectoryError):
            return None

    def _read(self, path: str, blob: str) -> None:
        status = self._status(path)
        if status and is_folder(path):
            state = FileState(status.st_mode) if stat.S_ISDIR(status.st_mode) else ABSENT
        elif status and (blob or path in self._outside):
            state = self.saved.read_state(path, blob, status)
        else:
            state = FileState(0, blob)
        self._set(path, state)
        self._watched[path] = _trusted_stamp(status)

    def _set(self, path: str, state: FileState) -> None:
        self._states[path] = state
        if state.form or (state.mode and state.mode not in self._usual):
            self.unusual[path] = state
        else:
            self.unusual.pop(path, None)

    def _survey(self) -> None:
        """Find each file's state, reading only those that may differ from their blob."""
        objects, recently = self._content.objects, time.time_ns() - 2 * _SECOND
        blobs, sizes = objects.blobs(self._tree), {}
        for path, blob in blobs.items():
            if (status := self._status(path)) is None:  # a sparse checkout leaves it out
                self._states[path] = FileState(0, blob)
            elif not stat.S_ISREG(status.st_mode):
                self._read(path, blob)
            else:
                sizes[path] = status.st_size
                self._set(path, FileState(status.st_mode, blob))
                if status.st_ctime_ns > recently:
                    self._watched[path] = _trusted_stamp(status)
        stored = dict(zip(sizes, objects.sizes(blobs[path] for path in sizes), strict=True))
        converted = set(self._converted(sizes))
        small = [path for path in converted if 0 < stored[path] <= _MAX_POINTER]
        unread = converted.union(path for path in sizes if sizes[path] != stored[path])
        for path, data in zip(small, objects.read_blobs([blobs[p] for p in small]), strict=True):
            if digest := self._lfs_digest(data, sizes[path]):
                self._set(path, FileState(self._states[path].mode, blobs[path], digest))
                unread.remove(path)
        for path in unread:
            self._set(path, self.saved.read_state(path, blobs[path], os.lstat(self._prefix + path)))
        for folder in folders_of(blobs):
            self._read(folder, "")

    def _converted(self, paths: Iterable[str]) -> Iterator[str]:
        """Yield the files whose attributes may make their blob differ at the same size."""
        for prefix, part in self._content.parts().items():
            own = (path[len(prefix) :] for path in paths if path.startswith(prefix))
            command, root = ("check-attr", "--all", "-z", "--stdin"), part.repository.root
            fields = split_paths(part.objects.git(*command, root=root, stdin=join_paths(own)))
            for path, attribute in zip(fields[::3], fields[1::3], strict=True):
                if attribute in _CONVERSIONS:
                    yield prefix + path

    def _lfs_digest(self, blob: bytes, size: int) -> str | None:
        """Return the digest that an LFS pointer gives, which spares reading a large file."""
        pointer = _LFS_POINTER.fullmatch(blob)
        if pointer is None or int(pointer[2]) != size or size <= _MAX_POINTER:
            return None
        return pointer[1].decode() if self.saved.lfs_object(pointer[1].decode()) else None


class IndexStamps:
    """Asks git which files may have changed on disk, which is quicker than a look at each.

    It holds the sizes and times that one repository's files had, as a copy of its private index.
    """

    def __init__(self, content: Content) -> None:
        self._content = content
        self._root = content.repository.root
        self._seen = stamp_of(content.index)
        self._copy = content.index.with_name(f"{content.index.name}-first")
        with suppress(FileNotFoundError):  # a repository with no file has no index
            shutil.copy2(content.index, self._copy)
        names = content.objects.git("config", "--list", "--name-only", root=self._root).split()
        self._is_reliable = set(names).isdisjoint(_UNRELIABLE)

    def touched(self) -> list[str] | None:
        """Return at least the files touched since the last call, or None if git cannot tell.

        Git compares whole seconds, so the caller has to watch the files that were new when the
        copy was made.
        """
        if not self._is_reliable or not (self._root / ".git").exists():
            return None
        # `git add` rewrites the index for every touched file, even if its blob stays the same.
        was, self._seen = self._seen, stamp_of(self._content.index)
        if was == self._seen:
            return []
        command = ("diff-files", "--name-only", "-z", "--ignore-submodules=all")
        try:
            listing = self._content.objects.git(*command, root=self._root, index=self._copy)
        except GitError:
            return None
        return split_paths(listing)


def _is_change(change: FileChange) -> bool:
    """Whether the file changed, other than by entering or leaving a sparse checkout."""
    before, after = change
    only_shown = before.blob and before.blob == after.blob and not (before.mode and after.mode)
    return before != after and not only_shown


def _stamp(status: os.stat_result | None) -> object:
    if status is None:
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _trusted_stamp(status: os.stat_result | None) -> object:
    """Return the file's stamp, or None while another write could still get the same times."""
    if status and not is_settled(status.st_ctime_ns, time.time_ns()):
        return None
    return _stamp(status)
