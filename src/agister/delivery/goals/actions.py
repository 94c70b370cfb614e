"""Add, pause, cancel, retry, decline and accept a goal. None of these starts an agent."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from agister.common.advice import agister_command
from agister.common.errors import AgisterError, Fix
from agister.common.exact_text import readable
from agister.common.exit_codes import EXIT_USAGE
from agister.common.files import require_directory
from agister.common.size_limits import MAX_BRIEF, MAX_NOTE, require_within
from agister.common.text import is_blank
from agister.delivery.git import branch_of
from agister.delivery.goals.model import Goal
from agister.delivery.goals.store import GoalStore
from agister.delivery.goals.transitions import FINISHED, add_round, move, now, recover, title_of
from agister.record.request import Request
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


def add(
    home: Path,
    directory: Path,
    request: str,
    after: Sequence[str] = (),
    run: Request | None = None,
    *,
    sandbox: bool = False,
    manual_accept: bool = False,
    params: Mapping[str, str] | None = None,
) -> Goal:
    """Queue a goal. The workflow and the params of `run` stand in for Plan and Implement.

    Bindings can read those params too. A goal with no workflow has its own in `params`.
    """
    from agister.delivery.goals.runs.binding_inputs import admit_params

    if is_blank(request):
        raise AgisterError("the request is empty", "say what is to be done", field="request")
    require_within("the request", request, MAX_BRIEF, field="request")
    goals, repository, request = GoalStore(home), repository_of(directory), readable(request)
    repository.require_commit("HEAD")
    if not (target := branch_of(repository.root)):
        raise GitError("HEAD is detached", "switch to the branch that the goal is for")
    for folder in (directory.resolve(), repository.common_dir, home.resolve()):
        if (shown := readable(str(folder))) != str(folder):
            cause = f"a goal cannot store the path {shown}, which is not UTF-8"
            raise AgisterError(cause, "rename that folder", field="dir")
    if readable(target) != target:
        cause = f"a goal cannot store the branch name {readable(target)}, which is not UTF-8"
        raise AgisterError(cause, "rename the branch, or switch to another", field="dir")
    waits_for = list(dict.fromkeys(map(goals.find, after)))
    for other in map(goals.read, waits_for):
        if other.status == "cancelled":
            fix = Fix("it will never be done, so leave it out of {option}", "after")
            raise WrongStatus(other, fix, "after")
    goal = Goal(
        goal_id=(goal_id := goals.new_id()),
        title=title_of(request),
        request=request,
        created=now(),
        directory=str(directory.resolve()),
        repository=str(repository.common_dir),
        target=target,
        branch=f"agister/goal-{goal_id}",
        after=waits_for,
        sandbox=sandbox,
        manual_accept=manual_accept,
    )
    add_round(goal, "request", request)
    if run:
        goal.workflow, goal.params, goal.text_params = run.workflow, run.params, run.text_params
    elif params:
        goal.params = {readable(name): readable(value) for name, value in params.items()}
    require_within("the text of all params", str(goal.params), MAX_BRIEF, field="params")
    admit_params(goal, home)
    if run:
        from agister.delivery.goals.runs.workflow_check import check_workflow

        # The later stages run what a sandboxed step of the workflow wrote.
        goal.sandbox = check_workflow(goal, home, repository).sandbox is not None
    move(goal, "todo")
    goals.create(goal)
    return goal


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


def decline(home: Path, goal_id: str, reason: str) -> Goal:
    if is_blank(reason):
        fix = "say what the next round is to change"
        raise AgisterError("the reason is empty", fix, field="reason")
    require_within("the reason", reason, MAX_NOTE, field="reason")
    with GoalStore(home).change(goal_id) as goal:
        if goal.status != "review":
            raise WrongStatus(goal, "only a goal in review can be declined")
        _refuse_if_merged(goal)
        goal.accepting, goal.recoveries = False, 0
        add_round(goal, "decline", readable(reason))
        move(goal, "plan", "declined")
    return goal


def accept(home: Path, goal_id: str, commit: str | None = None, verify_only: bool = False) -> Goal:
    """Mark the goal as accepted. Whoever works on it next merges it."""
    with GoalStore(home).change(goal_id) as goal:
        acceptable_commit(goal, home, commit)
        goal.accepting, goal.verify_only, goal.paused = True, verify_only, False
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
