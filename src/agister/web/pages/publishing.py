"""What the pages say of publishing and of a pull request's checks. Nothing here asks a forge."""

from collections import Counter
from pathlib import Path

from agister.common.errors import AgisterError
from agister.delivery.forge.model import Check
from agister.delivery.goals.config import remote_settings
from agister.delivery.goals.git.remote import remotes
from agister.delivery.goals.publishing.publish import is_published
from agister.delivery.goals.view import Standing, are_of_another_commit

_MAX_CHECKS = 100
_STATES = ("failed", "pending", "passed", "ignored")


def remote_to_publish_to(goal: Standing, home: Path) -> str | None:
    """Return the remote that lacks the goal's candidate, if there is one."""
    if goal.publication:
        return None if is_published(goal) else goal.publication.remote
    try:
        name = goal.base_remote or remote_settings(Path(goal.directory), home).remote
        return name if name in remotes(Path(goal.repository)) else None
    except AgisterError:
        return goal.base_remote  # publishing says what is wrong


def listed_checks(goal: Standing) -> list[Check]:
    checks = goal.checks.checks if goal.checks else []
    return sorted(checks, key=lambda check: _STATES.index(check.state))[:_MAX_CHECKS]


def other_commit(goal: Standing) -> str:
    """Say whose the checks are, if they are not the candidate's."""
    assert goal.checks
    is_own = any(round.commit == goal.checks.commit for round in goal.rounds)
    return "an earlier commit" if is_own else "a commit that someone else pushed"


def checks_in_brief(goal: Standing) -> str:
    assert goal.checks
    counts = Counter[str](check.state for check in goal.checks.checks)
    words = ", ".join(f"{counts[state]} {state}" for state in _STATES if counts[state])
    return (
        f"{words}, on {other_commit(goal)}" if are_of_another_commit(goal.checks, goal) else words
    )
