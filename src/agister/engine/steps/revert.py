"""`on_failure: revert`: take back exactly what a failed step changed, or else change nothing."""

import os

from agister.common.advice import git_command
from agister.common.errors import RunError
from agister.common.text import listing
from agister.engine.context import RunContext
from agister.engine.recorder import file_stem
from agister.engine.workspace.content_tracker import Edit
from agister.record import events
from agister.record.model import Transition
from agister.worktree.file_state import reversed_changes
from agister.worktree.git import GitError
from agister.worktree.logical_files import combine_changes
from agister.worktree.objects import Borrowed
from agister.worktree.uncounted_files import ArchiveWriter


class RevertPoint:
    """The state of a run when a step began, which a revert goes back to."""

    def __init__(self, run: RunContext) -> None:
        self._tracker, self._recorder, self._history = run.tracker, run.recorder, run.history
        self._workspace = workspace = run.workspace
        self._is_dry_run = run.request.dry_run
        self._edits, self._calls = len(run.tracker.edits), len(run.recorder.record.calls)
        self._head = workspace.head
        self._repositories: list[Borrowed] = []  # those that have their git directory
        self._uncounted_changes = 0
        if workspace.repository:
            self._repositories = [each for each in workspace.objects.borrowed if each.exists()]
            self._uncounted_changes = len(workspace.uncounted.changes)

    def warn_of_deleted_repositories(self, step: str) -> None:
        """Say what no revert can bring back, and where the files are saved."""
        if gone := {borrowed.root for borrowed in self._repositories if not borrowed.exists()}:
            names = listing(sorted(os.path.relpath(root, self._workspace.root) for root in gone))
            self._recorder.warn(
                f"deleted or moved the git directory of {names}, and a revert cannot bring back "
                f"its commits, branches or index; the files that the step deleted, less ignored "
                f"ones, are saved in {self._recorder.journal.folder / 'patches'}",
                step,
            )

    def why_not_revert(self) -> str | None:
        since = self._recorder.record.calls[self._calls :]
        writers = [call for call in since if call.writes and call.workspace == self._workspace.name]
        moved = self._workspace.head != self._head or any(c.head != c.head_after for c in writers)
        if moved and not self._workspace.may_commit:
            return "HEAD moved"
        return "someone else edited the worktree" if any(c.foreign for c in writers) else None

    async def revert(self, step: str) -> None:
        """Take back the edits since this point, which are all the step's own."""
        await self._workspace.in_thread(lambda: self._revert(step))

    def _revert(self, step: str) -> None:
        workspace = self._workspace
        edits, self._tracker.edits[self._edits :] = self._tracker.edits[self._edits :], []
        if (now := workspace.logical) and not self._history.was_reverted(step):
            exposed = self._take_back(edits, now, step) if edits else set()
            if exposed or workspace.uncounted.changes[self._uncounted_changes :]:
                self._revert_uncounted(exposed, step)
        self._recorder.emit(events.StepReverted(), step)

    def _revert_uncounted(self, exposed: set[str], step: str) -> None:
        workspace = self._workspace

        def save(write: ArchiveWriter) -> None:
            if not self._recorder.save_artifact(f"reverted-{file_stem(step)}.tar", write):
                raise RunError("storage", "no copy of them could be kept")

        try:
            workspace.uncounted.revert(self._uncounted_changes, exposed, workspace.disk(), save)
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
        if edited := edited + files.conflicts(reversed_changes(whole), unless_done=True):
            cause = f"its changes stay, since {listing(edited)} has been edited since"
            raise RunError("worktree", f"{cause}, in a way that git does not see")
        on_disk = workspace.on_disk == now and not files.ahead and not self._is_dry_run
        files.follow(reversed_changes(whole))
        self._tracker.passed.add(now)
        if not on_disk:
            self._save_reverted(target, now, step)
            workspace.logical = target
            return set()
        try:
            move = self._tracker.plan_move(now, target, files.pending)
            self._save_reverted(target, now, step)
            self._tracker.move(move, now, target, step)
            self._tracker.passed.clear()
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
