"""Find the Python modules that a check really imported, whatever built their paths.

Under PYTHONPYCACHEPREFIX, Python writes each module's bytecode to a tree that mirrors its source's
absolute path. That tree is a list of what was imported, and no code is added to the check.
"""

from pathlib import Path

from agister.delivery.goals.git.branch import note
from agister.delivery.goals.isolation.other_checkouts import OtherCheckouts
from agister.delivery.goals.model import Goal


def bytecode_tree(goal: Goal) -> Path:
    """The folder for the bytecode. It is not in the checkout, which a check may clean."""
    return note(goal, "bytecode")


def recording_env(goal: Goal) -> dict[str, str]:
    """The variables that make Python write its bytecode to the goal's tree."""
    return {"PYTHONPYCACHEPREFIX": str(bytecode_tree(goal)), "PYTHONDONTWRITEBYTECODE": ""}


def loaded_from_outside(goal: Goal, others: OtherCheckouts) -> Path | None:
    """A module of another checkout that was imported under `recording_env`."""
    tree = bytecode_tree(goal)
    one_per_folder = {file.parent: file.name for file in tree.rglob("*.pyc")}
    for folder, name in one_per_folder.items():
        source = Path("/", folder.relative_to(tree), f"{name.partition('.')[0]}.py")
        if others.holder_of(source):
            return source
    return None
