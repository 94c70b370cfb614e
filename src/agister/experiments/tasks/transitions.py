"""Each way in which a task changes, as a function from its state to the next.

A request that was carried out already returns the very state that it was given, so nothing is
stored. One that does not fit raises AgisterError.
"""

from typing import Any

from msgspec import structs

from agister.common.advice import agister_command
from agister.common.errors import AgisterError
from agister.common.files import hex_of
from agister.experiments.tasks.model import (
    MAX_ATTEMPTS,
    MAX_REVISIONS,
    STATE_SCHEMA,
    Action,
    Decision,
    Reason,
    Status,
    Task,
)
from agister.record.log.codec import now

RESUMABLE = ("failed", "interrupted")
_ENDED = ("denied", "completed", "cancelled", *RESUMABLE)
# The most revisions that an ending takes: a cancel, the worker's end or loss, and a reconcile.
_KEPT_FOR_ENDING = 3


def submitted(task_id: str, request_key: str, action: Action) -> Task:
    return Task(
        schema=STATE_SCHEMA,
        task_id=task_id,
        event="submit",
        at=(at := now()),
        created=at,
        request_key=request_key,
        action=action,
    )


def decided(task: Task, attempt: int, plan_sha256: str, *, approved: bool) -> Task:
    """Approve or deny. An approval can be taken back until the attempt starts."""
    _require_attempt(task, attempt)
    if hex_of(plan_sha256.strip().lower()) != hex_of(task.action.plan_sha256):
        cause = f"{plan_sha256[:80]!r} is not the whole digest of the plan of task {task.task_id}"
        raise _refusal(task, cause, "plan_sha256")
    if task.decision and task.decision.approved == approved and task.status != "cancelled":
        return task
    if task.status not in ("awaiting_approval", "approved"):
        raise _not_now(task, "approved" if approved else "denied")
    plan = task.action.plan_sha256
    decision = Decision(approved=approved, plan_sha256=plan, attempt=attempt, at=now())
    if not approved:
        return _next(task, "deny", status="denied", decision=decision)
    _require_room(task, 2)
    return _next(task, "approve", status="approved", decision=decision)


def started(
    task: Task, attempt: int, pid: int, *, resume: bool, max_cost_usd: float | None = None
) -> Task:
    """`max_cost_usd` is a person's new limit for the task, which counts what is spent."""
    _require_attempt(task, attempt)
    if task.status in ("running", "completed") and not task.cancel_requested:
        return task
    if task.cancel_requested or task.status not in (RESUMABLE if resume else ("approved",)):
        raise _not_now(task, "resumed" if resume else "started")
    _require_room(task, 1)
    if max_cost_usd is not None:
        task = structs.replace(task, action=structs.replace(task.action, max_cost_usd=max_cost_usd))
    cleared = dict.fromkeys(("termination", "reason", "problem"))
    return _next(task, "resume" if resume else "start", status="running", worker_pid=pid, **cleared)


def cancel_asked(task: Task, attempt: int) -> Task:
    """Note the wish. The task is cancelled at once only if nothing of it can be running."""
    _require_attempt(task, attempt)
    if task.cancel_requested or task.status in ("denied", "completed"):
        return task
    may_be_running = task.status == "running" or task.termination == "unverified"
    ending = {} if may_be_running else {"status": "cancelled", "reason": None, "problem": None}
    return _next(task, "cancel", cancel_requested=True, **ending)


def ended(
    task: Task, status: Status, reason: Reason | None, problem: str | None, receipts: dict[str, str]
) -> Task:
    """Note an end that the worker saw. Work that was whole before a cancel came stays completed."""
    if task.cancel_requested and status != "completed":
        status, reason, problem = "cancelled", None, None
    return _next(
        task,
        "end",
        status=status,
        worker_pid=None,
        termination="observed",
        reason=reason,
        problem=problem,
        receipts=receipts,
    )


def worker_lost(task: Task) -> Task:
    """A free lease shows that the worker has gone, and nothing about the programs it started."""
    return _next(
        task,
        "lose_worker",
        status="interrupted",
        worker_pid=None,
        termination="unverified",
        reason="worker_lost",
        problem="the worker died",
    )


def reconciled(task: Task, receipts: dict[str, str]) -> Task:
    """Complete a stopped attempt whose every slot has a verified grade."""
    if task.status not in RESUMABLE:
        return task
    return _next(
        task, "reconcile", status="completed", reason=None, problem=None, receipts=receipts
    )


def retried(task: Task, attempt: int) -> Task:
    _require_attempt(task, attempt)
    if task.status not in _ENDED:
        raise _not_now(task, "retried")
    if task.attempt >= MAX_ATTEMPTS:
        raise _at_limit(task, f"{MAX_ATTEMPTS} attempts")
    _require_room(task, 3)
    first = submitted(task.task_id, task.request_key, task.action)
    return _next(first, "retry", created=task.created, attempt=attempt + 1)


def _next(task: Task, event: str, **changes: Any) -> Task:
    return structs.replace(task, event=event, at=now(), **changes)


def _require_attempt(task: Task, attempt: int) -> None:
    if attempt != task.attempt:
        cause = f"task {task.task_id} is at attempt {task.attempt}, not {attempt}"
        raise _refusal(task, cause, "attempt")


def _require_room(task: Task, revisions_to_run: int) -> None:
    if task.revision + revisions_to_run + _KEPT_FOR_ENDING > MAX_REVISIONS:
        raise _at_limit(task, f"{MAX_REVISIONS} revisions")


def _at_limit(task: Task, limit: str) -> AgisterError:
    cause = f"task {task.task_id} has no room left in its limit of {limit}"
    fix = f"submit {task.action.action_id} with a new key"
    return AgisterError(cause, fix, field="task_id", category="conflict")


def _not_now(task: Task, done: str) -> AgisterError:
    status = task.status.replace("_", " ")
    if task.cancel_requested and task.status != "cancelled":
        status += " and was asked to cancel"
    cause = f"attempt {task.attempt} of task {task.task_id} is {status}, so it cannot be {done}"
    return _refusal(task, cause, "task_id")


def _refusal(task: Task, cause: str, field: str) -> AgisterError:
    fix = f"`{agister_command('tasks', 'status', task.task_id)}` shows it, and what can come next"
    return AgisterError(cause, fix, field=field, category="conflict")
