"""Tell which changed files are lock files or generated, and take them out of both trees."""

import os
import tempfile
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from agister.worktree.git import join_paths, line, split_paths
from agister.worktree.objects import Objects, TreeChange

_NAMES = (
    *("*.lock", "*.lockb", "*.lockfile", "package-lock.json", "npm-shrinkwrap.json"),
    *("pnpm-lock.yaml", "packages.lock.json", "go.sum", "go.work.sum", "Package.resolved"),
    *("pylock.toml", "conda-lock.yml", ".terraform.lock.hcl"),
    *("*.min.js", "*.min.css", "*.js.map", "*.css.map"),
    *("*.pb.go", "*.pb.cc", "*.pb.h", "*_pb2.py", "*_pb2.pyi", "*_pb2_grpc.py"),
    *("*.g.dart", "*.freezed.dart", "zz_generated.*.go"),
)
_FILE_OR_DELETED = ("100644", "100755", "000000")
_MARKS = {"set": True, "true": True, "unset": False, "false": False}


class WithoutGenerated(NamedTuple):
    before: str
    after: str
    omitted: list[TreeChange]


def without_generated(
    objects: Objects, before: str, after: str, changes: list[TreeChange]
) -> WithoutGenerated:
    """Take the generated files among `changes` out of both trees.

    `linguist-generated` must hold on both sides, or a change could hide a file by marking it.
    """
    files = [change for change in changes if change.mode in _FILE_OR_DELETED]
    if not files:
        return WithoutGenerated(before, after, [])
    with tempfile.TemporaryDirectory(dir=objects.scratch) as folder:
        old, new = Path(folder, "before"), Path(folder, "after")
        was, now = _marks(objects, before, old, files), _marks(objects, after, new, files)
        omitted = [c for c in files if _is_generated(c.path, was[c.path], now[c.path])]
        if not omitted:
            return WithoutGenerated(before, after, [])
        rows = b"".join(b"0 %b\t%b\0" % (b"0" * len(before), os.fsencode(c.path)) for c in omitted)
        return WithoutGenerated(_remove(objects, old, rows), _remove(objects, new, rows), omitted)


def _is_generated(path: str, was: bool | None, now: bool | None) -> bool:
    name = path.rpartition("/")[2]
    if name == ".gitattributes" or False in (was, now):
        return False
    return bool(was and now) or has_generated_name(path)


def has_generated_name(path: str) -> bool:
    return any(fnmatchcase(path.rpartition("/")[2], pattern) for pattern in _NAMES)


def _marks(
    objects: Objects, tree: str, index: Path, files: list[TreeChange]
) -> dict[str, bool | None]:
    """Read `tree` into `index`, and return each file's `linguist-generated` there, or None."""
    objects.git("read-tree", tree, index=index)
    arguments = ("check-attr", "--cached", "-z", "--stdin", "linguist-generated")
    paths = join_paths(change.path for change in files)
    fields = split_paths(objects.git(*arguments, index=index, stdin=paths))
    return dict(zip(fields[::3], map(_MARKS.get, fields[2::3]), strict=True))


def _remove(objects: Objects, index: Path, rows: bytes) -> str:
    objects.git("update-index", "-z", "--index-info", index=index, stdin=rows)
    return line(objects.git("write-tree", "--missing-ok", index=index))
