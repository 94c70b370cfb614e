"""The content that a run has logically reached, and bringing the worktree to it.

Reused writers move the logical content on without touching a file. The worktree follows only when
a step really has to run, and at the end.
"""

import asyncio
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from agister.common.errors import RunError
from agister.common.text import listing
from agister.record import events
from agister.record.journal import storage_error
from agister.record.types import Transition
from agister.worktree.git import GitError
from agister.worktree.moving import InTheWay, Move

if TYPE_CHECKING:
    from agister.engine.context import Run


class Edit(NamedTuple):
    before: str
    after: str


class Mark(NamedTuple):
    """Where a run stood when a step began."""

    edits: int
    calls: int
    head: str | None


class Timeline:
    def __init__(self, run: "Run") -> None:
        self.edits: list[Edit] = []  # by writing steps, in order, less those that were taken back
        self.outside: list[Transition] = []  # a person's edits on disk, logically still to come
        self._run = run
        self._settling = asyncio.Lock()
        self._has_forecast = False
        self._passed: set[str | None] = set()  # logical contents since the worktree last agreed

    def advance(self, before: str | None, after: str | None) -> None:
        """A reused step."""
        self._passed.add(before)
        self._run.workspace.current = after

    def catch_up(self) -> None:
        """Take in a person's edits at the step where they came in the earlier run."""
        run = self._run
        while self.outside and (edit := self.outside[0]).before == run.workspace.current:
            if not any(state.step == edit.step for state in run.journal.record.steps):
                return
            self.advance(edit.before, self.outside.pop(0).after)
            self.note_foreign(edit.before, edit.step, edit.after)

    def edited(self, before: str | None, after: str | None) -> None:
        if before and after and before != after:
            self.edits.append(Edit(before, after))

    @property
    def must_go_back(self) -> bool:
        workspace = self._run.workspace
        return workspace.current != workspace.actual and workspace.actual not in self._passed

    def _refusal(self, step: str | None) -> RunError | None:
        """Why the worktree may not go back to the logical content."""
        run, workspace = self._run, self._run.workspace
        if not self.must_go_back:
            return None
        paths = workspace.changed(workspace.current, workspace.actual)
        edited = {p for edit in self.outside for p in workspace.changed(edit.before, edit.after)}
        writers = listing(run.reuse.writers_of(paths)) if run.reuse else ""
        dropped = f"what {writers or 'later steps'} changed in {listing(paths)}"
        fix = "pass --rewind, which first saves a patch that restores it"
        if edited:
            dropped = f"edits that no step made, in {listing(sorted(edited))}"
            fix = "--rewind never does that, so run without --reuse"
        elif settings := [path for path in paths if workspace.is_settings(path)]:
            fix = f"--rewind never touches settings ({listing(settings)}), so run without --reuse"
        elif run.request.rewind:
            return None
        need = f"{step} has to run again, which" if step else "finishing"
        return RunError("reuse", f"{need} means dropping {dropped}; {fix}", step=step)

    async def settle(self, step: str | None) -> None:
        """Bring the worktree to the logical content. A failure here ends the whole run."""
        try:
            async with self._settling:  # steps that run together all come here
                await self._settle(step)
        except GitError as error:
            failure = RunError("reuse", str(error), step=step)
        except RunError as error:
            failure = error
        except OSError as error:
            failure = storage_error(error)
        else:
            return
        self._run.limits.stop(failure)
        raise failure

    async def _settle(self, step: str | None) -> None:
        workspace = self._run.workspace
        self.catch_up()
        now, target, head = workspace.actual, workspace.current, workspace.head
        if now and target and now != target:
            if refusal := self._refusal(step):
                raise refusal
            if (await workspace.refresh(), workspace.head) != (now, head):
                said = "the worktree changed while the run was reusing steps; run it again"
                raise RunError("reuse", said)
            move = Move(workspace.content, now, target)
            if self.must_go_back:
                self._save_for_rewind(now, target)
            await self._move(move, now, target, step)
        self._passed.clear()
        self.outside.clear()

    def _save_for_rewind(self, now: str, target: str) -> None:
        run, workspace = self._run, self._run.workspace
        patch = run.journal.write(
            "artifacts/rewind.patch",
            lambda file: workspace.objects.write_patch(target, now, file),
            sync=True,
        )
        run.emit(events.ArtifactKept("rewind.patch", patch))
        run.emit(events.RewindSaved(patch, workspace.changed(target, now)))
        run.limits.check()

    async def _move(self, move: Move, now: str, target: str, step: str | None) -> None:
        workspace = self._run.workspace
        async with workspace.taking:
            try:
                move.make()
            except (GitError, OSError):
                workspace.actual = workspace.content.take()
                raise
            workspace.actual = target
            self.note_set_aside()
            self._run.emit(events.WorktreeMoved(now, target), step)
        self._passed.clear()

    async def look_again(self, step: str | None) -> None:
        """After a wait, in which a person may have edited."""
        workspace = self._run.workspace
        self.catch_up()
        before, head = workspace.actual, workspace.head
        agreed = before == workspace.current
        await workspace.refresh()
        if before and workspace.actual != before and workspace.head == head:
            async with workspace.taking:
                workspace.hold_settings_edited_since(before)
            self.note_set_aside()
        if before is None or (workspace.actual, workspace.head) == (before, head):
            return
        self.note_foreign(before, step)
        self._run.emit(events.WorktreeSeen(workspace.head, workspace.actual), step)
        if not agreed:
            said = "the worktree was edited while it held later steps' changes; start a fresh run"
            self._run.limits.stop(RunError("reuse", said, step=step))
            self._run.limits.check()

    def note_foreign(self, before: str, step: str | None, after: str | None = None) -> None:
        """Keep a change that no step made, so that every content of the run can be rebuilt."""
        run, workspace = self._run, self._run.workspace
        end = after or workspace.actual
        if end is None or end == before:
            return
        path = f"patches/_outside/{before[:12]}-{end[:12]}.patch"
        if patch := run.write(path, lambda file: workspace.objects.write_patch(before, end, file)):
            run.emit(events.ContentChanged(Transition(before, end, patch, step, own=False)))

    def note_set_aside(self) -> None:
        """An ignored file that a step exposed must stay out of the content of later runs too."""
        run, place = self._run, self._run.journal.record.in_place
        if (
            place
            and run.workspace.repository
            and (new := {*run.workspace.content.set_aside()} - {*place.set_aside})
        ):
            run.emit(events.FilesSetAside(sorted(new)))

    def forecast(self, step: str | None) -> None:
        """Say, once, what would refuse to bring the worktree to the logical content."""
        run, workspace = self._run, self._run.workspace
        self.catch_up()
        now, target = workspace.actual, workspace.current
        if self._has_forecast or not (now and target) or now == target:
            return
        refusal = self._refusal(step)
        try:
            Move(workspace.content, now, target)
        except InTheWay as error:
            refusal = refusal or error
        if refusal:
            run.emit(events.RewindNeeded(str(refusal)), step)
        self._has_forecast = refusal is not None
        self._passed.add(now)

    def mark(self) -> Mark:
        return Mark(len(self.edits), len(self._run.journal.record.calls), self._run.workspace.head)

    def why_not_revert(self, since: Mark) -> str | None:
        writers = [call for call in self._run.journal.record.calls[since.calls :] if call.writes]
        if self._run.workspace.head != since.head or any(c.head != c.head_after for c in writers):
            return "HEAD moved"
        return "someone else edited the worktree" if any(c.foreign for c in writers) else None

    async def revert(self, step: str, since: int) -> None:
        """Take back the edits from number `since` on, which are all the step's own."""
        run, workspace = self._run, self._run.workspace
        edits, self.edits[since:] = self.edits[since:], []
        if run.resume and run.resume.was_reverted(step):
            run.emit(events.StepReverted(), step)
            return
        now = workspace.current
        begun = run.resume.revert_of(step) if run.resume else None
        if now and edits and not (begun and begun.before == now):
            target = self._without(edits, now)
            if patch := run.write(
                f"patches/{step}.reverted.patch",
                lambda f: workspace.objects.write_patch(target, now, f),
            ):
                run.emit(events.ContentChanged(Transition(target, now, patch, step, own=True)))
            else:
                raise RunError("storage", "its changes stay, since no patch of them could be kept")
            on_disk, workspace.current = workspace.actual == now, target
            self._passed.add(now)
            if on_disk and now != target and not run.request.dry_run:
                try:
                    await self._move(Move(workspace.content, now, target), now, target, step)
                finally:
                    workspace.current = workspace.actual
                self._warn_of_staged(workspace.changed(target, now), step)
        run.emit(events.StepReverted(), step)

    def _warn_of_staged(self, paths: list[str], step: str) -> None:
        """The index is the user's, so it is never touched."""
        if staged := sorted({*paths}.intersection(self._run.workspace.content.staged())):
            said = f"{listing(staged)} is still staged, and a commit would take it"
            self._run.warn(
                f"{said}; stage only what has passed, or run `git restore --staged`", step
            )

    def _without(self, edits: list[Edit], content: str) -> str:
        run, objects = self._run, self._run.workspace.objects
        for before, after in reversed(edits):
            if run.resume:
                run.resume.rebuilt(before)
                run.resume.rebuilt(after)
            if content == after:
                content = before
                continue
            with tempfile.NamedTemporaryFile(dir=run.scratch) as file:  # a person edited in between
                objects.write_patch(before, after, file)
                try:
                    content = objects.apply(content, Path(file.name), reverse=True)
                except GitError:
                    raise RunError(
                        "worktree", "its changes stay, since later edits touch the same lines"
                    ) from None
        return content
