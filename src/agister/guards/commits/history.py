"""Read from git who commits, and which commits are a branch's own."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from agister.guards.commits.names import is_agents_branch
from agister.settings.formats.guards.commits import CommitGuard
from agister.worktree.git import GitError, git, line

# CI checks out a commit, and names its branch in one of these.
_CI_BRANCHES = (
    *("GITHUB_HEAD_REF", "GITHUB_REF_NAME"),
    *("CI_MERGE_REQUEST_SOURCE_BRANCH_NAME", "CI_COMMIT_BRANCH"),
)
_FETCHED = "refs/agister/fetched"  # a goal keeps the remote's base here
_PULL_REQUEST_REF = re.compile(r"refs/remotes/(?:[^/]+/)?(?:pull|pr|merge-requests)/\d+(?:/\w+)?")


class Identity(Struct, frozen=True):
    name: str
    address: str


class Commit(Struct, frozen=True):
    commit: str
    parents: list[str]
    author: Identity
    committer: Identity
    subject: str


class Tip(NamedTuple):
    """The end of an agent's branch, and commits whose history is not to be looked at."""

    branch: str
    commit: str
    known: tuple[str, ...] = ()
    own_ref: str = ""  # the local branch, which a push may give another name


def current_branch(root: Path) -> str:
    return line(git(root, "branch", "--show-current"))


def branch_in_ci() -> str:
    return next(filter(None, map(os.environ.get, _CI_BRANCHES)), "")


def branch_of_ref(ref: str) -> str:
    """Return the branch that a full ref names, without its remote. Empty for any other ref."""
    found = re.fullmatch(r"refs/(?:heads|remotes/[^/]+)/(.+)", ref)
    return found[1] if found else ""


def identity_of(root: Path, role: str) -> Identity | None:
    """Return the `author` or `committer` of the next commit, after settings and variables."""
    try:
        ident = git(root, "var", f"GIT_{role.upper()}_IDENT").decode(errors="replace")
    except GitError as error:
        if error.code is None:
            raise
        return None
    name, _, rest = ident.partition(" <")
    return Identity(name, rest.partition(">")[0])


def finds_key_by_name(root: Path) -> bool:
    """With no key set, git asks GnuPG for the committer's by name, and an agent has none."""

    def setting(name: str) -> str:
        return line(git(root, "config", "--default=", "--get", name))

    return not setting("user.signingKey") and setting("gpg.format") != "ssh"


def base_commits(root: Path, rules: CommitGuard, tip: Tip, *options: str) -> list[str]:
    """List the tips of all branches that are no agent's. Git does not record which is the base."""
    form = "--format=%(objectname) %(refname) %(symref)"
    listed = git(root, "for-each-ref", form, *options, "refs/heads", "refs/remotes", _FETCHED)
    rows = (row.split(" ") for row in line(listed).split("\n") if row)
    return [
        commit
        for commit, ref, leads_to in rows
        if not (leads_to or ref == tip.own_ref or _PULL_REQUEST_REF.fullmatch(ref))
        and branch_of_ref(ref) != tip.branch
        and not is_agents_branch(rules, branch_of_ref(ref))
    ]


def commits_of(root: Path, commit: str, without: Iterable[str]) -> list[Commit]:
    """List them oldest first, with the names that they store: a mailmap could hide a person."""
    revisions = "".join(f"{each}\n" for each in (commit, *(f"^{each}" for each in without)))
    form = "--format=%H%x00%P%x00%an%x00%ae%x00%cn%x00%ce%x00%s"
    options = ("--no-commit-header", "--encoding=UTF-8", "--topo-order", "--reverse", form)
    listed = git(root, "rev-list", *options, "--stdin", stdin=revisions.encode())
    rows = (row.split("\0") for row in listed.decode(errors="replace").split("\n") if row)
    return [
        Commit(row[0], row[1].split(), Identity(*row[2:4]), Identity(*row[4:6]), row[6])
        for row in rows
    ]


def start_of(root: Path, commits: list[Commit]) -> str | None:
    """Return the one commit after which exactly these come, if there is one."""
    parents = {parent for each in commits for parent in each.parents}
    outside = sorted(parents - {each.commit for each in commits})
    if len(outside) > 1:
        outside = line(git(root, "merge-base", "--independent", *outside)).split()
    return outside[0] if len(outside) == 1 else None
