"""A scratch object store over a repository's own: trees, their differences and their patches."""

import os
import tempfile
import weakref
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import IO, NamedTuple

from agister.worktree.git import GitError, Repository, git, join_paths, line, split_paths

GITLINK = "160000"
_MAX_OPEN = 64
_PACK = ("pack-objects", "-q", "--non-empty", "--window=0", "--compression=1")
_DIFF = (
    *("diff-tree", "-r", "--no-ext-diff", "--no-textconv", "--no-color"),
    *("--ignore-submodules=none", "--src-prefix=a/", "--dst-prefix=b/"),
)
_PATCH = (*_DIFF, "-p", "-M", "-U3")
_RAW = (*_DIFF, "--raw", "-z", "--no-renames")


class TreeChange(NamedTuple):
    status: str  # A, D, M or T
    path: str
    mode: str  # afterwards
    blob: str  # afterwards; empty if there is no file or link then


class Borrowed:
    """A repository whose objects are read in place. It tells when that has been deleted."""

    def __init__(self, repository: Repository, *, keep_open: bool) -> None:
        self.repository, self.root = repository, repository.root
        self._store = repository.common_dir / "objects"
        self._status = self._store.stat()
        if keep_open:  # so that a repository made in its place cannot get the same inode
            weakref.finalize(self, os.close, os.open(self._store, os.O_RDONLY))

    def exists(self) -> bool:
        try:
            is_same = os.path.samestat(self._status, self._store.stat())
        except OSError:
            return False
        return is_same and self.repository.git_dir.exists()


class Objects:
    def __init__(self, repository: Repository, scratch: Path) -> None:
        self.root = repository.root
        self.scratch = scratch
        self._git_dir = repository.git_dir
        self._folder = scratch / "objects"
        (self._folder / "info").mkdir(parents=True)
        (self._folder / "pack").mkdir()
        self._pack = str(self._folder / "pack/pack")
        self._trees: dict[str, str] = {}
        self._last_diff: tuple[tuple[str, ...], bytes] = ((), b"")
        self.borrowed: list[Borrowed] = []
        self.borrow(repository)

    def borrow(self, repository: Repository) -> None:
        self.borrowed.append(Borrowed(repository, keep_open=len(self.borrowed) < _MAX_OPEN))
        self._add_alternate(repository.common_dir / "objects")

    def read_also(self, other: "Objects") -> None:
        """Read the objects of another scratch store, which has to outlast this one."""
        self._add_alternate(other._folder)

    def _add_alternate(self, store: Path) -> None:
        with (self._folder / "info/alternates").open("ab") as alternates:
            alternates.write(os.fsencode(store) + b"\n")

    def copy_in(self, trees: Iterable[str], copied: Iterable[str]) -> None:
        """Copy the objects of `trees`, less those of `copied`, so they outlast their repository."""
        wanted = "".join(f"{name}\n" for name in (*trees, *(f"^{tree}" for tree in copied)))
        self.git(*_PACK, "--revs", "--missing=allow-any", self._pack, stdin=wanted.encode())

    def copy_differences(self, before: str, after: str, skipped: tuple[str, ...]) -> None:
        """Copy the borrowed objects at which `after` differs, outside the `skipped` folders."""
        if before == after:
            return
        changes = _parse_changes(self.git(*_RAW, "-t", before, after))
        names = {after, *(c.blob for c in changes if c.blob and not c.path.startswith(skipped))}
        borrowed = [name for name in names if not (self._folder / name[:2] / name[2:]).exists()]
        if borrowed:
            sizes = zip(borrowed, self.sizes(borrowed), strict=True)
            present = "".join(f"{name}\n" for name, size in sizes if size >= 0)
            self.git(*_PACK, self._pack, stdin=present.encode())

    def deleted_repositories(self) -> set[Path]:
        """Return the roots of the borrowed repositories whose git directory is gone."""
        present = {each.root for each in self.borrowed if each.repository.git_dir.exists()}
        return {each.root for each in self.borrowed} - present

    def git(
        self,
        *arguments: str,
        root: Path | None = None,
        index: Path | None = None,
        stdin: bytes = b"",
        into: IO[bytes] | None = None,
    ) -> bytes:
        return git(root or self.root, *arguments, env=self._env(index), stdin=stdin, into=into)

    def _env(self, index: Path | None = None) -> dict[str, str]:
        return {
            "GIT_OBJECT_DIRECTORY": str(self._folder),
            "GIT_INDEX_FILE": str(index or self.scratch / "no-index"),
        }

    @cached_property
    def _empty_tree(self) -> str:
        return line(self.git("mktree"))

    def tree_of(self, commit: str | None) -> str:
        """Return the tree of a commit id, or the empty tree for None."""
        if commit and commit not in self._trees:
            self._trees[commit] = line(self.git("rev-parse", f"{commit}^{{tree}}"))
        return self._trees[commit] if commit else self._empty_tree

    def changes(
        self, before: str, after: str, *, only: Sequence[str] = (), exclude: Sequence[str] = ()
    ) -> list[TreeChange]:
        if before == after:
            return []
        arguments = (before, after, *_pathspecs(only, exclude))
        last, raw = self._last_diff
        if arguments != last:  # taking a content id has often just made the same comparison
            raw = self.git(*_RAW, *arguments)
            self._last_diff = arguments, raw
        return _parse_changes(raw)

    def blobs(self, tree: str) -> dict[str, str]:
        """Return the blob of each file and link in `tree`."""
        rows = (row.partition("\t") for row in split_paths(self.git("ls-tree", "-r", "-z", tree)))
        return {path: entry[12:] for entry, _, path in rows if entry[7] == "b"}

    def sizes(self, blobs: Iterable[str]) -> list[int]:
        """Return each blob's size, or -1 if it is missing."""
        arguments = ("cat-file", "--buffer", "--batch-check=%(objectsize)")
        rows = self.git(*arguments, stdin="\n".join(blobs).encode()).splitlines()
        return [int(row) if row.isdigit() else -1 for row in rows]

    def read_blobs(self, blobs: Collection[str]) -> Iterator[bytes]:
        """Yield each blob's bytes, from one git process and with only one in memory."""
        if not blobs:
            return
        with tempfile.TemporaryFile(dir=self.scratch) as file:
            arguments = ("cat-file", "--buffer", "--batch=%(objectsize)")
            self.git(*arguments, stdin="\n".join(blobs).encode(), into=file)
            file.seek(0)
            for blob in blobs:
                if not (size := file.readline().strip()).isdigit():
                    raise GitError(f"the repository lacks the object {blob}", "run `git fsck`")
                yield file.read(int(size))
                file.readline()

    def write_patch(self, before: str, after: str, file: IO[bytes]) -> None:
        self.git(*_PATCH, "--binary", "--full-index", before, after, into=file)

    def write_diff(self, before: str, after: str, exclude: Sequence[str], file: IO[bytes]) -> None:
        """Write a diff for a reader: binary files are only named.

        It is made in an empty work tree, or a change could hide itself with `* -diff` in its
        .gitattributes.
        """
        arguments = (*_PATCH, "--abbrev=12", before, after, *_pathspecs((), exclude))
        with tempfile.TemporaryDirectory(dir=self.scratch) as empty:
            elsewhere = {"GIT_DIR": str(self._git_dir), "GIT_WORK_TREE": empty}
            git(Path(empty), *arguments, env=self._env() | elsewhere, into=file)

    def apply(self, tree: str, patch: Path, *, reverse: bool = False) -> str:
        """Return the tree that `patch` makes of `tree`."""
        options = ("--cached", "--whitespace=nowarn", *(["--reverse"] if reverse else []))
        with tempfile.TemporaryDirectory(dir=self.scratch) as folder:
            index = Path(folder, "index")
            self.git("read-tree", tree, index=index)
            self.git("apply", *options, str(patch), index=index)
            return line(self.git("write-tree", "--missing-ok", index=index))

    def graft(self, tree: str, grafts: Mapping[str, str | None]) -> str:
        """Return `tree` with another tree, one of `entries`, or nothing at each of these paths."""
        if not grafts:
            return tree
        entries = {e.partition("\t")[2]: e for e in split_paths(self.git("ls-tree", "-z", tree))}
        for name in {path.partition("/")[0] for path in grafts}:
            if name in grafts:
                new = grafts[name]
            else:
                fields = entries.get(name, "").split(maxsplit=3)
                old = fields[2] if fields[1:2] == ["tree"] else self._empty_tree
                top = f"{name}/"
                below = {p.removeprefix(top): t for p, t in grafts.items() if p.startswith(top)}
                new = self.graft(old, below)
            entries.pop(name, None)
            if new and new != self._empty_tree:
                entries[name] = f"{new}\t{name}" if " " in new else f"040000 tree {new}\t{name}"
        return line(self.git("mktree", "-z", "--missing", stdin=join_paths(entries.values())))

    def entries(self, tree: str, paths: Collection[str]) -> dict[str, str | None]:
        """Return the mode, type and object that `tree` has at each path."""
        specs = (f":(literal){path}" for path in paths)
        rows = split_paths(self.git("ls-tree", "-z", tree, "--", *specs)) if paths else []
        entries = {path: entry for entry, _, path in (row.partition("\t") for row in rows)}
        return {path: entries.get(path) for path in paths}

    def read(self, tree: str, path: str) -> bytes | None:
        """Return a file as a checkout would write it, or a link's target."""
        entry = self.entries(tree, [path])[path]
        if entry is None or " blob " not in entry:
            return None
        return self.git("cat-file", "--filters", f"--path={path}", entry.split()[2])

    def linked_commit(self, tree: str, path: str) -> str | None:
        """Return the commit at which `tree` has the submodule `path`, if its objects are here."""
        fields = line(self.git("ls-tree", tree, "--", f":(literal){path}")).split(maxsplit=3)
        if fields[:1] != [GITLINK]:
            return None
        try:
            self.git("cat-file", "-e", fields[2])
        except GitError:
            return None
        return fields[2]


def _parse_changes(raw: bytes) -> list[TreeChange]:
    fields, changes = split_paths(raw), []
    for header, path in zip(fields[::2], fields[1::2], strict=True):
        _, mode, _, blob, status = header.split()
        has_blob = status != "D" and mode != GITLINK
        changes.append(TreeChange(status, path, mode, blob if has_blob else ""))
    return changes


def _pathspecs(only: Sequence[str], exclude: Sequence[str]) -> list[str]:
    """Make pathspecs of patterns that read as in .gitignore, where a bare name fits anywhere."""
    specs = ["--"]
    for magic, patterns in (("glob", only), ("glob,exclude", exclude)):
        for pattern in patterns:
            body = pattern.removeprefix("./").strip("/")
            body = body if "/" in pattern.rstrip("/") else f"**/{body}"
            specs += [f":({magic}){body}", f":({magic}){body}/**"]
    return specs
