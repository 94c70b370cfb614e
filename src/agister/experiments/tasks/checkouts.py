"""Clear up after an attempt of a task that will not go on."""

from contextlib import suppress
from pathlib import Path

from agister.common.errors import AgisterError
from agister.experiments.model import slots_of
from agister.experiments.running.folders import ATTEMPTS
from agister.experiments.tasks.model import Task
from agister.experiments.tasks.registry import registered_plan
from agister.worktree.checkout.files import remove_tree


def remove_checkouts(home: Path, task: Task) -> None:
    """Remove those of its unfinished runs, unless a killed run may have unrecorded work there."""
    if task.termination != "observed":
        return
    with suppress(AgisterError, OSError):  # what is left takes space, and stops nothing
        bundle, plan = registered_plan(home, task.action)
        keys = {slot.key for slot in slots_of(plan.sealed, task.series)}
        for work in (home / ATTEMPTS / bundle.folder.name).glob("*"):
            if work.name.partition("-")[0] in keys:
                remove_tree(work)
