"""Take back what steps did to files that are not content, and so are in no patch.

Those are uncommitted settings and inputs, and files that a step hid behind a new ignore rule.
"""

import os
import stat
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple

from agister.common.text import listing
from agister.worktree.content import Content
from agister.worktree.disk_files import DiskFiles
from agister.worktree.file_state import FileState, folders_of, is_folder
from agister.worktree.replace_files import InTheWay, Swap, obstacles
from agister.worktree.saved_bytes import SavedBytes

ArchiveWriter = Callable[[IO[bytes]], None]


class _Copy(NamedTuple):
    mode: int = 0  # as in st_mode, or 0 if nothing is on disk
    source: str = ""  # the digest of a file's saved bytes, or a link's target
    mtime_ns: int | None = None

    def matches(self, other: "_Copy") -> bool:
        return (self.mode, self.source) == (other.mode, other.source)


class UncountedFiles:
    def __init__(self, content: Content, saved: SavedBytes) -> None:
        self.changes: list[tuple[str, _Copy, _Copy]] = []  # path, before and after, in order
        self._content, self._saved = content, saved
        self._root = content.repository.root
        self._before: dict[str, _Copy] = {}

    def begin_step(self, paths: Iterable[str]) -> None:
        """Copy these files, and the edited settings, before a writing step runs."""
        files = {*paths, *self._content.held}
        self._before = {path: self._copy(path) for path in files | folders_of(files)}

    def end_step(self) -> None:
        for path, before in self._before.items():
            if not before.matches(after := self._copy(path)):
                self.changes.append((path, before, after))
        self._before = {}

    def revert(
        self,
        since: int,
        exposed: Collection[str],
        disk: DiskFiles,
        save: Callable[[ArchiveWriter], None],
    ) -> None:
        """Undo the changes from number `since` on, and remove the `exposed` files.

        A file that someone has edited since the step stays. What is overwritten or removed first
        goes to `save`, as a tar archive. If this raises, the files are as they were.
        """
        undone, self.changes[since:] = self.changes[since:], []
        wanted = dict.fromkeys(exposed, _Copy())
        for path, before, after in reversed(undone):
            if is_folder(path) or wanted.get(path, self._copy(path)).matches(after):
                wanted[path] = before
        regular = [path for path in exposed if not (self._root / path).is_symlink()]
        for moved in disk.ignored.moved_to(regular):
            wanted[moved.path] = _Copy(moved.mode, self._saved.copy(moved.to, moved.size))
        files = {path: copy for path, copy in wanted.items() if not is_folder(path)}
        modes = {path: copy.mode for path, copy in wanted.items() if is_folder(path) and copy.mode}
        if not files:
            return
        if blocked := obstacles(self._root, files, leaving=files):
            raise InTheWay(f"{listing(blocked)} is in the way of {listing(sorted(files))}")
        if dropped := sorted(path for path in files if os.path.lexists(self._root / path)):
            save(lambda file: write_archive(self._root, dropped, file))
        self._replace(files, modes)
        self._content.count_again(set(exposed))

    def _copy(self, path: str) -> _Copy:
        file = self._root / path
        with suppress(FileNotFoundError, NotADirectoryError, PermissionError):
            status = file.lstat()
            if is_folder(path):
                return _Copy(status.st_mode if stat.S_ISDIR(status.st_mode) else 0)
            if stat.S_ISLNK(status.st_mode):
                target = os.readlink(file)  # noqa: PTH115 (Path would drop "./")
                return _Copy(status.st_mode, target, status.st_mtime_ns)
            if stat.S_ISREG(status.st_mode):
                digest = self._saved.read_state(path, "", status).form
                return _Copy(status.st_mode, digest, status.st_mtime_ns)
        return _Copy()

    def _replace(self, files: dict[str, _Copy], folder_modes: dict[str, int]) -> None:
        writing = {path: copy for path, copy in files.items() if copy.mode}
        with Swap(self._content.repository, files) as swap:
            for path, copy in writing.items():
                self._write(path, copy, swap.new(path))
            swap.begin(folder_modes)
            swap.replace(files.keys() - writing.keys(), writing)
            swap.set_modes(folder_modes)

    def _write(self, path: str, copy: _Copy, target: Path) -> None:
        if stat.S_ISLNK(copy.mode):
            target.symlink_to(copy.source)
        else:
            self._saved.write(path, FileState(copy.mode, "", copy.source), target)
            target.chmod(stat.S_IMODE(copy.mode))
        if copy.mtime_ns:  # or the run would warn that the file has changed
            os.utime(target, ns=(copy.mtime_ns, copy.mtime_ns), follow_symlinks=False)


def write_archive(root: Path, paths: list[str], file: IO[bytes]) -> None:
    """Write these files of a worktree as a tar archive."""
    import tarfile  # slow to import, and seldom needed

    with tarfile.open(fileobj=file, mode="w|") as archive:
        for path in paths:
            archive.add(root / path, path, recursive=False)
