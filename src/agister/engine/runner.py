"""A run from its request to its last event."""

import asyncio
import tempfile
from collections.abc import Collection
from contextlib import ExitStack, suppress
from pathlib import Path

from agister.common.clock import Clock
from agister.common.errors import RunError
from agister.common.processes.blocking import stopping_when
from agister.common.secrets.redactor import Redactor
from agister.common.threads import in_thread
from agister.common.version import VERSION
from agister.engine.admission.admit import Admission, Admitted, WorkflowAdmission
from agister.engine.context import HomeShare, PendingRun, Progress, RunContext
from agister.engine.control import Control, cancelled
from agister.engine.errors import as_run_error
from agister.engine.fail_if import apply_rule
from agister.engine.finish import RunFinisher
from agister.engine.forks.folders import ForkFolders
from agister.engine.limits import Limits
from agister.engine.overrides import TestOverrides
from agister.engine.programs import Programs
from agister.engine.project import Project
from agister.engine.recorder import Recorder
from agister.engine.replay.request import reuse_request, with_continued_models
from agister.engine.replay.resume import earlier_messages
from agister.engine.sandbox.cut_off import clear_up_after_kills
from agister.engine.sandbox.enclosure import RunSandboxes
from agister.engine.steps.scope import Outcome
from agister.engine.workspace.workspace import Workspace
from agister.record.journal import Observer, storage_error
from agister.record.mailbox import waiting_cancel
from agister.record.model import Record
from agister.record.request import Request
from agister.record.store import Store
from agister.supervisor.executor import Executor, find_executor

_GIT_GRACE = 3.0  # after a stop, git may still record what the run left


class Runner:
    def __init__(
        self,
        request: Request,
        home: Path,
        observer: Observer | None = None,
        outputs: Collection[Path] = (),
        *,
        overrides: TestOverrides | None = None,
        admission: Admission | None = None,
        executor: Executor | None = None,
        clock: Clock | None = None,
    ) -> None:
        """`outputs` are files that the caller is writing, such as its redirected stdout."""
        self._admission = admission or WorkflowAdmission()
        self._overrides = overrides or TestOverrides()
        self._executor = executor or find_executor()
        self._request = request
        self._store = Store(home)
        self._observer = observer
        self._outputs = outputs
        self._limits = Limits(clock)
        self._timed = self._limits  # the innermost scope that covers the whole run
        self._scratch: Path | None = None

    def cancel(self, why: str = "the run was interrupted") -> None:
        self._limits.stop(cancelled(why))

    def _reason_to_stop(self) -> RunError | None:
        """Tell git why to stop. It also reads the mailbox, which has no listener at the end."""
        if reason := self._timed.reason_to_stop():
            return reason
        is_cancelled = self._scratch and waiting_cancel(self._scratch)
        return cancelled("the run was cancelled") if is_cancelled else None

    async def run(self) -> Record:
        """Do the run and return its record, also if it fails or is refused.

        Cancelling this ends the run in an orderly way first.
        """
        with stopping_when(self._reason_to_stop, _GIT_GRACE):
            task = asyncio.ensure_future(self._run())
        try:
            return await asyncio.shield(task)
        except asyncio.CancelledError:
            self.cancel("the run was cancelled")
            while not task.done():
                with suppress(asyncio.CancelledError):
                    await asyncio.wait([task])
            raise

    def _find_project(self) -> Project | RunError:
        """Return the project, or the refusal to record. A usage error raises and leaves no run."""
        try:
            if self._request.reuse is not None and self._request.resume is None:
                self._request = reuse_request(self._request, self._store)
            if self._request.continue_run is not None and self._request.resume is None:
                self._request = with_continued_models(self._request, self._store)
            return self._admission.find_project(self._request, self._store)
        except RunError as refusal:
            return refusal

    def _create(self, workspace: Workspace, held: ExitStack) -> PendingRun:
        """Make the run's folder, and the parts that write to it."""
        store, limits = self._store, self._limits
        if self._request.dry_run:  # it leaves no run behind
            folder = held.enter_context(tempfile.TemporaryDirectory(prefix="agister-dry-"))
            store = Store(Path(folder))
        try:
            journal = store.create(self._request, VERSION, self._observer)
        except OSError as error:
            raise storage_error(error) from None
        held.callback(journal.close)
        programs = Programs(workspace.root, journal.record.run_id, self._executor)
        programs.env |= self._request.env
        recorder = Recorder(store, journal, limits, Redactor(programs.env))
        programs.sandboxes = RunSandboxes(self._store.home, recorder)
        if self._request.apart:
            from agister.engine.isolation.apart import keep_apart  # few runs need it

            keep_apart(programs, self._request.apart)
        self._scratch = recorder.scratch
        forks = ForkFolders(self._store.home, recorder.run_id)
        held.callback(forks.unlock)
        return PendingRun(
            request=self._request,
            store=self._store,
            recorder=recorder,
            control=Control(recorder, limits),
            limits=limits,
            programs=programs,
            workspace=workspace,
            progress=Progress(),
            overrides=self._overrides,
            forks=forks,
            home_share=HomeShare(),
            outputs=self._outputs,
        )

    async def _run(self) -> Record:
        project = await in_thread(self._find_project)
        with ExitStack() as held:
            if isinstance(project, RunError):
                run = self._create(Workspace(Path(self._request.cwd), None), held)
                finisher, outcome = RunFinisher(run), Outcome(error=project)
            else:
                run = self._create(Workspace(project.root, project.repository), held)
                finisher = RunFinisher(run)
                outcome = await self._work(run, project, held, finisher)
            if outcome.error and (unread := waiting_cancel(run.recorder.scratch)):
                run.control.obey(unread)
            await finisher.finish(outcome.output, outcome.error)
        return run.recorder.record

    async def _work(
        self, run: PendingRun, project: Project, held: ExitStack, finisher: RunFinisher
    ) -> Outcome:
        timeout, max_usd, outcome = run.request.timeout, run.request.max_cost_usd, Outcome()
        try:
            for warning in clear_up_after_kills(self._store.home, run.workspace.root):
                run.recorder.warn(warning)
            if resumed := run.request.resume:
                run.control.inherit(await in_thread(lambda: earlier_messages(run.store, resumed)))
            elif run.request.a2a:
                run.control.record_a2a(run.request.a2a, run.request.params)
            with (
                run.control.listening(),
                run.limits.narrowed("the run", timeout, max_usd, scope="run") as limits,
            ):
                self._timed = limits
                admitted = await self._admission.admit(run, project, limits, held)
                finisher.watch(admitted.run)
                outcome = await self._perform(admitted, limits)
            await _leave_worktree(admitted.run, outcome)
            if admitted.fail_if and not (outcome.error or outcome.unknown):
                apply_rule(admitted.fail_if, outcome.output)
        except (RunError, OSError) as error:
            return Outcome(outcome.output, as_run_error(error))
        return outcome

    async def _perform(self, admitted: Admitted, outer: Limits) -> Outcome:
        timeout, max_usd = admitted.timeout, admitted.max_cost_usd
        with outer.narrowed("the workflow", timeout, max_usd, scope="workflow") as limits:
            self._timed = limits
            if carried := admitted.run.recorder.record.carried:
                for scope in (outer, limits):
                    scope.carry(carried.cost.known_usd, carried.seconds)
            return await admitted.perform(limits)


async def _leave_worktree(run: RunContext, outcome: Outcome) -> None:
    """Bring the worktree to the logical content, unless a failed run would drop work by that."""
    if run.request.worktree:
        return
    if run.request.dry_run:
        if not outcome.error and not run.progress.any_step_not_reused:
            await in_thread(lambda: run.tracker.forecast(None))
    elif not outcome.error or not (run.tracker.must_go_back or run.limits.reason):
        await run.tracker.sync_worktree(None)
