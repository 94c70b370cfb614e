"""Remove a finished goal's worktree. Whatever was in it stays on the branch."""

from pathlib import Path

from agister.delivery.git import uncommitted
from agister.delivery.goals.branch import note
from agister.delivery.goals.model import Goal
from agister.delivery.goals.store import Goals
from agister.delivery.goals.worktrees import commit_candidate, remove_worktree


def tidy(goals: Goals, goal_id: str) -> None:
    """For whoever has claimed the goal. Raises GitError, and then the worktree is kept."""
    goal = goals.read(goal_id)
    if Path(goal.repository).is_dir():
        if _has_unsaved_work(goal):
            commit_candidate(goal, f"{goal.title}\n\nUnjudged work of goal {goal_id}.")
        remove_worktree(goal)
    with goals.change(goal_id) as goal:
        goal.worktree = None


def _has_unsaved_work(goal: Goal) -> bool:
    """A worktree that is half made or half removed holds none."""
    if not (goal.set_up and goal.worktree) or note(goal, "making").exists():
        return False
    return Path(goal.worktree).exists() and bool(uncommitted(Path(goal.worktree)))
