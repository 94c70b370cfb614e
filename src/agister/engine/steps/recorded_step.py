"""What a call and a command share: being taken from an earlier run, or made and recorded."""

import json
from abc import ABC, abstractmethod
from typing import Any

from agister.common.errors import RunError
from agister.common.jsonvalues import as_text
from agister.common.text import listing, one_line
from agister.engine.agent.verification import Verifier, committed_error
from agister.engine.context import RunContext, file_stem
from agister.engine.limits import Limits
from agister.engine.replay import copy_step
from agister.engine.replay.hidden_changes import why_not_replay
from agister.engine.replay.keys import differences
from agister.engine.replay.rebuild import EarlierCall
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
        run.timeline.catch_up()
        self.head = run.workspace.head
        self.before = run.workspace.current
        self.cut_off: EarlierCall | None = None
        self.output: Any = None
        self.foreign = False  # whether a person's edits may be among its changes
        self._step = step
        self._reach: dict[str, str] = {}
        self._files = StepFiles(run, name)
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
        if run.resume:
            if standing := run.resume.standing(self.name, kind):
                self._warn_if_another(standing)
                return self._take(standing, recorded_changes(run, standing))
            self._go_on_from(run.resume.cut_off(self.name, kind))
        if run.unknown_since:
            raise Undecided(run.unknown_since)
        error, key = None, {}
        try:
            self._reach = run.reach.key(self._step)
            key = self.prepare() | self._reach
        except RunError as refusal:
            if run.workspace.current != run.workspace.actual or run.request.dry_run:
                raise  # the worktree is not at this step's content, so there is none to record
            error = refusal
        if error is None:
            if taken := await self._reused(key):
                return taken
            visits = self._only_visits(key)
            if run.request.dry_run:
                return self._forecast(visits=visits)
            if visits and self.before:
                run.has_started = True
                async with visiting(run, self.before, self.name, writes=self._step.writes):
                    self.announce(key)
                    return await self._finish(await self._make())
            await run.timeline.settle(self.name)
            run.has_started = True
        self.announce(key)
        return await self._finish(error or await self._make())

    def _only_visits(self, key: dict[str, str]) -> bool:
        """Whether it runs again at its own content, after which the later steps' work returns."""
        run = self.run
        is_repeated = run.reuse is not None and run.reuse.is_only_repeated(self.name, key)
        return is_repeated and run.timeline.must_go_back and not run.request.rewind

    def _warn_if_another(self, standing: EarlierCall) -> None:
        """A step with no node goes by its position, which an edit to the workflow may shift."""
        step, call = self._step, standing.call
        if not step.node.isdigit():
            return
        now: str | None
        if isinstance(step, CommandStep):
            was, now = call.command, self.run.redactor.redact_all(step.run)
        else:
            assert isinstance(step, CallStep)
            was, now = call.process, None if step.work.is_ask else step.work.name
        if was != now:
            said = f"`{one_line(was or 'ask', 60)}` stands for this step, which has since changed"
            self.run.warn(
                f"{said}; give steps a node, so that an edit cannot shift them", self.name
            )

    async def _make(self) -> RunError | None:
        apart = self.run.workspace.apart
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
            kept = self.run.keep(unpatched_name(self.name), json.dumps(left).encode(), self.name)
            self.foreign |= kept is None
        if changed := differences(self._reach, self.run.reach.key(self._step)):
            name = reach_changes_name(self.name)
            self.foreign |= self.run.keep(name, json.dumps(changed).encode(), self.name) is None
        return None

    def _go_on_from(self, cut_off: EarlierCall | None) -> None:
        resume = self.run.resume
        self.cut_off = cut_off
        # Once other steps have run, what they did since would count as this one's own.
        is_next = self._step.writes and not self.run.has_started
        if resume and cut_off and is_next and resume.rebuilt(cut_off.call.content.before):
            self.before, self._goes_on = cut_off.call.content.before, True
            self.foreign = resume.holds_a_persons_changes or cut_off.call.foreign

    async def _reused(self, key: dict[str, str]) -> Outcome | None:
        run = self.run
        if run.reuse is None:
            return None
        found: EarlierCall | Outcome | str
        found = run.reuse.find(self.name, self._step, key, allowed=self.frame.reusable)
        if isinstance(found, EarlierCall):
            try:
                found = await self._replay(found, key)
            except Damaged as damage:
                found = str(damage)
        if isinstance(found, Outcome):
            return found
        run.emit(events.ReuseMissed(found), self.name)
        return None

    async def _replay(self, recorded: EarlierCall, key: dict[str, str]) -> Outcome | str:
        """Take a step whose key matches, or say why it cannot be taken after all."""
        run, files = self.run, self.run.workspace.files
        changes = recorded_changes(run, recorded)
        if why := why_not_replay(run, recorded, changes):
            return why
        if verifier := self.verifier(self.frame.limits):
            verified = await verified_again(run, recorded, changes, key, verifier)
            if isinstance(verified, str):
                return verified
            recorded = verified
        outcome = self._take(recorded, changes)
        run.timeline.advance(self.before, recorded.call.content.after)
        files.follow(changes)
        return outcome

    def _take(self, recorded: EarlierCall, changes: FileChanges) -> Outcome:
        call = recorded.call
        output = self.recorded_output(recorded)
        copy_step.take(self.run, recorded)
        if call.writes:
            self.run.timeline.edited(call.content.before, call.content.after, changes)
        error = call.result.error
        return Outcome(output, raised_again(error, self.name) if error else None)

    def _forecast(self, *, visits: bool) -> Outcome:
        run = self.run
        run.emit(events.StepWouldRun(), self.name)
        if not visits:
            run.timeline.forecast(self.name)
        run.has_started = True
        if self._step.writes:
            run.unknown_since = self.name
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
            run.timeline.note_set_aside()
            patch = run.write(
                f"patches/{name}.patch",
                lambda f: workspace.objects.write_patch(before, after, f),
                name,
            )
        if self._step.writes:
            run.timeline.edited(before, after, files or {})
            self.foreign |= files is None  # so that it is neither replayed nor taken back
        foreign = self.foreign or (bool(changed) and not self._step.writes)
        if error:
            error = RunError(error.kind, str(error), step=name)
            if error.status == "refused" and self._has_worked():
                error.status = "failed"
        outcome = Outcome(self.output, error)
        ended = events.StepEnded(
            outcome.status, run.error(outcome.error), self._shown(), after, patch, changed
        )
        ended.head, ended.foreign = workspace.head, foreign
        run.emit(ended, name)
        return outcome

    def _has_worked(self) -> bool:
        own = (call for call in self.run.journal.record.running if call.step == self.name)
        return any(turn.exit_code is not None for call in own for turn in call.turns)

    def _shown(self) -> Any:
        """A long output is kept as an artifact instead."""
        text = as_text(self.output)
        if len(text) <= _LONG_OUTPUT:
            return self.output
        suffix = "txt" if isinstance(self.output, str) else "json"
        data = text.encode(errors="replace")  # a command's output may not be UTF-8
        kept = self.run.keep(f"output-{file_stem(self.name)}.{suffix}", data, self.name)
        return None if kept else self.output

    def _judge(self, changed: list[str]) -> RunError | None:
        head = self.run.workspace.head
        if head != self.head and self.pins:
            self.run.emit(events.WorktreeCommitted(self.head, head), self.name)
            return committed_error(self.head, head, self.run.workspace.root)
        if not changed or self._step.writes:
            return None
        said = f"the worktree changed while this reader ran ({listing(changed)})"
        if self.pins:
            return RunError(
                "content_changed", f"{said}; run it again while nothing else writes there"
            )
        advice = "if the command writes, give it access: read-write"
        self.run.warn(
            f"{said}; {advice}"
            if self._step.kind == "command"
            else f"{said}, so its answer may be out of date",
            self.name,
        )
        return None
