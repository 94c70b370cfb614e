"""The content that a run has logically reached, and bringing the worktree to it.

Reused writers move the logical content on without touching a file. The worktree follows only when
a step really has to run, and at the end.
"""

import asyncio
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from agister.common.errors import RunError
from agister.engine.errors import as_run_error, restated
from agister.engine.history import History
from agister.engine.limits import Limits
from agister.engine.recorder import Recorder
from agister.engine.workspace.rewind import rewind_refusal, save_for_rewind
from agister.engine.workspace.workspace import Workspace
from agister.record import events
from agister.record.model import Transition, fork_named
from agister.record.request import Request
from agister.worktree.apply import Move
from agister.worktree.file_state import ABSENT, FileChange, FileChanges, FileState, folders_of
from agister.worktree.git import GitError
from agister.worktree.logical_files import combine_changes
from agister.worktree.replace_files import InTheWay

T = TypeVar("T")


class Edit(NamedTuple):
    before: str
    after: str
    files: FileChanges


class ContentTracker:
    def __init__(
        self,
        request: Request,
        recorder: Recorder,
        workspace: Workspace,
        limits: Limits,
        history: History,
    ) -> None:
        self.edits: list[Edit] = []  # by writing steps, in order, less those that were taken back
        self.outside: list[Transition] = []  # a person's edits on disk, logically still to come
        self._request = request
        self._recorder = recorder
        self._workspace = workspace
        self._limits = limits
        self._history = history
        self.moving = asyncio.Lock()
        self._has_forecast = workspace.name is not None  # a new fork has nothing to drop
        self._moved_aside: FileChanges = {}
        self._edits_when_aside = 0
        self.passed: set[str | None] = set()  # logical contents since the worktree last agreed

    async def between_moves(self, work: Callable[[], T]) -> T:
        """Do work in the workspace's thread, once no other step has the worktree moved aside."""
        async with self.moving:
            return await self._workspace.in_thread(work)

    def advance(self, before: str | None, after: str | None) -> None:
        """Move the logical content past a reused step, without touching the disk."""
        self.passed.add(before)
        self._workspace.logical = after

    def catch_up(self) -> None:
        """Add each recorded edit of a person to the logical content, once its step is reached."""
        while self.outside and (edit := self.outside[0]).before == self._workspace.logical:
            if not any(state.step == edit.step for state in self._recorder.record.steps):
                return
            self.advance(edit.before, self.outside.pop(0).after)
            self.note_foreign(edit.before, edit.step, edit.after)

    def edited(self, before: str | None, after: str | None, files: FileChanges) -> None:
        if before and after and (before != after or files):
            self.edits.append(Edit(before, after, files))

    @property
    def must_go_back(self) -> bool:
        """Tell whether reaching the logical content would drop work that is on disk."""
        workspace = self._workspace
        is_ahead = workspace.logical != workspace.on_disk and workspace.on_disk not in self.passed
        return is_ahead or bool(workspace.files.ahead)

    def _refusal(self, step: str | None) -> RunError | None:
        """Return the error if the worktree may not go back to the logical content."""
        if not self.must_go_back:
            return None
        return rewind_refusal(self._request, self._workspace, self._history, self.outside, step)

    async def sync_worktree(self, step: str | None) -> None:
        """Bring the worktree to the logical content. A failure here ends the whole run."""
        workspace = self._workspace
        try:
            async with self.moving:  # steps that run together all come here
                if self.outside or workspace.files.wanted or workspace.logical != workspace.on_disk:
                    await workspace.in_thread(lambda: self._move_to_logical(step))
                workspace.files.settled()
                self.passed.clear()
                self.outside.clear()
        except GitError as error:
            failure = restated(error, kind="reuse", step=step, field="reuse")
        except (RunError, OSError) as error:
            failure = as_run_error(error)
        else:
            return
        self._limits.stop(failure)
        raise failure

    def _move_to_logical(self, step: str | None) -> None:
        workspace = self._workspace
        self.catch_up()
        now, target, head = workspace.on_disk, workspace.logical, workspace.head
        if now and target and (now != target or workspace.files.pending):
            if refusal := self._refusal(step):
                raise refusal
            is_same = (workspace.scan(), workspace.head) == (now, head)
            if not is_same or workspace.files.edited_meanwhile():
                cause = "the worktree changed while the run was reusing steps"
                raise RunError("reuse", cause, "run it again")
            move = self.plan_move(now, target, workspace.files.pending)
            if self.must_go_back:
                save_for_rewind(workspace, self._recorder, move, now, target)
                self._limits.check()
            self.move(move, now, target, step)

    def plan_move(self, now: str, target: str, wanted: dict[str, FileState]) -> Move:
        workspace, files = self._workspace, self._workspace.files
        return Move(workspace.content, workspace.disk(), (now, target), wanted, files.is_recorded)

    def move(self, move: Move, now: str, target: str, step: str | None) -> None:
        workspace = self._workspace
        if now != target or move.changes:
            move.make()
        workspace.on_disk = target
        self.note_set_aside()
        self._recorder.emit(events.WorktreeMoved(now, target, workspace.name), step)

    def move_aside(self, target: str, step: str, further: FileChanges | None = None) -> None:
        """Put `target` on disk until `move_back`, for a caller that holds `moving`.

        It is the logical content, or else the one that the `further` changes make of that.
        """
        workspace = self._workspace
        self._moved_aside, self._edits_when_aside = {}, len(self.edits)
        wanted = workspace.files.pending | {p: c.after for p, c in (further or {}).items()}
        if (now := workspace.on_disk) and (now != target or wanted):
            move = self.plan_move(now, target, wanted)
            disk = workspace.disk()  # a folder goes with its last file, and must get its mode back
            folders = {p: FileChange(disk.state(p), ABSENT) for p in folders_of(move.changes)}
            self.move(move, now, target, step)
            self._moved_aside = folders | move.changes

    def move_back(self, home: str, step: str) -> None:
        """Undo `move_aside`. Files that a writer changed meanwhile stay in the logical content."""
        workspace = self._workspace
        written, _ = combine_changes(edit.files for edit in self.edits[self._edits_when_aside :])
        wanted = {path: change.before for path, change in (written | self._moved_aside).items()}
        if (now := workspace.on_disk) and (now != home or wanted):
            self.move(self.plan_move(now, home, wanted), now, home, step)
        workspace.files.follow(written)

    async def look_again(self, step: str | None) -> None:
        """Record what a person edited while the run waited."""
        await self._workspace.in_thread(lambda: self._look_again(step))

    def _look_again(self, step: str | None) -> None:
        workspace = self._workspace
        self.catch_up()
        before, head = workspace.on_disk, workspace.head
        agreed = before == workspace.logical
        workspace.scan()
        if before and workspace.on_disk != before and workspace.head == head:
            workspace.hold_settings_edited_since(before)
            self.note_set_aside()
        if before is None or (workspace.on_disk, workspace.head) == (before, head):
            return
        self.note_foreign(before, step)
        seen = events.WorktreeSeen(workspace.head, workspace.on_disk, workspace.name)
        self._recorder.emit(seen, step)
        if not agreed:
            cause = "the worktree was edited while it held later steps' changes; start a fresh run"
            self._limits.stop(RunError("reuse", cause, step=step))
            self._limits.check()

    def note_foreign(self, before: str, step: str | None, after: str | None = None) -> None:
        """Save a change that no step made, so that every content of the run can be rebuilt."""
        workspace = self._workspace
        end = after or workspace.on_disk
        if end is None or end == before:
            return
        path = f"patches/_outside/{before[:12]}-{end[:12]}.patch"
        if patch := self._recorder.write(path, workspace.patch(before, end)):
            transition = Transition(before, end, patch, step, own=False)
            self._recorder.emit(events.ContentChanged(transition))

    def note_set_aside(self) -> None:
        """Record newly excluded files, so that they stay out of the content of later runs too."""
        record, workspace = self._recorder.record, self._workspace
        place = fork_named(record, workspace.name) if workspace.name else record.in_place
        if place is None or workspace.repository is None:
            return
        if new := {*workspace.content.set_aside()} - {*place.set_aside}:
            self._recorder.emit(events.FilesSetAside(sorted(new), workspace.name))

    def forecast(self, step: str | None) -> None:
        """In a dry run, record the first error that moving the worktree would raise."""
        workspace = self._workspace
        self.catch_up()
        now, target, pending = workspace.on_disk, workspace.logical, workspace.files.pending
        if self._has_forecast or not (now and target) or (now == target and not pending):
            return
        refusal = self._refusal(step)
        try:
            self.plan_move(now, target, pending)
        except InTheWay as error:
            refusal = refusal or error
        if refusal:
            stored = self._recorder.stored(refusal)
            self._recorder.emit(events.RewindNeeded(str(refusal), stored), step)
        self._has_forecast = refusal is not None
        self.passed.add(now)
