"""Merge three trees in the scratch store, touching no file and no index of the user's.

`git merge-tree --write-tree` is newer than the oldest git that Agister supports, and it lets a
merge driver write in the worktree. So paths are merged here, and lines by `git merge-file`.
"""

import tempfile
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from agister.common.errors import Fix, RunError
from agister.common.text import listing
from agister.worktree.git import GitError, join_paths, line, split_paths
from agister.worktree.objects import Objects

_DIFF = ("diff-tree", "-r", "-z", "--ignore-submodules=none")
_BINARY_PROBE = 8000  # git calls a file binary if this many first bytes hold a NUL
_MAX_CONFLICTS = 127  # `git merge-file` exits with their number, and higher if it fails

# What `ours` may have of the changes already: `new` if nothing, `maybe` if that is not known, and
# `again` if they were made there before. A union would make them twice, and would defeat an `undo`.
Purpose = Literal["new", "maybe", "again", "undo"]


class Conflict(RunError):
    """Both sides changed `paths`, in ways that cannot be combined."""

    def __init__(self, paths: Iterable[str], cause: str = "", *fixes: str | Fix) -> None:
        self.paths = sorted(paths)
        cause = cause or f"the changes conflict in {listing(self.paths, 10)}"
        super().__init__("conflict", cause, *fixes)


class _Blob(NamedTuple):
    mode: str
    name: str

    @property
    def is_file(self) -> bool:
        return self.mode.startswith("100")


class _Side:
    """What one tree changes in the base. None stands for no file."""

    def __init__(self, objects: Objects, base: str, tree: str) -> None:
        self._objects, self._trees = objects, (base, tree)
        self.before: dict[str, _Blob | None] = {}
        self.after: dict[str, _Blob | None] = {}
        fields = split_paths(objects.git(*_DIFF, "--raw", "--no-renames", base, tree))
        for header, path in zip(fields[::2], fields[1::2], strict=True):
            old_mode, new_mode, old, new, status = header[1:].split()
            self.before[path] = None if status == "A" else _Blob(old_mode, old)
            self.after[path] = None if status == "D" else _Blob(new_mode, new)

    def added(self) -> set[str]:
        return {path for path, blob in self.before.items() if blob is None}

    def deleted(self) -> set[str]:
        return {path for path, blob in self.after.items() if blob is None}

    def renames_that_bear_on(self, other: "_Side") -> dict[str, str]:
        """Return the new name of each renamed file. Finding them is slow, so only if it matters."""
        deleted = self.deleted()
        if not deleted or not self.added():
            return {}
        if deleted.isdisjoint(other.after) and not _folders(deleted) & _folders(other.added()):
            return {}
        options = ("-M", "-l7000", "--name-status", "--diff-filter=R")
        fields = split_paths(self._objects.git(*_DIFF, *options, *self._trees))
        empty = line(self._objects.git("hash-object", "--stdin"))
        return {
            old: new
            for old, new in zip(fields[1::3], fields[2::3], strict=True)
            if (blob := self.before[old]) and blob.name != empty  # all empty files look alike
        }

    def lacks(self, folder: str) -> bool:
        return self._objects.entries(self._trees[1], [folder])[folder] is None


class _Versions(NamedTuple):
    base: _Blob | None
    ours: _Blob | None
    theirs: _Blob | None


def merge(objects: Objects, base: str, ours: str, theirs: str, purpose: Purpose = "new") -> str:
    """Return `ours` with the changes from `base` to `theirs`. Raises Conflict."""
    if base == ours:
        return theirs
    if theirs in (base, ours):
        return ours
    our, their = _Side(objects, base, ours), _Side(objects, base, theirs)
    versions = {
        path: _Versions(old, our.after.get(path, old), their.after[path])
        for path, old in their.before.items()
    }
    conflicts = _follow_renames(our, their, versions)
    merged: dict[str, _Blob | None] = {}
    contested = {}
    for path, each in versions.items():
        if each.ours in (each.base, each.theirs):
            merged[path] = each.theirs
        else:
            contested[path] = each
    merged |= _merge_files(objects, contested, purpose)
    conflicts |= contested.keys() - merged.keys()
    present = {path for path, blob in (their.after | our.after | merged).items() if blob}
    conflicts |= present & _folders(present)  # a file on one side is a folder on the other
    if conflicts:
        raise Conflict(conflicts)
    return _tree_with(objects, ours, merged)


def _follow_renames(our: _Side, their: _Side, versions: dict[str, _Versions]) -> set[str]:
    """Move one side's edit to the name that the other gave the file. Return what conflicts."""
    ours, theirs = our.renames_that_bear_on(their), their.renames_that_bear_on(our)
    conflicts = _left_behind(ours, our, their) | _left_behind(theirs, their, our)
    for old in (ours.keys() | theirs.keys()) & our.after.keys() & their.after.keys():
        our_name, their_name = ours.get(old, old), theirs.get(old, old)
        new = their_name if our_name == old else our_name
        moved = _Versions(our.before[old], our.after[our_name], their.after[their_name])
        is_taken = our_name != their_name and new in our.after and new in their.after
        if their_name not in (old, new) or is_taken or None in moved:
            conflicts |= {old, our_name, their_name}
        else:
            versions[old], versions[new] = _Versions(None, None, None), moved
    return conflicts


def _left_behind(renames: dict[str, str], mover: _Side, other: _Side) -> set[str]:
    """Return the files that `other` adds to a folder which `mover` has renamed."""
    added = other.added()
    gone = tuple(f"{f}/" for f in _folders(renames) & _folders(added) if mover.lacks(f))
    return {path for path in added if path.startswith(gone)}


def _folders(paths: Iterable[str]) -> set[str]:
    folders: set[str] = set()
    for path in paths:
        while (path := path.rpartition("/")[0]) and path not in folders:
            folders.add(path)
    return folders


def _merge_files(
    objects: Objects, contested: dict[str, _Versions], purpose: Purpose
) -> Iterator[tuple[str, _Blob]]:
    """Yield those of the files that both sides changed whose modes and lines can be merged."""
    drivers = _drivers(objects, contested)
    for path, (base, ours, theirs) in contested.items():
        if not (ours and theirs and all(b.is_file for b in (base or ours, ours, theirs))):
            continue
        mode = _changed(base and base.mode, ours.mode, theirs.mode)
        name = _changed(base and base.name, ours.name, theirs.name)
        if mode and not name and drivers[path] not in ("unset", "binary"):
            blobs = (ours, base, theirs)
            name = _merge_text(objects, blobs, purpose, union=drivers[path] == "union")
        if mode and name:
            yield path, _Blob(mode, name)


def _changed(base: str | None, ours: str, theirs: str) -> str | None:
    """Return the value that a merge gives, or None if each side has its own."""
    if ours == base:
        return theirs
    return ours if theirs in (base, ours) else None


def _drivers(objects: Objects, paths: Collection[str]) -> dict[str, str]:
    """Return the `merge` attribute of each path."""
    if not paths:
        return {}
    asked = objects.git("check-attr", "-z", "--stdin", "merge", stdin=join_paths(paths))
    return dict(zip(paths, split_paths(asked)[2::3], strict=True))


def _merge_text(
    objects: Objects, blobs: tuple[_Blob, _Blob | None, _Blob], purpose: Purpose, *, union: bool
) -> str | None:
    """Merge ours, the base and theirs. Return the new blob, or None if they conflict."""
    texts = [b"".join(objects.read_blobs([blob.name] if blob else [])) for blob in blobs]
    if any(b"\0" in text[:_BINARY_PROBE] for text in texts):
        return None
    if purpose == "again" and _has_their_lines(texts):
        return blobs[0].name
    if union and purpose == "maybe" and _has_their_lines(texts):
        return _merge_lines(objects, texts, union=False) or blobs[0].name
    return _merge_lines(objects, texts, union=union and purpose in ("new", "maybe"))


def _has_their_lines(texts: list[bytes]) -> bool:
    """Whether ours has gained every line that theirs has gained, and lost those that it lost."""
    ours, base, theirs = (Counter(text.splitlines()) for text in texts)
    return base != theirs and theirs - base <= ours - base and base - theirs <= base - ours


def _merge_lines(objects: Objects, texts: list[bytes], *, union: bool) -> str | None:
    with tempfile.TemporaryDirectory(dir=objects.scratch) as folder:
        files = [str(Path(folder, name)) for name in ("ours", "base", "theirs")]
        for file, text in zip(files, texts, strict=True):
            Path(file).write_bytes(text)
        try:
            # With the user's diff3 style, a union would repeat the lines that both sides added.
            objects.git("merge-file", "--no-diff3", *(["--union"] if union else []), *files)
        except GitError as error:
            if error.code and 0 < error.code <= _MAX_CONFLICTS:
                return None
            raise
        return line(objects.git("hash-object", "-w", "--no-filters", files[0]))


def _tree_with(objects: Objects, tree: str, blobs: dict[str, _Blob | None]) -> str:
    # Removals come first, so that a file can take the place of a folder.
    rows = [f"0 {'0' * len(tree)}\t{path}" for path, blob in blobs.items() if blob is None]
    rows += [f"{blob.mode} {blob.name}\t{path}" for path, blob in blobs.items() if blob]
    with tempfile.TemporaryDirectory(dir=objects.scratch) as folder:
        index = Path(folder, "index")
        objects.git("read-tree", tree, index=index)
        objects.git("update-index", "-z", "--index-info", index=index, stdin=join_paths(rows))
        return line(objects.git("write-tree", "--missing-ok", index=index))
