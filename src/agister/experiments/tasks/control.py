"""Submit, decide, cancel, reconcile and retry. None of these runs an experiment's code."""

import math
import time
from collections.abc import Callable
from threading import Event

from agister.common.errors import AgisterError
from agister.common.files import hex_of
from agister.experiments.tasks import transitions
from agister.experiments.tasks.checkouts import remove_checkouts
from agister.experiments.tasks.evidence import TaskEvidence, verified_evidence
from agister.experiments.tasks.model import Task
from agister.experiments.tasks.registry import unchanged_plan
from agister.experiments.tasks.store import TASK_ID_LENGTH, TaskStore

POLL = 0.1  # seconds between looks at what another process may have stored


def submit(store: TaskStore, action_id: str, key_digest: str) -> Task:
    """Return the one task of that key. Its id comes from the key, so a race cannot make two."""
    if store.has(task_id := hex_of(key_digest)[:TASK_ID_LENGTH]):
        task = store.read(task_id)
    else:
        unchanged_plan(store.home, action := store.action(action_id))
        task = store.create(transitions.submitted(task_id, key_digest, action))
    if (task.action.action_id, task.request_key) != (action_id, key_digest):
        cause = f"this key belongs to task {task_id}, of action {task.action.action_id}"
        raise AgisterError(cause, "use a new key", field="idempotency_key", category="conflict")
    return task


def decide(store: TaskStore, task_id: str, attempt: int, digest: str, *, approved: bool) -> Task:
    def change(task: Task) -> Task:
        return transitions.decided(task, attempt, digest, approved=approved)

    return _change(store, task_id, change, needs_plan=approved)


def cancel(store: TaskStore, task_id: str, attempt: int) -> Task:
    """Store the wish, which a live worker acts on."""
    return _change(store, task_id, lambda task: transitions.cancel_asked(task, attempt))


def retry(store: TaskStore, task_id: str, attempt: int) -> Task:
    return _change(store, task_id, lambda task: transitions.retried(task, attempt), needs_plan=True)


def _change(
    store: TaskStore, task_id: str, change: Callable[[Task], Task], *, needs_plan: bool = False
) -> Task:
    with store.locked(task_id) as task:
        if (changed := change(task)) is not task and needs_plan:
            unchanged_plan(store.home, task.action)
        stored = store.add(task, changed)
        if stored.event in ("cancel", "retry"):
            remove_checkouts(store.home, task)
        return stored


def reconcile(store: TaskStore, task_id: str) -> tuple[Task, TaskEvidence]:
    """Verify the attempt's receipts, and complete a stopped attempt that has them all."""
    with store.locked(task_id) as task:
        if task.status == "running":
            cause = f"the worker of task {task_id} is alive, and verifies the receipts itself"
            fix = "wait for its end, or cancel the task"
            raise AgisterError(cause, fix, field="task_id", category="conflict")
        evidence = verified_evidence(store.home, task)
        if evidence.is_whole:
            return store.add(task, transitions.reconciled(task, evidence.receipts)), evidence
        return task, evidence


def wait(
    store: TaskStore, task_id: str, seconds: float = math.inf, closing: Event | None = None
) -> Task:
    """Return the task once no worker has it, or as it stands after that long or at `closing`."""
    deadline, closing = time.monotonic() + seconds, closing or Event()
    while (task := store.read(task_id)).status == "running" and time.monotonic() < deadline:
        if closing.wait(POLL):
            break
    return task
