"""A run from its request to its last event."""

import asyncio
import tempfile
from collections.abc import Collection
from contextlib import ExitStack, suppress
from pathlib import Path

from agister.common.advice import agister_command_here
from agister.common.errors import RunError
from agister.common.exact_text import readable
from agister.common.jsonvalues import map_strings
from agister.common.processes.blocking import stopping_when
from agister.common.version import VERSION
from agister.engine.admission.admit import Admitted, admit
from agister.engine.context import RunContext
from agister.engine.control import cancelled
from agister.engine.finish import RunFinisher
from agister.engine.limits import Limits
from agister.engine.overrides import TestOverrides
from agister.engine.project import Project, project_for, require_document
from agister.engine.replay.request import reuse_request
from agister.engine.steps.command import EXACT_STDOUT
from agister.engine.steps.scope import Outcome
from agister.engine.steps.walker import Walker
from agister.engine.workspace.workspace import Workspace
from agister.plan.expressions.syntax import holds
from agister.plan.steps.output_readers import Readers
from agister.record.journal import Observer, storage_error
from agister.record.mailbox import waiting_cancel
from agister.record.model import Record
from agister.record.request import Request
from agister.record.run_folder import RunFolder
from agister.record.store import Store
from agister.settings.files import Ref

_GIT_GRACE = 3.0  # after a stop, git may still record what the run left


class Runner:
    def __init__(
        self,
        request: Request,
        home: Path,
        observer: Observer | None = None,
        outputs: Collection[Path] = (),
        *,
        launch: Project | None = None,
        stand_ins: TestOverrides | None = None,
    ) -> None:
        """`outputs` are files that the caller is writing, such as its redirected stdout."""
        self._given_launch = launch
        self._stand_ins = stand_ins or TestOverrides()
        self._request = request
        self._store = Store(home)
        self._observer = observer
        self._outputs = outputs
        self._limits = Limits()
        self._timed = self._limits  # the innermost scope that covers the whole run
        self._interruption: RunError | None = None
        self._scratch: Path | None = None

    def cancel(self, why: str = "the run was interrupted") -> None:
        self._limits.stop(cancelled(why))

    def note_signal(self, why: str) -> None:
        """Stop git, which may be keeping the event loop from calling `cancel`. Safe anywhere."""
        self._interruption = self._interruption or cancelled(why)

    def _reason_to_stop(self) -> RunError | None:
        if reason := self._timed.due() or self._interruption:
            return reason
        is_cancelled = self._scratch and waiting_cancel(self._scratch)
        return cancelled("the run was cancelled") if is_cancelled else None

    async def run(self) -> Record:
        """A run that fails or is refused is returned like any other. Cancelling this ends it."""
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

    def _launch(self) -> Project | RunError:
        """Raises for a usage error, which leaves no run. A refusal is returned, to be recorded."""
        if self._given_launch:
            return self._given_launch
        try:
            if self._request.reuse is not None and self._request.resume is None:
                self._request = reuse_request(self._request, self._store)
            request = self._request
            self._refuse_to_repeat_an_exec()
            launch = project_for(request, self._store.home)
        except RunError as refusal:
            return refusal
        if not launch.settings.problems:
            require_document(launch.settings, Ref("workflow", request.workflow))
        return launch

    def _refuse_to_repeat_an_exec(self) -> None:
        request = self._request
        earlier = request.resume or request.reuse
        if earlier and request.workflow == "exec":
            record = RunFolder.find(self._store, earlier).record
            if record.request.exec:
                said = f"run {record.run_id} was made by agister exec, so it cannot be repeated"
                fix = f"give the command to `{agister_command_here('exec')}` again"
                raise RunError("link" if request.resume else "reuse", f"{said}; {fix}")

    async def _run(self) -> Record:
        launch = self._launch()
        with ExitStack() as held:
            store = self._store
            if self._request.dry_run:  # it leaves no run behind
                store = Store(
                    Path(held.enter_context(tempfile.TemporaryDirectory(prefix="agister-dry-")))
                )
            try:
                journal = store.create(self._request, VERSION, self._observer)
            except OSError as error:
                raise storage_error(error) from None
            held.callback(journal.close)
            run = RunContext(
                self._request, store, self._store, journal, self._limits, self._stand_ins
            )
            self._scratch = run.scratch
            ending = RunFinisher(run, self._outputs)
            if isinstance(launch, RunError):
                run.workspace = Workspace(Path(self._request.cwd), None)
                outcome = Outcome(error=launch)
            else:
                run.workspace = Workspace(launch.root, launch.repository)
                outcome = await self._work(run, launch, held, ending)
            if outcome.error and (unheard := waiting_cancel(run.scratch)):
                run.control.obey(unheard)
            if any(name.startswith(EXACT_STDOUT) for name in journal.record.result.artifacts):
                outcome = outcome._replace(output=map_strings(outcome.output, readable))
            ending.finish(outcome)
        return journal.record

    async def _work(
        self, run: RunContext, launch: Project, held: ExitStack, ending: RunFinisher
    ) -> Outcome:
        request = self._request
        try:
            with (
                run.control.listening(),
                self._limits.narrowed("the run", request.timeout, request.max_cost_usd) as limits,
            ):
                self._timed = limits
                admitted = await admit(run, launch, self._outputs, limits, held)
                if run.resume:
                    run.resume.check_for_shifts(admitted.plan, launch.settings)
                run.readers = Readers(admitted.plan)
                ending.watch_set_aside()
                outcome = await self._walk(run, admitted, limits)
        except RunError as error:
            return Outcome(error=error)
        except OSError as error:
            return Outcome(error=storage_error(error))
        try:
            await self._settle(run, outcome)
            rule = None if outcome.error or outcome.unknown else admitted.fail_if
            if rule and holds(rule, {"output": outcome.output}):
                raise RunError("rejected", f"the output meets --fail-if `{rule.source}`")
        except RunError as error:
            return Outcome(outcome.output, error)
        except OSError as error:
            return Outcome(outcome.output, storage_error(error))
        return outcome

    async def _walk(self, run: RunContext, admitted: Admitted, outer: Limits) -> Outcome:
        plan, replaced = admitted.plan, self._request.replaced_limits
        timeout = None if "timeout" in replaced else plan.timeout
        max_usd = None if "max_cost_usd" in replaced else plan.max_cost_usd
        with outer.narrowed("the workflow", timeout, max_usd) as limits:
            self._timed = limits
            if carried := run.journal.record.carried:
                for scope in (outer, limits):
                    scope.carry(carried.cost.known_usd, carried.seconds)
            return await Walker(run, admitted.session).workflow(plan, admitted.params, limits)

    async def _settle(self, run: RunContext, outcome: Outcome) -> None:
        """A run that did not complete is no reason to drop later work."""
        if self._request.dry_run:
            if not outcome.error and not run.has_started:
                run.timeline.forecast(None)
        elif not outcome.error or not (run.timeline.must_go_back or self._limits.reason):
            await run.timeline.settle(None)
