"""A path as it is on disk, which a git tree does not say: its exact bytes and its mode."""

import re
import stat
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct, structs

PLAIN = ""  # the bytes are the blob's
CRLF = "crlf"  # they are the blob's, with every LF as CRLF
UNKNOWN = "unknown"  # no run recorded them
LINK_MODE = stat.S_IFLNK | 0o777


class FileState(Struct, frozen=True, gc=False):
    """The state of one path. A folder has one too, under its path with a final slash."""

    mode: int = 0  # as in st_mode, or 0 if nothing is on disk
    blob: str = ""  # what the content has there, if it has the path
    form: str = PLAIN  # one of the three above, or else the digest of the bytes

    @property
    def digest(self) -> str | None:
        return self.form if self.form.startswith("sha256:") else None

    @property
    def bytes_id(self) -> tuple[int, str, str]:
        """A key that is equal for states that differ only in their permissions."""
        return stat.S_IFMT(self.mode), self.blob, self.form

    def with_mode(self, mode: int) -> "FileState":
        return structs.replace(self, mode=mode)


ABSENT = FileState()


class FileChange(NamedTuple):
    before: FileState
    after: FileState


FileChanges = dict[str, FileChange]


def is_folder(path: str) -> bool:
    return path.endswith("/")


def folders_of(paths: Iterable[str]) -> set[str]:
    """Return every folder above the paths, each with a final slash."""
    folders: set[str] = set()
    pending = set(paths)
    while pending := {path.rpartition("/")[0] for path in pending} - {""}:
        folders |= pending
    return {f"{folder}/" for folder in folders}


def current_umask() -> int:
    """Return the umask. Setting it, the usual way to read it, would reach the other threads."""
    with suppress(OSError):
        if stated := re.search(rb"^Umask:\s*(\d+)", Path("/proc/self/status").read_bytes(), re.M):
            return int(stated[1], 8)
    with tempfile.TemporaryDirectory() as folder:
        (probe := Path(folder, "probe")).mkdir()
        return ~probe.stat().st_mode & 0o777


def usual_mode(git_mode: str, umask: int) -> int:
    """Return the mode that a checkout gives to a tree entry."""
    if git_mode == "120000":
        return LINK_MODE
    return stat.S_IFREG | (0o777 if git_mode == "100755" else 0o666) & ~umask


def reversed_changes(changes: FileChanges) -> FileChanges:
    return {path: FileChange(after, before) for path, (before, after) in changes.items()}
