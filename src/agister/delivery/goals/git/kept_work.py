"""Save the files and commits that only a goal's worktree holds, before anything removes them."""

import filecmp
import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from agister.common.files import write_atomically
from agister.delivery.git import GitFailed, git
from agister.delivery.goals.git import files
from agister.delivery.goals.git.branch import keep_reachable
from agister.delivery.goals.git.state import state_path
from agister.delivery.goals.model import Goal
from agister.worktree.checkout.file_stamps import Stamps, file_stamps
from agister.worktree.checkout.files import remove_tree

_BEFORE_SETUP = "before-setup"  # the folder with copies of what a setup may replace


def kept_folder(goal: Goal) -> Path:
    return state_path(goal, "kept")


@contextmanager
def preparing(goal: Goal, root: Path) -> Iterator[None]:
    """Record the files that the block writes. They can be made again, so are never kept."""
    written = set(written_files(goal, root))
    try:
        yield
    finally:
        stamps = {name: stamp for name, stamp in file_stamps(root).items() if name not in written}
        write_atomically(state_path(goal, "prepared"), json.dumps(stamps).encode(), sync=True)


def written_files(goal: Goal, root: Path) -> list[str]:
    """List the files that are new or changed since the worktree was prepared."""
    noted = state_path(goal, "prepared")
    prepared: Stamps = json.loads(noted.read_bytes()) if noted.exists() else {}
    stamps = file_stamps(root)
    written = {name for name, stamp in stamps.items() if prepared.get(name) != stamp}
    # If a nested repository changed, include all of it: a part would be of no use.
    nested = tuple({name[: name.index("/.git/") + 6] for name in written if "/.git/" in name})
    return sorted(written.union(name for name in stamps if name.startswith(nested)))


def keep_written(goal: Goal, root: Path, commit: str) -> None:
    """Keep what was written in the worktree, or to a withdrawn copy, and is not in `commit`."""
    _keep_replaced(goal, root)
    for folder in (root, state_path(goal, "withdrawn")):
        with files.readable_folders(folder):
            names = files.not_in_commit(folder, written_files(goal, folder), root, commit)
            keep_files(folder, names, kept_folder(goal) / "worktree")


@contextmanager
def keeping_replaced(goal: Goal, root: Path) -> Iterator[None]:
    """Keep each uncommitted file that the block changes or deletes, as a second setup may."""
    _keep_replaced(goal, root)  # of a block that was killed
    with files.readable_folders(root):
        for name in files.not_in_commit(root, written_files(goal, root), root, "HEAD"):
            # A hard link would change with a file that is written in place.
            save = files.copy_whole if os.access(root / name, os.R_OK) else files.link_or_copy
            save(root / name, state_path(goal, _BEFORE_SETUP) / name)
    try:
        yield
    finally:
        _keep_replaced(goal, root)


def _keep_replaced(goal: Goal, root: Path) -> None:
    copies = state_path(goal, _BEFORE_SETUP)
    if copies.exists():
        now = file_stamps(root)
        replaced = [name for name, stamp in file_stamps(copies).items() if now.get(name) != stamp]
        keep_files(copies, replaced, kept_folder(goal) / "worktree")
        remove_tree(copies)


def keep_files(folder: Path, names: Iterable[str], into: Path) -> None:
    """Save files under `into`, or a numbered sibling if it has another version of one."""
    for name in names:
        source = folder / name
        roots = (into.with_name(f"{into.name}-{n}") if n > 1 else into for n in count(1))
        target = next(root / name for root in roots if _may_hold(root, name, source))
        if not os.path.lexists(target):
            files.link_or_copy(source, target)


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


def keep_own_commits(goal: Goal, git_dir: Path) -> None:
    """Give a ref to each commit that only this worktree's HEAD, reflog or own refs lead to."""
    tips: set[str] = set()
    for arguments in (
        ("rev-parse", "--verify", "HEAD"),
        ("rev-list", "--walk-reflogs", "HEAD", "--"),
        ("for-each-ref", "--format=%(objectname)", "refs/worktree", "refs/rewritten"),
    ):
        with suppress(GitFailed):  # as when its branch was deleted
            tips.update(_git_lines(git_dir, *arguments))
    known = ("--branches", "--tags", "--remotes", "--glob=refs/agister")
    alone = _git_lines(git_dir, "rev-list", "--stdin", "--not", *known, stdin="\n".join(tips))
    for commit in tips.intersection(alone):
        keep_reachable(goal, commit)


def keep_submodule_commits(goal: Goal, git_dir: Path) -> None:
    """Keep each submodule's repository that has a commit which its remote lacks.

    The user's own copy of the submodule gets those commits too, since a merge may point to one.
    """
    for module in _repositories_in(git_dir / "modules"):
        with suppress(GitFailed):  # with this set, git cannot open it without its checkout
            git(module.parent, "config", f"--file={module}/config", "--unset", "core.worktree")
        if not (commits := _unpushed(module)):
            continue
        name = module.relative_to(git_dir)
        if (users := Path(goal.repository, name)).is_dir():
            specs = [f"{commit}:refs/agister/goals/{goal.goal_id}/{commit}" for commit in commits]
            with suppress(GitFailed):
                options = ("-q", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head")
                _git_lines(users, "fetch", *options, str(module), *specs)
        target = kept_folder(goal) / name.with_name(f"{name.name}-{commits[0][:12]}.git")
        ignored = shutil.ignore_patterns("*.ipc")  # a file monitor's socket
        shutil.copytree(module, target, ignore=ignored, dirs_exist_ok=True)


def _unpushed(module: Path) -> list[str]:
    """List the newest commit of each line of work that no remote branch holds."""
    unpushed = ("--reflog", "--branches", "--not", "--remotes")
    try:
        rows = _git_lines(module, "rev-list", "--parents", *unpushed)
    except GitFailed:  # a clone that was cut off
        return []
    parents = {parent for row in rows for parent in row.split()[1:]}
    return [row.split()[0] for row in rows if row.split()[0] not in parents]


def _repositories_in(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        if "HEAD" in names and "objects" in folders:
            folders[:] = [name for name in folders if name == "modules"]
            yield Path(parent)


def _git_lines(git_dir: Path, *arguments: str, stdin: str = "") -> list[str]:
    output = git(git_dir, *arguments, stdin=stdin.encode(), env={"GIT_DIR": str(git_dir)})
    return output.decode().splitlines()
