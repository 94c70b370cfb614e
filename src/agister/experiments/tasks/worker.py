"""Carry out one attempt of a task, as the whole work of this process."""

import asyncio
import os
import traceback
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

from agister.common.advice import agister_command
from agister.common.errors import AgisterError, message_for, path_trouble
from agister.common.exact_text import readable
from agister.common.text import listing, one_line
from agister.delivery.stop_signals import StopSignals
from agister.engine.budget import NOTHING
from agister.engine.launcher import InProcess
from agister.experiments.bundle import Bundle
from agister.experiments.model import ExperimentPlan, slots_of
from agister.experiments.running.experiment import run_experiment
from agister.experiments.running.lock import is_running
from agister.experiments.running.stored import StoredAttempt, spent_on
from agister.experiments.tasks import transitions
from agister.experiments.tasks.checkouts import remove_checkouts
from agister.experiments.tasks.control import POLL
from agister.experiments.tasks.evidence import verified_evidence
from agister.experiments.tasks.model import Reason, Status, Task, higher_limit
from agister.experiments.tasks.registry import unchanged_plan
from agister.experiments.tasks.store import TaskStore
from agister.record.log.codec import now
from agister.record.redact import scrubber_of
from agister.record.store import Store


class _Admitted(NamedTuple):
    bundle: Bundle
    plan: ExperimentPlan
    usd_left: float | None


class _Ending(NamedTuple):
    status: Status
    reason: Reason | None = None
    problem: str = ""


def work(
    store: TaskStore,
    task_id: str,
    attempt: int,
    *,
    resume: bool,
    max_cost_usd: float | None,
    on_started: Callable[[], None],
) -> None:
    """Raise AgisterError if it may not start. Return at once if it was started already."""
    signals = StopSignals()
    with ExitStack() as held:
        with store.locked(task_id) as last:
            running = transitions.started(
                last, attempt, os.getpid(), resume=resume, max_cost_usd=max_cost_usd
            )
            if running is last:
                return
            admitted = _admit(store, last, running.action.max_cost_usd)
            held.enter_context(store.lease(task_id))
            task = store.add(last, running)
        on_started()
        try:
            _finish(store, task, asyncio.run(_run(store, task, admitted, signals)))
        except Exception:  # the task is now seen to have lost its worker
            _log(store, task, traceback.format_exc())
            raise


def _admit(store: TaskStore, task: Task, cap: float | None) -> _Admitted:
    bundle, plan = unchanged_plan(store.home, task.action)
    if is_running(bundle):
        cause = f"experiment {task.action.experiment} is being run by another task or command"
        raise AgisterError(cause, "try again after that", field="task_id", category="conflict")
    retry = agister_command("tasks", "retry", task.task_id, "--attempt", str(task.attempt))
    fix = f"`{retry}` makes a new attempt, which needs a new approval"
    evidence = verified_evidence(store.home, task)
    if evidence.problems:
        cause = f"the evidence of task {task.task_id} is damaged: {listing(evidence.problems, 3)}"
        raise AgisterError(cause, fix, field="evidence", category="conflict")
    if cap is None:
        return _Admitted(bundle, plan, None)
    left = cap - (spent := _spent_usd(store.home, bundle, plan, task.series))
    if left < NOTHING and task.reason == "budget":
        cause = f"task {task.task_id} has spent the ${cap:g} that was approved"
        higher = ("--attempt", str(task.attempt), "--max-cost", str(higher_limit(spent)))
        fix = f"`{agister_command('tasks', 'resume', task.task_id, *higher)}` allows it more"
        raise AgisterError(cause, fix, field="task_id", category="conflict")
    # With nothing left, no run starts, and those that had ended still get their grade.
    return _Admitted(bundle, plan, max(left, NOTHING / 2))


def _spent_usd(home: Path, bundle: Bundle, plan: ExperimentPlan, series: str) -> float:
    """Count also what a run spent as its worker died, or after a person resumed it by hand."""
    for slot in slots_of(plan.sealed, series):
        if (folder := bundle.attempt_folder(slot, len(bundle.receipts(slot)) + 1)).exists():
            StoredAttempt(folder, Store(home), series).catch_up()
    return spent_on(bundle, series).known_usd


async def _run(store: TaskStore, task: Task, admitted: _Admitted, signals: StopSignals) -> _Ending:
    """Return once the experiment has ended all its programs."""
    running = asyncio.ensure_future(
        run_experiment(
            admitted.bundle,
            admitted.plan,
            InProcess(store.home),
            home=store.home,
            series=task.series,
            parallel=task.action.parallel,
            max_cost_usd=admitted.usd_left,
            observer=lambda line: _log(store, task, line),
        )
    )
    # While the lease is held, only a cancel adds a state.
    while not (running.done() or signals.reason or store.has_changed(task)):
        await asyncio.wait([running], timeout=POLL)
    running.cancel()
    try:
        summary = await running
    except asyncio.CancelledError:
        return _Ending("interrupted", "signal", "a signal stopped the worker")
    except AgisterError as error:  # its advice may name flags that only `experiment run` has
        return _Ending("failed", "refused", message_for(error.cause, error.fixes, {}))
    except OSError as error:
        return _Ending("failed", "error", path_trouble(error))
    if summary.stopped == "budget":
        return _Ending("interrupted", "budget", "it reached a cost limit")
    return _Ending("failed", "faults", "a provider's or Agister's fault left runs without a grade")


def _finish(store: TaskStore, task: Task, unless_whole: _Ending) -> None:
    """Store the end. The receipts decide whether it is `completed`, and nothing else does."""
    try:
        evidence = verified_evidence(store.home, task)
        receipts, problems, is_whole = evidence.receipts, evidence.problems, evidence.is_whole
    except AgisterError as error:
        receipts, problems, is_whole = task.receipts, [error.cause], False
    ending = _Ending("completed") if is_whole else unless_whole
    if problems:
        ending = _Ending("failed", "evidence", listing(problems, 3))
    problem = one_line(_storable(ending.problem), 2000) or None
    with store.locked(task.task_id) as last:
        ended = transitions.ended(last, ending.status, ending.reason, problem, receipts)
        if store.add(last, ended).status == "cancelled":
            remove_checkouts(store.home, ended)


def _log(store: TaskStore, task: Task, text: str) -> None:
    # A full disk is for the experiment to report.
    with suppress(OSError), store.log(task).open("a", encoding="utf-8") as log:
        log.write(f"{now()} {_storable(text)}\n")


def _storable(text: str) -> str:
    return scrubber_of().text(readable(text))
