"""Work on goals in this process, and follow the published ones."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from agister.common.advice import agister_command
from agister.common.errors import AgisterError
from agister.delivery.goals.actions import repository_of
from agister.delivery.goals.model import Goal
from agister.delivery.goals.store import GoalStore, Unreadable
from agister.delivery.goals.transitions import FINISHED
from agister.delivery.goals.view import Standing, all_views
from agister.delivery.goals.worker import Worker
from agister.delivery.goals.worker_state import SharedBudget, WorkerState
from agister.delivery.goals.workers import Launch, Workers, WorkOptions

if TYPE_CHECKING:
    from agister.delivery.goals.syncing.follower import Follower

Say = Callable[[str], None]


class SyncOptions(Struct):
    parallel: int
    max_cost_usd: float | None
    read_only: bool
    more_rounds: int | None


class WorkReport(Struct):
    goals: list[Standing]  # those that were worked on or are unfinished
    unreadable: list[Unreadable]
    notes: dict[str, str]  # by goal: why it went no further
    stopped: str | None  # interrupted or budget
    has_failed: bool


def work_on_goals(
    home: Path, directory: Path, options: WorkOptions, say: Say, launch: Launch | None = None
) -> WorkReport:
    """Work on a repository's goals, until none can go further or a signal comes."""
    here, budget = str(repository_of(directory).common_dir), SharedBudget(options.max_cost_usd)
    state = WorkerState(GoalStore(home), say, budget, options.auto_accept, options.verify_only)
    follower, watch = None, options.watch
    if options.publish or watch:
        from agister.delivery.goals.syncing.follower import Follower

        follower = Follower(state, publishes=options.publish, syncs=bool(watch), interval=watch)
    worker = Worker(state, lambda goal: goal.repository == here, options.parallel)
    worker.check()
    with Workers(home).listed(state, directory, here, "work", options, launch) as listing:
        report = _work(state, worker, follower)
        listing.has_failed = report.has_failed
    return report


def sync_goals(
    home: Path, directory: Path, names: list[str], options: SyncOptions, say: Say
) -> WorkReport:
    """Sync the named goals, or else the repository's published ones, and work on their rounds."""
    from agister.delivery.goals.syncing.follower import Follower

    goals = GoalStore(home)
    named = [_published(goals, name) for name in names]
    here = None if named else str(repository_of(directory).common_dir)
    for goal_id in named if options.more_rounds else ():
        with goals.change(goal_id) as goal:
            assert goal.publication
            wanted = goal.publication.rounds_spent + (options.more_rounds or 0)
            goal.publication.max_rounds = max(goal.publication.max_rounds, wanted)

    def is_own(goal: Goal) -> bool:
        return goal.goal_id in named or bool(goal.publication and goal.repository == here)

    state = WorkerState(goals, say, SharedBudget(options.max_cost_usd), read_only=options.read_only)
    follower = Follower(state, publishes=False, syncs=True)
    worker = Worker(state, is_own, options.parallel)
    worker.check()
    if options.read_only:
        return _work(state, worker, follower, named)
    first = goals.read(named[0]) if named else None
    place = (Path(first.directory), first.repository) if first else (directory, str(here))
    choices = WorkOptions(options.parallel, options.max_cost_usd)
    with Workers(home).listed(state, *place, "sync", choices) as listing:
        report = _work(state, worker, follower, named)
        listing.has_failed = report.has_failed
    return report


def _published(goals: GoalStore, name: str) -> str:
    goal = goals.read(goals.find(name))
    if goal.publication is None:
        publish = agister_command("goals", "publish", goal.goal_id)
        fix = f"`{publish}` does that" if goal.status == "review" else "leave it out"
        raise AgisterError(f"goal {goal.goal_id} is not published", fix, field="goal_id")
    return goal.goal_id


def _work(
    state: WorkerState, worker: Worker, follower: "Follower | None", named: list[str] | None = None
) -> WorkReport:
    is_own = worker.is_own
    worker.work(follower.step if follower else None)
    seen, errors = (follower.seen, follower.errors) if follower else ((), {})
    known, touched = all_views(state.goals), {*worker.taken, *seen, *(named or ())}
    statuses = {goal.goal_id: goal.status for goal in known}
    views = (goal for goal in known if isinstance(goal, Standing))
    goals = [g for g in views if g.goal_id in touched or (is_own(g) and g.status not in FINISHED)]
    errors, publishes = errors | worker.refused, bool(follower and follower.publishes)
    busy = [each for each in seen if state.goals.is_claimed(each)]
    reasons = dict.fromkeys(busy, "another command is working on it") | errors
    notes = {g.goal_id: reasons.get(g.goal_id) or _note(g, statuses, publishes) for g in goals}
    return WorkReport(
        goals=goals,
        unreadable=[goal for goal in known if isinstance(goal, Unreadable)],
        notes={goal_id: str(note) for goal_id, note in notes.items() if note},
        stopped="interrupted" if state.stopping else "budget" if state.budget.ran_out else None,
        has_failed=bool(errors) or any(statuses.get(each) == "failed" for each in worker.taken),
    )


def _note(goal: Standing, statuses: dict[str, str], publishes: bool) -> str:
    if goal.status == "failed" and goal.error:
        return goal.error.message
    if goal.paused:
        return "paused"
    for other in goal.after if goal.status == "todo" else ():
        if (status := statuses.get(other, "gone")) in ("cancelled", "gone"):
            return f"can never start, as goal {other} is {status}; cancel it and add it again"
        if status != "done":
            return f"waits for goal {other} ({status})"
    if goal.publication and goal.status in FINISHED:
        return goal.history[-1].note or ""
    if goal.publication:
        return f"waits for {goal.waits_for}" if goal.waits_for else ""
    if goal.status != "review":
        return ""
    publish = f"`{agister_command('goals', 'publish', goal.goal_id)}`"
    if publishes and goal.manual_accept:
        is_confidential = goal.issue and goal.issue.is_confidential
        why = "its issue is confidential" if is_confidential else "an agent or a stranger asked"
        return f"not published, as {why}; read it, and run {publish}"
    if publishes or goal.base_remote:
        return f"publish it with {publish}, or accept or decline it"
    return "accept or decline it"
