"""A task in words, and the commands that can come next."""

from collections.abc import Iterator
from pathlib import Path

from agister.cli.output import command_line, print_note, print_report
from agister.common.files import hex_of
from agister.common.text import count, one_line, unbroken
from agister.experiments.prepare.forecast import Forecast
from agister.experiments.prepare.wording import forecast_lines
from agister.experiments.tasks.model import Action, Task, higher_limit
from agister.experiments.tasks.transitions import RESUMABLE
from agister.experiments.tasks.view import ActionView, Results, TaskView
from agister.record.costs import show_cost

TASK_HELP = "a task's id, or a unique start of it"
_UNFINISHED = ("awaiting_approval", "approved", *RESUMABLE)


def report(home: Path, task: TaskView, *, as_json: bool) -> None:
    print_report(task, task_lines(task), as_json=as_json)
    advise(home, task)


def status_of(task: Task) -> str:
    notes = [task.reason] if task.reason else []
    if task.cancel_requested and task.status != "cancelled":
        notes.append("cancel requested")
    if task.termination == "unverified":
        notes.append("termination unverified")
    return f"{task.status} ({', '.join(notes)})" if notes else task.status


def limit_of(action: Action) -> str:
    return "none" if action.max_cost_usd is None else f"${action.max_cost_usd:g}"


def action_lines(action: ActionView) -> Iterator[str]:
    yield from _action_lines(action)
    yield from _review_lines(action, action.plan)


def task_lines(task: TaskView) -> Iterator[str]:
    yield f"{task.task_id}  attempt {task.attempt}  {status_of(task)}"
    if task.problem:
        yield f"Why: {one_line(task.problem, 2000)}"
    yield from _action_lines(task.action)
    if task.plan is None or (task.status in _UNFINISHED and not task.cancel_requested):
        yield from _review_lines(task.action, task.plan)
    if task.results:
        yield from _result_lines(task.results)
        yield f"Spent: {show_cost(task.spent)}"
    if task.log:
        yield f"Log: {unbroken(task.log)}"


def _action_lines(action: Action) -> Iterator[str]:
    directory = unbroken(action.directory)
    yield f"Action {action.action_id}: experiment {action.experiment} in {directory}"
    yield f"Plan: {action.plan_sha256}"


def _review_lines(action: Action, plan: Forecast | None) -> Iterator[str]:
    if plan is None:
        yield "The plan cannot be read from its bundle."
        return
    yield f"  {unbroken(plan.bundle)}/plans/{hex_of(action.plan_sha256)}.json"
    yield from (f"  {line}" for line in forecast_lines(plan))
    at_a_time = f"{count(action.parallel, 'run')} at a time"
    yield f"The action's own limit on reported cost: {limit_of(action)}; {at_a_time}"


def _result_lines(results: Results) -> Iterator[str]:
    for name, tally in results.variants.items():
        yield f"Variant {name}: {tally.passed} of {tally.tried} passed"
    left_out = {
        "ended in a fault": results.faults,
        "unfinished": results.unfinished,
        "with a damaged receipt": results.untrusted,
    }
    if words := [f"{number} {why}" for why, number in left_out.items() if number]:
        yield f"Not counted: {', '.join(words)}"
    if results.within_reach:
        yield "The answer was within the agents' reach; the comparison says why."


def advise(home: Path, task: TaskView, *, is_reconciled: bool = False) -> None:
    for purpose, verb, *words in _next_steps(task, is_reconciled=is_reconciled):
        print_note(f"{purpose}: {command_line(home, 'tasks', verb, task.task_id, *words)}")


def _next_steps(task: TaskView, *, is_reconciled: bool) -> Iterator[tuple[str, ...]]:
    attempt = "--attempt", str(task.attempt)
    if task.results and task.status != "running":
        yield "to compare the variants", "status", *attempt, "--compare"
    if task.attempt != task.history[-1].attempt:
        return
    if task.status == "awaiting_approval":
        yield "to allow this", "approve", "--plan-sha256", task.plan_sha256, *attempt
    elif task.status == "approved":
        yield "to run it", "start", *attempt
    elif task.status == "running":
        yield "to wait for it", "status", "--wait"
    elif task.reason == "worker_lost" and not is_reconciled:
        yield "to verify what it finished", "reconcile"
    elif task.status != "completed":
        cap = task.action.max_cost_usd
        has_money = task.reason != "budget" or cap is None or task.spent.known_usd < cap
        if task.status in RESUMABLE and not task.cancel_requested:
            if not has_money:  # a retry would spend it all again, and stop at the same limit
                higher = "--max-cost", str(higher_limit(task.spent.known_usd))
                yield "to go on, with more money", "resume", *attempt, *higher
                return
            yield "to go on", "resume", *attempt
        yield "to begin again, after a new approval", "retry", *attempt
