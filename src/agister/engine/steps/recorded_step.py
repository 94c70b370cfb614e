"""What a call and a command share: being taken from an earlier run, or made and recorded."""

import json
from abc import ABC, abstractmethod
from typing import Any

from agister.common.errors import RunError
from agister.common.jsonvalues import as_text
from agister.common.text import listing, one_line
from agister.engine.agent.verification import Verifier, committed_error
from agister.engine.context import RunContext
from agister.engine.errors import restated
from agister.engine.history import EarlierCall
from agister.engine.limits import Limits
from agister.engine.recorder import file_stem
from agister.engine.replay.copy_step import copy_recorded_step
from agister.engine.replay.hidden_changes import why_not_replay
from agister.engine.replay.keys import differences
from agister.engine.replay.recheck import verified_again, visiting
from agister.engine.replay.reuse import reach_changes_name, unpatched_name
from agister.engine.steps.scope import Frame, Outcome, Undecided
from agister.engine.workspace.step_files import StepFiles, recorded_changes
from agister.plan.model import CallStep, CommandStep, Step
from agister.record import events
from agister.record.errors import raised_again
from agister.record.journal import storage_error
from agister.record.run_folder import Damaged
from agister.worktree.file_state import FileChanges

_LONG_OUTPUT = 64 * 1024


class RecordedStep(ABC):
    pins = False

    def __init__(self, run: RunContext, step: Step, name: str, frame: Frame) -> None:
        self.run = run
        self.name = name
        self.frame = frame
        run.tracker.catch_up()
        self.head = run.workspace.head
        self.before = run.workspace.logical
        self.cut_off: EarlierCall | None = None
        self.output: Any = None
        self.foreign = False  # whether a person's edits may be among its changes
        self._step = step
        self._reach: dict[str, str] = {}
        self._files = StepFiles(run.recorder, run.workspace, name)
        self._goes_on = False  # from the content that its cut-off try began with

    @abstractmethod
    def prepare(self) -> dict[str, str]:
        """Resolve what it is given, and return its key."""

    @abstractmethod
    def announce(self, key: dict[str, str]) -> None: ...

    @abstractmethod
    async def work(self, outer: Limits) -> None: ...

    def recorded_output(self, recorded: EarlierCall) -> Any:
        return recorded.run.output(recorded.call)

    def verifier(self, limits: Limits) -> Verifier | None:
        return None

    async def perform(self) -> Outcome:
        run, kind = self.run, self._step.kind
        if finished := run.history.finished(self.name, kind):
            self._warn_if_another(finished)
            return self._take(finished, recorded_changes(run.workspace, finished))
        self._go_on_from(run.history.last_try(self.name, kind))
        if run.progress.first_pending_writer:
            raise Undecided(run.progress.first_pending_writer)
        error, key = None, {}
        try:
            self._reach = run.command_inputs.key(self._step)
            key = self.prepare() | self._reach
        except RunError as refusal:
            if run.workspace.logical != run.workspace.on_disk or run.request.dry_run:
                raise  # the worktree is not at this step's content, so there is none to record
            error = refusal
        if error is None:
            if taken := await self._reused(key):
                return taken
            visits = self._only_visits(key)
            if run.request.dry_run:
                return self._forecast(visits=visits)
            if visits and self.before:
                run.progress.any_step_not_reused = True
                async with visiting(run, self.before, self.name, writes=self._step.writes):
                    self.announce(key)
                    return await self._finish(await self._make())
            await run.tracker.sync_worktree(self.name)
            run.progress.any_step_not_reused = True
        self.announce(key)
        return await self._finish(error or await self._make())

    def _only_visits(self, key: dict[str, str]) -> bool:
        """Whether it runs again at its own content, after which the later steps' work returns."""
        run = self.run
        is_repeated = run.history.is_only_repeated(self.name, key)
        return is_repeated and run.tracker.must_go_back and not run.request.rewind

    def _warn_if_another(self, standing: EarlierCall) -> None:
        """A step with no node goes by its position, which an edit to the workflow may shift."""
        step, call = self._step, standing.call
        if not step.node.isdigit():
            return
        now: str | None
        if isinstance(step, CommandStep):
            was, now = call.command, self.run.recorder.redactor.redact_all(step.run)
        else:
            assert isinstance(step, CallStep)
            was, now = call.process, None if step.work.is_ask else step.work.name
        if was != now:
            said = f"`{one_line(was or 'ask', 60)}` stands for this step, which has since changed"
            self.run.recorder.warn(
                f"{said}; give steps a node, so that an edit cannot shift them", self.name
            )

    async def _make(self) -> RunError | None:
        apart = self.run.workspace.excluded
        before = apart.digests(apart.names if self._step.writes else ())
        try:
            if self._step.writes and self.run.workspace.repository:
                await self._files.begin(self.cut_off if self._goes_on else None)
            await self.work(self.frame.limits)
        except RunError as failure:
            return failure
        except OSError as failure:
            return storage_error(failure)
        if left := {
            name: now for name, now in apart.digests(before).items() if now != before[name]
        }:
            kept = self.run.recorder.save_artifact(
                unpatched_name(self.name), json.dumps(left).encode(), self.name
            )
            self.foreign |= kept is None
        if changed := differences(self._reach, self.run.command_inputs.key(self._step)):
            name = reach_changes_name(self.name)
            self.foreign |= (
                self.run.recorder.save_artifact(name, json.dumps(changed).encode(), self.name)
                is None
            )
        return None

    def _go_on_from(self, cut_off: EarlierCall | None) -> None:
        history = self.run.history
        self.cut_off = cut_off
        # Once other steps have run, what they did since would count as this one's own.
        is_next = self._step.writes and not self.run.progress.any_step_not_reused
        if cut_off and is_next and history.rebuild(cut_off.call.content.before):
            self.before, self._goes_on = cut_off.call.content.before, True
            self.foreign = history.has_foreign_changes or cut_off.call.foreign

    async def _reused(self, key: dict[str, str]) -> Outcome | None:
        run = self.run
        found: EarlierCall | Outcome | str | None
        found = run.history.lookup(self.name, self._step, key, reusable=self.frame.reusable)
        if isinstance(found, EarlierCall):
            try:
                found = await self._replay(found, key)
            except Damaged as damage:
                found = str(damage)
        if not isinstance(found, str):
            return found
        run.recorder.emit(events.ReuseMissed(found), self.name)
        return None

    async def _replay(self, recorded: EarlierCall, key: dict[str, str]) -> Outcome | str:
        """Take a step whose key matches, or say why it cannot be taken after all."""
        run, files = self.run, self.run.workspace.files
        changes = recorded_changes(run.workspace, recorded)
        if why := why_not_replay(run.workspace, run.tracker, recorded, changes):
            return why
        if verifier := self.verifier(self.frame.limits):
            verified = await verified_again(run, recorded, changes, key, verifier)
            if isinstance(verified, str):
                return verified
            recorded = verified
        outcome = self._take(recorded, changes)
        run.tracker.advance(self.before, recorded.call.content.after)
        files.follow(changes)
        return outcome

    def _take(self, recorded: EarlierCall, changes: FileChanges) -> Outcome:
        call = recorded.call
        output = self.recorded_output(recorded)
        copy_recorded_step(self.run.recorder, self.run.workspace.root, recorded)
        if call.writes:
            self.run.tracker.edited(call.content.before, call.content.after, changes)
        error = call.result.error
        return Outcome(output, raised_again(error, self.name) if error else None)

    def _forecast(self, *, visits: bool) -> Outcome:
        run = self.run
        run.recorder.emit(events.StepWouldRun(), self.name)
        if not visits:
            run.tracker.forecast(self.name)
        run.progress.any_step_not_reused = True
        if self._step.writes:
            run.progress.first_pending_writer = self.name
        return Outcome(unknown=self.name)

    async def _finish(self, error: RunError | None) -> Outcome:
        run, name, workspace = self.run, self.name, self.run.workspace
        before, after, patch, changed = self.before, None, None, []
        files: FileChanges | None = None
        try:
            after = await workspace.refresh()
            changed = workspace.changed(before, after)
            files = await self._files.finish()
            found = self._judge(changed)
            error = error or found
        except RunError as failure:
            error = error or failure
        except OSError as failure:
            error = error or storage_error(failure)
        if changed and before and after:
            run.tracker.note_set_aside()
            patch = run.recorder.write(
                f"patches/{name}.patch",
                lambda f: workspace.objects.write_patch(before, after, f),
                name,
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
        ended = events.StepEnded(
            outcome.status, run.recorder.stored(outcome.error), self._shown(), after, patch, changed
        )
        ended.head, ended.foreign = workspace.head, foreign
        run.recorder.emit(ended, name)
        return outcome

    def _has_worked(self) -> bool:
        own = (call for call in self.run.recorder.record.running if call.step == self.name)
        return any(turn.exit_code is not None for call in own for turn in call.turns)

    def _shown(self) -> Any:
        """A long output is kept as an artifact instead."""
        text = as_text(self.output)
        if len(text) <= _LONG_OUTPUT:
            return self.output
        suffix = "txt" if isinstance(self.output, str) else "json"
        data = text.encode(errors="replace")  # a command's output may not be UTF-8
        kept = self.run.recorder.save_artifact(
            f"output-{file_stem(self.name)}.{suffix}", data, self.name
        )
        return None if kept else self.output

    def _judge(self, changed: list[str]) -> RunError | None:
        head = self.run.workspace.head
        if head != self.head and self.pins:
            self.run.recorder.emit(events.WorktreeCommitted(self.head, head), self.name)
            return committed_error(self.head, head, self.run.workspace.root)
        if not changed or self._step.writes:
            return None
        said = f"the worktree changed while this reader ran ({listing(changed)})"
        if self.pins:
            return RunError(
                "content_changed", f"{said}; run it again while nothing else writes there"
            )
        advice = "if the command writes, give it access: read-write"
        self.run.recorder.warn(
            f"{said}; {advice}"
            if self._step.kind == "command"
            else f"{said}, so its answer may be out of date",
            self.name,
        )
        return None
