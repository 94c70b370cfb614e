"""Freeze a task: the files that it starts from, its set-up and its grader."""

from pathlib import Path, PurePosixPath

from agister.common.errors import AgisterError
from agister.common.exact_text import readable
from agister.engine.workspace.command_scripts import read_start
from agister.experiments.checkout.commits import freeze_commit
from agister.experiments.checkout.names import require_plain_name
from agister.experiments.checkout.selections import freeze_selection
from agister.experiments.model import Files, FrozenGrader, FrozenTask, frozen_sandbox
from agister.experiments.prepare.originals import Originals
from agister.experiments.prepare.scripts import freeze_scripts, texts_in
from agister.plan.experiment.layer_files import files_named
from agister.settings.files import Ref
from agister.settings.formats.experiment import Experiment, ExperimentTask
from agister.settings.formats.goals import Goals
from agister.settings.layers import FOLDER

GRADER_TIMEOUT = 600.0


def freeze_task(
    originals: Originals, experiment: Experiment, task: ExperimentTask, layer: Path
) -> FrozenTask:
    """Freeze a task that `check` has passed. Its grader's files come from the folder `layer`."""
    bundle, folders = originals.bundle, originals.layer_folders()
    sources = grader_files(task, layer)
    originals.keep_from_attempts(sources.values())
    goals = _goals(originals)
    setup = next((s for s in (task.setup, experiment.setup) if s is not None), goals.setup) or None
    stated = goals.setup_sandbox if experiment.setup_sandbox is None else experiment.setup_sandbox
    own = freeze_scripts(originals, texts_in([setup, task.params]), folders)
    commands = [task.grader.command, *task.checks.values(), *map(read_start, sources.values())]
    grading = freeze_scripts(originals, commands, folders, for_grader=True)
    placed = {target: originals.freeze_file(source) for target, source in sources.items()}
    for path in placed:
        require_plain_name(path)
    return FrozenTask(
        name=task.name,
        tree=bundle.add_tree(_starting_files(originals, task) | own.copied),
        grader=FrozenGrader(
            command=task.grader.command,
            timeout=task.grader.timeout or GRADER_TIMEOUT,
            files=grading.copied | placed,
            restore=task.grader.restore,
            keep=task.grader.keep,
            tests=task.grader.tests,
        ),
        text=task.text,
        params=task.params,
        setup=setup,
        setup_sandbox=frozen_sandbox(stated) if setup else None,
        setup_timeout=goals.setup_timeout if setup else None,
        outputs=[str(PurePosixPath(path)) for path in task.outputs],
        checks=task.checks,
        pinned=own.pinned | grading.pinned,
    )


def grader_files(task: ExperimentTask, layer: Path) -> dict[str, Path]:
    """List the originals of a grader's files, by where they are put."""
    return {
        str(PurePosixPath(target, inner)): path
        for target, source in task.grader.files.items()
        for inner, path in files_named(layer, source).items()
    }


def _goals(originals: Originals) -> Goals:
    if (document := originals.project.settings.get(Ref("goals", "goals"))) is None:
        return Goals()
    if document.problems:
        raise AgisterError("\n".join(map(str, document.problems)))
    for source in document.sources:
        originals.digests[readable(source.path)] = source.digest
    goals: Goals = document.value
    return goals


def _starting_files(originals: Originals, task: ExperimentTask) -> Files:
    """Freeze the commit or the selection, less all settings and graders, old or new."""
    bundle, project = originals.bundle, originals.project
    if task.base is None:
        tree = freeze_selection(bundle, project.root, task.files)
    elif project.repository is None:
        fix = "work in the repository, or give the task files"
        raise AgisterError(f"{project.root} is in no git repository, so it has no commit", fix)
    else:
        commit = originals.bases[task.name] = project.repository.require_commit(task.base)
        if commit not in originals.trees:
            originals.trees[commit] = freeze_commit(bundle, project.repository, commit)
        tree = originals.trees[commit]
    prefixes = tuple(originals.hidden)
    files = {
        path: file
        for path, file in bundle.tree(tree).items()
        if not f"{path}/".startswith(prefixes) and f"/{FOLDER}/experiments/" not in path
    }
    if not files and task.base is None:
        raise AgisterError(
            "selects only settings, which no attempt gets", "name the files to work on"
        )
    for path in files if task.base is None else ():
        originals.note(project.root / path, files[path])
    return files
