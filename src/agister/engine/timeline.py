"""The content that a run has logically reached, and bringing the worktree to it.

Reused writers move the logical content on without touching a file. The worktree follows only when
a step really has to run, and at the end.
"""

import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from agister.common.errors import RunError
from agister.common.text import listing
from agister.record import events
from agister.record.types import Transition
from agister.worktree.git import GitError
from agister.worktree.moving import move

if TYPE_CHECKING:
    from agister.engine.context import Run


class Edit(NamedTuple):
    before: str
    after: str


class Timeline:
    def __init__(self, run: "Run") -> None:
        self.edits: list[Edit] = []  # by writing steps, in order, less those that were taken back
        self._run = run
        self._passed: set[str | None] = set()  # logical contents since the worktree last agreed

    def advance(self, before: str | None, after: str | None) -> None:
        """A reused step."""
        self._passed.add(before)
        self._run.workspace.current = after

    def edited(self, before: str | None, after: str | None) -> None:
        if before and after and before != after:
            self.edits.append(Edit(before, after))

    @property
    def must_go_back(self) -> bool:
        workspace = self._run.workspace
        return workspace.current != workspace.actual and workspace.actual not in self._passed

    def rewind_refusal(self, step: str | None) -> RunError:
        run, workspace = self._run, self._run.workspace
        paths = workspace.changed(workspace.current, workspace.actual)
        writers = listing(run.reuse.writers_of(paths)) if run.reuse else ""
        need = f"{step} has to run again, which" if step else "finishing"
        said = f"{need} means dropping what {writers or 'later steps'} changed in {listing(paths)}"
        return RunError(
            "reuse", f"{said}; pass --rewind, which first saves a patch that restores it", step=step
        )

    async def settle(self, step: str | None) -> None:
        """Bring the worktree to the logical content. A failure here ends the whole run."""
        run, workspace = self._run, self._run.workspace
        if workspace.current == workspace.actual:
            self._passed.clear()
            return
        try:
            if self.must_go_back and not run.request.rewind:
                raise self.rewind_refusal(step)
            expected = (workspace.actual, workspace.head)
            await workspace.refresh()
            if workspace.current == workspace.actual:
                return  # a step beside this one got here first
            if (workspace.actual, workspace.head) != expected:
                raise RunError(
                    "reuse", "the worktree changed while the run was reusing steps; run it again"
                )
            if self.must_go_back:
                self._save_for_rewind()
            await self._move(step)
        except RunError as error:
            refusal = (
                RunError("reuse", str(error), step=step) if isinstance(error, GitError) else error
            )
            run.limits.stop(refusal)
            raise refusal from None

    def _save_for_rewind(self) -> None:
        run, workspace = self._run, self._run.workspace
        target, now = workspace.current or "", workspace.actual or ""
        paths = workspace.changed(target, now)
        if settings := [path for path in paths if workspace.is_settings(path)]:
            raise RunError(
                "reuse",
                f"--rewind never touches settings; undo the change to {listing(settings)} by hand",
            )
        patch = run.journal.write(
            "artifacts/rewind.patch",
            lambda file: workspace.objects.write_patch(target, now, file),
            sync=True,
        )
        run.emit(events.ArtifactKept("rewind.patch", patch))
        run.emit(events.RewindSaved(patch, paths))
        run.limits.check()

    async def _move(self, step: str | None) -> None:
        workspace = self._run.workspace
        async with workspace.taking:
            now, target = workspace.actual, workspace.current
            if now and target and now != target:
                try:
                    move(workspace.content, now, target)
                    workspace.actual = target
                except GitError:
                    workspace.actual = workspace.content.take()
                    raise
                self.note_set_aside()
                self._run.emit(events.WorktreeMoved(now, target), step)
        self._passed.clear()

    async def look_again(self, step: str | None) -> None:
        """After a wait, in which a person may have edited."""
        workspace = self._run.workspace
        before, head, agreed = (
            workspace.actual,
            workspace.head,
            workspace.actual == workspace.current,
        )
        await workspace.refresh()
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
        run = self._run
        if self.must_go_back and not run.request.rewind:
            run.emit(events.RewindNeeded(str(self.rewind_refusal(step))), step)
        self._passed.add(run.workspace.actual)  # said once is enough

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
            if on_disk:
                try:
                    await self._move(step)
                finally:
                    workspace.current = workspace.actual
        run.emit(events.StepReverted(), step)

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
