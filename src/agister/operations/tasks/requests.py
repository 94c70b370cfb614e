"""Submit, start and cancel a task. Its worker is a process that outlives the caller."""

import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from agister.common.advice import remember_flags
from agister.common.errors import AgisterError
from agister.experiments.tasks import control, transitions
from agister.experiments.tasks.model import Task
from agister.experiments.tasks.registry import check_cost_limit
from agister.experiments.tasks.store import TaskStore
from agister.operations.idempotency import key_digest
from agister.operations.launcher import read_reports, start_child

_CANCEL_SECONDS = 30  # how long a cancel waits for the worker


def submit_task(store: TaskStore, action_id: str, key: str) -> Task:
    return control.submit(store, action_id, key_digest(key))


def start_task(
    store: TaskStore,
    task_id: str,
    attempt: int,
    *,
    resume: bool,
    max_cost_usd: float | None = None,
    typed_home: str | None = None,
) -> Task:
    """Return once a worker has the task. The worker checks again, under the task's lock."""
    check_cost_limit(max_cost_usd)
    task = store.read(task_id)
    if transitions.started(task, attempt, os.getpid(), resume=resume) is task:
        if task.status == "running" and max_cost_usd not in (None, task.action.max_cost_usd):
            cause = f"task {task_id} is running, so its cost limit cannot change"
            raise AgisterError(cause, "wait for its end", field="max_cost_usd", category="conflict")
        return task
    job = {"task_id": task_id, "attempt": attempt, "resume": resume, "max_cost_usd": max_cost_usd}
    job["home"] = typed_home and str(store.home)
    with start_child(store.home, {"task": job}, subprocess.PIPE) as child:
        assert child.stdout
        next(read_reports(child.stdout, "the worker could not start"))
    return store.read(task_id)


def work_on_task(home: Path, job: dict[str, Any], on_started: Callable[[], None]) -> None:
    """Be the worker that `start_task` asked for. Only the first `on_started` has an effect."""
    from agister.experiments.tasks.worker import work

    remember_flags(job["home"], None)
    if os.fork():  # so that the worker is no descendant of the caller, and need not be reaped by it
        sys.exit()
    store = TaskStore(home)
    work(
        store,
        job["task_id"],
        job["attempt"],
        resume=job["resume"],
        max_cost_usd=job["max_cost_usd"],
        on_started=on_started,
    )
    on_started()  # another request has started it


def cancel_task(store: TaskStore, task_id: str, attempt: int) -> Task:
    """Store the wish, and give a live worker time to end its programs."""
    control.cancel(store, task_id, attempt)
    return control.wait(store, task_id, _CANCEL_SECONDS)
