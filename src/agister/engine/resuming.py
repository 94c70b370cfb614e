"""`runs resume`: go on from where an earlier run stopped. It never moves the worktree."""

from collections.abc import Iterator
from pathlib import Path

from agister.common.errors import AgisterError, RunError
from agister.common.jsonvalues import parse_json
from agister.engine.context import Run
from agister.engine.copying import copy_file
from agister.engine.earlier import Recorded, Stored, Trees
from agister.engine.inputs import Value
from agister.plan.expressions import Text
from agister.record import events
from agister.record.store import Store
from agister.record.types import LIVE, Approval, Record, Spend, Transition, inputs_by_step


def successor_of(store: Store, run_id: str, besides: str | None = None) -> Record | None:
    """The first run that resumed this one. One that was refused does not count."""
    for later in reversed(store.ids(since=run_id)):
        try:
            record = store.read(later)
        except AgisterError:
            continue
        went_on = record.in_place is not None or record.status in LIVE
        if record.request.resume == run_id and went_on and record.status != "refused":
            return None if later == besides else record
    return None


def already_resumed(run_id: str, successor: Record) -> RunError:
    said = f"run {run_id} was resumed already, as run {successor.run_id} ({successor.status})"
    return RunError("link", f"{said}; go on with that one")


class Resume:
    def __init__(self, run: Run, run_id: str) -> None:
        self._run = run
        # A run that died while it copied from its own forerunner holds only part of the story.
        self.runs = [Stored.find(run.history, run_id)]
        while (link := self.runs[0].record.links.get("resumed_from")) and run.history.folder(
            link.run
        ).is_dir():
            self.runs.insert(0, Stored.find(run.history, link.run))
        self.source = self.runs[-1]
        records = [stored.record for stored in self.runs]
        self._calls: dict[str, Recorded] = {}
        for stored in self.runs:
            for call in stored.record.calls:
                if (
                    call.status == "completed"
                    or call.turns
                    or call.step not in self._calls
                    or call.kind == "command"
                ):
                    self._calls[call.step] = Recorded(call, stored)
        self._tolerated = {
            step.step for record in records for step in record.steps if step.tolerated
        }
        self._approvals = {a.step: a for record in records for a in record.approvals if a.decision}
        self._trees: Trees | None = None
        self._foreign = False

    @property
    def carried(self) -> Spend:
        record = self.source.record
        before = record.carried or Spend()
        return Spend(
            before.cost.plus(record.result.cost),
            before.seconds + (record.result.timing.seconds or 0),
        )

    def spent_under(self, step: str) -> float:
        calls = (call for stored in self.runs for call in stored.record.calls)
        return sum(call.result.cost.known_usd for call in calls if call.step.startswith(f"{step}/"))

    def seconds_in(self, step: str) -> float:
        children = (child for stored in self.runs for child in stored.record.children)
        return sum(child.timing.seconds or 0 for child in children if child.step == step)

    def begin(self) -> bool:
        """Returns whether the earlier run got as far as a first content."""
        run, record = self._run, self.source.record
        workspace, place = run.workspace, record.in_place
        if place is None or place.content.before is None or workspace.actual is None:
            return False
        self._check_worktree(record)
        self._trees = Trees(workspace, self.runs)
        if self._trees.rebuild(place.content.before):
            workspace.first = place.content.before
        elif any(call.writes for stored in self.runs for call in stored.record.calls):
            raise RunError(
                "worktree", f"the patches of run {record.run_id} are damaged; start a fresh run"
            )
        return True

    def _check_worktree(self, record: Record) -> None:
        workspace, place = self._run.workspace, record.in_place
        assert place
        last = record.calls[-1] if record.calls else None
        logical = last.content.after if last else place.content.before
        was_reusing = "reused_from" in record.links and (last is None or last.reused_from)
        if was_reusing and logical not in (
            place.content.after,
            workspace.actual,
            *(t.before for t in record.transitions),
        ):
            said = f"run {record.run_id} stopped while reusing, and resume never moves the worktree"
            raise RunError("worktree", f"{said}; run it again with --reuse {record.run_id}")
        lost_writer = any(call.status == "lost" and call.writes for call in record.calls)
        expected = {
            place.content.after,
            logical if was_reusing else None,
            *(t.before for t in record.transitions[-1:] if t.own),
        }
        moved = workspace.head != place.head_after
        self._foreign = moved or not (lost_writer or workspace.actual in expected)
        if self._foreign and not self._run.request.accept_changes:
            what = "HEAD has moved" if moved else "the worktree has changed"
            fix = "undo that, or pass --allow-dirty if it is meant"
            raise RunError("worktree", f"{what} since run {record.run_id} stopped; {fix}")

    def carry_over(self) -> None:
        """Record what stands from the earlier run besides its steps."""
        run, record = self._run, self.source.record
        run.emit(events.RunResumed(self.carried))
        messages = max((stored.record.messages for stored in self.runs), key=len)
        for message in messages:
            run.emit(events.MessageReceived(message))
        for edge, stored in {t: s for s in self.runs for t in s.record.transitions}.items():
            copy_file(run, stored, edge.patch)
            run.emit(events.ContentChanged(edge))
        last = record.in_place and record.in_place.content.after
        if self._foreign and last and self.rebuilt(last):
            run.timeline.note_foreign(last, None)

    def rebuilt(self, content: str | None) -> bool:
        return content is not None and self._trees is not None and self._trees.rebuild(content)

    def _was_tolerated(self, step: str) -> bool:
        parts = step.split("/")
        return any("/".join(parts[:end]) in self._tolerated for end in range(1, len(parts) + 1))

    def standing(self, step: str, kind: str) -> Recorded | None:
        """A step stands if it completed, or if the run went on past its failure."""
        recorded = self._calls.get(step)
        if (
            recorded
            and recorded.call.kind == kind
            and (recorded.call.status == "completed" or self._was_tolerated(step))
        ):
            return recorded
        return None

    def cut_off(self, step: str, kind: str) -> Recorded | None:
        recorded = self._calls.get(step)
        return recorded if recorded and recorded.call.kind == kind else None

    @property
    def holds_a_persons_changes(self) -> bool:
        return self._foreign

    def approval(self, step: str) -> Approval | None:
        answer = self._approvals.get(step)
        return (
            answer
            if answer and (answer.decision == "approved" or self._was_tolerated(step))
            else None
        )

    def revert_of(self, step: str) -> Transition | None:
        return next(
            (t for s in self.runs for t in s.record.transitions if t.own and t.step == step), None
        )

    def was_reverted(self, step: str) -> bool:
        return any(
            state.reverted and state.step == step for s in self.runs for state in s.record.steps
        )

    def values(self, step: str | None) -> dict[str, Value]:
        """The values that a workflow or a call had resolved."""
        return {value.name: value for stored in self.runs for value in _values(stored, step)}


def _values(stored: Stored, step: str | None) -> Iterator[Value]:
    for item in inputs_by_step(stored.record).get(step, ()):
        if item.source not in ("file", "text", "git.revision", "git.diff", "git.changed_files"):
            continue  # the others come out the same, or belong to today's settings
        if item.artifact is None and item.value is None:
            continue  # its text could not be kept
        text = stored.input_text(item)
        if item.source == "git.revision":
            yield Value(item.name, item.source, text, text)
        elif item.source == "git.changed_files":
            yield Value(item.name, item.source, parse_json(text))
        else:
            yield Value(
                item.name, item.source, Text(text), path=Path(item.path) if item.path else None
            )
