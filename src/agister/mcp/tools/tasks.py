"""The tools that `--tasks` adds. None approves, and none passes on words that a grader wrote."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

from msgspec import Meta, Struct

from agister.common.errors import AgisterError
from agister.experiments.model import slots_of
from agister.experiments.tasks import control
from agister.experiments.tasks.model import STATUSES, Action, Task
from agister.experiments.tasks.registry import registered_plan
from agister.experiments.tasks.store import TaskStore
from agister.experiments.tasks.view import Results, results_and_spend
from agister.mcp.tool import Arguments, Offset, Served, Tool
from agister.operations.tasks.requests import cancel_task, start_task, submit_task
from agister.record.model import Cost

_PAGE = 50
# Errors about these fields hold only ids and statuses.
_PLAIN_FIELDS = ("action", "task_id", "attempt", "idempotency_key")
_WITHHELD = {
    "plan": "the experiment has changed or gone since the action was registered",
    "evidence": "the task's evidence is damaged",
}
_WAITS_FOR = {
    "awaiting_approval": "a person's approval: give the user this task's id",
    "approved": "start_agent_task",
    "running": "its worker",
    "failed": "a person to resume or retry it",
    "interrupted": "a person to reconcile, resume or retry it",
}


class ActionListing(Arguments, Struct):
    offset: Offset = 0


class Submitting(Arguments):
    action: Annotated[str, Meta(description="An `action_id` of list_task_actions", max_length=64)]
    idempotency_key: Annotated[
        str, Meta(description="Any text; the same key gives the same task", max_length=255)
    ]


class OneTask(Arguments):
    task_id: Annotated[str, Meta(description="As submit_agent_task gave it", max_length=64)]


class ReadingTask(OneTask):
    wait_seconds: Annotated[float, Meta(ge=0, le=50, description="While it is running")] = 0


class OneAttempt(OneTask):
    attempt: Annotated[int, Meta(ge=1, description="The attempt that you last read")]


class TaskAction(Struct, kw_only=True):
    action_id: str
    experiment: str
    plan_sha256: str
    runs: int
    variants: list[str]
    max_cost_usd: float | None


class TaskActions(Struct):
    actions: list[TaskAction]
    next_offset: int | None
    unreadable: list[str]


class AgentTask(Struct, kw_only=True):
    task_id: str
    action_id: str
    plan_sha256: str
    attempt: int
    revision: int
    status: Annotated[str, Meta(description=f"{', '.join(STATUSES)}; completed is no pass")]
    reason: Annotated[str | None, Meta(description="Why it failed or was interrupted")]
    cancel_requested: bool
    termination: Annotated[str | None, Meta(description="Of its programs: observed, unverified")]
    waits_for: str | None
    spent: Cost
    results: Annotated[Results | None, Meta(description="Null until it has started")]


def list_task_actions(served: Served, args: ActionListing) -> TaskActions:
    """List the experiments that a person has registered as actions. Only these can be submitted."""
    store = TaskStore(served.store.home)
    ids, end = store.action_ids(), args.offset + _PAGE
    found = TaskActions([], end if end < len(ids) else None, [])
    for action_id in ids[args.offset : end]:
        try:
            found.actions.append(_action(store, store.action(action_id)))
        except AgisterError:
            found.unreadable.append(action_id)
    return found


def submit_agent_task(served: Served, args: Submitting) -> AgentTask:
    """Ask for a registered action to be run. This starts nothing: a person must approve the task
    first. The same key always gives the same task."""
    with _tasks_of(served) as store:
        return _task(store, submit_task(store, args.action, args.idempotency_key))


def read_agent_task(served: Served, args: ReadingTask) -> AgentTask:
    """Give a task's status and attempt, what it has spent, and how often each variant passed."""
    with _tasks_of(served) as store:
        task_id = store.find(args.task_id)
        return _task(store, control.wait(store, task_id, args.wait_seconds, served.closing))


def start_agent_task(served: Served, args: OneAttempt) -> AgentTask:
    """Run an attempt that a person has approved, which costs money. It goes on in the background,
    also when this server ends. Asking twice starts it once."""
    with _tasks_of(served) as store:
        return _task(store, start_task(store, store.find(args.task_id), args.attempt, resume=False))


def cancel_agent_task(served: Served, args: OneAttempt) -> AgentTask:
    """Stop an attempt for good. The status is `cancelled` only once nothing of it can be running,
    and only a person can make a new attempt."""
    with _tasks_of(served) as store:
        return _task(store, cancel_task(store, store.find(args.task_id), args.attempt))


@contextmanager
def _tasks_of(served: Served) -> Iterator[TaskStore]:
    """Yield the store, and keep an error's advice, which is for a person, from the client."""
    try:
        yield TaskStore(served.store.home)
    except AgisterError as error:
        if error.field in _PLAIN_FIELDS:
            raise AgisterError(error.cause) from None
        cause = _WITHHELD.get(error.field or "", "the task cannot be read or run")
        raise AgisterError(cause, "tell the user, whose command line shows why") from None


def _action(store: TaskStore, action: Action) -> TaskAction:
    sealed = registered_plan(store.home, action)[1].sealed
    return TaskAction(
        action_id=action.action_id,
        experiment=action.experiment,
        plan_sha256=action.plan_sha256,
        runs=len(slots_of(sealed)),
        variants=[variant.name for variant in sealed.variants],
        max_cost_usd=action.max_cost_usd,
    )


def _task(store: TaskStore, task: Task) -> AgentTask:
    results, spent = results_and_spend(store.home, task)
    return AgentTask(
        task_id=task.task_id,
        action_id=task.action.action_id,
        plan_sha256=task.action.plan_sha256,
        attempt=task.attempt,
        revision=task.revision,
        status=task.status,
        reason=task.reason,
        cancel_requested=task.cancel_requested,
        termination=task.termination,
        waits_for=_WAITS_FOR.get(task.status),
        spent=spent,
        results=results,
    )


TOOLS: list[Tool] = [
    list_task_actions,
    submit_agent_task,
    read_agent_task,
    start_agent_task,
    cancel_agent_task,
]
