"""Push one commit to one branch, with a lease on what the goal last knew to be there."""

from collections.abc import Callable
from pathlib import Path

from agister.common.advice import agister_command, git_command
from agister.common.processes.blocking import Stopped
from agister.common.text import one_line
from agister.delivery.git import GIT_TIMEOUT, GitFailed, git
from agister.delivery.goals.git import branch, remote
from agister.delivery.goals.git.candidate import missing_hooks
from agister.delivery.goals.git.state import locked
from agister.delivery.goals.model import Goal, Publication
from agister.delivery.goals.publishing.hook_edits import expect_hook_edits, set_hook_edits_aside
from agister.worktree.git import GitError, line

_OUTPUT_TAIL = 1500
_ONE_REF = ("--no-follow-tags", "--recurse-submodules=check")


class BranchMoved(GitError):
    """The remote's branch is not where the goal left it."""


class PushRefused(GitError):
    """A hook or the remote said no, and the branch is as it was."""


def require_own_tip(goal: Goal, publication: Publication, commit: str) -> str | None:
    """Return the tip of the remote's branch. Raises unless `commit` may take its place."""
    tip, where = _tip(goal, publication), f"{publication.remote}/{goal.branch}"
    root, sync = Path(goal.directory), agister_command("goals", "sync", goal.goal_id)
    if tip == commit or (tip is None and publication.commit is None):
        return tip
    if tip is None:
        refspec = f"{publication.commit}:refs/heads/{goal.branch}"
        restore = git_command(root, "push", publication.remote, refspec)
        raise BranchMoved(f"{where} was deleted", f"`{restore}` puts it back", "cancel the goal")
    if publication.commit is None and tip not in (each.commit for each in goal.rounds):
        cause = f"{where} exists already, with a commit that the goal did not make ({tip[:12]})"
        fix = "have its owner rename or delete it"
        raise BranchMoved(cause, fix, "cancel the goal and add it again with another branch")
    if publication.commit and tip not in (publication.commit, publication.pushing):
        cause = f"someone has moved {where} to {tip[:12]}, so nothing was pushed"
        raise BranchMoved(cause, f"`{sync}` follows it, and builds later rounds on that")
    own = {*publication.made, *(each.commit for each in goal.rounds if not publication.commit)}
    if lost := [each for each in _commits(goal, tip, commit) if each not in own]:
        cause = f"the candidate lacks {lost[0][:12]} of {where}, which the goal did not make"
        reason = f"Run git merge {tip} and keep the work of both sides."
        decline = agister_command("goals", "decline", goal.goal_id, "--reason", reason)
        raise GitError(cause, f"`{decline}` takes it back in")
    return tip


def new_commits(goal: Goal, base: str, tip: str | None) -> list[str]:
    """List the goal's own commits that a push of its candidate would add to the remote."""
    assert goal.round.commit
    return _commits(goal, goal.round.commit, base, tip, goal.round.base)


def push(
    goal: Goal, publication: Publication, commit: str, say: Callable[[str], None]
) -> str | None:
    """Push as a person would, through their pre-push hook, but nothing beside that one ref.

    If the remote has further push URLs and one of them refused, return what it said.
    """
    name, ref = publication.remote, f"refs/heads/{goal.branch}"
    # A hook tests the files around it, so it runs where they are the commit's.
    root = goal.root if goal.worktree and goal.root.exists() else Path(goal.directory)
    config = {f"remote.{name}.mirror": "false", "push.pushOption": ""}  # an option can merge
    if hooks := missing_hooks(goal, root):
        config["core.hooksPath"] = str(hooks)
    url = _url(goal, name, "--push")
    lease, refspec = f"--force-with-lease={ref}:{publication.commit or ''}", f"{commit}:{ref}"
    arguments = (
        *("push", "--porcelain", *_ONE_REF),
        *(lease, "--", _absolute(goal, url) or name, refspec),
    )
    again = agister_command("goals", "publish", goal.goal_id)
    try:
        with locked(goal):
            expect_hook_edits(goal, commit)
            git(root, *arguments, env=remote.NO_PROMPTS, config=config, timeout=GIT_TIMEOUT)
    except Stopped as stopped:
        raise Stopped(stopped.kind, stopped.cause, f"`{again}` finishes it") from None
    except GitFailed as failure:
        has_edited = set_hook_edits_aside(goal, say)
        tip = require_own_tip(goal, publication, commit)
        printed = one_line(failure.output[-_OUTPUT_TAIL:], _OUTPUT_TAIL)
        if tip != commit:
            cause = f"the push to {name}/{goal.branch} was refused: {printed}"
            fix = f"put that right and run `{again}`"
            if has_edited:  # a formatter that refuses would do so each time
                by_hand = git_command(
                    Path(goal.directory), "push", "--no-verify", *_ONE_REF, lease, name, refspec
                )
                fix += f"; if only the hook's edits are in the way, run `{by_hand}` first"
            raise PushRefused(cause, fix, "decline the goal, if its work must change") from None
        if "\n" in _url(goal, name, "--push", "--all"):  # otherwise only the answer was lost
            return f"another push URL of {name} may not have it: {printed}"
    set_hook_edits_aside(goal, say)
    return None


def _tip(goal: Goal, publication: Publication) -> str | None:
    """Ask where pushes go, which `pushurl` and `pushInsteadOf` can make another place."""
    name = publication.remote
    url = _url(goal, name, "--push")
    place = name if url == _url(goal, name) else url
    try:
        return remote.remote_tip(Path(goal.repository), place, f"refs/heads/{goal.branch}")
    except remote.RemoteFailed as failure:
        if place == name:
            raise
        said = failure.cause.partition(" could not be read: ")[2]  # the URL may hold a token
        cause = f"the push URL of {name} could not be read: {said}"
        raise remote.RemoteFailed(cause, "see that git reaches it without a prompt") from None


def _url(goal: Goal, name: str, *options: str) -> str:
    return line(branch.shared_git(goal, "remote", "get-url", *options, "--", name))


def _absolute(goal: Goal, url: str) -> str | None:
    """Resolve a relative path, which starts at the main checkout and not at the goal's."""
    if ":" in url or url.startswith(("/", "~")):
        return None
    repository = Path(goal.repository)
    return str((repository.parent if repository.name == ".git" else repository) / url)


def _commits(goal: Goal, tip: str, *without: str | None) -> list[str]:
    others = (f"^{each}" for each in without if each)
    return line(branch.shared_git(goal, "rev-list", tip, *others, "--")).split()
