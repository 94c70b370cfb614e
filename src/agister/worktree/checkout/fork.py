"""Make and remove a fork: a private checkout of a content, which its repository does not list."""

import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from agister.worktree.checkout import copied_files
from agister.worktree.checkout.files import remove_tree
from agister.worktree.checkout.fork_part import ForkPart, SourcePart
from agister.worktree.content import Content
from agister.worktree.git import Repository


class ForkSource(NamedTuple):
    """What a fork needs of the worktree that it is made from, as that was at one moment."""

    parts: dict[str, SourcePart]  # by the prefix of their paths
    set_aside: list[str]


def fork_source(content: Content, tree: str, head: str | None, folder: Path) -> ForkSource:
    """Note how to make a fork of `tree`. No content id may be taken meanwhile."""
    objects, parts = content.objects, content.parts()
    tops = objects.entries(tree, [prefix[:-1] for prefix in parts if prefix])
    trees = {f"{top}/": e.split()[2] for top, e in tops.items() if e and " tree " in e}
    sources: dict[str, SourcePart] = {}
    for prefix, own in ({"": tree} | trees).items():
        part = parts[prefix]
        index = folder / f"source-{len(sources)}"
        if part.index.exists():
            shutil.copy2(part.index, index)
        commit = part.head_now() if prefix else head
        sources[prefix] = SourcePart(part.repository, objects, index, own, commit)
    return ForkSource(sources, content.set_aside())


class NewFork:
    """A fork while it is made. `folder` holds its working files, and is not needed afterwards."""

    def __init__(self, source: ForkSource, root: Path, home: Path, folder: Path) -> None:
        self._root, self._home = root, home
        self._whole = source.parts[""]
        self._from = self._whole.repository.root
        self._set_aside = source.set_aside
        self._parts = {
            prefix: ForkPart(part, root / prefix, folder / f"own-{number}", _inside(prefix, source))
            for number, (prefix, part) in enumerate(sorted(source.parts.items()))
        }

    def size(self) -> int:
        """Estimate the bytes that the checkout takes, by the source's files."""
        whole, total = self._whole, 0
        for name in whole.objects.blobs(whole.tree):
            with suppress(OSError):
                total += os.lstat(f"{self._from}/{name}").st_blocks * 512
        return total

    def check_out(self) -> None:
        for part in self._parts.values():
            part.check_out()
        self._copy_set_aside()

    def copy_ignored(
        self, source: Path, patterns: Sequence[str], named_in: Path | None
    ) -> set[str]:
        """Copy the ignored files that `patterns` and .worktreeinclude name, and return them."""
        hooks = copied_files.hook_patterns(source, source / self._parts[""].hooks)
        wanted = [*patterns, *hooks, ".worktreeinclude"]  # a fork of this fork needs that too
        names = copied_files.ignored_to_copy(source, self._root, self._home, wanted, named_in)
        return copied_files.copy_files(source, self._root, names)

    def restore(self) -> tuple[list[str], list[str]]:
        """Give the fork its content again, after a set-up.

        Returns the files that were put back, and the new ones, which git ignores from now on.
        """
        restored, ignored = [], []
        for prefix, part in self._parts.items():
            aside = {path[len(prefix) :] for path in self._set_aside if path.startswith(prefix)}
            restored += [prefix + name for name in part.restore(aside)]
            ignored += [prefix + name for name in part.ignore_new_files(aside)]
        return restored, ignored

    def _copy_set_aside(self) -> None:
        for name in self._set_aside:
            source, target = self._from / name, self._root / name
            is_in_home = self._from in self._home.parents and source.is_relative_to(self._home)
            if is_in_home or Path(os.path.realpath(target.parent)) != target.parent:
                continue
            remove_tree(target)
            if source.is_symlink() or source.is_file():
                copied_files.copy_file(source, target, self._root)
            elif source.is_dir():  # a nested repository
                shutil.copytree(source, target, True, shutil.ignore_patterns(".git"))


def _inside(prefix: str, source: ForkSource) -> list[str]:
    """List the repositories that lie directly in the one at `prefix`, by their paths in it."""
    below = [other for other in source.parts if other != prefix and other.startswith(prefix)]
    direct = (one for one in below if not any(one != up and one.startswith(up) for up in below))
    return [one[len(prefix) : -1] for one in direct]


def fork_repository(root: Path) -> Repository:
    return Repository(root, root / ".git", root / ".git")


def remove_fork(folder: Path) -> None:
    """Remove a fork's folder, or a folder of forks. A link is never followed."""
    remove_tree(folder)
