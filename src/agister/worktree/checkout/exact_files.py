"""Give a fork its source's very files, where a checkout of the same blob would differ.

Git does not see a notebook's stripped outputs, mixed line endings or the mode 0600. Nearly all such
differences show in a file's size or mode, so no file is read to find them.
"""

import os
import stat
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from agister.worktree.checkout.files import clone_file
from agister.worktree.checkout.index_file import IndexFile
from agister.worktree.file_state import current_umask, usual_mode
from agister.worktree.git import Repository
from agister.worktree.objects import Objects


class SourcePart(NamedTuple):
    """One repository of the worktree that a fork is made from."""

    repository: Repository
    objects: Objects
    disk_index: Path  # says which blob each of its files on disk is
    tree: str  # its content, with the files of the repositories inside it
    head: str | None


def differing_files(source: SourcePart, index: IndexFile) -> set[bytes]:
    """List the files of a new checkout that have another size or mode in the source."""
    umask, differing = current_umask(), set()
    usual = {int(mode, 8): usual_mode(mode, umask) for mode in ("100644", "100755", "120000")}
    folder = os.open(source.repository.root, os.O_RDONLY)
    try:
        for name, (mode, size, _, _) in index.files.items():
            try:
                theirs = os.lstat(name, dir_fd=folder)
            except OSError:
                continue
            is_same = theirs.st_size == size and theirs.st_mode == usual.get(mode)
            if not is_same and stat.S_ISREG(theirs.st_mode) and stat.S_ISREG(mode):
                differing.add(name)
    finally:
        os.close(folder)
    return differing


def copy_same_blobs(
    source: SourcePart, tree: str, root: Path, names: Iterable[bytes]
) -> set[bytes]:
    """Copy to `root` those files that the source has on disk as `tree` has them, and list them."""
    if not (same := set(names)):
        return same
    theirs = source.repository.root
    arguments = ("diff-index", "--name-only", "-z", "--no-renames", "--ignore-submodules=all", tree)
    same -= set(source.objects.git(*arguments, root=theirs, index=source.disk_index).split(b"\0"))
    same = {name for name in same if os.access(theirs / os.fsdecode(name), os.R_OK)}
    for name in map(os.fsdecode, same):
        (root / name).unlink(missing_ok=True)
        clone_file(theirs / name, root / name)
    return same
