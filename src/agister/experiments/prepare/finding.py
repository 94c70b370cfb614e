"""Find the bundle that a command names."""

import os
from pathlib import Path

from agister.common.advice import agister_command_here
from agister.common.errors import AgisterError
from agister.common.text import shorten, suggest
from agister.engine.project import project_in
from agister.experiments.bundle import Bundle
from agister.experiments.store import ExperimentStore
from agister.plan.experiment.check import NAME


def find_bundle(name_or_folder: str, home: Path, directory: Path) -> Bundle:
    """Return the bundle of this worktree's experiment of that name, else the one in that folder.

    It has a plan, which may be damaged. The experiment's own file need not be there any more.
    """
    folder = Path(os.path.expanduser(name_or_folder))  # noqa: PTH111 (Path raises)
    is_bundle = any(os.path.lexists(folder / part) for part in ("plan.json", "plans"))
    if not NAME.fullmatch(name_or_folder):
        if name_or_folder and is_bundle:
            return Bundle(folder.resolve())
        cause = f"{shorten(name_or_folder, 200)!r} is no experiment's bundle"
        fix = "give an experiment's name, or the folder that holds its plan.json"
        raise AgisterError(cause, fix, category="not_found")
    project = project_in(directory, home)
    if (bundle := ExperimentStore(home).bundle(name_or_folder, project.root)).has_plan():
        return bundle
    if is_bundle:
        return Bundle(folder.resolve())
    names = project.settings.names("experiment")
    if name_or_folder in names:
        fix = f"run `{agister_command_here('experiment', 'prepare', name_or_folder)}`"
        cause = f"experiment {name_or_folder} has not been prepared"
    else:
        fix = suggest(name_or_folder, names, "" if names else "give its bundle's folder")
        cause = f"there is no experiment {name_or_folder!r} in {project.root}"
    raise AgisterError(cause, fix, category="not_found")
