"""Check an experiment as far as it can be without reading its tasks' commits."""

import re
from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from agister.common.errors import BadValue
from agister.common.text import is_blank
from agister.plan.cursor import Cursor
from agister.plan.documents.process import INTERPOLATION
from agister.plan.experiment.layer_files import files_named, layer_folder, leaves_folder
from agister.plan.experiment.variants import ResolvedVariant, resolve_variant
from agister.plan.sandbox.check import check_sandbox
from agister.settings.formats.experiment import Experiment, ExperimentTask, Variant

NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}")
NAME_FIX = "use an ASCII letter or digit, then up to 63 of those, ., - or _"
# docs/reference/limits.md states these.
MAX_TASKS = 1000
MAX_VARIANTS = 20
MAX_ATTEMPTS = 10_000
MAX_CHECK_NAME = 100


class ResolvedExperiment(NamedTuple):
    experiment: Experiment
    layer: Path  # the folder that its graders' files come from
    variants: dict[str, ResolvedVariant]


def check_experiment(top: Cursor) -> ResolvedExperiment | None:
    experiment: Experiment = top.document.value
    if not NAME.fullmatch(name := top.document.ref.name):
        top.refuse(f"{name!r} cannot name an experiment", f"rename the file: {NAME_FIX}")
    if not _has_usable_size(top, experiment):
        return None
    top.at("timeout").check_timeout(experiment.timeout)
    check_sandbox(top.at("sandbox"), experiment.sandbox)
    check_sandbox(top.at("setup_sandbox"), experiment.setup_sandbox)
    _check_command(top.at("setup"), experiment.setup, may_be_empty=True)
    tasks = {n: task for n, task in enumerate(experiment.tasks) if not top.is_lost("tasks", n)}
    _check_names((top.at("tasks", n, "name"), task.name) for n, task in tasks.items())
    _check_names((top.at("variants", name), name) for name in experiment.variants)
    for number, task in tasks.items():
        _check_task(top.at("tasks", number), task)
    variants = {}
    for name, variant in experiment.variants.items():
        if _has_one_form(top.at("variants", name), variant) and (
            resolved := resolve_variant(top, name, variant, tasks)
        ):
            variants[name] = resolved
    return ResolvedExperiment(experiment, layer_folder(top.at("tasks")), variants)


def _has_usable_size(top: Cursor, experiment: Experiment) -> bool:
    tasks, variants = len(experiment.tasks or ()), len(experiment.variants or ())
    attempts = tasks * variants * experiment.repeats
    for field, size, most in (("tasks", tasks, MAX_TASKS), ("variants", variants, MAX_VARIANTS)):
        if not size:
            top.at(field).refuse("is empty", "give at least one")
        elif size > most:
            top.at(field).refuse(f"is over the limit of {most:,}", "split the experiment")
            return False
    if attempts > MAX_ATTEMPTS:
        message = f"makes {attempts:,} attempts, which is over the limit of {MAX_ATTEMPTS:,}"
        top.at("repeats").refuse(message, "lower it, or split the experiment")
    return 0 < attempts <= MAX_ATTEMPTS


def _check_names(named: Iterable[tuple[Cursor, str]]) -> None:
    seen: set[str] = set()
    for here, name in named:
        if here.is_lost():
            continue
        if not NAME.fullmatch(name):
            here.refuse(f"{name!r} cannot be a name", NAME_FIX)
        elif name.lower() in seen:
            here.refuse(f"the name {name!r} is already taken", "give each its own")
        seen.add(name.lower())


def _check_task(here: Cursor, task: ExperimentTask) -> None:
    if task.base is not None and task.files:
        here.at("files").refuse("cannot stand beside base", "keep one")
    elif not (task.base or task.files or here.is_lost("base") or here.is_lost("files")):
        here.refuse("has nothing to start from", "give it base: <commit>, or files: [<pattern>]")
    for name in sorted(task.params.keys() & task.text.keys()):
        here.at("text", name).refuse("is also under params", "give it once")
    _check_command(here.at("setup"), task.setup, may_be_empty=True)
    _check_paths(here.at("files"), task.files, may_be_root=True)
    _check_paths(here.at("outputs"), task.outputs)
    for name, command in task.checks.items():
        if is_blank(name) or not name.isprintable() or len(name) > MAX_CHECK_NAME:
            fix = f"give it one line of up to {MAX_CHECK_NAME} characters"
            here.at("checks", name).refuse("cannot be the name of a check", fix)
        elif name.lower() == "grader":
            here.at("checks", name).refuse("is the name of the grader's own result", "rename it")
        _check_command(here.at("checks", name), command)
    if not here.is_lost("grader"):
        _check_grader(here.at("grader"), task)


def _check_grader(here: Cursor, task: ExperimentTask) -> None:
    grader = task.grader
    _check_command(here.at("command"), grader.command)
    _check_paths(here.at("restore"), grader.restore, may_be_root=True)
    _check_paths(here.at("keep"), grader.keep, may_be_root=True)
    here.at("timeout").check_timeout(grader.timeout)
    placed: set[PurePosixPath] = set()
    for target, source in grader.files.items():
        entry = here.at("files", target)
        if entry.is_lost():
            continue
        path = PurePosixPath(target)
        if leaves_folder(target) or not path.parts:
            entry.refuse("is not a path inside the checkout", "give a path from its root")
            continue
        try:
            if not files_named(layer_folder(entry), source):
                entry.refuse(f"the folder {source} holds no file", "put the grader's files there")
        except BadValue as error:
            entry.refuse(error.cause, error.fix)
        if path in placed:
            entry.refuse("is given twice", "keep one")
        placed.add(path)
    for path in sorted(placed):
        if above := placed.intersection(path.parents):
            here.at("files").refuse(f"puts {path} inside {above.pop()}", "keep one of the two")


def _check_paths(here: Cursor, paths: list[str], *, may_be_root: bool = False) -> None:
    for index, path in enumerate(paths):
        if here.is_lost(index):
            continue
        if leaves_folder(path) or not (may_be_root or PurePosixPath(path).parts):
            message = f"{path!r} is not a path inside the repository"
            here.at(index).refuse(message, "give a path from its root, with / between folders")


def _check_command(here: Cursor, command: str | None, *, may_be_empty: bool = False) -> None:
    if command is None or here.is_lost():
        return
    if is_blank(command) and not may_be_empty:
        here.refuse("is empty", "give a shell command")
    if "\0" in command:
        here.refuse("holds a NUL character", "take that out")
    if INTERPOLATION.search(command):
        here.refuse("is never interpolated: ${...} there belongs to the shell", "write it out")
    here.check_shell(command)


def _has_one_form(here: Cursor, variant: Variant) -> bool:
    if here.is_lost("workflow") or here.is_lost("command"):
        return False
    if variant.workflow is not None and variant.command is not None:
        here.at("command").refuse("cannot stand beside workflow", "keep one")
        return False
    if variant.workflow is None and variant.command is None:
        here.refuse("has nothing to run", "give it workflow: <name>, or command: <shell command>")
        return False
    if variant.command is not None:
        _check_command(here.at("command"), variant.command)
        for field in ("agents", "models"):
            if getattr(variant, field):
                here.at(field).refuse("is of no use beside a command", "remove it")
    return True
