"""Watch the runs and goals of a home, whoever started them, and notify each wait and end once."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from agister.common.text import count, shorten
from agister.notifications.goal_news import ReadGoals, tell_goals, untold
from agister.notifications.inbox import MAX_KEPT, MAX_TEXT, Inbox, Notification, State, id_of
from agister.notifications.webhook_sender import queue
from agister.notifications.webhook_settings import Hook
from agister.record.approvals import approval_of, question_text
from agister.record.errors import message_of
from agister.record.events import (
    ApprovalAnswered,
    ApprovalRequested,
    Event,
    RunFinished,
    ToolApprovalEnded,
)
from agister.record.log import codec
from agister.record.log.reader import START, UNREADABLE, LogReader, Position
from agister.record.model import LIVE, RUN_FORK, Record, fork_named
from agister.record.redact import scrubber_of
from agister.record.store import Store
from agister.reports.live.approvals import waiting_approvals

_MARGIN = 600  # seconds; a run's folder appears a moment after the time in its id
_STEADY = 2 * 10**9  # nanoseconds; two changes of a folder within one tick get the same time
# The metadata of a run that a goal or the gate started.
_INNER_MARKS = ({"goal", "invocation"}, {"gate_role", "gate_base"})


class Watcher:
    def __init__(self, store: Store, hooks: Sequence[Hook], goals: ReadGoals = dict) -> None:
        self._store, self._hooks, self._inbox = store, hooks, Inbox(store.home)
        self._read_goals = goals
        self._goals_seen: dict[str, str | None] | None = None
        self._started = codec.now()
        self._listed_at: int | None = None
        self._positions: dict[str, Position] = {}  # how far each live run's log was searched
        self._stamps: dict[str, object] = {}

    def begin(self) -> None:
        """Pass over what ended before this home's first server. Raises OSError."""
        if self._inbox.read().horizon is None:
            with self._inbox.changing() as state:
                if state.horizon is None:
                    self._discover(state)

    def poll(self) -> None:
        """Notify what is new. While nothing changes, this costs a few `stat`s. Raises OSError."""
        known, changed_at = self._inbox.read(), self._store.changed_at()
        is_steady = time.time_ns() - changed_at > _STEADY
        must_list = known.horizon is None or changed_at != self._listed_at
        stamps = {run_id: self._stamp(run_id) for run_id in known.watching}
        goals = self._read_goals()
        goals_seen = {goal_id: news.id if news else None for goal_id, news in goals.items()}
        have_goals_changed = goals_seen != self._goals_seen or untold(known, goals)
        if not (must_list or have_goals_changed) and stamps == self._stamps:
            return
        positions = dict(self._positions)
        with self._inbox.changing() as state:
            if must_list or state.horizon is None:
                self._discover(state)
            watched = list(state.watching)
            news = [n for run_id in watched for n in self._news_of(state, run_id, positions)]
            # Read again under the lock, or this could undo what another server has told since.
            news += ((each, True) for each in tell_goals(state, self._read_goals()))
            for notification, rings in sorted(news, key=lambda each: each[0].time):
                if rings:
                    state.notifications.append(notification)
                queue(state, self._hooks, notification)
            self._mark_answered(state)
        self._goals_seen = goals_seen
        self._listed_at, self._stamps = changed_at if is_steady else None, stamps
        self._positions = {run_id: positions.get(run_id, START) for run_id in state.watching}

    def _mark_answered(self, state: State) -> None:
        """Mark as read each approval that no longer waits, whatever became of it."""
        if unread := [n for n in state.notifications if n.type == "run.waiting" and not n.read]:
            waiting = {id_of(each.run_id, each.seq) for each in waiting_approvals(self._store.home)}
            for each in unread:
                each.read = each.id not in waiting

    def _stamp(self, run_id: str) -> object:
        return self._store.is_live(run_id), LogReader(self._store.folder(run_id)).stamp()

    def _discover(self, state: State) -> None:
        """Start watching new runs, and move the horizon past those that need no more notice."""
        now, is_first = time.time(), state.horizon is None
        unfinished, present = set(self._store.unfinished()), set(self._store.every_id())
        margin_start = _as_id(now - _MARGIN)
        # The clock may have been set back.
        horizon = min(state.horizon or margin_start, _as_id(now))
        recent = {run_id for run_id in present if run_id >= horizon} | (unfinished & present)
        new = sorted(recent - {*state.settled, *state.watching})
        to_notify = set() if is_first else set(new[-MAX_KEPT:])
        to_watch = (each for each in new if each in to_notify or self._store.is_live(each))
        state.watching |= dict.fromkeys(to_watch, 0)
        state.horizon = max(horizon, margin_start)
        ended = (recent | (present & set(state.settled))) - state.watching.keys()
        state.settled = sorted(e for e in ended if e >= state.horizon or e in unfinished)
        # A run may have been deleted because it held a secret, so its notifications go too.
        state.notifications = [
            n for n in state.notifications if n.run_id in present or not n.run_id
        ]

    def _news_of(
        self, state: State, run_id: str, positions: dict[str, Position]
    ) -> Iterator[tuple[Notification, bool]]:
        """Yield each with whether it is for the inbox too, and not only for the webhooks."""
        folder, is_alive = self._store.folder(run_id), self._store.is_live(run_id)
        with suppress(codec.DamagedRun):
            events, positions[run_id] = _approvals_in(folder, positions.get(run_id, START))
            for requested in _open_approvals(events, self._started):
                if requested.seq > state.watching[run_id]:
                    state.watching[run_id] = requested.seq
                    yield _notification(LogReader(folder).record(at=1), run_id, requested), True
            if not is_alive:
                record = self._store.read(run_id)
                is_alive = record.status in LIVE  # another run is just marking it as lost
                # An experiment's attempts are too many, also for webhooks.
                if not (is_alive or record.status == "refused" or record.request.unattended):
                    is_inner = any(record.metadata.keys() >= marks for marks in _INNER_MARKS)
                    yield _notification(record, run_id), not is_inner
        if not is_alive:
            del state.watching[run_id]
            state.settled.append(run_id)


def _as_id(moment: float) -> str:
    return time.strftime("%Y%m%dT%H%M%SZ", time.gmtime(moment))


def _approvals_in(folder: Path, start: Position) -> tuple[list[Event], Position]:
    """Return the events from `start` on that bear on an approval. No other line is decoded."""
    events, reader = [], LogReader(folder, start)
    for line in reader.lines():
        if b"APPROVAL_" in line or b'"RUN_FINISHED"' in line:
            with suppress(*UNREADABLE):
                events.append(codec.decode(line))
    return events, reader.position


def _open_approvals(events: list[Event], since: str) -> Iterator[ApprovalRequested]:
    """Yield the approvals that were asked for, but for those that were over before `since`."""
    earlier = [event for event in events if event.time < since]
    if any(isinstance(event, RunFinished) for event in earlier):
        return
    answered = {event.step for event in earlier if isinstance(event, ApprovalAnswered)}
    answered |= {event.id for event in earlier if isinstance(event, ToolApprovalEnded)}
    asked = (event for event in events if isinstance(event, ApprovalRequested))
    yield from (each for each in asked if not (each.answered or approval_of(each).key in answered))


def _notification(
    record: Record, run_id: str, approval: ApprovalRequested | None = None
) -> Notification:
    """Make the notification of an approval, or without one of the run's end."""
    scrub, error = scrubber_of(record.request).text, record.result.error
    step, message = (error.step, message_of(error, {})) if error else (None, None)
    fork = fork_named(record, RUN_FORK)
    if fork and fork.files_changed and not error:
        files = count(len(fork.files_changed), "file")
        message = f"It changed {files} in a checkout of its own. The result waits to be applied."
    if approval:
        step, message = approval.step, question_text(approval_of(approval))
    return Notification(
        id=id_of(run_id, approval.seq if approval else "end"),
        type="run.waiting" if approval else f"run.{record.status}",
        time=approval.time if approval else record.result.timing.ended or codec.now(),
        run_id=run_id,
        workflow=scrub(record.workflow),
        label=record.label and shorten(scrub(record.label), MAX_TEXT),
        step=step and scrub(step),
        message=message and shorten(scrub(message), MAX_TEXT),
    )
