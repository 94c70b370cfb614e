"""Find the Python modules that a check really imported, whatever built their paths.

Under PYTHONPYCACHEPREFIX, Python writes each module's bytecode to a tree that mirrors its source's
absolute path. That tree is a list of what was imported, and no code is added to the check.
"""

from pathlib import Path

from agister.delivery.goals.git.state import state_path
from agister.delivery.goals.isolation.other_checkouts import OtherCheckouts
from agister.delivery.goals.model import Goal


def recording_env(goal: Goal) -> dict[str, str]:
    """Return the variables that make Python write bytecode where no check will delete it."""
    return {"PYTHONPYCACHEPREFIX": str(state_path(goal, "bytecode")), "PYTHONDONTWRITEBYTECODE": ""}


def loaded_from_outside(goal: Goal, others: OtherCheckouts) -> Path | None:
    """Find a module of another checkout that was imported under `recording_env`."""
    tree = state_path(goal, "bytecode")
    one_per_folder = {file.parent: file.name for file in tree.rglob("*.pyc")}
    for folder, name in one_per_folder.items():
        source = Path("/", folder.relative_to(tree), f"{name.partition('.')[0]}.py")
        if others.holder_of(source):
            return source
    return None
