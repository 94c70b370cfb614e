"""A run whose work is one given command. It begins and ends as any other."""

import os
from collections.abc import Collection
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from agister.common.errors import RunError
from agister.common.files import require_directory
from agister.common.processes.guardian import guarded
from agister.common.processes.process_tree import mark_name
from agister.engine.admission.worktree_lock import UNHELD, clear_notes, reap, take_hold
from agister.engine.context import RunContext
from agister.engine.exec.command import NAME, ExecCommand
from agister.engine.exec.env_redactor import EnvRedactor
from agister.engine.exec.other_runs import Presence
from agister.engine.exec.step import ExecStep
from agister.engine.finish import RunFinisher
from agister.engine.limits import Limits
from agister.engine.project import Project
from agister.engine.runner import Runner
from agister.engine.steps.scope import Outcome
from agister.engine.workspace.excluded_files import prefixes, relative
from agister.operations.request import make_request
from agister.record import events
from agister.record.journal import Observer, storage_error
from agister.record.model import ContentIds, InPlace
from agister.record.request import Request
from agister.settings.catalog import Settings
from agister.worktree.git import Repository, find_repository
from agister.worktree.holds import Hold, holders, worktree_id


def exec_request(order: ExecCommand, **options: Any) -> Request:
    """`options` are those of `make_request`."""
    require_directory(order.directory)
    request, hider = make_request(NAME, {}, **options), EnvRedactor(order.env)
    hide = hider.redactor.redact_known
    request.exec = order.as_kept(hider)
    request.label = request.label and hide(request.label)
    request.tags = [hide(tag) for tag in request.tags]
    request.metadata = {name: hide(value) for name, value in request.metadata.items()}
    return request


class ExecRunner(Runner):
    def __init__(
        self,
        order: ExecCommand,
        request: Request,
        home: Path,
        observer: Observer | None,
        outputs: Collection[Path],
        targets: tuple[int, int],
    ) -> None:
        """`targets` are the descriptors that get the command's stdout and stderr."""
        super().__init__(request, home, observer, outputs)
        self._order = order
        self._targets = targets

    def _launch(self) -> Project | RunError:
        directory = self._order.directory
        try:
            return Project(directory, find_repository(directory), Settings([]))
        except RunError as refusal:
            return refusal

    async def _work(
        self, run: RunContext, launch: Project, held: ExitStack, ending: RunFinisher
    ) -> Outcome:
        hider = EnvRedactor(self._order.env)
        try:
            self._order.check_permitted()
            run.redactor = hider.redactor
            with (
                run.control.listening(),
                self._limits.narrowed("the run", run.request.timeout) as limits,
            ):
                self._timed = limits
                presence = await _enter(run, limits, held)
                await run.control.unpaused(limits)
                run.emit(events.RunAdmitted(self._open(run, holds=presence is None), {}))
                step = ExecStep(run, self._order, hider, self._targets)
                return await step.perform(limits, presence)
        except RunError as error:
            return Outcome(error=error)
        except OSError as error:
            return Outcome(error=storage_error(error))

    def _open(self, run: RunContext, *, holds: bool) -> InPlace:
        workspace, root = run.workspace, run.workspace.root
        if workspace.repository is None:
            return InPlace(path=str(root))
        home = tuple(filter(None, prefixes([run.store.home], root)))
        written = relative(self._outputs, root)
        workspace.is_settings = lambda path: path.startswith(home)
        workspace.open(run.scratch, lambda p: p in written or p.startswith(home), writes=True)
        return InPlace(
            path=str(root),
            repository=str(workspace.repository.common_dir),
            worktree_id=run.worktree_id,
            hold="exclusive" if holds else None,
            head=workspace.head,
            head_after=workspace.head,
            content=ContentIds(workspace.first, workspace.actual),
            set_aside=workspace.content.set_aside(),
        )


async def _enter(run: RunContext, limits: Limits, held: ExitStack) -> Presence | None:
    """Only `--wait` takes a hold: the caller may be inside a run, and the command may start one."""
    repository, presence, locks = run.workspace.repository, None, []
    if repository and run.request.wait:
        hold = Hold(repository, run.id, writes=True)
        _refuse_to_wait_for_caller([*hold.held, *hold.enclosing])
        held.callback(hold.release)
        await take_hold(run, hold, limits)
        run.worktree_id, locks = worktree_id(repository), hold.locks
    elif repository:
        await clear_notes(repository)
        presence = Presence(repository, run.id, held)
    held.enter_context(guarded(run.id, locks))
    await reap(run, {run.workspace.root} if locks else set(), limits)
    return presence


def _refuse_to_wait_for_caller(repositories: list[Repository]) -> None:
    for holder in (holder for repository in repositories for holder in holders(repository)):
        if holder.alive and holder.note.suffix != UNHELD and mark_name(holder.run_id) in os.environ:
            said = f"this command is part of run {holder.run_id}, which holds the worktree"
            raise RunError("in_use", f"{said}, so it would wait for ever; leave out --wait")
