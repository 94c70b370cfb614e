"""Read what a push would send, from git's pre-push hook or from pre-commit's variables."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from agister.common.errors import AgisterError
from agister.common.text import one_line
from agister.guards.commits.history import Tip, branch_of_ref, current_branch
from agister.guards.commits.names import is_agents_branch
from agister.settings.formats.guards.commits import CommitGuard
from agister.worktree.git import Repository, git, line


class Update(NamedTuple):
    local_ref: str
    new: str
    remote_ref: str
    old: str


def updates_in_lines(text: str) -> list[Update]:
    updates = []
    for row in filter(str.strip, text.split("\n")):
        fields = row.strip().rsplit(" ", 3)  # the first is as it was typed, and may have spaces
        if len(fields) != len(Update._fields):
            cause = f"{one_line(row, 80)!r} is not a line that git gives to a pre-push hook"
            raise AgisterError(cause, "pass the hook's stdin on unchanged")
        updates.append(Update(*fields))
    return updates


def updates_in_variables(env: Mapping[str, str]) -> list[Update]:
    """pre-commit uses up stdin, and names one ref. For a whole history it names no commits."""
    local, remote = (env.get(f"PRE_COMMIT_{side}_BRANCH") for side in ("LOCAL", "REMOTE"))
    if not (local and remote):
        return []
    new, old = (env.get(f"PRE_COMMIT_{end}_REF") for end in ("TO", "FROM"))
    return [Update(local, new or local, remote, old or "")]


def pushed_tips(
    repository: Repository, rules: CommitGuard, updates: Iterable[Update], remote: str
) -> list[Tip]:
    """Pick the updates from or to an agent's branch. What the remote has is not looked at again."""
    root, tips = repository.root, []
    for local_ref, new, remote_ref, old in updates:
        if not remote_ref.startswith("refs/heads/") or not new.strip("0"):  # a tag, or a deletion
            continue
        own_ref = f"refs/heads/{current_branch(root)}" if local_ref == "HEAD" else local_ref
        names = map(branch_of_ref, (remote_ref, own_ref))
        if branch := next((name for name in names if is_agents_branch(rules, name)), None):
            known = filter(None, (repository.commit(old), *_tips_on(repository, remote)))
            tips.append(Tip(branch, repository.require_commit(new), tuple(known), own_ref))
    return tips


def _tips_on(repository: Repository, remote: str) -> list[str]:
    """List what is known to be on the remote. For a URL, that is what any remote has."""
    is_named = remote in line(git(repository.root, "remote")).split("\n")
    refs = f"refs/remotes/{remote}" if is_named else "refs/remotes"
    return line(git(repository.root, "for-each-ref", "--format=%(objectname)", refs)).split()
