"""Find what git reads outside a checkout, and what it would run from inside one."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from agister.worktree.checkout.git_config import GitConfig
from agister.worktree.git import GitError, git, line, split_paths


def git_folders(root: Path) -> set[Path]:
    """Return the git directories of a checkout and its submodules, and the objects they borrow."""
    found: set[Path] = set()
    for checkout in _checkouts(root):
        git_dir = checkout / ".git"
        for row in _lines(git_dir):
            git_dir = checkout / row.removeprefix("gitdir: ")
        common = git_dir / next(iter(_lines(git_dir / "commondir")), "")
        found |= {git_dir.resolve(), common.resolve()}
        _add_alternates(common / "objects", found)
    return found


def _checkouts(root: Path) -> Iterator[Path]:
    if (root / ".git").exists():
        yield root
        for row in _lines(root / ".gitmodules"):
            key, _, value = row.partition("=")
            if key.strip() == "path":
                inner = Path(os.path.realpath(root / value.strip().strip('"')))
                if root in inner.parents:
                    yield from _checkouts(inner)


def _add_alternates(objects: Path, found: set[Path]) -> None:
    for row in _lines(objects / "info/alternates"):
        if row and row[0] != "#" and (other := (objects / row).resolve()) not in found:
            found |= {other, other.parent / "lfs/objects"}
            _add_alternates(other, found)


def _lines(path: Path) -> list[str]:
    with suppress(OSError, ValueError):
        if path.is_file():
            return os.fsdecode(path.read_bytes()).replace("\0", "").splitlines()
    return []


def has_commit_hooks(root: Path) -> bool:
    usual = Path(line(git(root, "rev-parse", "--git-common-dir")), "hooks")
    folder = root / (GitConfig(root).path("core.hookspath") or usual)
    names = ("pre-commit", "prepare-commit-msg", "commit-msg", "post-commit")
    return any(os.access(folder / name, os.X_OK) for name in names)


def run_by_git(root: Path) -> Iterator[Path]:
    """Yield the folder of hooks and the included config files, which may be in the worktree."""
    try:
        pattern = r"^(core\.hookspath|include(if\..*)?\.path)$"
        fields = split_paths(git(root, "config", "-z", "--show-origin", "--get-regexp", pattern))
    except GitError:  # it exits 1 when nothing matches
        return
    for origin, entry in zip(fields[::2], fields[1::2], strict=True):
        name, _, value = entry.partition("\n")
        is_hooks = name == "core.hookspath"
        base = root if is_hooks else (root / origin.removeprefix("file:")).parent
        yield Path(os.path.normpath(base / os.path.expanduser(value)))  # noqa: PTH111
