"""Save the files in a goal's worktree that no commit holds, before anything removes them."""

import filecmp
import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from agister.common.files import write_atomically
from agister.delivery.goals.git.branch import note
from agister.delivery.goals.git.files import link_or_copy, not_in_commit
from agister.delivery.goals.model import Goal

_Stamps = dict[str, list[int]]  # by path: the size, and the time of the last change

# Only what these tools write themselves. A CACHEDIR.TAG alone proves nothing about the other files
# in its folder: an agent may put a report in target/, or patch a package in .venv/.
_REGENERABLE = re.compile(
    r"""(?:^|/)(?:
        __pycache__/[^/]+\.pyc
      | \.(?:pytest|mypy|ruff)_cache/(?:CACHEDIR\.TAG|\.gitignore)
      | \.pytest_cache/(?:README\.md|v/)
      | \.mypy_cache/(?:missing_stubs|\d[\d.]*/)
      | \.ruff_cache/\d[\d.]*/
      | target/(?:[^/]+/)?CACHEDIR\.TAG
      | target/\.rustc_info\.json
    )\Z""",
    re.VERBOSE,
)


def kept_folder(goal: Goal) -> Path:
    return note(goal, "kept")


@contextmanager
def preparing(goal: Goal, root: Path) -> Iterator[None]:
    """Note what is put into the worktree meanwhile: it can be made again, so it is never kept."""
    written = set(written_files(goal, root))
    try:
        yield
    finally:
        stamps = {name: stamp for name, stamp in _stamps(root).items() if name not in written}
        write_atomically(note(goal, "prepared"), json.dumps(stamps).encode(), sync=True)


def written_files(goal: Goal, root: Path) -> list[str]:
    """The files that are new or changed since the worktree was prepared."""
    noted = note(goal, "prepared")
    prepared: _Stamps = json.loads(noted.read_bytes()) if noted.exists() else {}
    stamps = _stamps(root)
    written = {name for name, stamp in stamps.items() if prepared.get(name) != stamp}
    # A part of a nested repository would be of no use.
    nested = tuple({name[: name.index("/.git/") + 6] for name in written if "/.git/" in name})
    return sorted(written.union(name for name in stamps if name.startswith(nested)))


def _stamps(root: Path) -> _Stamps:
    """Of every file but those that a tool makes again."""
    stamps, pending = {}, [""]
    while pending:
        prefix = pending.pop()
        try:
            with os.scandir(root / prefix) as listed:
                entries = list(listed)
        except (FileNotFoundError, PermissionError):
            continue
        if {".cargo-lock", ".fingerprint"} <= {entry.name for entry in entries}:
            entries = [entry for entry in entries if not _is_built_by_cargo(entry)]
        for entry in entries:
            is_folder = entry.is_dir(follow_symlinks=False)
            name = f"{prefix}{entry.name}/" if is_folder else prefix + entry.name
            if name == ".git" or _REGENERABLE.search(name):
                continue
            if is_folder:
                pending.append(name)
            elif entry.is_symlink() or entry.is_file():
                status = entry.stat(follow_symlinks=False)
                stamps[name] = [status.st_size, status.st_mtime_ns]
    return stamps


def _is_built_by_cargo(entry: os.DirEntry[str]) -> bool:
    """For an entry of a folder such as target/debug. Cargo writes a .d file beside each product."""
    if entry.is_dir(follow_symlinks=False):
        return entry.name in (".fingerprint", "build", "deps", "examples", "incremental")
    path = Path(entry.path)
    is_product = path.suffix in ("", ".d", ".rlib", ".a", ".so", ".dylib")
    return path.name.startswith(".cargo-") or (is_product and path.with_suffix(".d").is_file())


def keep_written(goal: Goal, root: Path, commit: str) -> None:
    """Keep what was written in the worktree, or to a withdrawn copy, and is not in `commit`."""
    for folder in (root, note(goal, "withdrawn")):
        names = not_in_commit(folder, written_files(goal, folder), root, commit)
        keep_files(folder, names, kept_folder(goal) / "worktree")


def keep_files(folder: Path, names: Iterable[str], into: Path) -> None:
    """Never over another version that was kept earlier."""
    for name in names:
        source = folder / name
        roots = (into.with_name(f"{into.name}-{n}") if n > 1 else into for n in count(1))
        target = next(root / name for root in roots if _may_hold(root, name, source))
        if not os.path.lexists(target):
            link_or_copy(source, target)


def _may_hold(root: Path, name: str, source: Path) -> bool:
    target = root / name
    folders = (root / parent for parent in Path(name).parents)
    if any(folder.is_symlink() or folder.is_file() for folder in folders):
        return False
    if source.is_symlink() and target.is_symlink():
        return source.readlink() == target.readlink()
    if source.is_symlink() or target.is_symlink() or not target.is_file():
        return not os.path.lexists(target)
    return source.samefile(target) or filecmp.cmp(source, target, shallow=False)
