"""`--settings-from`: read settings from a commit, so that a change cannot pick its own judge."""

import os
from collections.abc import Iterable
from pathlib import Path

from agister.common.errors import RunError
from agister.plan.resolved import ResolvedAgent
from agister.worktree.commit_files import CommitPath
from agister.worktree.git import GitError, Repository


def committed_root(repository: Repository | None, revision: str, directory: Path) -> CommitPath:
    """Return the worktree's root as that revision has it."""
    if repository is None:
        cause = f"reading settings from a commit needs a git worktree, and {directory} is in none"
        raise GitError(cause, field="settings_from")
    return CommitPath(repository.root, repository.require_commit(revision))


def check_agents(profiles: Iterable[ResolvedAgent], repository: Repository, revision: str) -> None:
    """Refuse an agent whose script differs from that revision's."""
    for profile in profiles:
        check_command(f"agent {profile.name}", profile.command, repository, revision)


def check_command(
    subject: str, command: tuple[str, ...], repository: Repository, revision: str, cwd: str = "."
) -> None:
    """Refuse a command that names a file which differs from that revision's."""
    committed = committed_root(repository, revision, repository.root)
    for name in _paths_named(command, repository.root, cwd):
        was = (committed / name).read_bytes() if (committed / name).is_file() else None
        if repository.file_differs(name, was):
            cause = f"{subject} runs {name}, which is not as it is in {revision}"
            fix = "have the agent run a copy outside the worktree"
            raise RunError("worktree", cause, fix, field="settings_from")


def _paths_named(command: tuple[str, ...], root: Path, cwd: str) -> list[str]:
    """List the worktree's paths that a word, or the value of a `--flag=value`, could name."""
    words = command if os.sep in command[0] else command[1:]  # a bare program comes from PATH
    texts = [*words, *(word.partition("=")[2] for word in words)]
    paths = [
        Path(resolve(root / cwd / text))
        for text in texts
        if text and "\0" not in text
        for resolve in (os.path.normpath, os.path.realpath)
    ]
    return [*dict.fromkeys(str(p.relative_to(root)) for p in paths if root in p.parents)]
