"""Remove a finished goal's worktree, and save what only it holds."""

from contextlib import suppress
from pathlib import Path

from agister.delivery.git import uncommitted
from agister.delivery.goals.git.attribution import attribution_of
from agister.delivery.goals.git.candidate import commit_candidate
from agister.delivery.goals.git.fast_forward import undo_unfinished
from agister.delivery.goals.git.kept_work import kept_folder
from agister.delivery.goals.git.state import state_path
from agister.delivery.goals.git.worktree import remove_worktree
from agister.delivery.goals.model import Goal
from agister.delivery.goals.store import GoalStore
from agister.delivery.provenance.rules import BrokenRules
from agister.worktree.git import GitError


def clean_up(goals: GoalStore, goal_id: str) -> Goal:
    """Remove a claimed goal's worktree. After a GitError the worktree is still there."""
    goal = goals.read(goal_id)
    if Path(goal.repository).is_dir():
        undo_unfinished(goal)
        with suppress(
            GitError, BrokenRules
        ):  # the work is then saved under a ref of its own, or as files
            is_whole = goal.set_up and goal.worktree and not state_path(goal, "making").exists()
            if is_whole and goal.root.exists() and uncommitted(goal.root):
                message = f"{goal.title}\n\nUnjudged work of goal {goal_id}."
                commit_candidate(goal, message, by=attribution_of(goal, goals.home))
        remove_worktree(goal)
    with goals.change(goal_id) as goal:
        goal.worktree = None
        goal.kept = str(kept_folder(goal)) if kept_folder(goal).exists() else None
    return goal


def kept_notice(goal: Goal) -> str:
    return f"what no commit holds is kept in {goal.kept}; delete that when you no longer need it"
