"""Tasks and actions as they are shown. These names are in `--json`: add, never rename."""

from contextlib import suppress
from pathlib import Path

from msgspec import Struct, structs

from agister.common.errors import AgisterError
from agister.experiments.comparison.build import compare
from agister.experiments.comparison.model import Comparison
from agister.experiments.prepare.forecast import Forecast, forecast
from agister.experiments.running.stored import spent_on
from agister.experiments.tasks.model import Action, Task
from agister.experiments.tasks.registry import registered_plan
from agister.experiments.tasks.store import TaskStore, Unreadable
from agister.record.model import Cost


class VariantTally(Struct, frozen=True):
    passed: int
    tried: int


class Results(Struct, frozen=True, kw_only=True):
    """What the experiment found, which is apart from whether the task completed."""

    variants: dict[str, VariantTally]
    faults: int
    unfinished: int
    untrusted: int
    winner: str | None
    within_reach: bool


class Revision(Struct, frozen=True):
    revision: int
    event: str
    attempt: int
    status: str
    at: str


class ActionView(Action, frozen=True, kw_only=True):
    plan: Forecast | None


class TaskView(Task, frozen=True, kw_only=True):
    plan_sha256: str
    plan: Forecast | None  # of the runs that this attempt still lacks
    results: Results | None
    spent: Cost
    log: str | None
    history: list[Revision]


class Listing(Struct, frozen=True):
    actions: list[Action]
    tasks: list[Task]  # oldest first
    unreadable: list[str]


def action_view(home: Path, action: Action) -> ActionView:
    # No task has that series, so no run counts as made.
    return ActionView(**structs.asdict(action), plan=_forecast(home, action, series="-"))


def task_view(store: TaskStore, task: Task) -> TaskView:
    results, spent = results_and_spend(store.home, task)
    return TaskView(
        **structs.asdict(task),
        plan_sha256=task.action.plan_sha256,
        plan=_forecast(store.home, task.action, task.series),
        results=results,
        spent=spent,
        log=str(store.log(task)) if store.log(task).exists() else None,
        history=[
            Revision(state.revision, state.event, state.attempt, state.status, state.at)
            for state in store.states(task.task_id)
        ],
    )


def results_and_spend(home: Path, task: Task) -> tuple[Results | None, Cost]:
    """Read them from the bundle. If it is gone or damaged, both are unknown."""
    if task.status != "running" and task.termination is None:  # it never started
        return None, Cost()
    try:
        bundle, plan = registered_plan(home, task.action)
        comparison, spent = compare(bundle, plan, task.series), spent_on(bundle, task.series)
    except AgisterError:
        return None, Cost(None)
    if comparison.spent.usd is None:  # as for a command, which may call an agent unseen
        spent = structs.replace(spent, usd=None)
    variants = comparison.variants
    results = Results(
        variants={name: VariantTally(each.passed, each.tried) for name, each in variants.items()},
        faults=sum(each.faults for each in variants.values()),
        unfinished=sum(each.unfinished for each in variants.values()),
        untrusted=sum(each.untrusted for each in variants.values()),
        winner=comparison.winner,
        within_reach=comparison.within_reach,
    )
    return results, spent


def comparison_of(home: Path, task: Task) -> Comparison:
    return compare(*registered_plan(home, task.action), task.series)


def attempt_of(store: TaskStore, task_id: str, attempt: int | None) -> Task:
    """Return the task as that attempt left it, or as it stands."""
    if attempt in (None, (task := store.read(task_id)).attempt):
        return task
    if states := [state for state in store.states(task_id) if state.attempt == attempt]:
        return states[-1]
    cause = f"task {task_id} has no attempt {attempt}"
    fix = f"its latest is {task.attempt}"
    raise AgisterError(cause, fix, field="attempt", category="not_found")


def listing_of(store: TaskStore) -> Listing:
    listing = Listing([], [], [])
    for action_id in store.action_ids():
        try:
            listing.actions.append(store.action(action_id))
        except Unreadable as error:
            listing.unreadable.append(str(error))
    for task_id in store.ids():
        try:
            listing.tasks.append(store.read(task_id))
        except Unreadable as error:
            listing.unreadable.append(str(error))
    listing.tasks.sort(key=lambda task: task.created)
    return listing


def _forecast(home: Path, action: Action, series: str) -> Forecast | None:
    with suppress(AgisterError):  # whatever needs the plan says what is wrong with it
        return forecast(*registered_plan(home, action), home, series)
    return None
