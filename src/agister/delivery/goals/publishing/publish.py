"""Publish a goal. Each step stores its intent first, so doing it again finishes it."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from agister.common.advice import agister_command, git_command
from agister.common.errors import AgisterError, RunError
from agister.common.exact_text import readable
from agister.common.processes.blocking import raise_if_told_to_stop, stopping_when
from agister.common.text import count, listing, one_line
from agister.delivery.forge.address import project_of_remote
from agister.delivery.forge.connect import forge_for
from agister.delivery.git import GitFailed
from agister.delivery.goals.actions import WrongStatus
from agister.delivery.goals.config import remote_settings
from agister.delivery.goals.git import branch, remote
from agister.delivery.goals.git.ignored_files import refuse_committed_copies
from agister.delivery.goals.git.merge import require_judged
from agister.delivery.goals.model import Goal, Publication
from agister.delivery.goals.publishing.body import Description
from agister.delivery.goals.publishing.history import messages_to_call_out, refuse_secrets
from agister.delivery.goals.publishing.hook_edits import set_hook_edits_aside
from agister.delivery.goals.publishing.notice import changes_to_call_out
from agister.delivery.goals.publishing.pull_request import (
    not_open,
    own_pull_request,
    put_pull_request,
)
from agister.delivery.goals.publishing.push import PushRefused, new_commits, push, require_own_tip
from agister.delivery.goals.store import GoalStore
from agister.delivery.goals.transitions import forget_refusal
from agister.delivery.goals.worker_state import POLL
from agister.delivery.stop_signals import StopSignals
from agister.worktree.git import GitError, line


def is_published(goal: Goal) -> bool:
    """Whether its candidate is pushed and, on a forge, described in its pull request."""
    return goal.publication is not None and goal.publication.round == goal.round.number


def claim_and_publish(
    home: Path, name: str, say: Callable[[str], None], allow_unpushed: bool, seen: str | None = None
) -> Goal:
    """Publish as the whole work of this process. It waits while another has the goal."""
    goals, signals = GoalStore(home), StopSignals()
    goal_id = goals.find(name)
    with stopping_when(lambda: signals.reason is not None):
        while True:
            _require_review(goals.read(goal_id))
            with goals.claim(goal_id) as is_mine:
                if is_mine:
                    return publish(goals, goal_id, say, allow_unpushed=allow_unpushed, seen=seen)
            raise_if_told_to_stop()
            time.sleep(POLL)


def publish(
    goals: GoalStore,
    goal_id: str,
    say: Callable[[str], None],
    *,
    allow_unpushed: bool = False,
    seen: str | None = None,
) -> Goal:
    """Push the judged commit, and open or update the pull request. The caller holds the claim."""
    goal = goals.read(goal_id)
    require_publishable(goal, seen)
    notices: list[str] = []

    def call_out(line: str) -> None:
        notices.append(readable(line.removeprefix(goal_id).strip()))
        say(line)

    set_hook_edits_aside(goal, call_out)  # of a push that was cut off
    commit = _judged_commit(goal)
    publication = _publication_for(goal, goals.home)
    forge = forge_for(publication.project) if publication.project else None
    found = own_pull_request(forge, goal, publication) if forge else None
    if found:
        with _storing(goals, goal, publication) as stored:
            stored.number, stored.url = found.number, found.url
        if found.state != "open":
            raise not_open(goal, found)
    base = _fetched_base(goal, publication.remote)
    _require_shared_history(goal, publication.remote, base, commit)
    tip = require_own_tip(goal, publication, commit)
    made = new_commits(goal, base, publication.commit)
    if tip != commit:
        _require_own_work(goal, commit, base, tip, allow_unpushed)
        refuse_secrets(goal, commit, made, tip)
    called_out = changes_to_call_out(goal, base, commit)
    for kind, names in called_out.items():
        call_out(f"{goal_id}  changes {kind}: {one_line(listing(names))}")
    in_messages = messages_to_call_out(goal, base, commit)
    for kind, names in in_messages.items():
        call_out(f"{goal_id}  has {kind}: {one_line(listing(names))}")
    if _judged_commit(goals.read(goal_id)) != commit:  # the forge may have been slow
        raise WrongStatus(goal, "it has a new candidate, so look at it again")
    with _storing(goals, goal, publication) as stored:
        stored.commit, stored.pushing = tip, commit if tip != commit else None
        stored.made += [each for each in made if each not in stored.made]
    if tip != commit:
        problem = _push(goals, goal, stored, commit, call_out)
        say(f"{goal_id}  pushed {commit[:12]} to {publication.remote}/{goal.branch}")
        if problem:
            call_out(f"{goal_id}  {problem}")
    if forge:
        description = Description(goal, goals.home, forge, base, called_out | in_messages)
        found, action = put_pull_request(forge, goal, found, description)
        if action:
            say(f"{goal_id}  {action} {found.url}")
        if description.problem:
            call_out(f"{goal_id}  {description.problem}")
    with _storing(goals, goal, publication) as stored:
        stored.round, stored.notices = goal.round.number, notices
        if found:
            stored.number, stored.url, stored.state = found.number, found.url, "open"
    with goals.change(goal_id) as goal:
        forget_refusal(goal, "publish", "sync")
    return goal


def require_publishable(goal: Goal, seen: str | None) -> None:
    """Raise unless the goal is in review, and `seen`, if given, is its whole candidate."""
    _require_review(goal)
    if seen is not None and seen != goal.round.commit:
        cause = f"the candidate is {goal.round.commit}, not {one_line(seen, 64)!r}"
        fix = "look at it before you publish it"
        raise AgisterError(cause, fix, field="commit", category="conflict")


@contextmanager
def _storing(goals: GoalStore, goal: Goal, first: Publication) -> Iterator[Publication]:
    """Change the goal's stored publication, which is `first` if it has none."""
    with goals.change(goal.goal_id) as stored:
        goal.publication = stored.publication = stored.publication or first
        stored.publication.project = first.project
        yield stored.publication


def _push(
    goals: GoalStore, goal: Goal, publication: Publication, commit: str, say: Callable[[str], None]
) -> str | None:
    try:
        problem = push(goal, publication, commit, say)
    except PushRefused:
        if publication.commit is None:  # nothing is out, so it is a local goal again
            with goals.change(goal.goal_id) as local:
                local.publication = None
        raise
    with _storing(goals, goal, publication) as stored:
        stored.commit, stored.pushing = commit, None
    return problem


def _require_review(goal: Goal) -> None:
    if goal.status != "review":
        raise WrongStatus(goal, "only a goal in review can be published")
    if goal.accepting:
        raise WrongStatus(goal, f"it is accepted, and about to be merged into {goal.target}")


def _judged_commit(goal: Goal) -> str:
    _require_review(goal)
    require_judged(goal)
    if goal.round.verify_only:
        cause = f"the tip of {goal.branch} was verified again, and not judged again"
        raise RunError("candidate", cause, "decline the goal, to have it judged again")
    assert goal.round.commit
    return goal.round.commit


def _publication_for(goal: Goal, home: Path) -> Publication:
    """Once pushed, a goal stays with its remote. Until it has a pull request, it may get one."""
    settings, repository = remote_settings(Path(goal.directory), home), Path(goal.repository)
    publication = goal.publication or Publication(
        remote=goal.base_remote or settings.remote, max_rounds=settings.max_sync_rounds
    )
    remote.require_remote(repository, publication.remote)
    if publication.number is None:
        publication.project = project_of_remote(repository, publication.remote, settings.forge)
    return publication


def _fetched_base(goal: Goal, name: str) -> str:
    if goal.branch in (goal.target, remote.default_branch(Path(goal.repository), name)):
        cause = f"{goal.branch} is the base or the default branch of {name}, so it is not pushed to"
        raise GitError(cause, "cancel the goal, and add it again with another branch")
    return remote.fetch_base(goal, name)


def _require_shared_history(goal: Goal, name: str, base: str, commit: str) -> None:
    try:
        branch.shared_git(goal, "merge-base", base, commit)
    except GitFailed:
        cause = f"{goal.branch} and the remote's {goal.target} have no commit in common"
        if line(branch.shared_git(goal, "rev-parse", "--is-shallow-repository")) != "true":
            raise GitError(cause, "cancel the goal, and add it again with `--base`") from None
        deepen = git_command(Path(goal.directory), "fetch", "--unshallow", name)
        raise GitError(f"{cause} in this shallow clone", f"`{deepen}` fetches the rest") from None


def _require_own_work(
    goal: Goal, commit: str, base: str, tip: str | None, allow_unpushed: bool
) -> None:
    """Raise if the push would add nothing, or would make public what the user has kept local."""
    if tip is None and branch.is_ancestor(goal, commit, base):
        cancel = agister_command("goals", "cancel", goal.goal_id)
        cause = f"the remote's {goal.target} already has {commit[:12]}"
        raise GitError(cause, f"nothing is left to publish, and `{cancel}` ends the goal")
    refuse_committed_copies(goal, commit, base)
    local = filter(None, (goal.round.base, branch.tip_of(goal, goal.target)))
    public = [f"^{each}" for each in (base, tip) if each]
    outgoing = set(line(branch.shared_git(goal, "rev-list", commit, *public, "--")).split())
    listed = ("rev-list", "--no-commit-header", "--format=%H %s", *local, *public, "--")
    rows = (row.partition(" ") for row in line(branch.shared_git(goal, *listed)).split("\n"))
    carried = [f"{id[:7]} {one_line(subject, 60)}" for id, _, subject in rows if id in outgoing]
    if carried and not allow_unpushed:
        anyway = agister_command("goals", "publish", goal.goal_id, "--allow-unpushed")
        raise AgisterError(
            f"goal {goal.goal_id} stands on {count(len(carried), 'commit')} that the remote's"
            f" {goal.target} lacks ({listing(carried, 3)})",
            f"push {goal.target} first",
            f"put them in the pull request too with `{anyway}`",
            field="allow_unpushed",
            category="conflict",
        )
