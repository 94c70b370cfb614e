"""Ignored files that are brought from the user's checkout, and that no commit may hold."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath

from agister.common.files import write_atomically
from agister.common.text import listing
from agister.delivery.git import git, untracked
from agister.delivery.goals.branch import changed_between, fork_point, note, noted_paths
from agister.delivery.goals.model import Goal
from agister.worktree.git import GitError, find_repository, join_paths, split_paths


def copy_ignored(goal: Goal, root: Path, home: Path, patterns: Sequence[str]) -> None:
    """A file that the worktree already has is left alone, and so is one that it would commit."""
    if not patterns:
        return
    checkout = find_repository(Path(goal.directory))
    if checkout is None:
        raise GitError(f"copy: {goal.directory} is no longer in a git checkout; put it back")
    source = checkout.root
    found = [name for name in _matching(source, patterns) if _may_copy(name, source, root, home)]
    names = _ignored_among(root, found)
    known = dict.fromkeys([*noted_paths(goal, "copied"), *names])
    write_atomically(note(goal, "copied"), join_paths(known), sync=True)
    partial = root.with_name(f".{root.name}.partial")
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        partial.unlink(missing_ok=True)
        shutil.copy2(source / name, partial, follow_symlinks=False)
        partial.replace(root / name)


def _matching(source: Path, patterns: Sequence[str]) -> list[str]:
    """Git lists them, so no link is followed and nothing tracked or merely untracked is taken."""
    asked = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--")
    specs = [spec for pattern in patterns for spec in _pathspecs(pattern)]
    return split_paths(git(source, *asked, *specs, env={"GIT_LITERAL_PATHSPECS": "0"}))


def _pathspecs(pattern: str) -> Iterator[str]:
    path = PurePosixPath(pattern)
    if path.is_absolute() or not path.parts or {"..", ".git"} & set(path.parts) or "\0" in pattern:
        fix = "name ignored files relative to its root, without `..`"
        raise GitError(f"copy: {pattern!r} is not inside the checkout; {fix}")
    yield f":(glob){path}"
    yield f":(glob){path}/**"


def _may_copy(name: str, source: Path, root: Path, home: Path) -> bool:
    is_repository = name.endswith("/")
    if is_repository or (home.is_relative_to(source) and (source / name).is_relative_to(home)):
        return False
    folder = (root / name).parent
    return not os.path.lexists(root / name) and Path(os.path.realpath(folder)) == folder


def _ignored_among(root: Path, names: Sequence[str]) -> list[str]:
    asked, given = ("check-ignore", "-z", "--stdin"), join_paths(f"./{name}" for name in names)
    try:
        found = git(root, *asked, stdin=given, env={"GIT_LITERAL_PATHSPECS": "0"})
    except GitError as error:
        if str(error).endswith(": "):  # it exits with 1, silently, when none is ignored
            return []
        raise
    return [name.removeprefix("./") for name in split_paths(found)]


def withdraw_exposed(goal: Goal, root: Path) -> None:
    """Move out each copy that is no longer ignored, since a later run would take it for work."""
    if not (copied := set(noted_paths(goal, "copied"))):
        return
    staged = ("diff-index", "--cached", "-z", "--name-only", "--diff-filter=A", "HEAD", "--")
    if forced := copied.intersection(split_paths(git(root, *staged))):
        git(root, "update-index", "--force-remove", "-z", "--stdin", stdin=join_paths(forced))
    for name in copied.intersection(untracked(root)):
        aside = note(goal, "withdrawn") / name
        aside.parent.mkdir(parents=True, exist_ok=True)
        with suppress(FileNotFoundError):
            aside.unlink()
        shutil.move(root / name, aside)


def refuse_committed_copies(goal: Goal, commit: str, target: str) -> None:
    if not (copied := set(noted_paths(goal, "copied"))):
        return
    added = changed_between(goal, fork_point(goal, commit, target), commit, "--diff-filter=A")
    if names := sorted(copied.intersection(added)):
        said = f"{goal.branch} has committed {listing(names)}, which `copy` brought along"
        raise GitError(f"{said}; take that out of the branch's commits, or cancel the goal")
