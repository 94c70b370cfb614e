"""A commit's files, read like a folder on disk."""

import errno
import os
import posixpath
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from agister.worktree.git import git, split_paths

_MAX_LINKS = 16


@dataclass(frozen=True, eq=False)
class CommitPath:
    _root: Path
    _commit: str
    _path: str = "."
    _trees: dict[str, dict[str, tuple[str, str]]] = field(default_factory=dict)  # a shared cache

    def __str__(self) -> str:
        return f"{self._commit[:12]}:{self._path}"

    def __truediv__(self, name: str) -> "CommitPath":
        return replace(self, _path=posixpath.normpath(f"{self._path}/{name}"))

    @property
    def name(self) -> str:
        return posixpath.basename(self._path)

    def is_dir(self) -> bool:
        return self._find(self._path)[0] == "040000"

    def is_file(self) -> bool:
        return self._find(self._path)[0].startswith("100")

    def is_executable(self) -> bool:
        return self._find(self._path)[0] == "100755"

    def iterdir(self) -> Iterator["CommitPath"]:
        return (self / name for name in self._entries(self._find(self._path)[1]))

    def size(self) -> int:
        return int(git(self._root, "cat-file", "-s", self._find(self._path)[1]))

    def read_bytes(self) -> bytes:
        if not self.is_file():
            raise FileNotFoundError(errno.ENOENT, "No such file", str(self))
        return git(self._root, "cat-file", "blob", self._find(self._path)[1])

    def _entries(self, tree: str) -> dict[str, tuple[str, str]]:
        if tree not in self._trees:
            listing = split_paths(git(self._root, "ls-tree", "-z", tree))
            rows = (row.partition("\t") for row in listing)
            self._trees[tree] = {name: (about[:6], about.split()[2]) for about, _, name in rows}
        return self._trees[tree]

    def _find(self, path: str, links: int = 0) -> tuple[str, str]:
        """Return the mode and object at `path`. Links are followed only within the commit."""
        mode, name = "040000", self._commit
        parts = [] if path == "." else path.split("/")
        for depth, part in enumerate(parts):
            mode, name = self._entries(name).get(part, ("", "")) if mode == "040000" else ("", "")
            if mode == "120000" and links < _MAX_LINKS:
                target = os.fsdecode(git(self._root, "cat-file", "blob", name))
                joined = posixpath.join(*parts[:depth], target, *parts[depth + 1 :])
                return self._find(posixpath.normpath(joined), links + 1)
        return mode, name
