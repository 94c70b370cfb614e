"""List a home's live programs, what waits, and how much of its limits is used."""

import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from agister.common.secrets.json_redactor import Scrubber
from agister.common.text import one_line
from agister.engine.capacity.ledger import Ledger, today
from agister.engine.capacity.order import Obstacle, decide, why_idle
from agister.engine.capacity.tickets import Ticket, read_tickets
from agister.plan.resolver import SERVICE, Resolver
from agister.record import events as e
from agister.record.approvals import open_approvals
from agister.record.log.codec import DamagedRun
from agister.record.log.reader import LogReader
from agister.record.model import LIVE, Record, calls_by_step
from agister.record.redact import scrubber_of
from agister.record.store import Store
from agister.reports.live.programs import command_of, programs_of
from agister.settings.catalog import Settings
from agister.settings.layers import find_layers


class LastEvent(Struct):
    type: str
    time: str
    seconds: float  # ago
    detail: str | None


class LiveProgram(Struct, kw_only=True):
    id: str
    pid: int
    program: str
    command: str
    run_id: str
    status: str  # the run's
    workflow: str
    step: str | None
    goal: str | None
    agent: str | None
    seconds: float
    memory_bytes: int
    processes: int
    last_event: LastEvent


class Wait(Struct, kw_only=True):
    run_id: str
    workflow: str
    step: str | None
    goal: str | None
    kind: str
    reason: str
    seconds: float
    position: int | None = None  # in the home's queue


class CapacityUse(Struct):
    name: str
    limit: int
    live: int


class DayUse(Struct):
    day: str
    limit_usd: float
    spent_usd: float
    reserved_usd: float
    assumed_usd: float  # a part of spent_usd


class Listing(Struct):
    programs: list[LiveProgram]
    waiting: list[Wait]
    capacity: list[CapacityUse]
    today: DayUse | None
    problems: list[str]  # of the home's service, whose limits may then be missing here


class _Run(NamedTuple):
    record: Record
    is_live: bool
    latest: dict[str | None, e.Event]  # by step, and under None the whole run's
    waits_since: dict[str | None, str]  # by step, when its last wait was announced

    def wait(self, step: str | None, kind: str, reason: str, since: str | None = None) -> Wait:
        record = self.record
        return Wait(
            run_id=record.run_id,
            workflow=record.workflow,
            step=step,
            goal=record.metadata.get("goal"),
            kind=kind,
            reason=reason,
            seconds=_ago(since or self.waits_since.get(step) or self.latest[None].time),
        )


def list_live(home: Path) -> Listing:
    """Look, and change nothing."""
    runs = {run.record.run_id: run for run in _unfinished_runs(Store(home))}
    found = read_tickets(home)
    tickets = [*found.owned, *(t for t in found.orphaned if t.is_live and _has_programs(t))]
    resolver = Resolver(Settings(find_layers(home, None)))
    limits, problems = resolver.home_limits, resolver.resolve(SERVICE)[1].findings
    counts_money = limits.usd_per_day or any(ticket.usd_per_day for ticket in tickets)
    spent = Ledger(home).spent_with_missing(today()) if counts_money else 0.0
    live = [ticket for ticket in tickets if ticket.is_live]
    capacity = [
        CapacityUse(name, turns, sum(name in ticket.names for ticket in live))
        for name, turns in limits.capacity.items()
    ]
    day = None
    if limits.usd_per_day:
        reserved = round(sum((ticket.reserved_usd for ticket in live), 0.0), 10)
        assumed = Ledger(home).assumed(today())
        day = DayUse(str(today()), limits.usd_per_day, spent, reserved, assumed)
    others = [wait for run in runs.values() if run.is_live for wait in _own_waits(run)]
    waiting = [*_queued(tickets, spent, runs), *others]
    return Listing(
        _programs(list(runs.values())),
        waiting,
        capacity,
        day,
        [str(each.problem) for each in problems],
    )


def _has_programs(ticket: Ticket) -> bool:
    return any(programs_of(ticket.run_id, set()))


def _unfinished_runs(store: Store) -> list[_Run]:
    """Read them, oldest first. A damaged log counts as far as it can be read."""
    runs = []
    for run_id in store.unfinished():
        is_live, reader = store.is_live(run_id), LogReader(store.folder(run_id))
        latest: dict[str | None, e.Event] = {}
        since: dict[str | None, str] = {}
        with suppress(DamagedRun):
            for event in reader.replay():
                latest[None] = latest[event.step] = event
                if isinstance(event, e.StepHeld):
                    since[event.target] = event.time
                elif isinstance(event, e.ApprovalRequested | e.RunPaused):
                    since[event.step] = event.time
        if latest and reader.fold.record.status in LIVE:
            runs.append(_Run(reader.fold.record, is_live, latest, since))
    return sorted(runs, key=lambda run: run.record.result.timing.started)


def _programs(runs: list[_Run]) -> list[LiveProgram]:
    programs: list[LiveProgram] = []
    taken: set[int] = set()
    for run in reversed(runs):  # a nested run is younger than the one around it
        record, calls = run.record, calls_by_step(run.record)
        scrubber = scrubber_of(record.request)
        for found in list(programs_of(record.run_id, taken)):
            taken.update(found.pids)
            call = calls.get(found.step or "")
            program = LiveProgram(
                id=found.id,
                pid=found.pids[0],
                program=found.name,
                command=command_of(found.pids[0], scrubber),
                run_id=record.run_id,
                status=record.status if run.is_live else "lost",
                workflow=record.workflow,
                step=found.step,
                goal=record.metadata.get("goal"),
                agent=call.agent if call else None,
                seconds=round(max(time.time() - found.started, 0), 3),
                memory_bytes=found.memory,
                processes=len(found.pids),
                last_event=_described(run.latest.get(found.step, run.latest[None]), scrubber),
            )
            programs.append(program)
    return sorted(programs, key=lambda program: -program.seconds)


def _described(event: e.Event, scrubber: Scrubber) -> LastEvent:
    detail = None
    match event:
        case e.ToolCalled():
            detail = f"{event.tool} {event.summary}"
        case e.CallStarted() | e.VerificationStarted() | e.SetupStarted():
            detail = event.command
        case e.ApprovalRequested():
            detail = event.question
        case e.Touched():
            detail = event.path
    detail = detail and one_line(scrubber.text(detail))
    return LastEvent(e.type_of(event), event.time, _ago(event.time), detail)


def _ago(moment: str) -> float:
    return round(max(time.time() - datetime.fromisoformat(moment).timestamp(), 0), 3)


def _queued(tickets: list[Ticket], spent: float, runs: dict[str, _Run]) -> Iterator[Wait]:
    by_id = {ticket.id: ticket for ticket in tickets}
    asking = {f"{key}/{a.step}" for key, run in runs.items() for a in open_approvals(run.record)}
    idle = why_idle(tickets, asking)
    decided = decide(tickets, spent).items()
    held_up = [(by_id[key], each) for key, each in decided if isinstance(each, Obstacle)]
    for position, (ticket, obstacle) in enumerate(held_up, 1):
        if run := runs.get(ticket.run_id):
            wait = run.wait(ticket.step, obstacle.limit, obstacle.worded(idle))
            wait.position, wait.seconds = position, round(max(time.time() - ticket.arrived, 0), 3)
            yield wait


def _own_waits(run: _Run) -> Iterator[Wait]:
    record = run.record
    for approval in open_approvals(record):
        question = scrubber_of(record.request).text(approval.question)
        yield run.wait(approval.step, "approval", one_line(question))
    if record.paused:
        yield run.wait(None, "paused", "the run is paused")
    for held in record.held:
        yield run.wait(held, "paused", "the step is held")
    for step, event in run.latest.items():
        match event:
            case e.RunWaiting() if step is None:
                yield run.wait(None, "worktree", event.reason, event.time)
            case e.CapacityWait() if step:
                yield run.wait(step, "provider", one_line(event.reason), event.time)
            case e.BudgetWait() if step:
                yield run.wait(step, "budget", "running turns have reserved the money", event.time)
