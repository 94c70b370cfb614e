"""The end of a run: its patch, its last warnings and its last event."""

import os
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from agister.common.errors import RunError
from agister.common.text import listing, one_line
from agister.engine.context import RunContext
from agister.engine.replay.continuation import CHANGES
from agister.engine.steps.scope import Outcome
from agister.record import events


class RunFinisher:
    def __init__(self, run: RunContext, outputs: Collection[Path]) -> None:
        self._run = run
        self._outputs = outputs
        self._aside: dict[str, object] = {}

    def watch_set_aside(self) -> None:
        """Files that are set aside are in no patch, so a change to one is noticed by its stamp."""
        self._aside = self._stamps()

    def finish(self, outcome: Outcome) -> None:
        run, error = self._run, outcome.error
        changed: list[str] = []
        ignored = None
        try:
            if run.journal.record.calls and not run.request.dry_run:
                run.timeline.note_set_aside()
                self._warn_of_edits_aside()
                changed = self._keep_changes()
                ignored = run.ignored.to_record()
        except RunError as unkept:
            error = error or unkept
        self._warn_of_unsent_messages()
        error = run.journal.failure or run.disk_full or error
        self._record(outcome._replace(error=error), changed, ignored)

    def _record(self, outcome: Outcome, changed: list[str], ignored: str | None) -> None:
        run, record, error = self._run, self._run.journal.record, outcome.error
        status = error.status if error else "completed"
        if status == "refused" and run.has_worked:
            status = "failed"
        content, head = run.workspace.actual if record.in_place else None, run.workspace.head
        finished = events.RunFinished(
            status, run.error(error), outcome.output, content, changed, head, ignored
        )
        run.store.free_reserve(run.id)
        run.emit(finished)
        run.store.retire(run.id)
        if failure := run.journal.failure:  # perhaps at that last event
            record.status = record.result.status = "failed"
            record.result.error = run.error(failure)
            with suppress(OSError):  # clearing the scratch files may have made room
                run.journal.snapshot()

    def _keep_changes(self) -> list[str]:
        run, workspace = self._run, self._run.workspace
        first, last = workspace.first, workspace.actual
        # If it stopped short of going back, the worktree holds an earlier run's changes.
        if first is None or last is None or run.timeline.must_go_back:
            return []
        if first == last:
            run.emit(events.NoChanges())
            return []
        if run.withheld:
            return run.withheld
        kept = run.keep(CHANGES, lambda file: workspace.objects.write_patch(first, last, file))
        if kept is None and any(call.attempts for call in run.journal.record.calls):
            said = "no patch of the verified changes could be kept; they are in the worktree"
            raise RunError("storage", said)
        return workspace.changed(first, last)

    def _stamps(self) -> dict[str, object]:
        place = self._run.journal.record.in_place
        paths = {name: self._run.workspace.root / name for name in place.set_aside} if place else {}
        return {name: _stamp(path) for name, path in paths.items() if path not in self._outputs}

    def _warn_of_edits_aside(self) -> None:
        stamps = self._stamps().items()
        if edited := [name for name, now in stamps if now != self._aside.get(name, now)]:
            why = "the patch leaves out untracked settings and inputs"
            self._run.warn(f"{listing(edited)} changed during the run, but {why}")

    def _warn_of_unsent_messages(self) -> None:
        record = self._run.journal.record
        sent = {number for call in record.calls for number in call.messages}
        for number, message in enumerate(record.messages, 1):
            if number not in sent:
                text = one_line(message.text, 60)
                self._run.warn(f"no turn came after the message {text!r}, so no agent got it")


def _stamp(path: Path) -> tuple[int, int] | None:
    status = path.lstat() if os.path.lexists(path) else None
    return (status.st_size, status.st_mtime_ns) if status else None
