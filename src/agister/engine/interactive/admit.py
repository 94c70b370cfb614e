"""Admit a run whose only step is an interactive session."""

from contextlib import ExitStack
from functools import partial
from pathlib import Path

from agister.common.errors import RunError
from agister.common.locks import FORKS_LOCK, is_owned
from agister.common.threads import in_thread
from agister.engine.admission.admit import Admitted
from agister.engine.admission.worktree_lock import enter_worktree
from agister.engine.context import PendingRun, RunContext, context_of
from agister.engine.errors import restated
from agister.engine.forks.checkout import ForkCheckout, fork_setup
from agister.engine.forks.folders import ForkFolders
from agister.engine.forks.group import ForkGroup
from agister.engine.history import EarlierFork, History
from agister.engine.inputs import InputSources
from agister.engine.interactive.fork_history import ForkHistory
from agister.engine.interactive.model import SessionPlan
from agister.engine.interactive.step import run_session
from agister.engine.limits import Limits
from agister.engine.project import Project
from agister.engine.recorder import definitions_of
from agister.engine.steps.scope import Outcome
from agister.engine.walker import Walker
from agister.engine.workspace.excluded_files import relative, settings_test
from agister.engine.workspace.ignored_watch import IgnoredWatch
from agister.engine.workspace.workspace import Workspace
from agister.plan.check import layers_of
from agister.plan.steps.output_readers import OutputReaders
from agister.record import events
from agister.record.model import RUN_FORK, Fork, Link
from agister.record.request import Request
from agister.record.store import Store
from agister.settings.kept_copies import kept_sources
from agister.worktree.checkout.fork import fork_repository
from agister.worktree.holds import Hold


class SessionAdmission:
    def __init__(self, plan: SessionPlan, screen: int) -> None:
        """`screen` is the descriptor of the terminal that the agent's program draws on."""
        self._plan = plan
        self._screen = screen

    def _kept_fork(self, request: Request) -> Fork | None:
        return None if request.worktree else self._plan.fork

    def find_project(self, request: Request, store: Store) -> Project:
        if fork := self._kept_fork(request):
            root = Path(fork.path)
            return Project(root, fork_repository(root), self._plan.project.settings)
        return self._plan.project

    async def admit(
        self, run: PendingRun, project: Project, limits: Limits, held: ExitStack
    ) -> Admitted:
        self._record_settings(run)
        repository, hold = run.workspace.repository, None
        if run.request.worktree:
            run.forks.settings = project.settings
        elif repository:
            hold = await in_thread(lambda: Hold(repository, run.recorder.run_id, writes=True))
        await enter_worktree(run, hold, limits, held)
        if fork := self._kept_fork(run.request):
            await self._enter_fork(run, fork, held)
        context = await in_thread(lambda: self._open(run, "exclusive" if hold else None))
        return Admitted(context, partial(self._perform, context))

    def _record_settings(self, run: PendingRun) -> None:
        plan, recorder = self._plan, run.recorder
        for source in (s for document in plan.documents for s in kept_sources(document)):
            recorder.journal.keep_definition(source.digest, source.data)
        layers = layers_of(plan.project.settings)
        recorder.emit(events.RunPlanned(layers, definitions_of(plan.documents)))
        recorder.learn_secrets(plan.profile.agent.env)

    async def _enter_fork(self, run: PendingRun, fork: Fork, held: ExitStack) -> None:
        """Lock a kept fork as its own run does, and take the environment that its steps had."""
        assert self._plan.opened
        users, root = self._plan.project, Path(fork.path)
        _require_unused(fork)
        # Not the run's own `forks`, which are removed when it completes.
        folders = ForkFolders(run.store.home, run.recorder.run_id)
        held.callback(folders.unlock)
        folders.take_over([self._plan.opened.run.record])
        checkout = ForkCheckout(
            parent=Workspace(users.root, users.repository),
            programs=run.programs,
            recorder=run.recorder,
            home=run.store.home,
            setup=fork_setup(users.settings),
            root=root,
            name=fork.name,
            label=folders.label_of(fork.name),
        )
        held.callback(checkout.close)
        if not await checkout.reopen():
            raise RunError("worktree", f"the fork {root} is damaged", "remove that folder")
        programs, own = run.programs, checkout.programs
        programs.env, programs.agent_overrides = own.env, own.agent_overrides
        programs.own_code = own.own_code

    def _open(self, run: PendingRun, hold: str | None) -> RunContext:
        """Leave out of the content what the opened run left out, so that a resume can compare."""
        recorder, workspace, opened = run.recorder, run.workspace, self._plan.opened
        record = opened.run.record if opened else recorder.record
        workspace.is_settings = settings_test(record, run.store.home, self._plan.project.root)
        kept = self._kept_fork(run.request)
        place = kept or record.in_place
        aside = {*(place.set_aside if place else ()), *relative(run.outputs, workspace.root)}
        made = {path for call in record.calls if call.writes for path in call.result.files_changed}

        def is_excluded(path: str) -> bool:
            if kept:
                return path in aside
            return (path in aside or workspace.is_settings(path)) and path not in made

        workspace.open(recorder.scratch, is_excluded, writes=not run.request.worktree)
        history = self._history(run)
        links = {"opened_from": Link(record.run_id)} if opened else {}
        recorder.emit(events.RunAdmitted(workspace.describe(hold), links))
        inputs = InputSources(run.request, workspace, recorder, history, {})
        ignored = IgnoredWatch(recorder, workspace, run.store.home, run.outputs)
        return context_of(run, inputs, [], ignored, OutputReaders())

    async def _perform(self, run: RunContext, limits: Limits) -> Outcome:
        plan, screen = self._plan, self._screen
        if not run.request.worktree:
            return await run_session(run, plan, screen, limits)
        group = ForkGroup(Walker(run), RUN_FORK, limits, goes_on=False)
        await group.begin()
        outcome = await group.run(
            RUN_FORK, lambda forked, _: run_session(forked.run, plan, screen, limits)
        )
        if outcome.error and outcome.error.step == RUN_FORK:
            return outcome._replace(error=restated(outcome.error))
        return outcome

    def _history(self, run: PendingRun) -> History:
        fork, opened = self._plan.fork, self._plan.opened
        if not (run.request.worktree and fork and opened):
            return History()
        record = opened.run.record
        # In its old place, by which some CLIs find a session, unless a resume may need that.
        if fork.name == RUN_FORK and (record.status == "completed" or record.request.interactive):
            _require_unused(fork)
            run.forks.take_over([record])
            run.forks.checkout_name = Path(fork.path).name
            run.forks.lock()
        return ForkHistory(run.store, run.workspace, EarlierFork(fork, opened.run))


def _require_unused(fork: Fork) -> None:
    if is_owned(Path(fork.path).parents[1] / FORKS_LOCK):
        raise RunError("in_use", f"another run works in the fork {fork.path}", "wait for it to end")
