"""End a goal whose pull request was merged or closed, even in the middle of a round."""

from collections.abc import Callable
from pathlib import Path

from agister.common.text import listing
from agister.delivery.forge.model import PullRequest
from agister.delivery.goals.git import branch
from agister.delivery.goals.git.remote import fetch_branch
from agister.delivery.goals.model import Goal
from agister.delivery.goals.store import GoalStore
from agister.delivery.goals.transitions import FINISHED, move


def end(
    goals: GoalStore, goal: Goal, pull_request: PullRequest, say: Callable[[str], None]
) -> None:
    """Whoever has the goal's claim next removes its worktree."""
    is_merged = pull_request.state == "merged"
    waiting = [g for g in goals.readable() if goal.goal_id in g.after and g.status == "todo"]
    if is_merged and waiting:  # first, since they may start as soon as this goal is done
        _put_on_merge(goals, goal, pull_request, waiting, say)
    with goals.change(goal.goal_id) as goal:
        if goal.status in FINISHED:
            return
        assert goal.publication
        note = f"{pull_request.url} was {pull_request.state}"
        if goal.status != "review" or goal.round.commit != goal.publication.commit:
            note += f" without round {goal.round.number}, whose work stays on {goal.branch}"
        if waiting and not is_merged:
            note += f"; {listing(f'goal {each.goal_id}' for each in waiting)} can never start"
        goal.publication.state = pull_request.state
        goal.paused, goal.accepting, goal.error = False, False, None
        goal.merged = (pull_request.merge_commit or pull_request.head) if is_merged else None
        move(goal, "done" if is_merged else "cancelled", note)
    say(f"{goal.goal_id}  {goal.status}, round {goal.round.number}: {note}")


def _put_on_merge(
    goals: GoalStore,
    goal: Goal,
    pull_request: PullRequest,
    waiting: list[Goal],
    say: Callable[[str], None],
) -> None:
    """Have the goals that waited start from the remote's branch, if the local one is behind it."""
    assert goal.publication
    remote, target = goal.publication.remote, pull_request.base
    tip = fetch_branch(Path(goal.repository), remote, target)
    local = branch.tip_of(goal, target)
    if tip is None or (local and branch.is_ancestor(goal, tip, local)):
        return
    for each in waiting:
        with goals.change(each.goal_id) as other:
            if (other.repository, other.target) != (goal.repository, target) or other.base_remote:
                continue
            other.base_remote = remote
        say(f"{other.goal_id}  starts from {remote}/{target}, which has goal {goal.goal_id}")
