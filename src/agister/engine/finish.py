"""The end of a run: its patch, its last warnings and its last event."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from agister.common.errors import RunError
from agister.common.text import listing, one_line
from agister.common.threads import in_thread
from agister.engine.context import PendingRun, RunContext
from agister.engine.workspace.content_tracker import ContentTracker
from agister.record import events
from agister.record.model import RUN_FORK, fork_named

CHANGES = "changes.patch"


class RunFinisher:
    def __init__(self, run: PendingRun) -> None:
        self._run = run
        self._admitted: RunContext | None = None
        self._aside: dict[str, object] = {}

    def watch(self, admitted: RunContext) -> None:
        """Note the size and time of the excluded files, since no patch shows a change to them."""
        self._admitted, self._aside = admitted, self._stamps()

    async def finish(self, output: Any, error: RunError | None) -> None:
        run, admitted = self._run, self._admitted
        recorder, record = run.recorder, run.recorder.record
        changed: list[str] = []
        ignored = None
        try:
            if admitted and record.calls and not run.request.dry_run:
                changed = await in_thread(lambda: self._save_changes(admitted.tracker))
                ignored = await in_thread(admitted.ignored.to_record)
        except RunError as unsaved:
            error = error or unsaved
        self._warn_of_unsent_messages()
        error = recorder.journal.failure or recorder.disk_full or error
        status = error.status if error else "completed"
        if status == "refused" and run.progress.any_program_ran:
            status = "failed"
        if admitted and not run.request.dry_run:
            # A refused resume leaves the forks that it found to the next one.
            is_done = status == "completed" or (status == "refused" and not run.request.resume)
            await run.forks.clear(keep_checkouts=not is_done)
        content, head = run.workspace.on_disk if record.in_place else None, run.workspace.head
        stored = recorder.stored(error)
        await self._end(events.RunFinished(status, stored, output, content, changed, head, ignored))

    async def _end(self, finished: events.RunFinished) -> None:
        recorder, record = self._run.recorder, self._run.recorder.record
        recorder.store.free_reserve(recorder.run_id)
        recorder.emit(finished)
        await recorder.sync()
        recorder.store.retire(recorder.run_id)
        if failure := recorder.journal.failure:  # perhaps at that last event
            record.status = record.result.status = "failed"
            record.result.error = recorder.stored(failure)
            with suppress(OSError):  # clearing the scratch files may have made room
                recorder.journal.snapshot()

    def _save_changes(self, tracker: ContentTracker) -> list[str]:
        """Save the run's whole patch, and return the files that it changed."""
        if self._run.request.worktree:  # the end of its fork has saved the patch
            fork = fork_named(self._run.recorder.record, RUN_FORK)
            if fork and fork.result == fork.base:
                self._run.recorder.emit(events.NoChanges())
            return fork.files_changed if fork else []
        tracker.note_set_aside()
        self._warn_of_edits_aside()
        run, workspace = self._run, self._run.workspace
        first, last = workspace.initial, workspace.on_disk
        # If it stopped short of going back, the worktree holds an earlier run's changes.
        if first is None or last is None or tracker.must_go_back:
            return []
        if first == last:
            run.recorder.emit(events.NoChanges())
            return []
        if run.progress.withheld_files:
            return run.progress.withheld_files
        kept = run.recorder.save_artifact(CHANGES, workspace.patch(first, last))
        if kept is None and any(call.attempts for call in run.recorder.record.calls):
            cause = "no patch of the verified changes could be kept; they are in the worktree"
            raise RunError("storage", cause)
        return workspace.changed(first, last)

    def _stamps(self) -> dict[str, object]:
        place = self._run.recorder.record.in_place
        paths = {name: self._run.workspace.root / name for name in place.set_aside} if place else {}
        return {name: _stamp(path) for name, path in paths.items() if path not in self._run.outputs}

    def _warn_of_edits_aside(self) -> None:
        stamps = self._stamps().items()
        if edited := [name for name, now in stamps if now != self._aside.get(name, now)]:
            why = "the patch leaves out untracked settings and inputs"
            self._run.recorder.warn(f"{listing(edited)} changed during the run, but {why}")

    def _warn_of_unsent_messages(self) -> None:
        recorder = self._run.recorder
        sent = {number for call in recorder.record.calls for number in call.messages}
        if not recorder.record.carried:  # a refused resume leaves these to the next one
            sent.update(range(1, self._run.control.inherited + 1))
        for number, message in enumerate(recorder.record.messages, 1):
            if number not in sent:
                text = one_line(message.text, 60)
                recorder.warn(f"no turn came after the message {text!r}, so no agent got it")


def _stamp(path: Path) -> tuple[int, int] | None:
    status = path.lstat() if os.path.lexists(path) else None
    return (status.st_size, status.st_mtime_ns) if status else None
