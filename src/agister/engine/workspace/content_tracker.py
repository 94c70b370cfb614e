"""The content that a run has logically reached, and bringing the worktree to it.

Reused writers move the logical content on without touching a file. The worktree follows only when
a step really has to run, and at the end.
"""

import asyncio
import os
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from agister.common.advice import git_command
from agister.common.errors import Fix, RunError
from agister.common.text import listing
from agister.engine.errors import as_run_error, restated
from agister.engine.history import History
from agister.engine.limits import Limits
from agister.engine.recorder import Recorder, file_stem
from agister.engine.workspace.file_records import REWIND, FileRecord, artifacts_for
from agister.engine.workspace.workspace import Workspace
from agister.record import events
from agister.record.model import Transition
from agister.record.request import Request
from agister.worktree.apply import Move
from agister.worktree.file_state import ABSENT, FileChange, FileChanges, FileState, folders_of
from agister.worktree.git import GitError
from agister.worktree.logical_files import combine_changes
from agister.worktree.objects import Borrowed
from agister.worktree.replace_files import InTheWay
from agister.worktree.uncounted_files import ArchiveWriter

T = TypeVar("T")


class Edit(NamedTuple):
    before: str
    after: str
    files: FileChanges


class RevertPoint(NamedTuple):
    """The state of a run when a step began, which a revert goes back to."""

    edits: int
    calls: int
    head: str | None
    repositories: list[Borrowed]  # those that had their git directory
    uncounted_changes: int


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
        self._has_forecast = False
        self._moved_aside: FileChanges = {}
        self._edits_when_aside = 0
        self._passed: set[str | None] = set()  # logical contents since the worktree last agreed

    async def between_moves(self, work: Callable[[], T]) -> T:
        """Do work in the workspace's thread, once no other step has the worktree moved aside."""
        async with self.moving:
            return await self._workspace.in_thread(work)

    def advance(self, before: str | None, after: str | None) -> None:
        """Move the logical content past a reused step, without touching the disk."""
        self._passed.add(before)
        self._workspace.logical = after

    def catch_up(self) -> None:
        """Add a person's edits to the logical content, at the step where they came before."""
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
        is_ahead = workspace.logical != workspace.on_disk and workspace.on_disk not in self._passed
        return is_ahead or bool(workspace.files.ahead)

    def _refusal(self, step: str | None) -> RunError | None:
        """Return the error if the worktree may not go back to the logical content."""
        workspace = self._workspace
        if not self.must_go_back:
            return None
        paths = workspace.changed(workspace.logical, workspace.on_disk) + workspace.files.ahead
        edited = {p for edit in self.outside for p in workspace.changed(edit.before, edit.after)}
        writers = listing(self._history.writers_of(paths))
        dropped = f"what {writers or 'later steps'} changed in {listing(paths)}"
        fix = Fix("pass {option}, which first saves a patch that restores it", "rewind")
        if edited:
            dropped = f"edits that no step made, in {listing(sorted(edited))}"
            fix = Fix("a rewind never does that, so run without {option}", "reuse")
        elif settings := [path for path in paths if workspace.is_settings(path)]:
            never = f"a rewind never touches settings ({listing(settings)})"
            fix = Fix(f"{never}, so run without {{option}}", "reuse")
        elif self._request.rewind:
            return None
        need = f"{step} has to run again, which" if step else "finishing"
        cause = f"{need} means dropping {dropped}"
        return RunError("reuse", cause, fix, field=fix.option, step=step)

    async def sync_worktree(self, step: str | None) -> None:
        """Bring the worktree to the logical content. A failure here ends the whole run."""
        workspace = self._workspace
        try:
            async with self.moving:  # steps that run together all come here
                if self.outside or workspace.files.wanted or workspace.logical != workspace.on_disk:
                    await workspace.in_thread(lambda: self._move_to_logical(step))
                workspace.files.settled()
                self._passed.clear()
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
            move = self._plan_move(now, target, workspace.files.pending)
            if self.must_go_back:
                self._save_for_rewind(move, now, target)
            self._move(move, now, target, step)

    def _plan_move(self, now: str, target: str, wanted: dict[str, FileState]) -> Move:
        workspace, files = self._workspace, self._workspace.files
        return Move(workspace.content, workspace.disk(), (now, target), wanted, files.is_recorded)

    def _save_for_rewind(self, move: Move, now: str, target: str) -> None:
        workspace, recorder = self._workspace, self._recorder
        dropped = FileRecord(_reversed(move.changes))
        for name, data in artifacts_for(REWIND, dropped, workspace.saved.to_keep):
            kept = recorder.journal.write(f"artifacts/{name}", data, sync=True)
            recorder.emit(events.ArtifactKept(name, kept))
        restores = workspace.patch(target, now)
        patch = recorder.journal.write("artifacts/rewind.patch", restores, sync=True)
        recorder.emit(events.ArtifactKept("rewind.patch", patch))
        paths = workspace.changed(target, now) + workspace.files.ahead
        recorder.emit(events.RewindSaved(patch, paths))
        self._limits.check()

    def _move(self, move: Move, now: str, target: str, step: str | None) -> None:
        workspace = self._workspace
        if now != target or move.changes:
            move.make()
        workspace.on_disk = target
        self.note_set_aside()
        self._recorder.emit(events.WorktreeMoved(now, target), step)

    def move_aside(self, target: str, step: str, further: FileChanges | None = None) -> None:
        """Put `target` on disk until `move_back`, for a caller that holds `moving`.

        It is the logical content, or else the one that the `further` changes make of that.
        """
        workspace = self._workspace
        self._moved_aside, self._edits_when_aside = {}, len(self.edits)
        wanted = workspace.files.pending | {p: c.after for p, c in (further or {}).items()}
        if (now := workspace.on_disk) and (now != target or wanted):
            move = self._plan_move(now, target, wanted)
            disk = workspace.disk()  # a folder goes with its last file, and must get its mode back
            folders = {p: FileChange(disk.state(p), ABSENT) for p in folders_of(move.changes)}
            self._move(move, now, target, step)
            self._moved_aside = folders | move.changes

    def move_back(self, home: str, step: str) -> None:
        """Undo `move_aside`. What a writer has changed since then stays logically."""
        workspace = self._workspace
        written, _ = combine_changes(edit.files for edit in self.edits[self._edits_when_aside :])
        wanted = {path: change.before for path, change in (written | self._moved_aside).items()}
        if (now := workspace.on_disk) and (now != home or wanted):
            self._move(self._plan_move(now, home, wanted), now, home, step)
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
        self._recorder.emit(events.WorktreeSeen(workspace.head, workspace.on_disk), step)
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
        place = self._recorder.record.in_place
        if place is None or self._workspace.repository is None:
            return
        if new := {*self._workspace.content.set_aside()} - {*place.set_aside}:
            self._recorder.emit(events.FilesSetAside(sorted(new)))

    def forecast(self, step: str | None) -> None:
        """Say, once, what would refuse to bring the worktree to the logical content."""
        workspace = self._workspace
        self.catch_up()
        now, target, pending = workspace.on_disk, workspace.logical, workspace.files.pending
        if self._has_forecast or not (now and target) or (now == target and not pending):
            return
        refusal = self._refusal(step)
        try:
            self._plan_move(now, target, pending)
        except InTheWay as error:
            refusal = refusal or error
        if refusal:
            stored = self._recorder.stored(refusal)
            self._recorder.emit(events.RewindNeeded(str(refusal), stored), step)
        self._has_forecast = refusal is not None
        self._passed.add(now)

    def mark(self) -> RevertPoint:
        calls, workspace = len(self._recorder.record.calls), self._workspace
        if workspace.repository is None:
            return RevertPoint(len(self.edits), calls, workspace.head, [], 0)
        present = [borrowed for borrowed in workspace.objects.borrowed if borrowed.exists()]
        uncounted = len(workspace.uncounted.changes)
        return RevertPoint(len(self.edits), calls, workspace.head, present, uncounted)

    def warn_of_deleted_repositories(self, since: RevertPoint, step: str) -> None:
        """Say what no revert can bring back, and where the files are saved."""
        if gone := {borrowed.root for borrowed in since.repositories if not borrowed.exists()}:
            names = listing(sorted(os.path.relpath(root, self._workspace.root) for root in gone))
            self._recorder.warn(
                f"deleted or moved the git directory of {names}, and a revert cannot bring back "
                f"its commits, branches or index; the files that the step deleted, less ignored "
                f"ones, are saved in {self._recorder.journal.folder / 'patches'}",
                step,
            )

    def why_not_revert(self, since: RevertPoint) -> str | None:
        writers = [call for call in self._recorder.record.calls[since.calls :] if call.writes]
        if self._workspace.head != since.head or any(c.head != c.head_after for c in writers):
            return "HEAD moved"
        return "someone else edited the worktree" if any(c.foreign for c in writers) else None

    async def revert(self, step: str, since: RevertPoint) -> None:
        """Take back the edits since the mark, which are all the step's own."""
        await self._workspace.in_thread(lambda: self._revert(step, since))

    def _revert(self, step: str, since: RevertPoint) -> None:
        workspace = self._workspace
        edits, self.edits[since.edits :] = self.edits[since.edits :], []
        if (now := workspace.logical) and not self._history.was_reverted(step):
            exposed = self._take_back(edits, now, step) if edits else set()
            if exposed or workspace.uncounted.changes[since.uncounted_changes :]:
                self._revert_uncounted(since, exposed, step)
        self._recorder.emit(events.StepReverted(), step)

    def _revert_uncounted(self, since: RevertPoint, exposed: set[str], step: str) -> None:
        workspace = self._workspace

        def save(write: ArchiveWriter) -> None:
            if not self._recorder.save_artifact(f"reverted-{file_stem(step)}.tar", write):
                raise RunError("storage", "no copy of them could be kept")

        try:
            workspace.uncounted.revert(since.uncounted_changes, exposed, workspace.disk(), save)
        except RunError as error:
            cause = f"its changes to settings, inputs or ignored files stay, since {error.cause}"
            raise RunError(error.kind, cause, *error.fixes) from None

    def _take_back(self, edits: list[Edit], now: str, step: str) -> set[str]:
        """Return the files that only the step's own ignore rules had hidden."""
        workspace, files = self._workspace, self._workspace.files
        begun = self._history.revert_of(step)
        whole, edited = combine_changes(edit.files for edit in edits)
        if begun and begun.before == now and begun.after != now:  # the files have moved already
            return set()
        target = self._without(edits, now)
        if edited := edited + files.conflicts(_reversed(whole), unless_done=True):
            cause = f"its changes stay, since {listing(edited)} has been edited since"
            raise RunError("worktree", f"{cause}, in a way that git does not see")
        on_disk = workspace.on_disk == now and not files.ahead and not self._request.dry_run
        files.follow(_reversed(whole))
        self._passed.add(now)
        if not on_disk:
            self._save_reverted(target, now, step)
            workspace.logical = target
            return set()
        try:
            move = self._plan_move(now, target, files.pending)
            self._save_reverted(target, now, step)
            self._move(move, now, target, step)
            self._passed.clear()
        except GitError as error:
            fixes = (fix for fix in error.fixes if fix.option != "reuse")
            raise RunError("worktree", f"its changes stay, since {error.cause}", *fixes) from None
        finally:
            workspace.logical = workspace.on_disk
            files.settled()
        self._warn_of_staged(workspace.changed(target, now), step)
        return move.exposed

    def _save_reverted(self, target: str, now: str, step: str) -> None:
        if target == now:
            return
        path = f"patches/{step}.reverted.patch"
        patch = self._recorder.write(path, self._workspace.patch(target, now))
        if patch is None:
            raise RunError("storage", "its changes stay, since no patch of them could be kept")
        self._recorder.emit(events.ContentChanged(Transition(target, now, patch, step, own=True)))

    def _warn_of_staged(self, paths: list[str], step: str) -> None:
        """Warn of reverted files that are still staged. The index is the user's, and stays."""
        if staged := sorted({*paths}.intersection(self._workspace.content.staged())):
            message = f"{listing(staged)} is still staged, and a commit would take it"
            named = staged if len(staged) <= 20 else ["."]
            unstage = git_command(self._workspace.root, "restore", "--staged", "--", *named)
            self._recorder.warn(f"{message}; stage only what has passed, or run `{unstage}`", step)

    def _without(self, edits: list[Edit], content: str) -> str:
        """Return `content` with those edits undone."""
        for before, after, _ in reversed(edits):
            if before == after:
                continue
            self._history.rebuild(before)
            self._history.rebuild(after)
            if content == after:
                content = before
                continue
            try:  # a person edited in between
                content = self._workspace.apply_patch(before, after, content, reverse=True)
            except GitError:
                cause = "its changes stay, since later edits touch the same lines"
                raise RunError("worktree", cause) from None
        return content


def _reversed(changes: FileChanges) -> FileChanges:
    return {path: FileChange(after, before) for path, (before, after) in changes.items()}
