"""One repository of a fork: the outermost, a submodule or a nested one."""

import os
import re
import shutil
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from agister.common.files import stamp_of
from agister.worktree.checkout.files import clone_file
from agister.worktree.checkout.git_config import GitConfig
from agister.worktree.checkout.index_file import IndexFile
from agister.worktree.checkout.private_git import (
    GLOBAL_CONFIG,
    lfs_store,
    make_private,
    shared_hooks,
)
from agister.worktree.checkout.tree_copy import copy_tree
from agister.worktree.content import ONLY_LINKED
from agister.worktree.file_state import folders_of
from agister.worktree.git import (
    GitError,
    Repository,
    git,
    gitlinks,
    join_paths,
    line,
    repository_at,
    split_paths,
)
from agister.worktree.objects import GITLINK, Objects

_READ_TREE = ("read-tree", "--reset", "--no-recurse-submodules")
_SETTINGS = ("checkout.workers=0", "index.version=2")  # a worker for each core
_NAMES = ("--name-only", "-z", "--no-renames")
_PACK = ("pack-objects", "-q", "--non-empty", "--window=0", "--compression=1", "--revs")


class SourcePart(NamedTuple):
    """One repository of the worktree that a fork is made from."""

    repository: Repository
    objects: Objects
    disk_index: Path  # says which blob each of its files on disk is
    tree: str  # its content, with the files of the repositories inside it
    head: str | None


class ForkPart:
    def __init__(self, source: SourcePart, root: Path, index: Path, inner: Sequence[str]) -> None:
        """`inner` has the paths of the repositories in it, which are checked out afterwards."""
        self._source, self._root, self._inner = source, root, inner
        self._git_dir = root / ".git"
        self._index = index  # of the whole content, where the fork's own index is that of HEAD
        self._config = GitConfig(source.repository.root)
        self.hooks = self._config.path("core.hookspath", ".git/hooks")
        self._head_tree = source.objects.tree_of(source.head)
        self._tree = self._own_tree()
        self._unstaged = b""
        self._index_stamp: object = None

    def _own_tree(self) -> str:
        """Return the content, with each inner repository as HEAD has it: a link, or nothing."""
        objects = self._source.objects
        at_head = objects.entries(self._head_tree, self._inner)
        links = {top: e if e and e.startswith(GITLINK) else None for top, e in at_head.items()}
        return objects.graft(self._source.tree, links)

    def _git(self, *arguments: str, index: Path | None = None, stdin: bytes = b"") -> bytes:
        env = {"GIT_INDEX_FILE": str(index or self._index), "GIT_INDEX_VERSION": "2"}
        return git(self._root, *arguments, env=env, stdin=stdin, settings=_SETTINGS)

    def check_out(self) -> None:
        self._make_git_dir()
        self._git(*_READ_TREE, self._tree)
        self._write_files()
        self._unstaged = self._find_unstaged()
        self._write_index()

    def _write_files(self, only: Collection[bytes] | None = None) -> None:
        """Copy each file that the source has on disk as that very blob. Git writes the rest."""
        source, theirs = self._source, self._source.repository.root
        index = IndexFile(self._index, self._config.get("extensions.objectformat", "sha1"))
        files = [name for name in index.files if only is None or name in only]
        uncopied = {*files, *(index.links if only is None else ())}
        for name, status in copy_tree(theirs, self._root, files):
            index.note(name, status)
            uncopied.remove(name)
        index.save()
        # Only now, so that a file is found which the user has edited while it was copied.
        arguments = ("diff-index", *_NAMES, "--ignore-submodules=all", self._tree)
        listed = source.objects.git(*arguments, root=theirs, index=source.disk_index).split(b"\0")
        if only is None and self._config.is_on("core.sparsecheckout"):
            unchanged = map(os.fsdecode, uncopied.difference(listed))
            if absent := [name for name in unchanged if not os.path.lexists(theirs / name)]:
                paths = join_paths(absent)
                self._git("update-index", "--skip-worktree", "-z", "--stdin", stdin=paths)
                uncopied.difference_update(map(os.fsencode, absent))
        if rest := uncopied | set(listed).intersection(files):
            self._write_again(sorted(map(os.fsdecode, rest)))

    def _write_again(self, names: Sequence[str]) -> None:
        self._unlink(names)  # git passes over a file that looks unchanged
        self._git("checkout-index", "-f", "-u", "-z", "--stdin", stdin=join_paths(names))

    def _unlink(self, names: Sequence[str]) -> None:
        for path in (self._root / name for name in names):
            with suppress(OSError):
                if path.parent == path.parent.resolve():
                    path.unlink()

    def _make_git_dir(self) -> None:
        source, git_dir = self._source.repository, self._git_dir
        branch = _branch_of(source) or (None if self._source.head else "refs/heads/main")
        make_private(source, git_dir, self._config, branch, self._source.head)
        if (source.git_dir / GLOBAL_CONFIG).exists():  # a fork, which may be removed first
            _copy_objects(source.git_dir / "objects", git_dir / "objects")
        if self._tree != self._head_tree:
            self._copy_uncommitted_objects()
        if (patterns := source.git_dir / "info/sparse-checkout").is_file():
            shutil.copyfile(patterns, git_dir / "info/sparse-checkout")
        if (large_files := lfs_store(source, self._config) / "objects").is_dir():
            (git_dir / "lfs").mkdir()
            (git_dir / "lfs/objects").symlink_to(large_files)  # spares a run a copy of each
        (git_dir / "hooks").mkdir()
        if (hooks := shared_hooks(source, self._config)) and hooks.is_dir():
            for hook in hooks.iterdir():
                if hook.suffix != ".sample" and hook.is_file() and os.access(hook, os.R_OK):
                    shutil.copy(hook, git_dir / "hooks")  # never as a link, to be written through

    def _copy_uncommitted_objects(self) -> None:
        alternates = self._git_dir / "objects/info/alternates"
        lasting = alternates.read_bytes()
        alternates.write_bytes(lasting + bytes(self._source.objects.scratch / "objects") + b"\n")
        # HEAD's tree is missing here only if it is the empty one, which git knows by heart.
        wanted = f"{self._tree}\n^{self._head_tree}\n".encode()
        self._git(*_PACK, "--missing=allow-any", ".git/objects/pack/pack", stdin=wanted)
        alternates.write_bytes(lasting)

    def _find_unstaged(self) -> bytes:
        """Return HEAD's entry for each path at which `git add` would find the content by itself.

        The others stay staged, such as an ignored file that was added by force.
        """
        if self._tree == self._head_tree:
            return b""
        trial = Path(shutil.copy2(self._index, f"{self._index}-trial"))
        self._git(*_READ_TREE, self._head_tree, index=trial)
        self._git("add", "-A", "--sparse", index=trial)
        differing = ("diff-index", "--cached", *_NAMES, "--ignore-submodules=none", self._tree)
        missed = set(split_paths(self._git(*differing, index=trial)))
        raw = ("diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none")
        fields, rows = split_paths(self._git(*raw, self._tree, self._head_tree)), []
        for header, name in zip(fields[::2], fields[1::2], strict=True):
            _, mode, _, blob, status = header.split()
            is_untracked = status == "A" and (self._source.repository.root / name).is_file()
            if name not in missed and not is_untracked:  # as after `git rm --cached .env`
                rows.append(f"{mode} {blob}\t{name}")
        return join_paths(rows)

    def _write_index(self) -> None:
        index = self._git_dir / "index"
        shutil.copy2(self._index, index)
        if self._unstaged:
            self._git("update-index", "-z", "--index-info", index=index, stdin=self._unstaged)
        self._index_stamp = stamp_of(index)

    def restore(self, aside: Collection[str]) -> list[str]:
        """Put back the files and the index that a set-up changed, and return those files."""
        self._git("update-index", "-q", "--ignore-submodules", "--refresh")
        listed = split_paths(self._git("diff-files", *_NAMES, "--ignore-submodules=all"))
        if changed := [name for name in listed if name not in aside]:
            self._write_again(changed)  # which also puts their folders right
            self._unlink([name for name in changed if not (self._root / name).is_symlink()])
            self._write_files(set(map(os.fsencode, changed)))
        if changed or self._index_stamp != stamp_of(self._git_dir / "index"):
            self._write_index()
        for top in gitlinks(self._git("ls-files", "-s", "-v", "-z")):
            if top not in self._inner and (inner := repository_at(self._root / top)):
                (inner.git_dir / ONLY_LINKED).touch()
        return changed

    def ignore_new_files(self, aside: Collection[str]) -> list[str]:
        """Have git ignore the files and folders that a set-up added, and return them."""
        known, listing = {*aside, *self._inner}, ("ls-files", "-z", "-o", "--exclude-standard")
        names = split_paths(self._git(*listing, "--directory", "--no-empty-directory"))
        above = folders_of(known)
        if mixed := [f":(literal){name}" for name in names if name in above]:
            names += split_paths(self._git(*listing, "--", *mixed))
        new = [name for name in names if name not in above and name.removesuffix("/") not in known]
        new = [name for name in new if known.isdisjoint(map(str, Path(name).parents))]
        if new:
            with (self._git_dir / "info/exclude").open("ab") as exclude:
                exclude.write(os.fsencode("\n".join(["", *map(_ignore_rule, new), ""])))
        return new


def _ignore_rule(path: str) -> str:
    return "/" + re.sub(r"[][*?\\ ]", r"\\\g<0>", path).replace("\n", "?")


def _branch_of(repository: Repository) -> str | None:
    try:
        return line(git(repository.root, "symbolic-ref", "-q", "HEAD"))
    except GitError:
        return None


def _copy_objects(source: Path, target: Path) -> None:
    """Give `target` the objects that `source` holds itself, and those that it borrows."""
    shutil.copyfile(source / "info/alternates", target / "info/alternates")
    for file in (*source.glob("[0-9a-f][0-9a-f]/*"), *source.glob("pack/pack-*")):
        copy = target / file.relative_to(source)
        copy.parent.mkdir(exist_ok=True)
        with suppress(FileNotFoundError):  # a temporary file
            clone_file(file, copy)
