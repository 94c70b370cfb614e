"""Find the files that a change is made of. A renamed file counts under both its names."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from agister.common.errors import AgisterError, RunError
from agister.guards.impact.file_kinds import is_leftover
from agister.guards.tree import Tree, index_variable
from agister.worktree.git import GitError, Repository, git, line, split_paths

_USUAL_BASES = (
    *(f"refs/remotes/origin/{name}" for name in ("HEAD", "main", "master")),
    *(f"refs/heads/{name}" for name in ("main", "master", "trunk")),
)
_NAMES_ONLY = ("-z", "--name-only", "--no-renames", "--ignore-submodules=none")


class Change(NamedTuple):
    files: list[str]
    base: str | None = None  # the commit that it is measured from
    doubt: str | None = None  # why it may hold more than these files
    unknown: tuple[str, ...] = ()  # named by the user, and neither there nor in HEAD


def branch_change(repository: Repository, base: str | None) -> Change:
    """Take all that differs from where HEAD left `base`, or else the default branch."""
    root, head = repository.root, repository.commit("HEAD")
    tip = _base_commit(repository, base) if base is not None else None
    status = ("status", "--porcelain", "-z", "--no-renames", "-uall", "--ignore-submodules=none")
    # Unlike `git diff`, this never writes the index.
    files = {entry[3:].removesuffix("/") for entry in split_paths(git(root, *status))}
    start, doubt = head, None
    if head and (tip := tip or _default_branch(repository)):
        try:
            start = line(git(root, "merge-base", tip, head))
        except GitError:
            doubt = f"HEAD shares no commit with {base or tip}, as in a shallow clone"
        if start != head:
            files.update(split_paths(git(root, "diff-tree", "-r", *_NAMES_ONLY, start or "", head)))
    elif head and (repository.common_dir / "shallow").exists():
        doubt = "this shallow clone has no default branch to compare with"
    return Change(sorted(path for path in files if not is_leftover(path)), start, doubt)


def _base_commit(repository: Repository, base: str) -> str:
    try:
        return repository.require_commit(base)
    except RunError as error:  # here it is bad usage, and no run is refused
        raise AgisterError(error.cause, *error.fixes, field="base") from None


def _default_branch(repository: Repository) -> str | None:
    refs = line(git(repository.root, "for-each-ref", "--format=%(refname)", *_USUAL_BASES))
    return next((ref for ref in _USUAL_BASES if ref in refs.split("\n")), None)


def staged_change(repository: Repository, tree: Tree) -> Change:
    if (head := repository.commit("HEAD")) is None:
        return Change(sorted(tree.files))
    arguments = ("diff-index", "--cached", *_NAMES_ONLY, head)
    return Change(
        sorted({*split_paths(git(repository.root, *arguments, env=index_variable()))}), head
    )


def named_change(repository: Repository, tree: Tree, folder: Path, names: Iterable[str]) -> Change:
    """Take files and folders as they were typed in `folder`."""
    files, missing = set[str](), set[str]()
    for name in names:
        path = _from_root(repository.root, folder, name)
        if path in tree.files:
            files.add(path)
        elif path in tree.folders:
            files.update(tree.under(path))
        else:
            missing.add(path)
    files |= missing
    if missing and (head := repository.commit("HEAD")):
        listed = git(repository.root, "ls-tree", "-r", "-z", "--name-only", head)
        missing.difference_update(split_paths(listed))
    return Change(sorted(files), unknown=tuple(sorted(missing)))


def _from_root(root: Path, folder: Path, name: str) -> str:
    if not name:
        raise AgisterError("a file's name is empty", "name a file or a folder", field="files")
    typed = Path(os.path.normpath(folder.resolve() / name))
    # A link that changed is itself the change, so only the folders above it are followed.
    path = Path(os.path.realpath(typed.parent), typed.name)
    if Path(os.path.realpath(typed)) == root:
        return ""
    if not path.is_relative_to(root):
        raise AgisterError(f"{name} is outside {root}", "name a file in it", field="files")
    return path.relative_to(root).as_posix()
