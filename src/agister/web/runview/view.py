"""Everything that the page shows of a run, now or at one event."""

from agister.operations.idempotency import MARKS
from agister.record import events
from agister.record.deliveries import steering_of
from agister.record.fold.tree import StepNode, Tree
from agister.record.index.entries import Filter
from agister.record.index.query import find_runs
from agister.record.live_output import live_outputs
from agister.record.log.codec import now
from agister.record.log_cache import Log
from agister.record.model import LIVE, Record
from agister.record.redact import scrubber_in
from agister.record.run_folder import RunFolder
from agister.record.store import Store
from agister.reports.cards.advice import advise
from agister.reports.cards.commands import Commands
from agister.reports.files import calls_of, logs_in
from agister.web.diffs.of_review import reviewed_diff
from agister.web.runview import captions
from agister.web.runview.again import limit_hit, used_by
from agister.web.runview.council import CouncilView
from agister.web.runview.forks import ForksView, best_ofs_shown, entry_of
from agister.web.runview.lost import lost_changes
from agister.web.runview.texts import Texts
from agister.web.runview.timeline import Timeline, TimelineRow

_MAX_NOTES, _MAX_RELATED = 30, 12
_WHOLE_RUN = "."
_STOPPED = ("failed", "interrupted", "lost")

_OF_CHECKS = ("verify", "guards")  # these logs are shown with their checks
_CHECK_FAILURES = ("verification", "baseline", "guard")


class StepDetails:
    def __init__(self, row: TimelineRow, record: Record, log: Log, texts: Texts) -> None:
        node = row.node
        call = next((call for call in calls_of(record, node.name) if call.step == node.name), None)
        marks = [mark for mark in node.marks if mark.type not in ("TOUCHED", "ITEM_STARTED")]
        own = log.events(marks[-10 * _MAX_NOTES :])
        end = next((event for event in own if isinstance(event, events.StepEnded)), None)
        self.row, self.call = row, call
        self.child = next((child for child in record.children if child.step == node.name), None)
        self.error = call.result.error if call else end.error if end else None
        self.output = texts.output(call) if call else texts.value(end.output if end else None)
        self.is_runs_error = self.error is not None and self.error == record.result.error
        self.failed_its_check = bool(self.error and self.error.kind in _CHECK_FAILURES)
        output = call.result.output if call and call.kind == "command" else None
        self.exit_code = output.get("exit_code") if isinstance(output, dict) else None
        # A check's log is shown with its attempt.
        logs = [part for part in logs_in(call) if part.kind not in _OF_CHECKS] if call else []
        has_failed = bool(self.exit_code or (self.error and not self.failed_its_check))
        shown = zip(logs, texts.logs([part.artifact for part in logs], has_failed), strict=True)
        self.logs = sorted(shown, key=lambda pair: not pair[1].failure)
        notes = list(filter(None, map(captions.note, own)))
        self.notes = [texts.line(note, 600) for note in notes[-_MAX_NOTES:]]


class RunView:
    def __init__(self, store: Store, run_id: str, log: Log, step: str, at: int | None) -> None:
        self.run_id, self.damage, self.last = run_id, log.damage, len(log.tree.marks)
        self.at = at if at and at < self.last else None  # the event that it is replayed to
        tree = log.tree_at(self.at) if self.at else log.tree
        self.failed_step = None if self.at else _failed_step(log)
        self.chosen_step = step = "" if step == _WHOLE_RUN else step or self.failed_step or ""
        chosen = tree.nodes.get(step) if step else None
        nodes = _nodes_shown(tree, chosen)
        record = log.record(tree, nodes) if self.at else _record_now(store, run_id, log, nodes)
        run = RunFolder(record, log.folder)
        self.record, self.scrubber = record, scrubber_in(log.folder)
        self.metadata = {name: each for name, each in record.metadata.items() if name not in MARKS}
        self.is_live = self.at is None and record.status in LIVE
        self.is_over = self.at is None and record.status not in LIVE
        self.timeline = Timeline(tree, record, tree.marks[-1].time if self.at else now(), chosen)
        self.texts = Texts(run, self.scrubber)
        self.step = chosen and StepDetails(self.timeline.row(chosen), record, log, self.texts)
        self.caption = captions.caption(tree.marks[-1]) if self.last else ""
        linked = Filter(linked_to=[run_id])  # the later runs that link to this one
        self.later = find_runs(store, linked, limit=_MAX_RELATED).entries if self.is_over else []
        self.advice = advise(run, store) if self.is_over and record.result.error else None
        shown = (c for c in record.councils if (c.step == chosen.name if chosen else not c.parent))
        self.councils = [CouncilView(each, record, tree, self.scrubber) for each in shown]
        commands = None if self.at else Commands(run, store)
        self.forks = ForksView(record, tree, chosen, self.timeline, commands)
        self.reviewed = None
        if self.is_over and not chosen and isinstance(record.result.output, dict | list):
            whole = RunFolder(store.read(run_id), log.folder)  # `record` may lack calls
            self.reviewed = reviewed_diff(whole, self.scrubber.text)
        self.steering = steering_of(store, log, tree, record)
        self.limit_hit, self.used = limit_hit(record), used_by(record)
        self.lost = lost_changes(record) if record.status == "lost" else None
        is_printing = self.is_live or (self.lost and not self.at)
        scratch, scrub = store.scratch(run_id), self.scrubber.text
        self.outputs = live_outputs(scratch, step or None, scrub) if is_printing else []
        error = record.result.error
        never_opened = chosen and chosen.kind == "fork" and chosen.status == "failed"
        is_setup = error and error.kind == "setup" and (error.step or "") == step
        self.setup_failed = bool(never_opened or is_setup)
        self.has_tries = any(node.children for node in tree.best_ofs)

    @property
    def takes_orders(self) -> bool:
        """Whether it has turns between which a pause or a message could take effect."""
        return not (self.record.request.exec or self.record.request.interactive)

    @property
    def can_repeat(self) -> bool:
        record = self.record
        is_whole = not (record.request.exec or record.request.interactive or record.redacted)
        # The refusal of a run that had queued came too late for the form that started it.
        return self.is_over and is_whole and (record.status != "refused" or record.request.wait)

    @property
    def can_continue(self) -> bool:
        resumes = (run for run in self.later if run.links.get("resumed_from") == self.run_id)
        is_resumed = any(run.status != "refused" for run in resumes)
        return self.can_repeat and self.record.status in _STOPPED and not is_resumed


def _failed_step(log: Log) -> str | None:
    """Return the step at which the run failed. A council's own view says more than a task's."""
    tree = log.tree
    if tree.root.status != "failed":
        return None
    end = log.events(tree.root.marks[-1:])[0]
    step = end.error.step if isinstance(end, events.RunFinished) and end.error else None
    node = tree.nodes.get(step or "")
    return step if node and all(each.kind != "council" for each in node.lineage()) else None


def _nodes_shown(tree: Tree, chosen: StepNode | None) -> list[StepNode]:
    in_tries = (node for group in best_ofs_shown(tree, chosen) for node in group.inside())
    return [*filter(None, (chosen, entry_of(chosen))), *in_tries]


def _record_now(store: Store, run_id: str, log: Log, nodes: list[StepNode]) -> Record:
    """Fold only what the page shows, unless advice or reuse's savings need every call."""
    if log.tree.marks and not log.damage and (log.has_runner or log.tree.root.ended):
        record = log.record(log.tree, nodes)
        if record.status in LIVE or not (record.result.error or record.result.reuse):
            return record
    return store.read(run_id)
