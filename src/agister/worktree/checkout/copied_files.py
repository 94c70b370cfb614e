"""Copy the ignored files that `copy` and .worktreeinclude name from one checkout to another."""

import glob
import os
import tempfile
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from agister.common.errors import reason
from agister.common.files import decode_text
from agister.common.size_limits import MAX_DOCUMENT, read_limited
from agister.worktree.checkout.files import clone_file
from agister.worktree.git import GitError, git, join_paths, split_paths

_IGNORED = ("ls-files", "-z", "--others", "--ignored")
_HOOK_SETTINGS = (".pre-commit-config.yaml", "lefthook-local.*", ".lefthook-local*")


def include_patterns(source: Path) -> str:
    """Read the checkout's .worktreeinclude, which has the form of a .gitignore."""
    path = source / ".worktreeinclude"
    try:
        return decode_text(read_limited(path, MAX_DOCUMENT)) if path.is_file() else ""
    except OSError as error:
        raise GitError(reason(error), "make that file readable") from None
    except ValueError as error:
        raise GitError(f"{path} {error}") from None


def hook_patterns(source: Path, hooks: Path) -> list[str]:
    """Return `copy` patterns for the ignored files that hooks may need, as husky's do."""
    inside = hooks.relative_to(source).parts if source in hooks.parents else ()
    own = [glob.escape("/".join(inside))] if inside and ".git" not in inside else []
    return [*own, *_HOOK_SETTINGS]


def ignored_to_copy(
    source: Path, root: Path, home: Path, patterns: Sequence[str], named_in: Path | None = None
) -> list[str]:
    """List the ignored files that `patterns` and .worktreeinclude name, and that `root` lacks.

    `named_in` is the checkout whose .worktreeinclude counts, if that is not `source`.
    """
    included = _included(source, include_patterns(named_in or source))
    named = dict.fromkeys([*_matching(source, patterns), *included])
    return [name for name in named if _may_copy(name, source, root, home)]


def copy_files(source: Path, root: Path, names: Sequence[str]) -> set[str]:
    """Copy those that `root` ignores. Some folders, such as .husky/_, hold their own .gitignore."""
    rules = [name for name in names if PurePosixPath(name).name == ".gitignore"]
    for name in rules:
        copy_file(source / name, root / name, root)
    ignored = set(ignored_among(root, names))
    for name in set(rules) - ignored:
        (root / name).unlink()
    for name in ignored.difference(rules):
        copy_file(source / name, root / name, root)
    return ignored


def ignored_among(root: Path, names: Sequence[str]) -> list[str]:
    if not names:
        return []
    paths = join_paths(f"./{name}" for name in names)
    try:
        ignored = git(root, "check-ignore", "-z", "--stdin", stdin=paths)
    except GitError as failure:
        if failure.code == 1:  # none is ignored
            return []
        raise
    return [name.removeprefix("./") for name in split_paths(ignored)]


def copy_file(source: Path, target: Path, root: Path) -> None:
    """Copy a file or a link into the checkout `root`, which never holds a part of it."""
    partial = root.with_name(f".{root.name}.partial")
    target.parent.mkdir(parents=True, exist_ok=True)
    partial.unlink(missing_ok=True)
    clone_file(source, partial)
    partial.replace(target)


def _matching(source: Path, patterns: Sequence[str]) -> list[str]:
    """List the ignored files that match. Git does it, so that no link is followed."""
    specs = []
    for pattern in patterns:
        path = PurePosixPath(pattern)
        is_outside = path.is_absolute() or not path.parts or {"..", ".git"} & set(path.parts)
        if is_outside or "\0" in pattern:
            fix = "name ignored files relative to its root, without `..`"
            raise GitError(f"copy: {pattern!r} is not inside the checkout", fix)
        specs += [f":(glob){path}", f":(glob){path}/**"]
    return split_paths(git(source, *_IGNORED, "--exclude-standard", "--", *specs)) if specs else []


def _included(source: Path, patterns: str) -> list[str]:
    if not patterns:
        return []
    with tempfile.NamedTemporaryFile() as file:
        file.write(patterns.encode())
        file.flush()
        named = split_paths(git(source, *_IGNORED, f"--exclude-from={file.name}"))
    return ignored_among(source, named)


def _may_copy(name: str, source: Path, root: Path, home: Path) -> bool:
    is_repository = name.endswith("/")
    if is_repository or (home.is_relative_to(source) and (source / name).is_relative_to(home)):
        return False
    folder = (root / name).parent
    return not os.path.lexists(root / name) and Path(os.path.realpath(folder)) == folder
