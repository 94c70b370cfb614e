"""Pause, cancel, retry, decline and accept a goal. None of these starts an agent."""

from pathlib import Path

from agister.common.advice import agister_command
from agister.common.errors import AgisterError, Fix
from agister.common.exact_text import readable
from agister.common.exit_codes import EXIT_USAGE
from agister.common.files import require_directory
from agister.common.size_limits import MAX_NOTE, require_within
from agister.common.text import is_blank
from agister.delivery.goals.model import Goal
from agister.delivery.goals.store import GoalStore
from agister.delivery.goals.transitions import FINISHED, add_round, move, recover
from agister.worktree.git import GitError, Repository, find_repository


class WrongStatus(AgisterError):
    category, field, exit_code = "conflict", "goal_id", EXIT_USAGE

    def __init__(self, goal: Goal, fix: str | Fix, field: str | None = None) -> None:
        super().__init__(f"goal {goal.goal_id} has the status {goal.status}", fix, field=field)


def repository_of(directory: Path) -> Repository:
    require_directory(directory)
    if (repository := find_repository(directory.resolve())) is None:
        cause = f"goals need a git repository, and {directory} is in none"
        raise GitError(cause, "change to one", field="dir")
    return repository


def pause(home: Path, goal_id: str) -> Goal:
    with GoalStore(home).change(goal_id) as goal:
        if goal.status in (*FINISHED, "failed"):
            raise WrongStatus(goal, "there is nothing to pause")
        goal.paused = True
    return goal


def cancel(home: Path, goal_id: str) -> Goal:
    """Cancel the goal and remove its worktree, or leave that to the worker that has it."""
    goals = GoalStore(home)
    with goals.change(goal_id) as goal:
        _refuse_if_merged(goal)
        if goal.status == "done":
            raise WrongStatus(goal, "to take it back, revert its commits with git")
        if goal.status != "cancelled":
            goal.paused = goal.accepting = False
            move(goal, "cancelled")
    with goals.claim(goal_id) as is_mine:
        if is_mine:
            from agister.delivery.goals.git.cleanup import clean_up

            clean_up(goals, goal_id)
    return goals.read(goal_id)


def retry(home: Path, goal_id: str) -> Goal:
    with GoalStore(home).change(goal_id) as goal:
        fault = goal.error if goal.status == "failed" else None
        if not (fault or goal.paused):
            raise WrongStatus(goal, "only a failed or paused goal can be retried")
        goal.paused, goal.error = False, None
        if fault and fault.kind in ("exhausted", "repeated") and not fault.run_id:  # not a run's
            goal.recoveries = 0
            recover(goal)
        elif fault and fault.kind in ("no_change", "candidate"):
            goal.accepting = False  # what was accepted is about to change
            add_round(goal, "request", goal.round.request)
            move(goal, "plan", "retried")
        elif fault:
            move(goal, fault.status, "retried")
    return goal


def decline(
    home: Path, goal_id: str, reason: str, commit: str | None = None, decline_id: str = ""
) -> Goal:
    if is_blank(reason):
        fix = "say what the next round is to change"
        raise AgisterError("the reason is empty", fix, field="reason")
    require_within("the reason", reason, MAX_NOTE, field="reason")
    with GoalStore(home).change(goal_id) as goal:
        require_declinable(goal, commit)
        _refuse_if_merged(goal)
        goal.accepting, goal.recoveries = False, 0
        add_round(goal, "decline", readable(reason))
        if decline_id:
            goal.round.decline_id = decline_id
        move(goal, "plan", "declined")
    return goal


def require_declinable(goal: Goal, commit: str | None) -> None:
    """Raise unless the goal is in review, and `commit`, if there is one, is its candidate."""
    if goal.status != "review":
        raise WrongStatus(goal, "only a goal in review can be declined")
    candidate = goal.round.commit or ""
    if commit is not None and not (len(commit) >= 7 and candidate.startswith(commit)):
        cause = f"the candidate of goal {goal.goal_id} is now {candidate[:12]}, not {commit[:12]!r}"
        fix = "look at it again, and keep or remove each comment on the earlier one"
        raise AgisterError(cause, fix, field="commit", category="conflict")


def accept(home: Path, goal_id: str, commit: str | None = None, verify_only: bool = False) -> Goal:
    """Mark the goal as accepted. Whoever works on it next merges it."""
    with GoalStore(home).change(goal_id) as goal:
        acceptable_commit(goal, home, commit)
        goal.accepting, goal.verify_only, goal.paused = True, verify_only, False
        goal.refusal = None
    return goal


def acceptable_commit(goal: Goal, home: Path, commit: str | None) -> str:
    """Return the goal's candidate, or raise unless it can be accepted and `commit` names it."""
    from agister.delivery.goals.config import settings_of
    from agister.delivery.goals.git.merge import require_judged

    if goal.status != "review":
        raise WrongStatus(goal, "only a goal in review can be accepted")
    candidate = goal.round.commit or ""
    if commit is not None and not (len(commit) >= 7 and candidate.startswith(commit)):
        cause = f"the candidate of goal {goal.goal_id} is {candidate[:12]}, not {commit[:40]!r}"
        raise AgisterError(cause, "look at it again before you accept it", field="commit")
    require_judged(goal)
    settings_of(goal, home)  # a mistake in them must leave the goal as it is
    return candidate


def _refuse_if_merged(goal: Goal) -> None:
    """Raise if the goal is merged, as when a worker died before it could store that."""
    if goal.status == "review" and goal.accepting and (commit := goal.round.commit):
        from agister.delivery.goals.git.merge import is_merged

        if Path(goal.repository).is_dir() and is_merged(goal, commit):
            work = agister_command("goals", "work", "--dir", goal.directory)
            raise WrongStatus(goal, f"it is merged already, which `{work}` will note")
