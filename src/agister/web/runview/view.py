"""Everything that the page shows of a run, now or at one event."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from agister.common.scrubbing import Scrubber
from agister.record import events
from agister.record.fold.tree import Node, Tree
from agister.record.index.entries import Entry, Filter
from agister.record.index.query import find_runs
from agister.record.log.codec import now
from agister.record.log_cache import Log
from agister.record.model import LIVE, Artifact, Call, Child, Error, Record
from agister.record.redact import scrubber_in
from agister.record.run_folder import RunFolder
from agister.record.store import Store
from agister.reports.cards.advice import Advice, advise
from agister.reports.files import calls_of, logs_in
from agister.web.runview import captions
from agister.web.runview.texts import Texts, ValueView
from agister.web.runview.timeline import Timeline, TimelineRow

if TYPE_CHECKING:
    from agister.web.runview.council import CouncilView

_MAX_NOTES, _MAX_RELATED = 30, 12
_STOPPED = ("failed", "interrupted", "lost")


class StepDetails(NamedTuple):
    row: TimelineRow
    call: Call | None
    child: Child | None
    error: Error | None
    output: ValueView
    logs: list[tuple[str, Artifact]]  # a command's own
    notes: list[str]


@dataclass(frozen=True)
class RunView:
    run_id: str
    record: Record
    timeline: Timeline
    texts: Texts
    scrubber: Scrubber
    step: StepDetails | None
    at: int | None  # the event that it is replayed to
    last: int
    caption: str
    damage: str | None
    later: list[Entry]  # runs that link to this one
    advice: Advice | None
    councils: "list[CouncilView]"

    @property
    def is_live(self) -> bool:
        return self.at is None and self.record.status in LIVE

    @property
    def is_over(self) -> bool:
        return self.at is None and self.record.status not in LIVE

    @property
    def can_repeat(self) -> bool:
        record = self.record
        is_whole = not (record.request.exec or record.redacted)
        return self.is_over and is_whole and record.status != "refused"

    @property
    def can_continue(self) -> bool:
        resumes = (run for run in self.later if run.links.get("resumed_from") == self.run_id)
        is_resumed = any(run.status != "refused" for run in resumes)
        return self.can_repeat and self.record.status in _STOPPED and not is_resumed


def view_of(store: Store, run_id: str, log: Log, step: str, at: int | None) -> RunView:
    last = len(log.tree.marks)
    at = at if at and at < last else None
    tree = log.tree_at(at) if at else log.tree
    chosen = tree.nodes.get(step) if step else None
    record = log.record(tree, chosen) if at else _record_now(store, run_id, log, chosen)
    run, scrubber = RunFolder(record, log.folder), scrubber_in(log.folder)
    timeline = Timeline(tree, record, tree.marks[-1].time if at else now(), chosen)
    texts, is_over = Texts(run, scrubber), not at and record.status not in LIVE
    related = Filter(linked_to=[run_id])
    return RunView(
        run_id=run_id,
        record=record,
        timeline=timeline,
        texts=texts,
        scrubber=scrubber,
        step=_step(chosen, record, log, timeline, texts) if chosen else None,
        at=at,
        last=last,
        caption=captions.caption(tree.marks[-1]) if last else "",
        damage=log.damage,
        later=find_runs(store, related, limit=_MAX_RELATED).entries if is_over else [],
        advice=advise(run, store) if is_over and record.result.error else None,
        councils=_councils(record, tree, scrubber, chosen),
    )


def _councils(
    record: Record, tree: Tree, scrubber: Scrubber, at: Node | None
) -> "list[CouncilView]":
    if not record.councils:
        return []
    from agister.web.runview.council import council_views

    return council_views(record, tree, scrubber, at.name if at else "")


def _record_now(store: Store, run_id: str, log: Log, chosen: Node | None) -> Record:
    """Fold only what the page shows, unless advice or reuse's savings need every call."""
    if log.tree.marks and not log.damage and (log.has_runner or log.tree.root.ended):
        record = log.record(log.tree, chosen)
        if record.status in LIVE or not (record.result.error or record.result.reuse):
            return record
    return store.read(run_id)


def _step(node: Node, record: Record, log: Log, timeline: Timeline, texts: Texts) -> StepDetails:
    call = next((call for call in calls_of(record, node.name) if call.step == node.name), None)
    marks = [mark for mark in node.marks if mark.type not in ("TOUCHED", "ITEM_STARTED")]
    own = log.events(marks[-10 * _MAX_NOTES :])
    end = next((event for event in own if isinstance(event, events.StepEnded)), None)
    logs = logs_in(call) if call else []
    return StepDetails(
        row=timeline.row(node),
        call=call,
        child=next((child for child in record.children if child.step == node.name), None),
        error=call.result.error if call else end.error if end else None,
        output=texts.output(call) if call else texts.value(end.output if end else None),
        logs=[(part.kind, part.artifact) for part in logs if part.kind != "verify"],
        notes=[texts.line(message, 600) for message in filter(None, map(captions.note, own))][
            -_MAX_NOTES:
        ],
    )
