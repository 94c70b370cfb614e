"""Ignored files that are brought from the user's checkout, and that no commit may hold."""

import glob
import os
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from agister.common.errors import reason
from agister.common.files import decode_text
from agister.common.size_limits import MAX_DOCUMENT, read_limited
from agister.common.text import listing
from agister.delivery.git import git, git_path, ignored_among, untracked
from agister.delivery.goals.git.branch import changed_between, fork_point, users_checkout
from agister.delivery.goals.git.state import read_paths, state_path, write_paths
from agister.delivery.goals.model import Goal
from agister.worktree.git import GitError, join_paths, split_paths

_INCLUDE = ".worktreeinclude"
_HOOK_SETTINGS = (".pre-commit-config.yaml", "lefthook-local.*", ".lefthook-local*")
_IGNORED = ("ls-files", "-z", "--others", "--ignored")


def _source(goal: Goal) -> Path:
    if (checkout := users_checkout(goal)) is None:
        raise GitError(f"copy: {goal.directory} is no longer in a git checkout", "put it back")
    return checkout.root


def include_patterns(goal: Goal) -> str:
    """Read the user's .worktreeinclude, which has the form of a .gitignore."""
    if (checkout := users_checkout(goal)) is None:
        return ""
    path = checkout.root / _INCLUDE
    try:
        return decode_text(read_limited(path, MAX_DOCUMENT)) if path.is_file() else ""
    except OSError as error:
        raise GitError(reason(error), "make that file readable") from None
    except ValueError as error:
        raise GitError(f"{path} {error}") from None


def hook_patterns(goal: Goal) -> list[str]:
    """Return `copy` patterns for the ignored files that hooks may need, as husky's do."""
    if (checkout := users_checkout(goal)) is None:
        return []
    folder = git_path(checkout.root, "hooks")
    inside = folder.relative_to(checkout.root).parts if checkout.root in folder.parents else ()
    own = [glob.escape("/".join(inside))] if inside and ".git" not in inside else []
    return [*own, *_HOOK_SETTINGS]


def copy_ignored(goal: Goal, root: Path, home: Path, patterns: Sequence[str]) -> None:
    """Copy into the goal's worktree, and note the names so that no commit takes them."""
    if names := ignored_to_copy(goal, root, home, patterns):
        known = read_paths(goal, "copied")
        write_paths(goal, "copied", {*known, *names})
        copied = copy_files(goal, root, names)
        write_paths(goal, "copied", {*known, *copied})


def ignored_to_copy(goal: Goal, root: Path, home: Path, patterns: Sequence[str]) -> list[str]:
    """List the ignored files that `copy` and .worktreeinclude name, and that `root` lacks."""
    if not ((included := include_patterns(goal)) or patterns):
        return []
    source = _source(goal)
    named = dict.fromkeys([*_matching(source, patterns), *_included(source, included)])
    return [name for name in named if _may_copy(name, source, root, home)]


def copy_files(goal: Goal, root: Path, names: Sequence[str]) -> set[str]:
    """Copy those that `root` ignores. Some folders, such as .husky/_, hold their own .gitignore."""
    if not names:
        return set()
    source = _source(goal)
    rules = [name for name in names if PurePosixPath(name).name == ".gitignore"]
    for name in rules:
        _copy(source / name, root / name, root)
    ignored = set(ignored_among(root, names))
    for name in set(rules) - ignored:
        (root / name).unlink()
    for name in ignored.difference(rules):
        _copy(source / name, root / name, root)
    return ignored


def _copy(source: Path, target: Path, root: Path) -> None:
    partial = root.with_name(f".{root.name}.partial")
    target.parent.mkdir(parents=True, exist_ok=True)
    partial.unlink(missing_ok=True)
    shutil.copy2(source, partial, follow_symlinks=False)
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


def withdraw_exposed(goal: Goal, root: Path) -> None:
    """Move out each copy that is no longer ignored, since a later run would take it for work."""
    if not (copied := set(read_paths(goal, "copied"))):
        return
    staged = ("diff-index", "--cached", "-z", "--name-only", "--diff-filter=A", "HEAD", "--")
    if forced := copied.intersection(split_paths(git(root, *staged))):
        git(root, "update-index", "--force-remove", "-z", "--stdin", stdin=join_paths(forced))
    for name in copied.intersection(untracked(root)):
        aside = state_path(goal, "withdrawn") / name
        aside.parent.mkdir(parents=True, exist_ok=True)
        aside.unlink(missing_ok=True)
        shutil.move(root / name, aside)


def refuse_committed_copies(goal: Goal, commit: str, target: str) -> None:
    if not (copied := set(read_paths(goal, "copied"))):
        return
    added = changed_between(goal, fork_point(goal, commit, target), commit, "--diff-filter=A")
    if names := sorted(copied.intersection(added)):
        cause = f"{goal.branch} has committed {listing(names)}, which `copy` brought along"
        raise GitError(cause, "take that out of the branch's commits, or cancel the goal")
