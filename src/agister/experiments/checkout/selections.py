"""Freeze a selection of the files that are on disk now."""

import glob
import os
import stat
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

from agister.common.errors import AgisterError, reason
from agister.experiments.bundle import Bundle
from agister.experiments.checkout.names import require_plain_name
from agister.experiments.model import Files, FrozenFile
from agister.worktree.git import find_repository, git, repository_at, split_paths


def freeze_selection(bundle: Bundle, root: Path, patterns: Sequence[str]) -> str:
    """Store the files that the patterns match under `root`, and return their tree's digest.

    A folder stands for all in it. Ignored files are taken only if a pattern matches no other.
    """
    unignored = set(_unignored(root)) if find_repository(root) else set()
    names: set[str] = set()
    for pattern in patterns:
        if not (matched := set(_matching(root, pattern))):
            cause = f"no file in {root} matches {pattern!r}"
            raise AgisterError(cause, "write it as a path or a pattern from there")
        names |= matched & unignored or matched
    files: Files = {}
    for name in sorted(names):
        require_plain_name(name)
        try:
            files[name] = _frozen(bundle, root / name)
        except OSError as error:
            raise AgisterError(reason(error), "make that file readable") from None
    return bundle.add_tree(files)


def _unignored(root: Path) -> Iterator[str]:
    listed = git(root, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    for name in (each.removesuffix("/") for each in split_paths(listed)):
        yield name
        if not (root / name).is_symlink() and repository_at(root / name):
            yield from (f"{name}/{inner}" for inner in _unignored(root / name))


def _matching(root: Path, pattern: str) -> Iterator[str]:
    path = PurePosixPath(pattern)
    if path.is_absolute() or {"..", ".git"} & set(path.parts) or "\0" in pattern or not pattern:
        cause = f"{pattern!r} is not among the files of {root}"
        raise AgisterError(cause, "write it from there, without `..` or `.git`")
    if os.path.lexists(root / path):  # a name may hold [ or *
        found = [str(path)]
    else:
        found = glob.glob(str(path), root_dir=root, recursive=True, include_hidden=True)  # noqa: PTH207
    real_root = root.resolve()
    for match in map(PurePosixPath, found):
        folder = real_root / match.parent
        if ".git" not in match.parts and folder.resolve() == folder:  # not beyond a link
            yield from (
                each.relative_to(real_root).as_posix() for each in _files(real_root / match)
            )


def _files(path: Path) -> Iterator[Path]:
    if path.is_symlink() or path.is_file():
        yield path
    elif path.is_dir() and os.access(path, os.R_OK | os.X_OK):
        for inner in path.iterdir():
            if inner.name != ".git":
                yield from _files(inner)


def _frozen(bundle: Bundle, path: Path) -> FrozenFile:
    mode = path.lstat().st_mode
    if stat.S_ISLNK(mode):
        return FrozenFile(digest=bundle.add_blob(os.readlink(bytes(path))), kind="link")  # noqa: PTH115
    kind = "executable" if mode & stat.S_IXUSR else "file"
    return FrozenFile(digest=bundle.add_blob(path.read_bytes()), kind=kind)
