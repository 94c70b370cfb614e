"""Durable tasks of the tiny experiment, through the command line."""

import os
import signal

from support.box import is_alive, wait_for
from support.experiments import NAME

# A variant that notes its pid, and passes once `$NOTES/go` exists.
HELD = {
    "command": 'echo $$ >> "$NOTES/held"; until [ -e "$NOTES/go" ]; do sleep 0.02; done;'
    " echo 42 > answer.txt"
}


def tasks(box, *words, code=0):
    return box.cli("tasks", *words, "--json", code=code).json


def ask(box, verb, task, code=0):
    """Send a request about the attempt, and the plan, that `task` shows."""
    digest = ("--plan-sha256", task["plan_sha256"]) if verb in ("approve", "deny") else ()
    return tasks(box, verb, task["task_id"], "--attempt", task["attempt"], *digest, code=code)


def refusal(box, verb, task):
    """Send a request that must be refused and store nothing, and return why."""
    before = states(box, task)
    message = ask(box, verb, task, code=3)["error"]["message"]
    assert states(box, task) == before
    return message


def submitted(box, *limits):
    tasks(box, "register", "nightly", NAME, *limits)
    return tasks(box, "submit", "nightly", "key")


def started(box, *limits):
    return ask(box, "start", ask(box, "approve", submitted(box, *limits)))


def ended(box, task, code=0):
    return tasks(box, "status", task["task_id"], "--wait", code=code)


def states(box, task):
    folder = box.home / "tasks" / task["task_id"] / "states"
    return {path.name: path.read_bytes() for path in sorted(folder.glob("*.json"))}


def tallies(task):
    variants = task["results"]["variants"]
    return {name: (each["passed"], each["tried"]) for name, each in variants.items()}


def kill_worker(task):
    os.kill(task["worker_pid"], signal.SIGKILL)
    wait_for(lambda: not is_alive(task["worker_pid"]))
