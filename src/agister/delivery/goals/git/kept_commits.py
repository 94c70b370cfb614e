"""Save the commits that only a goal's worktree knows, before its git directories are removed."""

import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from agister.delivery.git import GitFailed, git
from agister.delivery.goals.git.branch import keep_reachable
from agister.delivery.goals.git.kept_files import kept_folder
from agister.delivery.goals.model import Goal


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
    try:
        rows = _git_lines(
            module, "rev-list", "--parents", "--reflog", "--branches", "--not", "--remotes"
        )
    except GitFailed:  # a clone that was cut off
        return []
    parents = {parent for row in rows for parent in row.split()[1:]}
    return [row.split()[0] for row in rows if row.split()[0] not in parents]


def _repositories_in(folder: Path) -> Iterator[Path]:
    for parent, folders, files in os.walk(folder):
        if "HEAD" in files and "objects" in folders:
            folders[:] = [name for name in folders if name == "modules"]
            yield Path(parent)


def _git_lines(git_dir: Path, *arguments: str, stdin: str = "") -> list[str]:
    output = git(git_dir, *arguments, stdin=stdin.encode(), env={"GIT_DIR": str(git_dir)})
    return output.decode().splitlines()
