"""Save files, and tell which files on disk git could not give back."""

import hashlib
import os
import shutil
import stat
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from agister.delivery.git import GitFailed, git
from agister.worktree.git import split_paths


def link_or_copy(source: Path, target: Path) -> None:
    """Save a file, as a hard link if possible: git replaces files, and never writes into one."""
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        os.link(source, target, follow_symlinks=False)
    except OSError:
        copy_whole(source, target)


def copy_whole(source: Path, target: Path) -> None:
    """Copy a file or a link, so that `target` never holds a part of it."""
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".{os.urandom(4).hex()}.partial")
    try:
        shutil.copy2(source, partial, follow_symlinks=False)
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def readable_folders(root: Path) -> Iterator[None]:
    """Let the owner read each folder under `root` for a while. Another user's stay closed."""
    with ExitStack() as undo:
        for parent, names, _ in os.walk(root):
            for folder in (Path(parent, name) for name in names):
                with suppress(PermissionError):
                    if not (os.access(folder, os.R_OK | os.X_OK) or folder.is_symlink()):
                        mode = folder.stat().st_mode
                        folder.chmod(mode | stat.S_IRUSR | stat.S_IXUSR)
                        undo.callback(folder.chmod, mode)
        yield


def blobs_of(root: Path, commit: str) -> dict[str, str]:
    """Map each file of the commit to its blob's id."""
    rows = (row.partition("\t") for row in split_paths(git(root, "ls-tree", "-r", "-z", commit)))
    return {name: facts.split()[2] for facts, _, name in rows if facts.split()[1] == "blob"}


def checked_out_bytes(root: Path, name: str, blob: str) -> bytes | None:
    """Return what git writes for this blob at this path, or None if a filter fails."""
    try:
        return git(root, "cat-file", "--filters", f"--path={name}", blob)
    except GitFailed:
        return None


def bytes_of(path: Path) -> bytes:
    return os.fsencode(path.readlink()) if path.is_symlink() else path.read_bytes()


def not_in_commit(folder: Path, names: Iterable[str], root: Path, commit: str) -> list[str]:
    """List the files under `folder` that checking out `commit` in `root` would not give back.

    Line ends are ignored. Git's own comparison would miss what a clean filter strips.
    """
    blobs = blobs_of(root, commit)
    return [name for name in names if not _is_blob(folder / name, name, blobs.get(name), root)]


def _is_blob(path: Path, name: str, blob: str | None, root: Path) -> bool:
    if blob is None or not (path.is_symlink() or os.access(path, os.R_OK)):
        return False
    data = bytes_of(path)
    hashing = hashlib.sha1 if len(blob) == 40 else hashlib.sha256
    if hashing(b"blob %d\0" % len(data) + data).hexdigest() == blob:
        return True
    expected = checked_out_bytes(root, name, blob)
    return expected is not None and expected.replace(b"\r\n", b"\n") == data.replace(b"\r\n", b"\n")
