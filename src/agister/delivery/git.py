"""Git that changes the user's repository: with their settings, identity and hooks."""

import os
import subprocess
from collections.abc import Mapping, Sequence
from contextvars import ContextVar
from pathlib import Path

from agister.common.text import one_line
from agister.worktree.git import NO_GIT, REDIRECTS, GitError, join_paths, line, split_paths

_UNATTENDED = {"GIT_TERMINAL_PROMPT": "0", "GIT_EDITOR": "true", "GIT_LITERAL_PATHSPECS": "1"}
_FROM_STDIN = ("--pathspec-from-file=-", "--pathspec-file-nul")
# Git inherits these locks, so one that outlives its parent still keeps the next caller waiting.
HELD_LOCKS: ContextVar[tuple[int, ...]] = ContextVar("HELD_LOCKS", default=())


def git(
    directory: Path, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] | None = None
) -> bytes:
    """Raises GitError. It runs in a session of its own, so Ctrl-C never leaves it half done."""
    inherited = {name: value for name, value in os.environ.items() if name not in REDIRECTS}
    try:
        done = subprocess.run(
            ["git", "-C", str(directory), *arguments],
            env={**inherited, **_UNATTENDED, "LC_MESSAGES": "C", **(env or {})},
            input=stdin,
            capture_output=True,
            start_new_session=True,
            pass_fds=HELD_LOCKS.get(),
        )
    except FileNotFoundError:
        raise GitError(NO_GIT) from None
    if done.returncode:
        said = one_line((done.stderr + done.stdout).decode(errors="replace"), 600)
        raise GitError(f"git {arguments[0]} failed in {directory}: {said}")
    return done.stdout


def head_of(directory: Path) -> str:
    return line(git(directory, "rev-parse", "--verify", "HEAD"))


def branch_of(directory: Path) -> str:
    """Empty if HEAD is detached."""
    return line(git(directory, "branch", "--show-current"))


def require_identity(directory: Path) -> None:
    """Asked before any money is spent on work that could then not be committed."""
    try:
        for who in ("AUTHOR", "COMMITTER"):
            git(directory, "var", f"GIT_{who}_IDENT")
    except GitError:
        fix = "set user.name and user.email with git config"
        raise GitError(f"git does not know who commits in {directory}; {fix}") from None


def uncommitted(root: Path) -> list[str]:
    """Each path that is changed, staged or untracked."""
    asked = ("status", "--porcelain", "-z", "--untracked-files=all", "--no-renames")
    return [entry[3:] for entry in split_paths(git(root, *asked, env={"GIT_OPTIONAL_LOCKS": "0"}))]


def untracked(root: Path) -> list[str]:
    """Without what git ignores. A nested repository is named with a slash at its end."""
    return split_paths(git(root, "ls-files", "-z", "--others", "--exclude-standard"))


def commit_files(root: Path, paths: Sequence[str], message: str) -> str:
    """Commit these paths as they are on disk, and nothing else, whatever is staged."""
    folders = {name for name in paths if _is_plain_folder(root / name)}  # once files
    for how, names in (("--force-remove", folders), ("--remove", set(paths) - folders)):
        update = ("update-index", "--add", how, "--replace", "-z", "--stdin")
        git(root, *update, stdin=join_paths(sorted(names)))
    staged = split_paths(git(root, "diff-index", "--cached", "--name-only", "-z", "HEAD", "--"))
    merging = (root / line(git(root, "rev-parse", "--git-path", "MERGE_HEAD"))).exists()
    if merging or set(staged) - set(paths):
        git(root, "commit", "-q", "--only", "-m", message, *_FROM_STDIN, stdin=join_paths(paths))
    else:  # --only trips over a file that became a folder, and loses what a hook stages
        git(root, "commit", "-q", "-m", message)
    return head_of(root)


def _is_plain_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink() and not (path / ".git").exists()
