"""Git that changes the user's repository: with their settings, identity and hooks."""

import os
from collections.abc import Mapping
from contextvars import ContextVar
from pathlib import Path

from agister.common.advice import git_command
from agister.common.processes.blocking import run_child
from agister.common.secrets.redactor import Redactor
from agister.common.text import one_line
from agister.worktree.git import REDIRECTS, GitError, GitMissing, line, split_paths

GIT_TIMEOUT = 1800.0  # seconds for one command: a checkout may have to fetch large files
# Not only a commit runs hooks: moving a ref runs reference-transaction, and writing the index
# runs post-index-change.
_RUN_HOOKS = {
    *("commit", "hook", "branch", "update-ref", "worktree", "fetch", "reset", "cherry-pick"),
    *("add", "read-tree", "write-tree", "update-index", "checkout-index", "agister-forward"),
    "push",
}
# Git inherits these locks, so one that outlives its parent still keeps the next caller waiting.
HELD_LOCKS: ContextVar[tuple[int, ...]] = ContextVar("HELD_LOCKS", default=())


class GitFailed(GitError):
    """Git exited with `code`. `output` is what it and its hooks printed, without secrets."""

    def __init__(self, command: str, directory: Path, code: int, printed: bytes) -> None:
        self.code = code
        self.output = Redactor(os.environ).redact_all(printed.decode(errors="replace"))
        super().__init__(f"git {command} failed in {directory}: {one_line(self.output, 600)}")


def git(
    directory: Path,
    *arguments: str,
    stdin: bytes = b"",
    env: Mapping[str, str] | None = None,
    config: Mapping[str, str] | None = None,
    timeout: float = GIT_TIMEOUT,
    critical: bool = False,
) -> bytes:
    """Run git in the user's own environment, which its hooks and filters inherit.

    Raises GitError, or Stopped. A `critical` command may finish after a stop request or a kill.
    """
    inherited = {name: value for name, value in os.environ.items() if name not in REDIRECTS}
    settings = [word for item in (config or {}).items() for word in ("-c", "=".join(item))]
    try:
        done = run_child(
            ["git", "-C", str(directory), *settings, *arguments],
            env={**inherited, **(env or {})},
            name=f"git {arguments[0]}",
            stdin=stdin,
            pass_fds=HELD_LOCKS.get(),
            timeout=timeout,
            runs_hooks=arguments[0] in _RUN_HOOKS,
            critical=critical,
        )
    except FileNotFoundError:
        raise GitMissing() from None
    if done.returncode:
        raise GitFailed(arguments[0], directory, done.returncode, done.stderr + done.stdout)
    return done.stdout


def git_path(root: Path, name: str) -> Path:
    """Return where git keeps `name`, such as hooks or index, for this worktree."""
    return Path(os.path.normpath(root / line(git(root, "rev-parse", "--git-path", name))))


def head_of(directory: Path) -> str:
    return line(git(directory, "rev-parse", "--verify", "HEAD"))


def branch_of(directory: Path) -> str:
    """Return the current branch, or an empty string if HEAD is detached."""
    return line(git(directory, "branch", "--show-current"))


def require_identity(directory: Path) -> None:
    """Raise unless git knows who commits, so that no uncommittable work is paid for."""
    try:
        for who in ("AUTHOR", "COMMITTER"):
            git(directory, "var", f"GIT_{who}_IDENT")
    except GitError:
        name = git_command(directory, "config", "user.name", "NAME")
        email = git_command(directory, "config", "user.email", "ADDRESS")
        fix = f"set user.name and user.email with `{name}` and `{email}`"
        raise GitError(f"git does not know who commits in {directory}", fix) from None


def uncommitted(root: Path) -> list[str]:
    """List each path that is changed, staged or untracked."""
    arguments = ("status", "--porcelain", "-z", "--untracked-files=all", "--no-renames")
    status = git(root, *arguments, env={"GIT_OPTIONAL_LOCKS": "0"})
    return [entry[3:] for entry in split_paths(status)]


def untracked(root: Path) -> list[str]:
    """List the untracked paths that are not ignored. A nested repository ends in a slash."""
    return split_paths(git(root, "ls-files", "-z", "--others", "--exclude-standard"))
