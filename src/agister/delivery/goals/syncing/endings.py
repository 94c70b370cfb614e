"""End a goal whose pull request was merged or closed, even in the middle of a round."""

from collections.abc import Callable

from agister.common.text import listing
from agister.delivery.forge.model import PullRequest
from agister.delivery.goals.git.branch import is_ancestor
from agister.delivery.goals.git.remote import fetch_base
from agister.delivery.goals.model import Goal
from agister.delivery.goals.store import GoalStore
from agister.delivery.goals.transitions import FINISHED, move


def end(
    goals: GoalStore, goal: Goal, pull_request: PullRequest, say: Callable[[str], None]
) -> None:
    """Whoever has the goal's claim next removes its worktree."""
    is_merged = pull_request.state == "merged"
    merged = (pull_request.merge_commit or pull_request.head) if is_merged else None
    _end(goals, goal, merged, f"{pull_request.url} was {pull_request.state}", say)


def end_if_base_has_it(goals: GoalStore, goal: Goal, say: Callable[[str], None]) -> bool:
    """With no pull request, the only sign of a merge is that the base holds the pushed commit."""
    assert goal.publication
    remote, number = goal.publication.remote, goal.publication.round
    pushed = goal.rounds[number - 1].commit if number else None
    if not (pushed and is_ancestor(goal, pushed, fetch_base(goal, remote))):
        return False
    _end(goals, goal, pushed, f"{pushed[:12]} was merged into {remote}/{goal.target}", say)
    return True


def _end(
    goals: GoalStore, goal: Goal, merged: str | None, note: str, say: Callable[[str], None]
) -> None:
    is_merged = merged is not None
    waiting = [g for g in goals.readable() if goal.goal_id in g.after and g.status == "todo"]
    with goals.change(goal.goal_id) as goal:
        if goal.status in FINISHED:
            return
        assert goal.publication
        if goal.status != "review" or goal.round.commit != goal.publication.commit:
            note += f" without round {goal.round.number}, whose work stays on {goal.branch}"
        if waiting and not is_merged:
            note += f"; {listing(f'goal {each.goal_id}' for each in waiting)} can never start"
        goal.publication.state = "merged" if is_merged else "closed"
        goal.paused, goal.accepting, goal.error = False, False, None
        goal.merged = merged
        move(goal, "done" if is_merged else "cancelled", note)
    say(f"{goal.goal_id}  {goal.status}, round {goal.round.number}: {note}")
