"""Admit a run whose only step is one given command."""

import os
from contextlib import ExitStack
from functools import partial

from agister.common.errors import Fix, RunError
from agister.common.processes.process_tree import mark_name
from agister.common.threads import in_thread
from agister.engine.admission.admit import Admitted
from agister.engine.admission.lost_runs import clear_notes
from agister.engine.admission.worktree_lock import UNHELD, enter_worktree
from agister.engine.context import PendingRun, RunContext, context_of
from agister.engine.exec.command import ExecCommand
from agister.engine.exec.env_redactor import EnvRedactor
from agister.engine.exec.other_runs import Presence
from agister.engine.exec.step import ExecStep
from agister.engine.history import History
from agister.engine.inputs import InputSources
from agister.engine.limits import Limits
from agister.engine.project import Project, project_in
from agister.engine.workspace.excluded_files import inner_prefixes, relative
from agister.engine.workspace.ignored_watch import IgnoredWatch
from agister.plan.documents.exec import ExecDefaults, exec_defaults
from agister.plan.steps.output_readers import OutputReaders
from agister.record import events
from agister.record.request import Request
from agister.record.store import Store
from agister.settings.catalog import Settings
from agister.settings.problems import count_unknown
from agister.worktree.git import Repository
from agister.worktree.holds import Hold, holders


class ExecAdmission:
    def __init__(self, command: ExecCommand, targets: tuple[int, int]) -> None:
        """`targets` are the descriptors that get the command's stdout and stderr."""
        self._command = command
        self._targets = targets
        self._defaults = ExecDefaults()

    def find_project(self, request: Request, store: Store) -> Project:
        """Also give the request the settings' defaults, as it is about to be recorded."""
        project = project_in(self._command.directory, store.home)
        self._defaults = exec_defaults(project.settings)
        request.exec = self._command.as_kept(self._defaults)
        if problems := self._defaults.problems:
            cause = "\n  ".join(map(str, problems))
            raise RunError("settings", cause, unknown=count_unknown(problems))
        return project._replace(settings=Settings([]))

    async def admit(
        self, run: PendingRun, project: Project, limits: Limits, held: ExitStack
    ) -> Admitted:
        env_redactor = EnvRedactor(self._command.env)
        run.recorder.redactor = env_redactor.redactor
        for warning in self._defaults.warnings:
            run.recorder.warn(str(warning))
        self._command.check_permitted(self._command.level or self._defaults.level)
        presence = await _enter(run, limits, held)
        await run.control.unpaused(limits)
        hold = "exclusive" if presence is None else None
        context = await in_thread(lambda: _open(run, hold, env_redactor))
        step = ExecStep(context, self._command, env_redactor, self._targets)
        return Admitted(context, partial(step.perform, presence=presence))


def _open(run: PendingRun, hold: str | None, env_redactor: EnvRedactor) -> RunContext:
    recorder, workspace = run.recorder, run.workspace
    home = inner_prefixes(run.store.home, workspace.root)
    written = relative(run.outputs, workspace.root)
    workspace.is_settings = lambda path: path.startswith(home)
    workspace.open(recorder.scratch, lambda p: p in written or p.startswith(home), writes=True)
    place = workspace.describe(hold)
    if place.dirty:  # an earlier command may have named a file after an `--env` value
        place.dirty = [env_redactor.text(path) for path in place.dirty]
    recorder.emit(events.RunAdmitted(place, {}))
    inputs = InputSources(run.request, workspace, recorder, History(), {})
    ignored = IgnoredWatch(recorder, workspace, run.store.home, run.outputs)
    return context_of(run, inputs, [], ignored, OutputReaders())


async def _enter(run: PendingRun, limits: Limits, held: ExitStack) -> Presence | None:
    """Enter the worktree, with a hold only under `--wait`.

    The caller may be inside a run, and the command may start one.
    """
    repository, presence, hold = run.workspace.repository, None, None
    if repository and run.request.wait:
        hold = await in_thread(lambda: Hold(repository, run.recorder.run_id, writes=True))
        _refuse_to_wait_for_caller([*hold.held, *hold.enclosing])
    elif repository:
        await clear_notes(repository)
        presence = await in_thread(lambda: Presence(repository, run.recorder.run_id, held))
    await enter_worktree(run, hold, limits, held)
    return presence


def _refuse_to_wait_for_caller(repositories: list[Repository]) -> None:
    for holder in (holder for repository in repositories for holder in holders(repository)):
        if holder.alive and holder.note.suffix != UNHELD and mark_name(holder.run_id) in os.environ:
            cause = f"this command is part of run {holder.run_id}, which holds the worktree"
            fix = Fix("leave out {option}", "wait")
            raise RunError("in_use", f"{cause}, so it would wait for ever", fix)
