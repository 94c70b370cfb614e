"""Find the experiment, or the bundle, that a command names."""

import os
from pathlib import Path

from agister.common.advice import agister_command_here
from agister.common.errors import AgisterError
from agister.common.text import listing, shorten, suggest
from agister.engine.project import Project, project_in
from agister.experiments.bundle import Bundle
from agister.experiments.store import ExperimentStore
from agister.plan.experiment.check import NAME
from agister.settings.files import DOCUMENT_SUFFIXES, Ref
from agister.settings.layers import FOLDER


def require_experiment(name: str, project: Project) -> None:
    if not project.settings.get(Ref("experiment", name)):
        cause = f"there is no experiment {shorten(name, 200)!r}"
        raise AgisterError(cause, _how_to_name(name, project), field="experiment")


def find_bundle(name_or_folder: str | None, home: Path, directory: Path) -> Bundle:
    """Return the bundle of this worktree's experiment of that name, else the one in that folder.

    It has a plan, which may be damaged. The experiment's own file need not be there any more.
    """
    if name_or_folder is None:
        return _only_bundle(home, directory)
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


def _only_bundle(home: Path, directory: Path) -> Bundle:
    """Return the bundle that this folder is, else the only one of this worktree."""
    if (directory / "plan.json").is_file() and (directory / "plans").is_dir():
        return Bundle(directory.resolve())
    store, root = ExperimentStore(home), project_in(directory, home).root
    names = store.prepared(root)
    if len(names) == 1:
        return store.bundle(names[0], root)
    if names:
        raise AgisterError(f"{root} has several experiments", f"name one of {listing(names)}")
    cause = f"no experiment has been prepared in {root}"
    raise AgisterError(cause, "run one first, or give a bundle's folder", category="not_found")


def _how_to_name(typed: str, project: Project) -> str:
    """Allow for a path in place of the name, and for a file that is in no layer."""
    name = Path(typed).stem if typed.endswith(DOCUMENT_SUFFIXES) else typed
    names = project.settings.names("experiment")
    if name in names:
        return f"give its name alone: {name}"
    for stray in (f"experiments/{name}{suffix}" for suffix in DOCUMENT_SUFFIXES):
        if os.path.isfile(project.root / stray):  # noqa: PTH113 (Path raises for a long name)
            return f"move {stray} to {FOLDER}/{stray}, and its graders into {FOLDER}/ too"
    return suggest(name, names) if names else f"write it in {FOLDER}/experiments/NAME.yaml"
