"""Read from a remote into refs of Agister's own. The user's refs and FETCH_HEAD stay as they are.

`repository` is git's common directory.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from agister.common.advice import git_command
from agister.common.files import digest, hex_of
from agister.common.text import listing, one_line
from agister.delivery.git import GitFailed, git
from agister.delivery.goals.git.state import holding
from agister.delivery.goals.model import Goal
from agister.worktree.git import GitError, line

REMOTE_TIMEOUT = 600.0
# Git has no terminal here. These keep it and its helpers from opening a window instead.
NO_PROMPTS = {
    "GIT_TERMINAL_PROMPT": "0",
    "GCM_INTERACTIVE": "never",
    "SSH_ASKPASS_REQUIRE": "never",
}
_FETCH = (
    *("fetch", "--quiet", "--no-write-fetch-head", "--refmap=", "--no-tags", "--no-prune"),
    *("--no-recurse-submodules", "--no-auto-maintenance"),
)


class RemoteFailed(GitError):
    """The remote could not be reached, or refused. Nothing was changed."""


def remotes(repository: Path) -> list[str]:
    return line(_git(repository, "remote")).split()


def require_remote(repository: Path, remote: str) -> None:
    if remote in (known := remotes(repository)):
        return
    add = f"add it with `{git_command(_start(repository), 'remote', 'add', remote, 'URL')}`"
    fix = f"set `remote` in goals.yaml to one of {listing(known)}" if known else add
    raise GitError(f"the repository has no remote {remote!r}", fix)


def local_tip(repository: Path, ref: str) -> str | None:
    listed = line(_git(repository, "for-each-ref", "--format=%(refname) %(objectname)", ref))
    return dict(row.split(" ") for row in listed.split("\n") if row).get(ref)


def remote_refs(repository: Path, remote: str, *patterns: str) -> dict[str, str]:
    """Map the remote's refs whose names end like a pattern to their commits."""
    rows = line(_ask(repository, remote, "ls-remote", "--", remote, *patterns)).split("\n")
    return {ref: commit for commit, _, ref in (row.partition("\t") for row in rows) if ref}


def remote_tip(repository: Path, remote: str, ref: str) -> str | None:
    """Return the commit of a full ref on the remote, or None if it has no such ref."""
    return remote_refs(repository, remote, ref).get(ref)


def default_branch(repository: Path, remote: str) -> str | None:
    listed = line(_ask(repository, remote, "ls-remote", "--symref", "--", remote, "HEAD"))
    for row in listed.split("\n"):
        if row.startswith("ref: refs/heads/") and row.endswith("\tHEAD"):
            return row.removeprefix("ref: refs/heads/").removesuffix("\tHEAD")
    return None


def fetch_ref(repository: Path, remote: str, ref: str) -> str | None:
    """Fetch a full ref, such as refs/pull/7/head. Return its commit, or None if there is none."""
    into = _copy_of(remote, ref)
    with _alone(repository, into):
        try:
            _ask(repository, remote, *_FETCH, "--", remote, f"+{ref}:{into}")
        except RemoteFailed:
            if remote_tip(repository, remote, ref) is None:
                return None
            raise
        return local_tip(repository, into)


def fetch_branch(repository: Path, remote: str, branch: str) -> str | None:
    return fetch_ref(repository, remote, f"refs/heads/{branch}")


def fetch_base(goal: Goal, remote: str | None = None) -> str:
    """Fetch the goal's target, for every goal that stands on it, and return its commit."""
    remote = remote or goal.base_remote
    assert remote
    if tip := fetch_branch(Path(goal.repository), remote, goal.target):
        return tip
    raise GitError(f"{remote} has no branch {goal.target}", "push it there, or cancel the goal")


def fetched_base(goal: Goal) -> str:
    """Return the commit that the goal's target had on its remote when it was last fetched."""
    assert goal.base_remote
    copy = _copy_of(goal.base_remote, f"refs/heads/{goal.target}")
    return local_tip(Path(goal.repository), copy) or fetch_base(goal)  # someone deleted the ref


def _copy_of(remote: str, ref: str) -> str:
    """Name it by digest, as a deleted `release` would be in the way of a later `release/2`."""
    return f"refs/agister/fetched/{hex_of(digest(os.fsencode(f'{remote} {ref}')))[:20]}"


@contextmanager
def _alone(repository: Path, ref: str) -> Iterator[None]:
    with holding(repository / "agister-goals" / "fetching"):
        with suppress(NotADirectoryError):  # a reftable has no file for each ref
            (repository / f"{ref}.lock").unlink(missing_ok=True)  # a killed fetch left it
        yield


def _ask(repository: Path, remote: str, *arguments: str) -> bytes:
    try:
        return _git(repository, *arguments)
    except GitFailed as failure:
        check = git_command(_start(repository), "ls-remote", remote)
        cause = f"the remote {remote} could not be read: {one_line(failure.output, 400)}"
        raise RemoteFailed(cause, f"see that `{check}` works without a prompt") from None


def _git(repository: Path, *arguments: str) -> bytes:
    env = {"GIT_DIR": str(repository), **NO_PROMPTS}
    return git(_start(repository), *arguments, env=env, timeout=REMOTE_TIMEOUT)


def _start(repository: Path) -> Path:
    """Return the main checkout if there is one: a remote's relative path starts there."""
    return repository.parent if repository.name == ".git" else repository
