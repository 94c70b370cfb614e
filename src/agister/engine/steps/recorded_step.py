"""What calls, commands and adoptions share: each is taken from an earlier run, or else made."""

import json
from abc import ABC, abstractmethod
from functools import partial
from typing import Any, NamedTuple

from agister.common.errors import RunError
from agister.common.exact_text import readable
from agister.common.jsonvalues import as_text
from agister.common.text import one_line
from agister.common.threads import on_loop
from agister.engine.agent.verification import Verifier
from agister.engine.context import RunContext
from agister.engine.errors import as_run_error, restated
from agister.engine.history import EarlierCall
from agister.engine.limits import Limits
from agister.engine.recorder import file_stem
from agister.engine.replay.copy_step import copy_recorded_step
from agister.engine.replay.hidden_changes import why_not_replay
from agister.engine.replay.keys import differences
from agister.engine.replay.recheck import verified_again, visiting
from agister.engine.replay.reuse import side_effects_name, unpatched_name
from agister.engine.sharing.side_effects import SideEffects
from agister.engine.sharing.taking import catch_up_with
from agister.engine.steps.change_guards import StepEffects, check_step
from agister.engine.steps.scope import Frame, Outcome, Undecided
from agister.engine.workspace.step_files import StepFiles, recorded_changes
from agister.plan.model import BaseStep, CallStep, CommandStep
from agister.record import events
from agister.record.errors import raised_again
from agister.record.model import Binding, Call, Definition
from agister.record.run_folder import DamagedFile
from agister.worktree.file_state import FileChanges

_LONG_OUTPUT = 64 * 1024


class _Recheck(NamedTuple):
    """A recorded call that can be taken if its verification passes again."""

    recorded: EarlierCall
    changes: FileChanges
    verifier: Verifier
    why: str


def _check_decided(call: Call) -> bool:
    """Tell whether a recorded call's end could change if its verification ended otherwise."""
    last = call.attempts[-1].run if call.attempts else None
    error = call.result.error
    return error is None or (
        error.kind == "verification" and last is not None and last.exit_code != 0
    )


class RecordedStep(ABC):
    """Its start and its end run git, so each is one piece of work in the workspace's thread."""

    pins = False
    adopts: str | None = None  # the fork whose changes it applies

    def __init__(self, run: RunContext, step: BaseStep, name: str, frame: Frame) -> None:
        self.run = run
        self.name = name
        self.frame = frame
        self.head: str | None = None
        self.before: str | None = None  # the content that it starts from
        self.last_try: EarlierCall | None = None  # unfinished, in the run being resumed
        self.output: Any = None
        self.foreign = False  # whether a person's edits may be among its changes
        self._step = step
        self._key: dict[str, str] = {}
        self._command_inputs: dict[str, str] = {}
        self._excluded: dict[str, str] = {}  # digests of settings and inputs, before a writer ran
        self._files = StepFiles(run.recorder, run.workspace, name)
        self._extends_last_try = False  # its patch starts where that try's did
        self._visits = False  # it runs at its own content, and then later steps' work returns
        self._shared: EarlierCall | None = None  # what it took from another variant's run
        self._side_effects: SideEffects | None = None

    @abstractmethod
    def prepare(self) -> dict[str, str]:
        """Resolve the step's inputs, and return its reuse key."""

    @abstractmethod
    def announce(self) -> None:
        """Record the start, with `emit_started`."""

    @abstractmethod
    async def work(self, outer: Limits) -> None: ...

    def recorded_output(self, recorded: EarlierCall) -> Any:
        return recorded.run.output(recorded.call)

    def verifier(self, limits: Limits) -> Verifier | None:
        return None

    def may_be_reused(self) -> bool:
        return self.frame.reusable

    def is_only_repeated(self) -> bool:
        """Tell whether it will most likely change what it changed in the earlier run."""
        return self.run.history.is_only_repeated(self.name, self._key)

    def emit_started(
        self, binding: Binding, process: str | None, used: list[Definition], command: str | None
    ) -> None:
        state = (self.head, self.pins, self.before, self._step.writes)
        started = events.CallStarted(process, binding, used, *state, self._key, command)
        started.workspace, started.adopts = self.run.workspace.name, self.adopts
        self.run.recorder.emit(started, self.name)

    async def perform(self) -> Outcome:
        run = self.run
        start = await run.tracker.between_moves(self._start)
        if isinstance(start, _Recheck):
            start = await self._recheck(start)
        if isinstance(start, Outcome):
            if self._shared:
                await catch_up_with(run, self._shared, self.frame.limits)
            return start
        if start:
            self.announce()
            return await self._finish(start)
        if self._visits and self.before:
            async with visiting(run, self.before, self.name, writes=self._step.writes):
                return await self._make()
        await run.tracker.sync_worktree(self.name)
        return await self._make()

    def _start(self) -> Outcome | _Recheck | RunError | None:
        """Take the step from an earlier run if possible. None means that it has to be made.

        An error in its inputs is returned, to be recorded as the step's end.
        """
        run, workspace, kind = self.run, self.run.workspace, self._step.kind
        run.tracker.catch_up()
        self.head, self.before = workspace.head, workspace.logical
        if finished := run.history.finished(self.name, kind):
            self._warn_if_another(finished)
            return self._copy(finished, recorded_changes(workspace, finished))
        self._go_on_from(run.history.last_try(self.name, kind))
        if run.progress.first_pending_writer:
            raise Undecided(run.progress.first_pending_writer)
        try:
            self._command_inputs = run.command_inputs.key(self._step)
            self._key = self.prepare() | self._command_inputs
        except RunError as refusal:
            if workspace.logical != workspace.on_disk or run.request.dry_run:
                raise  # the worktree is not at this step's content, so there is none to record
            return refusal
        match = run.history.lookup(self.name, self._step, self._key, reusable=self.may_be_reused())
        return self._reuse(match) if isinstance(match, EarlierCall) else self._miss(match)

    def _warn_if_another(self, finished: EarlierCall) -> None:
        """Warn if a step with no node, which is named by its position, has been edited."""
        step, call = self._step, finished.call
        if not step.node.isdigit():
            return
        recorder = self.run.recorder
        now: str | None
        if isinstance(step, CommandStep):
            was, now = call.command, recorder.redactor.redact_all(step.run)
        else:
            assert isinstance(step, CallStep)
            was, now = call.process, None if step.work.is_ask else step.work.name
        if was != now:
            what = f"`{one_line(was or 'ask', 60)}` stands for this step, which has since changed"
            recorder.warn(
                f"{what}; give steps a node, so that an edit cannot shift them", self.name
            )

    async def _make(self) -> Outcome:
        self.announce()
        error = None
        try:
            if self._step.writes and self.run.workspace.repository:
                await self.run.workspace.in_thread(self._save_files)
            if self.run.request.shares is not None and self._step.kind == CallStep.kind:
                await self.run.workspace.in_thread(self._watch_side_effects)
            await self.work(self.frame.limits)
        except (RunError, OSError) as failure:
            error = self.run.programs.sandboxes.explained(as_run_error(failure), self.name)
        return await self._finish(error)

    def _save_files(self) -> None:
        excluded = self.run.workspace.excluded
        self._excluded = excluded.digests(excluded.names)
        self._files.begin(self.last_try if self._extends_last_try else None)

    def _watch_side_effects(self) -> None:
        if not (self.last_try and self.last_try.call.turns):  # or some of them are past
            self._side_effects = SideEffects(self.run.recorder, self.run.workspace, self.name)

    def _save_side_effects(self) -> None:
        """Record what the step changed outside the content, which no patch can hold."""
        run, before = self.run, self._excluded
        after = run.workspace.excluded.digests(before)
        edited = {name: digest for name, digest in after.items() if digest != before[name]}
        changed = differences(self._command_inputs, run.command_inputs.key(self._step))
        for name_for, effects in ((unpatched_name, edited), (side_effects_name, changed)):
            if effects:
                data = json.dumps(effects).encode()
                saved = run.recorder.save_artifact(name_for(self.name), data, self.name)
                self.foreign |= saved is None

    def _go_on_from(self, last_try: EarlierCall | None) -> None:
        """Go on from an unfinished try, so that its changes count as this step's."""
        history = self.run.history
        if last_try and self.adopts and last_try.call.content.after:
            return  # an adoption that failed has changed nothing
        self.last_try = last_try
        # Once other steps have run, what they did since would count as this one's own.
        is_next = self._step.writes and not self.run.progress.any_step_not_reused
        if last_try and is_next and history.rebuild(last_try.call.content.before):
            self.before, self._extends_last_try = last_try.call.content.before, True
            self.foreign = history.has_foreign_changes or last_try.call.foreign

    def _miss(self, why: str | None) -> Outcome | None:
        """Decide that the step has to run, before a step beside it is looked up.

        A dry run only forecasts that, and returns the step's outcome.
        """
        run = self.run
        if why:
            run.recorder.emit(events.ReuseMissed(why), self.name)
        run.progress.any_step_not_reused = True
        self._visits = (
            self.is_only_repeated() and run.tracker.must_go_back and not run.request.rewind
        )
        if not run.request.dry_run:
            return None
        run.recorder.emit(events.StepWouldRun(), self.name)
        if not self._visits:
            run.tracker.forecast(self.name)
        if self._step.writes:
            run.progress.first_pending_writer = self.name
        return Outcome(unknown=self.name)

    def _reuse(self, recorded: EarlierCall) -> Outcome | _Recheck | None:
        """Take a step whose key matches, unless its files or its verification forbid that."""
        run = self.run
        try:
            changes = recorded_changes(run.workspace, recorded)
            why_not = why_not_replay(run.workspace, run.tracker, recorded, changes)
        except DamagedFile as damage:
            why_not = str(damage)
        if self.frame.companion and not why_not:
            why_not = self.frame.companion.why_not_reuse()
        if why_not:
            return self._miss(why_not)
        verifier = self.verifier(self.frame.limits) if _check_decided(recorded.call) else None
        if verifier and (why := run.history.why_run_again(recorded.call, self._key)):
            run.progress.any_step_not_reused = True
            if not run.request.dry_run:
                return _Recheck(recorded, changes, verifier, why)
        return self._replay(recorded, changes)

    async def _recheck(self, recheck: _Recheck) -> Outcome | None:
        recorded, changes, verifier, why = recheck
        verified = await verified_again(self.run, recorded, changes, self._key, verifier, why)
        if isinstance(verified, str):
            return await self.run.tracker.between_moves(lambda: self._miss(verified))
        return await self.run.tracker.between_moves(lambda: self._replay(verified, changes))

    def _replay(self, recorded: EarlierCall, changes: FileChanges) -> Outcome | None:
        try:
            outcome = self._copy(recorded, changes)
        except DamagedFile as damage:
            return self._miss(str(damage))
        self.run.tracker.advance(self.before, recorded.call.content.after)
        self.run.workspace.files.follow(changes)
        return outcome

    def _copy(self, recorded: EarlierCall, changes: FileChanges) -> Outcome:
        call = recorded.call
        output = self.recorded_output(recorded)
        if self.frame.companion:  # first, so that no kill leaves the call without its moves
            on_loop(self.frame.companion.copy_earlier)
        copy_recorded_step(self.run.recorder, self.run.workspace, recorded)
        self._shared = recorded if self.run.history.is_shared(call) else None
        if call.writes:
            self.run.tracker.edited(call.content.before, call.content.after, changes)
        error = call.result.error
        return Outcome(output, raised_again(error, self.name) if error else None)

    async def _finish(self, error: RunError | None) -> Outcome:
        workspace, recorder = self.run.workspace, self.run.recorder
        outcome, ended = await workspace.in_thread(partial(self._end, error, workspace.scans))
        await recorder.end_step(ended, self.name)
        return outcome

    def _end(self, error: RunError | None, scans: int) -> tuple[Outcome, events.StepEnded]:
        """Save what the step changed, and run the guards on that."""
        run, name, workspace = self.run, self.name, self.run.workspace
        before, after, patch, changed = self.before, None, None, []
        files: FileChanges | None = None
        try:
            if error is None:
                self._save_side_effects()
            after = workspace.scan(unless_since=scans)
            changed = workspace.changed(before, after)
            files = self._files.finish()
            if self._side_effects:
                self._side_effects.save(changed)
            effects = StepEffects(self._step, name, self.pins, self.head, changed)
            check_step(effects, run.recorder, workspace)
        except (RunError, OSError) as failure:
            error = error or as_run_error(failure)
        if changed and before and after:
            run.tracker.note_set_aside()
            patch = run.recorder.write(
                f"patches/{name}.patch", workspace.patch(before, after), name
            )
        if self._step.writes:
            run.tracker.edited(before, after, files or {})
            self.foreign |= files is None  # so that it is neither replayed nor taken back
        foreign = self.foreign or (bool(changed) and not self._step.writes)
        if error:
            error = restated(error, step=name)
            if error.status == "refused" and self._has_worked():
                error.status = "failed"
        outcome = Outcome(self.output, error)
        stored, output = run.recorder.stored(error), self._output_for_event()
        ended = events.StepEnded(outcome.status, stored, output, after, patch, changed)
        ended.head, ended.foreign, ended.workspace = workspace.head, foreign, workspace.name
        return outcome, ended

    def _has_worked(self) -> bool:
        own = (call for call in self.run.recorder.record.running if call.step == self.name)
        return any(turn.exit_code is not None for call in own for turn in call.turns)

    def _output_for_event(self) -> Any:
        """Return the output, or None if it is long and was saved as an artifact instead."""
        text = as_text(self.output)
        if len(text) <= _LONG_OUTPUT:
            return self.output
        suffix = "txt" if isinstance(self.output, str) else "json"
        data = readable(text).encode()
        name = f"output-{file_stem(self.name)}.{suffix}"
        return None if self.run.recorder.save_artifact(name, data, self.name) else self.output
