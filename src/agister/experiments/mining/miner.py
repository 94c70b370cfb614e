"""Turn one commit into a task of the experiment's file, or say why it is none."""

import posixpath
import shlex
from collections.abc import Callable
from pathlib import Path

from msgspec import structs

from agister.common.errors import AgisterError, RunError
from agister.common.files import MIB
from agister.common.threads import in_thread
from agister.common.version import VERSION
from agister.engine.project import Project
from agister.experiments.bundle import Bundle
from agister.experiments.checkout.commits import freeze_commit
from agister.experiments.checkout.confinement import Confinement
from agister.experiments.checkout.repository import make_checkout
from agister.experiments.grading.changes import folders_above
from agister.experiments.grading.copy import Site
from agister.experiments.mining.briefs import brief_of, is_terse, task_name
from agister.experiments.mining.check import Check
from agister.experiments.mining.commits import ChangedTests, Commit, changed_tests
from agister.experiments.mining.experiment_file import ExperimentFile, GraderFile, write_graders
from agister.experiments.mining.grader_command import GraderCommand, narrowed
from agister.experiments.mining.model import KeptCommit, Unfit
from agister.experiments.mining.new_names import new_names, with_names
from agister.experiments.mining.trials import Trials
from agister.experiments.model import (
    PLAN_SCHEMA,
    ExperimentPlan,
    Files,
    FrozenTask,
    FrozenVariant,
    Origin,
    Sealed,
    frozen_sandbox,
)
from agister.experiments.prepare.originals import Originals
from agister.experiments.prepare.tasks import freeze_task
from agister.settings.formats.experiment import Experiment, ExperimentTask, Grader
from agister.worktree.checkout.files import remove_tree
from agister.worktree.git import Repository

_MAX_GRADER = 4 * MIB


class Miner:
    """It works in `scratch`, and marks its processes as those of `owner`."""

    def __init__(
        self,
        project: Project,
        repository: Repository,
        file: ExperimentFile,
        check: Check,
        setup: str | None,
        confinement: Confinement,
        scratch: Path,
        owner: str,
    ) -> None:
        self._repository, self._file, self._check, self._setup = repository, file, check, setup
        self._confinement, self._owner = confinement, owner
        self._bundle, self._work = Bundle(scratch / "bundle"), scratch / "commit"
        self._originals = Originals(self._bundle, project)

    async def mine(self, commit: Commit, note: Callable[[str], None]) -> KeptCommit:
        """Raises Unfit."""
        tests = await in_thread(lambda: changed_tests(self._repository, commit))
        brief = brief_of(commit.message, lambda word: bool(self._repository.commit(word)))
        if not brief:
            raise Unfit("no_brief", "its message does not say what it does")
        experiment = self._file.read()
        self._require_new(commit, experiment)
        await in_thread(lambda: remove_tree(self._work))
        tree = await in_thread(lambda: self._files_of(commit.id))
        base = await in_thread(lambda: self._files_of(commit.parents[0]))
        files, command = self._grader_files(tests, tree), self._command(tests, tree)
        names = await in_thread(
            lambda: new_names(self._bundle, base, tree, tests.written, tests.code, brief)
        )
        sources = {path: self._file.grader_source(commit.id, path) for path in files}
        task = ExperimentTask(
            name=task_name(brief, [task.name.lower() for task in experiment.tasks]),
            text={"brief": with_names(brief, names)},
            base=commit.parents[0],
            solution=commit.id,
            setup=None if self._setup == experiment.setup else self._setup,
            grader=Grader(command=command.text, files=sources, timeout=self._check.timeout),
        )
        frozen = await in_thread(lambda: self._lay_out(experiment, task, files))
        trials = Trials(self._site(experiment), self._work / "fixed", self._work / "logs", note)
        proven = await trials.proven_grader(frozen, command.lenient)
        grader = structs.replace(task.grader, command=proven.command, tests=proven.tests)
        self._file.add(structs.replace(task, grader=grader), files)
        return KeptCommit(
            commit=commit.id,
            subject=commit.subject,
            task=task.name,
            command=grader.command,
            tests=len(grader.tests) or None,
            terse=is_terse(brief),
        )

    def _require_new(self, commit: Commit, experiment: Experiment) -> None:
        for task in experiment.tasks:
            if task.solution and commit.id.startswith(task.solution):
                raise Unfit("already_mined", f"it is the task {task.name}")
        folder = self._file.layer / self._file.graders_of(commit.id)
        if folder.exists() and self._file.existed:
            reason = f"its task was taken out; it comes back only once {folder} is gone"
            raise Unfit("already_mined", reason)

    def _files_of(self, commit: str) -> Files:
        trees = self._originals.trees
        if commit not in trees:
            try:
                trees[commit] = freeze_commit(self._bundle, self._repository, commit)
            except AgisterError as error:  # such as a submodule or an LFS file that is not here
                if isinstance(error, RunError) and error.kind == "storage":
                    raise
                raise Unfit("unsupported_files", str(error)) from None
        return self._bundle.tree(trees[commit])

    def _grader_files(self, tests: ChangedTests, tree: Files) -> dict[str, GraderFile]:
        frozen = {path: tree[path] for path in tests.written}
        blobs = {path: self._bundle.blob(file.digest) for path, file in frozen.items()}
        if sum(blob.stat().st_size for blob in blobs.values()) > _MAX_GRADER:
            raise Unfit("too_large", f"its tests are over {_MAX_GRADER // MIB} MiB")
        return {
            path: GraderFile(blobs[path].read_bytes(), file.kind == "executable")
            for path, file in frozen.items()
        }

    def _command(self, tests: ChangedTests, tree: Files) -> GraderCommand:
        paths = {".", *tree, *(folder for path in tree for folder in folders_above(path))}
        command = narrowed(
            self._check.command, tests.written, lambda path: posixpath.normpath(path) in paths
        )
        # Grading puts the base's tests back, and so those that the fix made obsolete.
        gone = [path for path in tests.deleted if path not in paths]
        removal = [shlex.join(("rm", "-f", "--", *gone))] if gone else []
        return command.after(*removal, *self._check.exports)

    def _lay_out(
        self, experiment: Experiment, task: ExperimentTask, files: dict[str, GraderFile]
    ) -> FrozenTask:
        """Freeze the task as `prepare` will, and make a checkout that has the fix."""
        layer = self._work / "layer"
        write_graders(layer, task, files)
        solved = structs.replace(task, base=task.solution)
        fixed = freeze_task(self._originals, experiment, solved, layer)
        make_checkout(self._bundle, fixed, self._work / "fixed")
        return freeze_task(self._originals, experiment, task, layer)

    def _site(self, experiment: Experiment) -> Site:
        """Grading takes nothing from a plan but its sandbox."""
        sandbox = frozen_sandbox(True if experiment.sandbox is None else experiment.sandbox)
        variant = FrozenVariant(name="fix", sandbox=sandbox, needs_sandbox=bool(experiment.sandbox))
        sealed = Sealed(schema=PLAN_SCHEMA, name="", tasks=[], variants=[variant], repeats=1)
        origin = Origin(repository=str(self._repository.root), created="", agister=VERSION)
        plan = ExperimentPlan(digest="", sealed=sealed, origin=origin)
        return Site(self._bundle, plan, self._confinement, self._work, self._owner)
