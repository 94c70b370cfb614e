"""A digest of what a worktree holds that no patch does: ignored files and empty folders."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from agister.common.files import digest
from agister.worktree.git import git, split_paths

_UNTRACKED = ("ls-files", "-z", "--others", "--directory", "--exclude-standard")


def ignored_digest(roots: Iterable[Path], is_skipped: Callable[[str], bool]) -> str:
    """Digest the files' stamps, as installed packages are too many to read. Raises GitError."""
    entries: set[str] = set()
    for root in roots:
        ignored = _walk(_listed(root, "--ignored"), is_skipped)
        entries.update(f"{path}\0{_stamp(path)}" for path in ignored)
        folders = (path for path in _listed(root) if path.endswith("/"))
        entries.update(path for path in _walk(folders, is_skipped) if path.endswith("/"))
    return digest(os.fsencode("\0".join(sorted(entries))))


def _listed(root: Path, *options: str) -> list[str]:
    return [f"{root}/{path}" for path in split_paths(git(root, *_UNTRACKED, *options))]


def _walk(paths: Iterable[str], is_skipped: Callable[[str], bool]) -> Iterator[str]:
    """Yield the files and empty folders at or below these paths. A folder's ends in a slash."""
    pending = list(paths)
    while pending:
        path = pending.pop()
        if is_skipped(path) or path.endswith("/.git/"):
            continue
        inside = []
        if path.endswith("/"):
            with suppress(OSError), os.scandir(path) as entries:
                inside = [
                    e.path + ("/" if e.is_dir(follow_symlinks=False) else "") for e in entries
                ]
        if inside:
            pending += inside
        else:
            yield path


def _stamp(path: str) -> str:
    try:
        status = os.lstat(path)
    except OSError:
        return ""
    return f"{status.st_mode} {status.st_ino} {status.st_size} {status.st_mtime_ns}"
