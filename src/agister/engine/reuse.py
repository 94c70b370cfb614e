"""`--reuse`: take a recorded step in place of making it. A wrong hit is far worse than a miss."""

from collections.abc import Mapping
from pathlib import Path

from agister.common.text import listing
from agister.engine.context import Run
from agister.engine.earlier import Recorded, Stored, Trees
from agister.plan.model import Step
from agister.record.types import Call, all_inputs


class Reuse:
    def __init__(self, run: Run, source: Stored) -> None:
        self.source = source
        self._run = run
        self._calls = {call.step: call for call in source.record.calls}
        self._trees: Trees | None = None

    def begin(self) -> bool:
        """Start, logically, from the earlier run's first content, if the worktree allows it."""
        workspace, place = self._run.workspace, self.source.record.in_place
        if workspace.actual is None or place is None or place.content.before is None:
            return False
        self._trees = Trees(workspace, [self.source])
        first = place.content.before
        if workspace.head != place.head or not self._trees.joined_by_steps(workspace.actual, first):
            return False
        if not self._trees.rebuild(first):
            return False
        workspace.first = workspace.current = first
        return True

    def find(
        self, name: str, step: Step, key: Mapping[str, str], *, allowed: bool
    ) -> Recorded | str:
        """The recorded step, or why there is none to take."""
        call = self._calls.get(name)
        if not allowed:
            return "it has reuse: false"
        if self._trees is None:
            return "nothing is reused outside a git worktree"
        if call is None or call.kind != step.kind:
            return f"the earlier run has no such {step.kind}"
        if changed := [part for part in {**call.key, **key} if call.key.get(part) != key.get(part)]:
            return (
                f"{listing(changed)} changed" if call.key else "it did not start in the earlier run"
            )
        if why := self._unfit(call):
            return why
        before, after = call.content.before, call.content.after
        self._trees.add(before or "")
        if after is None or not self._trees.rebuild(after):
            return "its recorded patch is missing or damaged"
        return Recorded(call, self.source)

    def _unfit(self, call: Call) -> str | None:
        run, place = self._run, self.source.record.in_place
        if call.status != "completed":
            return f"it did not complete in the earlier run ({call.status})"
        if call.messages or (call.kind == "call" and run.control.messages_for(call.step)):
            return "it received a message"
        if call.foreign:
            return "the content changed under it in the earlier run"
        if call.head_after != call.head:
            return "it moved HEAD"
        if call.kind == "command" and not run.is_same_worktree(place):
            return "a command is reused only in the worktree that recorded it"
        if call.kind == "command" and run.has_started:
            return "a command is reused only until some step really runs"
        return None

    def untracked_input(self, path: Path) -> bytes | None:
        """The recorded text of an input that was never committed, and so is in no other clone."""
        record, root = self.source.record, self._run.workspace.root
        place = record.in_place
        if place is None or self._run.is_same_worktree(place) or not path.is_relative_to(root):
            return None
        name = str(path.relative_to(root))
        item = next((i for i in all_inputs(record) if i.path == str(Path(place.path, name))), None)
        return self.source.input_text(item).encode() if item and name in place.set_aside else None

    def writers_of(self, paths: list[str]) -> list[str]:
        """The earlier run's steps that changed these files, and that this run has not taken."""
        taken = {call.step for call in self._run.journal.record.calls}
        writers = (call for call in self._calls.values() if call.writes and call.step not in taken)
        return [
            call.step for call in writers if not set(paths).isdisjoint(call.result.files_changed)
        ]
