"""Changes to a goal that a request asks for."""

import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from agister.common.errors import AgisterError, reason
from agister.common.text import one_line, shorten
from agister.delivery.goals.model import Goal
from agister.delivery.goals.store import Goals
from agister.delivery.goals.view import candidate_of
from agister.operations.scope import Scope

_PATIENCE = 30  # seconds; a slow hook may hold a merge up for longer


def is_served(scope: Scope, goal: Goal) -> bool:
    try:
        repository = scope.project(goal.directory).repository
    except AgisterError:
        return False
    return repository is not None and str(repository.common_dir) == goal.repository


@contextmanager
def changing(scope: Scope, name: str) -> Iterator[Goal]:
    """The goal, if it may be changed here. What goes wrong in the change is a conflict."""
    goals = Goals(scope.store.home)
    goal = goals.read(goals.find(name))
    if not is_served(scope, goal):
        said = f"goal {goal.goal_id} belongs to {goal.directory}, which is not served"
        raise AgisterError(
            f"{said}; start the server as `agister serve --dir DIR` to add it",
            field="goal_id",
            category="forbidden",
        )
    try:
        yield goal
    except AgisterError as error:
        error.category, error.field = "conflict", "commit" if error.field == "commit" else "goal_id"
        raise
    except OSError as error:
        raise AgisterError(
            f"the goal could not be changed ({reason(error)})", field="goal_id", category="conflict"
        ) from None


def accept(home: Path, goal: Goal, commit: str, *, verify_only: bool) -> None:
    """Returns once it is merged, or has a new round. That work outlives the server."""
    if goal.status != "review":
        said = f"goal {goal.goal_id} has the status {goal.status}"
        raise AgisterError(f"{said}; only a goal in review can be accepted")
    if commit != (candidate := candidate_of(goal)):  # the command asks again, under the lock
        said = f"the candidate is {candidate}, not {shorten(commit, 64)!r}"
        raise AgisterError(
            f"{said}; look at it before you accept it", field="commit", category="conflict"
        )
    words = ["goals", "accept", goal.goal_id, "--commit", commit, *["--verify-only"] * verify_only]
    with tempfile.TemporaryFile() as told:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "agister", "--home", str(home), *words],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=told,
            cwd="/",
            start_new_session=True,
        )
        threading.Thread(target=process.wait, daemon=True).start()
        if not _comes_to_a_round(process, Goals(home), goal) and process.returncode:
            told.seek(0)
            said = told.read().decode(errors="replace").rpartition("agister: ")[2]
            raise AgisterError(one_line(said, 1000) or "the accept was stopped; try again")


def _comes_to_a_round(process: "subprocess.Popen[bytes]", goals: Goals, goal: Goal) -> bool:
    """Waits for that, or for the end of the process."""
    deadline = time.monotonic() + _PATIENCE
    while True:
        is_over = process.returncode is not None or time.monotonic() > deadline
        if len(goals.read(goal.goal_id).rounds) > len(goal.rounds):
            return True
        if is_over:
            return False
        time.sleep(0.05)
