"""A commit's files, read like a folder on disk."""

import errno
import os
import posixpath
from collections.abc import Iterator
from pathlib import Path

from agister.worktree.git import Repository, git, split_paths

_MAX_LINKS = 16


class CommitPath:
    def __init__(self, snapshot: "_Snapshot", path: str = ".") -> None:
        self._snapshot = snapshot
        self._path = path

    @classmethod
    def root_of(cls, repository: Repository, commit: str) -> "CommitPath":
        return cls(_Snapshot(repository.root, commit))

    def __str__(self) -> str:
        return f"{self._snapshot.commit[:12]}:{self._path}"

    def __truediv__(self, name: str) -> "CommitPath":
        return CommitPath(self._snapshot, posixpath.normpath(f"{self._path}/{name}"))

    @property
    def name(self) -> str:
        return posixpath.basename(self._path)

    def is_dir(self) -> bool:
        return self._snapshot.find(self._path)[0] == "040000"

    def is_file(self) -> bool:
        return self._snapshot.find(self._path)[0].startswith("100")

    def iterdir(self) -> Iterator["CommitPath"]:
        return (self / name for name in self._snapshot.entries(self._snapshot.find(self._path)[1]))

    def size(self) -> int:
        return self._snapshot.size(self._snapshot.find(self._path)[1])

    def read_bytes(self) -> bytes:
        if not self.is_file():
            raise FileNotFoundError(errno.ENOENT, "No such file", str(self))
        return self._snapshot.blob(self._snapshot.find(self._path)[1])


class _Snapshot:
    def __init__(self, root: Path, commit: str) -> None:
        self.root = root
        self.commit = commit
        self._trees: dict[str, dict[str, tuple[str, str]]] = {}

    def entries(self, tree: str) -> dict[str, tuple[str, str]]:
        if tree not in self._trees:
            rows = (
                row.partition("\t") for row in split_paths(git(self.root, "ls-tree", "-z", tree))
            )
            self._trees[tree] = {name: (about[:6], about.split()[2]) for about, _, name in rows}
        return self._trees[tree]

    def size(self, name: str) -> int:
        return int(git(self.root, "cat-file", "-s", name))

    def blob(self, name: str) -> bytes:
        return git(self.root, "cat-file", "blob", name)

    def find(self, path: str, links: int = 0) -> tuple[str, str]:
        """Return the mode and object at `path`. Links are followed only within the commit."""
        mode, name = "040000", self.commit
        parts = [] if path == "." else path.split("/")
        for depth, part in enumerate(parts):
            mode, name = self.entries(name).get(part, ("", "")) if mode == "040000" else ("", "")
            if mode == "120000" and links < _MAX_LINKS:
                target = os.fsdecode(self.blob(name))
                joined = posixpath.join(*parts[:depth], target, *parts[depth + 1 :])
                return self.find(posixpath.normpath(joined), links + 1)
        return mode, name
