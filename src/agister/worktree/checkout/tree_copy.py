"""Copy many files from one checkout to another, with their modes and times.

That costs less than git's unpacking of them, and little at all where the file system shares blocks.
It also keeps what git does not see: a notebook's outputs, mixed line endings, the mode 0600.
"""

import errno
import os
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path

from agister.common.processes.blocking import raise_if_told_to_stop
from agister.worktree.checkout.files import clone_file
from agister.worktree.file_state import current_umask

_READ = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK  # a pipe must not keep it waiting
_CREATE = os.O_WRONLY | os.O_CREAT | os.O_EXCL
_BETWEEN_LOOKS = 256  # files, from one look at a stop request to the next


def copy_tree(
    source: Path, target: Path, names: Iterable[bytes]
) -> Iterator[tuple[bytes, os.stat_result]]:
    """Copy those that are readable files and that `target` lacks. Yield each copy's status."""
    with ExitStack() as stack:
        copier = _Copier(source, target, stack)
        for number, name in enumerate(names):
            if not number % _BETWEEN_LOOKS:
                raise_if_told_to_stop()
            if status := copier.copy(name):
                yield name, status


class _Copier:
    def __init__(self, source: Path, target: Path, stack: ExitStack) -> None:
        self._source, self._target = source, target
        self._from, self._to = os.open(source, os.O_RDONLY), os.open(target, os.O_RDONLY)
        stack.callback(os.close, self._from)
        stack.callback(os.close, self._to)
        self._umask = current_umask()
        self._folders = {b""}
        self._has_ranges = hasattr(os, "copy_file_range")

    def copy(self, name: bytes) -> os.stat_result | None:
        try:
            old = os.open(name, _READ, dir_fd=self._from)
        except OSError:
            return None
        try:
            if not stat.S_ISREG((status := os.fstat(old)).st_mode):
                return None
            if (folder := name.rpartition(b"/")[0]) not in self._folders:
                self._make_folder(folder)
            return self._write(name, old, status)
        except FileExistsError:  # where case is ignored, two paths can be one
            return None
        finally:
            os.close(old)

    def _make_folder(self, folder: bytes) -> None:
        if (above := folder.rpartition(b"/")[0]) not in self._folders:
            self._make_folder(above)
        mode = os.stat(folder, dir_fd=self._from).st_mode & 0o777 | stat.S_IRWXU
        with suppress(FileExistsError):
            os.mkdir(folder, mode, dir_fd=self._to)
            if mode & self._umask:
                os.chmod(folder, mode, dir_fd=self._to)
        self._folders.add(folder)

    if sys.platform == "linux":

        def _write(self, name: bytes, old: int, status: os.stat_result) -> os.stat_result:
            mode, left = status.st_mode & 0o777, status.st_size
            new = os.open(name, _CREATE, mode, dir_fd=self._to)
            try:
                while left and (sent := self._send(old, new, left)):
                    left -= sent
                if mode & self._umask:
                    os.fchmod(new, mode)
                os.utime(new, ns=(status.st_atime_ns, status.st_mtime_ns))
                return os.fstat(new)
            finally:
                os.close(new)

        def _send(self, old: int, new: int, size: int) -> int:
            if self._has_ranges:
                try:
                    if sent := os.copy_file_range(old, new, size):  # which shares blocks if it can
                        return sent
                except OSError as error:
                    if error.errno in (errno.ENOSPC, errno.EDQUOT):
                        raise
                self._has_ranges = False  # as between two file systems
            return os.sendfile(new, old, None, size)

    else:

        def _write(self, name: bytes, old: int, status: os.stat_result) -> os.stat_result:
            clone_file(self._source / os.fsdecode(name), copy := self._target / os.fsdecode(name))
            return copy.lstat()
