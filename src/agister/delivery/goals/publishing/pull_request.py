"""Find, open and update the one pull request of a goal."""

from pathlib import Path

from agister.common.advice import agister_command
from agister.delivery.forge.interface import Forge, ForgeError, ForgeUnavailable, RateLimited
from agister.delivery.forge.model import PullRequest
from agister.delivery.goals.git import remote
from agister.delivery.goals.model import Goal, Publication
from agister.delivery.goals.publishing.body import Description, is_about
from agister.delivery.goals.publishing.push import require_own_tip


class NotOpen(ForgeError):
    """The goal's pull request is merged or closed."""


def own_pull_request(forge: Forge, goal: Goal, publication: Publication) -> PullRequest | None:
    """Return the goal's pull request, if it has one. Raises if another has its branch."""
    if publication.number is None:
        return find_pull_request(forge, goal)
    return forge.pull_request(publication.number)


def not_open(goal: Goal, found: PullRequest) -> NotOpen:
    sync = agister_command("goals", "sync", goal.goal_id)
    fixes = [f"`{sync}` ends the goal", *(["reopen it"] if found.state == "closed" else [])]
    return NotOpen(f"{found.url} is {found.state}, so nothing was pushed", *fixes)


def find_pull_request(forge: Forge, goal: Goal) -> PullRequest | None:
    """Look for one whose number was never stored, or that the user opened for the goal by hand."""
    if not (listed := forge.pull_requests_from(goal.branch)):
        return None
    login, commits = forge.login().casefold(), {each.commit for each in goal.rounds}
    own = [
        each
        for each in listed
        if each.author.casefold() == login
        and (is_about(each.body, goal) or (each.base == goal.target and each.head in commits))
    ]
    if is_open := [each for each in listed if each.state == "open"]:
        if found := next((each for each in is_open if each in own), None):
            return found
        cause = f"{is_open[0].url} is open from {goal.branch}, and is not this goal's"
        raise ForgeError(cause, "have it closed", "cancel the goal and add it with another branch")
    return next(iter(own), None)


def put_pull_request(
    forge: Forge, goal: Goal, found: PullRequest | None, description: Description
) -> tuple[PullRequest, str | None]:
    """Open it or bring its body up to date. Also return which was done, if either."""
    if found is None:
        return _open(forge, goal, description), "opened"
    found = forge.pull_request(found.number)  # a push can be slow, and people edit meanwhile
    body = description.updated(found.body)
    if body.split() == found.body.split():
        return found, None
    forge.set_body(found.number, body)
    return found, "updated"


def _open(forge: Forge, goal: Goal, description: Description) -> PullRequest:
    try:
        return forge.open_draft(goal.branch, goal.target, description.title, description.new())
    except RateLimited:
        raise
    except ForgeError as error:
        if found := find_pull_request(forge, goal):  # only the answer was lost
            return found
        if not isinstance(error, ForgeUnavailable):
            _require_branch_in_project(goal)
        if error.http_status == 422:  # as where a repository has no drafts
            fix = f"open one from {goal.branch} by hand and publish again, which takes it over"
            raise ForgeError(error.cause, fix) from None
        raise


def _require_branch_in_project(goal: Goal) -> None:
    assert goal.publication
    name = goal.publication.remote
    if remote.remote_tip(Path(goal.repository), name, f"refs/heads/{goal.branch}") is None:
        require_own_tip(goal, goal.publication, goal.round.commit or "")  # raises if it was deleted
        cause = f"{goal.branch} was pushed to the push URL of {name}, which is another repository"
        raise ForgeError(cause, "open the pull request from there by hand")
