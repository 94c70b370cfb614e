"""`runs resume`: go on from where an earlier run stopped. It never moves the worktree."""

import copy
import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from agister.common.errors import AgisterError, Fix, Limit, RunError
from agister.common.text import listing
from agister.engine.context import PendingRun
from agister.engine.history import EarlierCall, EarlierFork, History, Spent
from agister.engine.input_records import InputValue
from agister.engine.interactive.earlier import explain_changes, sessions_on
from agister.engine.replay.item_numbers import item_numbers
from agister.engine.replay.rebuild import Trees
from agister.engine.replay.shifted_steps import Cause, shift_error, shifted_steps, workflows_of
from agister.engine.replay.tolerated import gone_past
from agister.engine.workspace.content_tracker import ContentTracker
from agister.engine.workspace.ignored_watch import IgnoredWatch
from agister.engine.workspace.workspace import Workspace
from agister.plan.expressions.evaluate import Text
from agister.plan.model import ADOPT, Plan, Step
from agister.record import events
from agister.record.council import Council
from agister.record.errors import details_of
from agister.record.fold.council import council_at
from agister.record.fold.steps import until
from agister.record.log.reader import LogReader
from agister.record.model import (
    LIVE,
    Approval,
    Call,
    Fork,
    InPlace,
    Message,
    Record,
    Selection,
    Spend,
    Transition,
    calls_in,
    has_unrecorded_changes,
    inputs_by_step,
    spend_of,
)
from agister.record.run_folder import RunFolder
from agister.record.store import Store
from agister.settings.catalog import Settings

# A resume keeps these values. The others come out the same, or follow today's settings.
_KEPT_SOURCES = ("file", "text", "git.revision", "git.diff", "git.changed_files", "context")


def runs_after(store: Store, run_id: str) -> Iterator[Record]:
    """Yield the readable runs from this one on, oldest first."""
    for later in reversed(store.ids(since=run_id)):
        with suppress(AgisterError):
            yield store.read(later)


def successor_of(store: Store, run_id: str, besides: str | None = None) -> Record | None:
    """Return the first run that resumed this one and was not refused."""
    for record in runs_after(store, run_id):
        went_on = record.in_place is not None or record.status in LIVE
        if record.request.resume == run_id and went_on and record.status != "refused":
            return None if record.run_id == besides else record
    return None


def already_resumed(run_id: str, successor: Record) -> RunError:
    cause = f"run {run_id} was resumed already, as run {successor.run_id} ({successor.status})"
    return RunError("link", cause, "go on with that one", field="run_id")


def ended_on_a_repeated_command(record: Record) -> bool:
    """Tell whether a run's last step ran at its own content, and the worktree was put back."""
    last, place = next(reversed(calls_in(record, None)), None), record.in_place
    if "reused_from" not in record.links or not (last and place) or last.kind != "command":
        return False
    on_disk = (content for edge in record.transitions for content in (edge.before, edge.after))
    return not last.reused_from and last.content.after not in (None, place.content.after, *on_disk)


def _lineage(store: Store, run_id: str) -> list[RunFolder]:
    """Return a run and those that it resumed, oldest first.

    All are needed, since a resume that died while copying steps holds only some of them.
    """
    runs = [RunFolder.find(store, run_id)]
    while (link := runs[0].record.links.get("resumed_from")) and store.folder(link.run).is_dir():
        runs.insert(0, RunFolder.find(store, link.run))
    return runs


def earlier_messages(store: Store, run_id: str) -> list[Message]:
    """Return the messages that a resume of that run takes over."""
    return max((stored.record.messages for stored in _lineage(store, run_id)), key=len)


def _latest_calls(runs: list[RunFolder]) -> dict[str, EarlierCall]:
    """Return each step's latest try. A try with no turn has no session, so it is skipped."""
    latest: dict[str, EarlierCall] = {}
    for stored in runs:
        for call in stored.record.calls:
            if call.turns or call.kind != "call" or call.step not in latest:
                latest[call.step] = EarlierCall(call, stored)
    return latest


class ResumeHistory(History):
    may_supply_steps = True
    has_unfinished_work = True

    def __init__(self, run: PendingRun, run_id: str) -> None:
        self._request, self._limits = run.request, run.limits
        self._recorder, self._workspace = run.recorder, run.workspace
        self._disowned: set[str] = set()
        self._trees: Trees | None = None
        self._head_moved = False
        self._ended_fork: Fork | None = None  # whose steps this history only copies
        self._since: dict[str, ResumeHistory] = {}  # without the runs before one, by that run
        self._sessions = sessions_on(run.store, run_id)
        self._read(_lineage(run.store, run_id))

    def _read(self, runs: list[RunFolder]) -> None:
        self.runs, self.source = runs, runs[-1]
        self._records = records = [stored.record for stored in runs]
        self._calls = _latest_calls(runs)
        self._forks = {f.name: EarlierFork(f, run) for run in runs for f in run.record.forks}
        self._tolerated = {step for record in records for step in gone_past(record)}
        self._approvals = {a.step: a for record in records for a in record.approvals if a.decision}

    def fork(self, name: str) -> EarlierFork | None:
        return None if name in self._disowned else self._forks.get(name)

    def require_open(self, step: str) -> None:
        if (fork := self._ended_fork) is None:
            return
        states = (state for record in self._records for state in record.steps)
        if fork.error or any(state.step == step and state.tolerated for state in states):
            raise RunError("command", "it could not start in the run being resumed")
        cause = Cause(f"{step} was added to {fork.name}, which had ended")
        self._limits.stop(error := shift_error(fork.name, cause, self._request))
        raise error

    def selection(self, step: str) -> Selection | None:
        made = (each for record in reversed(self._records) for each in record.selections)
        return next((selection for selection in made if selection.step == step), None)

    def in_fork(self, workspace: Workspace, resumed: EarlierFork | None) -> History:
        if resumed is None:
            fresh = History()
            fresh.may_supply_steps = True  # admission has left its checks to each call
            return fresh
        forked = copy.copy(self._from_run(resumed.fork.made_by))
        forked._workspace, forked._head_moved, forked.has_foreign_changes = workspace, False, False
        if workspace.repository:
            forked._trees = self._trees and self._trees.for_workspace(workspace)
        else:
            forked._trees, forked._ended_fork = None, resumed.fork
        return forked

    def _from_run(self, run_id: str) -> "ResumeHistory":
        """Leave out earlier runs: what they did in a fork was dropped when it was begun again."""
        ids = [record.run_id for record in self._records]
        if run_id not in ids[1:]:
            return self
        if run_id not in self._since:
            later = self._since[run_id] = copy.copy(self)
            later._read(self.runs[ids.index(run_id) :])
            later._calls = {name: c for name, c in later._calls.items() if name in self._calls}
        return self._since[run_id]

    def spent(self, step: str) -> Spent:
        calls = (call for record in self._records for call in record.calls)
        usd = sum(call.result.cost.known_usd for call in calls if call.step.startswith(f"{step}/"))
        tries = [c for record in self._records for c in record.children if c.step == step]
        if any(child.status == "completed" for child in tries):
            return Spent(usd)  # it completed in time, and must not time out while it is copied
        if tries:
            return Spent(usd, sum(child.timing.seconds or 0 for child in tries))
        return Spent(usd, self._council_seconds(step))

    def council(self, step: str) -> Council | None:
        councils = (council_at(record.councils, step) for record in reversed(self._records))
        return next(filter(None, councils), None)

    def earlier_runs(self) -> list[RunFolder]:
        return self.runs

    def fixed_guardrails(self, step: str) -> dict[str, Any]:
        """Return the settings that may no longer change, once a text has been begun under them."""
        councils = (council_at(record.councils, step) for record in reversed(self._records))
        council = next((each for each in councils if each and (each.drafts or each.report)), None)
        if council is None:
            return {}
        fixed = ("debate", "max_rounds", "report", "depth", "max_review_rounds", "pass_score")
        return {name: getattr(council.guardrails, name) for name in fixed}

    def afforded_calls(self, step: str) -> dict[str, int]:
        councils = (council_at(record.councils, step) for record in self._records)
        reports = (each.report for each in councils if each and each.report)
        return {stage: calls for report in reports for stage, calls in report.afforded.items()}

    def _council_seconds(self, step: str) -> float:
        """Add up, over the runs, the time from a council's first call to its last."""
        total = 0.0
        for record in self._records:
            if any(state.step == step and state.status == "completed" for state in record.steps):
                return 0
            own = (c for c in record.calls if c.step.startswith(f"{step}/") and not c.reused_from)
            if timings := [call.result.timing for call in own]:
                first = min(timings, key=lambda timing: timing.started)
                total += until(first, max(t.ended or t.started for t in timings)).seconds or 0
        return total

    def begin(self, ignored: IgnoredWatch) -> bool:
        """Check the worktree, and take over the initial content. Returns whether there was one."""
        record = self.source.record
        workspace, place = self._workspace, record.in_place
        if place is None or place.content.before is None or workspace.on_disk is None:
            return False
        if not self._request.worktree:
            self._check_worktree(record, place)
        ignored.go_on_from(self.source)
        self._trees = Trees(workspace, self.runs)
        if self._trees.rebuild(place.content.before):
            workspace.initial = place.content.before
        elif self._forks or any(call.writes for each in self._records for call in each.calls):
            cause = f"the patches of run {record.run_id} are damaged"
            raise RunError("worktree", cause, "start a fresh run")
        return True

    def _check_worktree(self, record: Record, place: InPlace) -> None:
        workspace = self._workspace
        # A runner that died while it took a step back may have moved the files and not said so.
        expected = {place.content.after, *(t.before for t in record.transitions[-1:] if t.own)}
        last = next(reversed(calls_in(record, None)), None)
        if last and last.kind == "adopt" and last.status == "failed":
            # The user may have taken back the edits that a winner conflicted with.
            winners = {s.winner for s in record.selections if last.step == f"{s.step}/{ADOPT}"}
            expected |= {fork.base for fork in record.forks if fork.name in winners}
        was_reusing = last is None or last.reused_from or ended_on_a_repeated_command(record)
        if "reused_from" in record.links and was_reusing:
            logical = last.content.after if last else place.content.before
            passed = {edge.before for edge in record.transitions}
            if logical not in {*expected, workspace.on_disk, *passed}:
                cause = f"run {record.run_id} stopped while reusing, and resume never moves files"
                fix = Fix(f"run it again with {{option}} {record.run_id}", "reuse")
                raise RunError("worktree", cause, fix)
            expected.add(logical)
        is_unrecorded = has_unrecorded_changes(record)
        self._head_moved = workspace.head != place.head_after
        is_as_left = is_unrecorded or workspace.on_disk in expected
        self.has_foreign_changes = self._head_moved or not is_as_left
        left = (None if is_unrecorded else place.content.after, place.head_after)
        if self._request.accept_changes or self.was_changed_in_sessions(left):
            self.has_foreign_changes |= is_unrecorded  # its changes cannot be told from a person's
        elif self.has_foreign_changes:
            what = "HEAD has moved" if self._head_moved else "the worktree has changed"
            cause = f"{what} since run {record.run_id} stopped"
            fix = Fix("pass {option} if it is meant", "allow_dirty")
            raise RunError("worktree", cause, "undo that", fix, field="allow_dirty")

    def was_changed_in_sessions(self, left: tuple[str | None, str | None]) -> bool:
        workspace = self._workspace
        now = (workspace.on_disk, workspace.head)
        is_explained = explain_changes(self._sessions, str(workspace.root), left, now)
        kept = [name for name, (call, _) in self._calls.items() if call.status == "completed"]
        if is_explained and kept and left[0] != now[0]:
            cause = "files were changed in an interactive session"
            self._recorder.warn_once(f"{cause}, and these steps stand unchecked: {listing(kept)}")
        return is_explained

    def carry_over(self, tracker: ContentTracker) -> None:
        """Copy the earlier runs' spending and patches into this run's record."""
        total = Spend()
        for record in self._records:
            total = (record.carried or total).plus(spend_of(record.result))
        self._recorder.emit(events.RunResumed(total))
        for edge, stored in {t: s for s in self.runs for t in s.record.transitions}.items():
            patch = stored.read(edge.patch.path, edge.patch.digest)
            self._recorder.journal.write(edge.patch.path, patch)
            self._recorder.emit(events.ContentChanged(edge))
        place = self.source.record.in_place
        last = place and place.content.after
        if self.has_foreign_changes and last and self.rebuild(last):
            tracker.note_foreign(last, None)

    def rebuild(self, content: str | None) -> bool:
        return content is not None and self._trees is not None and self._trees.rebuild(content)

    def edits_between_tries(self, step: str) -> list[Transition]:
        tries = (c for record in self._records for c in record.calls if c.step == step and c.turns)
        ends = {call.content.after for call in tries}
        if None in ends:  # a killed agent's last changes cannot be told from a person's
            return []
        edits = (t for t in self._recorder.record.transitions if not t.own and t.before in ends)
        return [edit for edit in edits if self.rebuild(edit.before) and self.rebuild(edit.after)]

    def is_shared(self, call: Call) -> bool:
        own = (None, *(record.run_id for record in self._records))
        return bool(self._request.shares) and call.made_by not in own

    def was_tolerated(self, step: str) -> bool:
        if self._ended_fork:
            return True
        parts = step.split("/")
        return any("/".join(parts[:end]) in self._tolerated for end in range(1, len(parts) + 1))

    def finished(self, name: str, kind: str) -> EarlierCall | None:
        """Return the recorded step if it completed, or if the run went on past its failure."""
        recorded = self.last_try(name, kind)
        if recorded is None:
            self.require_open(name)
        stands = recorded and (recorded.call.status == "completed" or self.was_tolerated(name))
        return recorded if stands else None

    def last_try(self, name: str, kind: str) -> EarlierCall | None:
        recorded = self._calls.get(name)
        return recorded if recorded and recorded.call.kind == kind else None

    def check_for_shifts(self, plan: Plan, settings: Settings) -> None:
        for stored in self.runs:
            self._disown(*shifted_steps(stored, plan, settings, self._recorder.record))

    def _disown(self, names: list[str], cause: Cause) -> None:
        """Forget what is recorded under names that now mean other steps.

        Raises for a step that had finished, since it would be paid for twice.
        """
        for name in names:
            if (recorded := self._calls.get(name)) and self.finished(name, recorded.call.kind):
                self._limits.stop(error := shift_error(name, cause, self._request))
                raise error
            self._calls.pop(name, None)
            self._disowned.add(name)

    @cached_property
    def _choices(self) -> tuple[dict[str, dict[int, events.ItemStarted]], dict[str, int | None]]:
        """Read the items that each loop started, by number, and the arm that each branch took."""
        items: dict[str, dict[int, events.ItemStarted]] = {}
        arms: dict[str, int | None] = {}
        for stored in self.runs:
            for event in LogReader(stored.folder).replay():
                if isinstance(event, events.ItemStarted):
                    items.setdefault(event.step or "", {})[event.number] = event
                elif isinstance(event, events.BranchTaken):
                    arms[event.step or ""] = event.arm
        return items, arms

    def item_numbers(self, loop: str, items: list[Any]) -> list[int]:
        today = workflows_of(self._recorder.record)
        is_unedited = all(workflows_of(record) == today for record in self._records)
        for_event = self._recorder.for_event if is_unedited else None
        return item_numbers(items, self._choices[0].get(loop, {}), for_event)

    def check_arm(self, branch: str, arm: int, steps: Sequence[Step]) -> None:
        """Forget another arm's steps, since two arms may have steps of one name."""
        if self._choices[1].get(branch, arm) != arm:
            own = tuple(f"{branch}/{step.node}/" for step in steps)
            recorded = (state.step for record in self._records for state in record.steps)
            names = [name for name in recorded if f"{name}/".startswith(own)]
            self._disown(names, Cause(f"{branch} now takes another arm"))

    def approval(self, step: str, question: str) -> Approval | None:
        """Return the earlier answer. A rejection that ended the run is asked for again."""
        answer = self._approvals.get(step)
        if answer and answer.question != question:
            return None
        if not self.was_tolerated(step):
            return answer if answer and answer.decision == "approved" else None
        if answer is None and any(a.step == step for r in self._records for a in r.approvals):
            cause = "the approval got no answer in time in the earlier run"
            raise RunError("timeout", cause, limit=self._limit_that_ended(step))
        return answer

    def _limit_that_ended(self, step: str) -> Limit | None:
        for stored in reversed(self.runs):
            for event in LogReader(stored.folder).replay():
                if isinstance(event, events.StepEnded) and event.step == step and event.error:
                    return details_of(event.error).limit
        return None

    def revert_of(self, step: str) -> Transition | None:
        transitions = (t for record in self._records for t in record.transitions)
        return next((t for t in transitions if t.own and t.step == step), None)

    def was_reverted(self, step: str) -> bool:
        return any(s.reverted and s.step == step for record in self._records for s in record.steps)

    def values(self, step: str | None) -> dict[str, InputValue]:
        """Return the values that a workflow or a call had resolved."""
        if step in self._disowned:
            return {}
        values = {value.name: value for stored in self.runs for value in _values(stored, step)}
        if self._head_moved and step in self._calls:  # or a pinned call could never go on
            return {name: v for name, v in values.items() if v.source != "git.revision"}
        return values


def _values(stored: RunFolder, step: str | None) -> Iterator[InputValue]:
    for item in inputs_by_step(stored.record).get(step, ()):
        was_kept = item.artifact is not None or item.value is not None
        if item.source not in _KEPT_SOURCES or not was_kept:
            continue
        text = stored.input_text(item)
        if item.source == "git.revision":
            yield InputValue(item.name, item.source, text, text)
        elif item.source == "git.changed_files":  # JSON keeps a name that is not UTF-8
            yield InputValue(item.name, item.source, json.loads(text))
        else:
            path = Path(item.path) if item.path else None
            yield InputValue(item.name, item.source, Text(text), path=path)
