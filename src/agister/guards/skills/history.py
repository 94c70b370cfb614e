"""What the canonical tree held before, which tells a stale copy from a hand edit."""

import hashlib
import os
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import msgspec

from agister.common.files import digest, write_atomically
from agister.guards.skills.files import comparable
from agister.guards.skills.layout import Family, is_below
from agister.worktree.git import GitError, Repository, git, line, split_paths

_MAX_COMMITS = 2000  # that touch the skills


class History:
    def __init__(self, repository: Repository, family: Family, sources: Iterable[str]) -> None:
        """`sources` are the canonical files, some of which links may bring from elsewhere."""
        elsewhere = sorted({path for path in sources if not is_below(path, family.canonical)})
        self._originals = [f":(literal){path}" for path in (family.canonical, *elsewhere)]
        self._repository = repository
        self._family = family

    @cached_property
    def _commits(self) -> list[str]:
        if self._repository.commit("HEAD") is None:
            return []
        folders = (*self._originals, *(f":(literal){folder}" for folder in self._family.others))
        options = ("--full-history", f"--max-count={_MAX_COMMITS}")
        return line(
            git(self._repository.root, "rev-list", *options, "HEAD", "--", *folders)
        ).split()

    @cached_property
    def _versions(self) -> dict[str, set[str]]:
        """Map each canonical path to the blobs that a commit or the index has had there."""
        root, paths = self._repository.root, self._originals
        options = ("--stdin", "-r", "-m", "-z", "--root", "--no-renames", "--no-commit-id")
        commits = "".join(f"{commit}\n" for commit in self._commits).encode()
        changes = split_paths(git(root, "diff-tree", *options, "--", *paths, stdin=commits))
        versions: dict[str, set[str]] = {}
        for about, path in zip(changes[::2], changes[1::2], strict=True):
            versions.setdefault(path, set()).update(about.split()[2:4])
        for entry in split_paths(git(root, "ls-files", "-z", "--stage", "--", *paths)):
            about, _, path = entry.partition("\t")
            versions.setdefault(path, set()).add(about.split()[1])
        return versions

    def had(self, path: str, data: bytes) -> bool:
        """Whether a canonical file has had these bytes."""
        if not (blobs := self._versions.get(path)):
            return False
        algorithm = "sha1" if len(next(iter(blobs))) == 40 else "sha256"
        plain = comparable(data)
        for form in (data, plain, plain.replace(b"\n", b"\r\n")):
            blob = hashlib.new(algorithm, b"blob %d\0%b" % (len(form), form), usedforsecurity=False)
            if blob.hexdigest() in blobs:
                return True
        with suppress(GitError):  # as git would store it, such as the pointer of LFS
            options = ("--stdin", f"--path={path}")
            return line(git(self._repository.root, "hash-object", *options, stdin=data)) in blobs
        return False

    def was_equal(self, mirror: str) -> bool:
        """Whether some commit has the same files in this folder as in the canonical one."""
        folders = (self._family.canonical, mirror)
        if not self._commits or "\n" in "".join(folders):
            return False
        asked = os.fsencode("".join(f"{c}:{folder}\n" for c in self._commits for folder in folders))
        ids = git(self._repository.root, "cat-file", "--batch-check", stdin=asked).split(b"\n")
        return any(one == other for one, other in zip(ids[::2], ids[1::2], strict=False))


def _record_path(repository: Repository) -> Path:
    return repository.git_dir / "agister" / "skill-mirrors.json"


def read_written(repository: Repository) -> dict[str, str]:
    """Return the digest of each copy that was last equal to its original in this worktree.

    History lacks a version that was mirrored and then edited again before any commit. Without
    this record, such a copy only counts as a hand edit.
    """
    try:
        return msgspec.json.decode(_record_path(repository).read_bytes(), type=dict[str, str])
    except (OSError, ValueError, msgspec.DecodeError):
        return {}


def note_written(repository: Repository, digests: dict[str, str]) -> None:
    with suppress(OSError, UnicodeError):  # a sandbox may not let .git be written
        _record_path(repository).parent.mkdir(exist_ok=True)
        write_atomically(_record_path(repository), msgspec.json.encode(digests))


def copy_digest(data: bytes) -> str:
    return digest(comparable(data))
