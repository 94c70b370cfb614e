"""One run's side of the home's queue: its turns take tickets, wait, and give their places back."""

import math
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, date, datetime

from msgspec import structs

from agister.common.errors import Limit, RunError
from agister.common.processes.process_tree import ProcessTree
from agister.common.threads import in_thread
from agister.engine.capacity import tickets
from agister.engine.capacity.ledger import Entry, Ledger, cost_on, today
from agister.engine.capacity.limits_in_force import LimitsInForce
from agister.engine.capacity.order import Obstacle, day_budget, decide, why_idle
from agister.engine.capacity.tickets import OwnTicket, Ticket
from agister.engine.errors import restated
from agister.engine.limits import Limits
from agister.engine.recorder import Recorder
from agister.plan.home_limits import HomeLimits
from agister.plan.resolved import ResolvedAgent
from agister.record import events
from agister.record.approvals import open_approvals
from agister.record.log.codec import DamagedRun
from agister.record.log.reader import LogReader

POLL = 0.1  # locks are polled, since a blocking flock could not be cancelled
_WITHIN = "AGISTER_WITHIN"  # tells a nested run which live turns wait for it
_LOCK_POLL, _LOCK_SECONDS = 0.005, 2.0
_ASKING_SECONDS = 1.0
_LOCKED = Obstacle("capacity", "another runner has the home's queue locked, and may be suspended")


class Place:
    """One turn's place in the queue, and then among the live turns."""

    def __init__(self, own: OwnTicket, agent: ResolvedAgent, expected: float | None) -> None:
        self.own, self.agent, self.expected = own, agent, expected
        self.obstacle: Obstacle | None = None
        self.position = 0
        self.announced: object = None
        self.unreported = False  # its turn was ended before it told its cost

    @property
    def is_live(self) -> bool:
        return self.own.ticket.is_live

    @property
    def env(self) -> dict[str, str]:
        return {_WITHIN: " ".join([*self.own.ticket.within, self.own.ticket.turn])}

    @contextmanager
    def explaining_timeout(self, limits: Limits) -> Iterator[None]:
        """Add to a timeout what the turn waited for, since no agent was slow."""
        try:
            yield
        except RunError as error:
            if error.kind != "timeout" or self.is_live or self.obstacle is None:
                raise
            cause = f"{error.cause} while a turn was queued ({self.obstacle.worded()})"
            explained = RunError("timeout", cause, *error.fixes, limit=error.limit)
            limits.restate_reason(explained)  # a group or a council reports that, and not this
            raise restated(explained) from None


def _turns_around() -> list[str]:
    turns = os.environ.get(_WITHIN, "").split()
    if run_id := os.environ.get("AGISTER_RUN_ID"):  # some CLIs pass only these to an MCP server
        turns.append(f"{run_id}/{os.environ.get('AGISTER_STEP')}")
    return list(dict.fromkeys(turns))


class HomeQueue:
    def __init__(self, recorder: Recorder, in_force: LimitsInForce) -> None:
        self._recorder, self._in_force = recorder, in_force
        self._store, self._home = recorder.store, recorder.store.home
        self._ledger = Ledger(self._home)
        self._waiting: dict[str, Place] = {}
        self._looked_at = self._asked_at = -math.inf
        self._is_looking = False
        self._counted: date | None = None  # the day for which it has read the other runs' costs
        self._logs: dict[str, LogReader] = {}  # of the runs that it waits for
        self._idle: dict[str, str] = {}

    @contextmanager
    def joined(
        self, step: str, agent: ResolvedAgent, expected: float | None, most: float | None
    ) -> Iterator[Place | None]:
        """Hold a ticket for this block, unless no limit applies. Then `look` until it is live."""
        names = list(dict.fromkeys((agent.agent.runtime, agent.mapping.adapter, agent.name)))
        run_id, within = self._recorder.run_id, _turns_around()
        bare = Ticket(
            id=tickets.new_id(),
            run_id=run_id,
            pid=os.getpid(),
            step=step,
            names=names,
            within=within,
            most_usd=most,
        )
        ticket = _with_limits(bare, self._in_force.get(), agent, expected)
        if not (ticket.capacity or ticket.usd_per_day):
            yield None
            return
        if ticket.usd_per_day and not agent.reports_cost:
            cause = f"agent {agent.name} reports no cost, so max_cost_per_day_usd cannot count it"
            self._recorder.warn_once(cause)
        place = self._waiting[ticket.id] = Place(OwnTicket(self._home, ticket), agent, expected)
        self._looked_at, self._counted = -math.inf, None
        try:
            yield place
        finally:
            self._waiting.pop(ticket.id, None)
            self._looked_at = -math.inf
            self._charge(place)  # first, so that the money is never uncounted
            place.own.close()

    def _charge(self, place: Place) -> None:
        ticket, day = place.own.ticket, today()
        if not (ticket.is_live and ticket.usd_per_day):
            return
        entries = [Entry(ticket.run_id, cost_on(day, self._recorder.record))]
        with suppress(OSError):  # the next turn of another run reads it from the record
            self._ledger.add(day, entries + (_assumed(ticket) if place.unreported else []))

    async def look(self, place: Place, limits: Limits) -> None:
        """Make the place live or find its obstacle. One look serves all the turns of the run."""
        while not place.is_live:
            if not self._is_looking and time.monotonic() - self._looked_at >= POLL:
                self._is_looking, self._looked_at = True, time.monotonic()
                try:
                    await self._look(limits)
                finally:
                    self._is_looking = False
            if place.obstacle or place.is_live:
                break
            await limits.sleep(_LOCK_POLL)
        if not place.is_live and place.obstacle and place.obstacle.is_for_ever:
            raise RunError(
                "capacity",
                f"{place.obstacle.worded()}; this run would wait for ever, since a live turn "
                "started it, and each of those waits for a run that it started",
                f"raise capacity.{place.obstacle.name} in the service",
                "give the inner run an agent that has room",
                limit=Limit("home", "capacity", len(place.obstacle.holders)),
            )

    async def wait_a_moment(self, place: Place, limits: Limits) -> None:
        await limits.sleep(POLL)
        await self.look(place, limits)

    def announce(self, place: Place) -> None:
        """Say why a turn waits, and again when the kind of reason changes."""
        if obstacle := place.obstacle:
            idle = {t.turn: self._idle[t.turn] for t in obstacle.holders if t.turn in self._idle}
            gist = (obstacle.limit, obstacle.name, bool(obstacle.holders), idle)
            if gist != place.announced:
                place.announced = gist
                event = events.TurnQueued(obstacle.limit, obstacle.worded(idle), place.position)
                self._recorder.emit(event, place.own.ticket.step)

    async def _look(self, limits: Limits) -> None:
        self._renew_tickets()
        if self._in_force.get().usd_per_day and self._counted != today():
            self._counted = day = today()
            own = self._recorder.run_id
            # Its own earlier turns were not entered if the limit was set after they began.
            self._ledger.raise_to(day, own, cost_on(day, self._recorder.record))
            await in_thread(lambda: self._ledger.add(day, self._ledger.missing(day, own)))
        found = tickets.read_tickets(self._home)
        if found.orphaned:
            await in_thread(lambda: self._clear(found.orphaned))
            found = tickets.read_tickets(self._home)
        # Only a start takes the lock, so that Ctrl-Z all but never finds a runner with it.
        if self._decide(found):
            await self._start_turns(limits)
        holders = [t for p in self._waiting.values() if p.obstacle for t in p.obstacle.holders]
        if holders and time.monotonic() - self._asked_at >= _ASKING_SECONDS:
            self._asked_at = time.monotonic()
            asking = await in_thread(lambda: self._turns_that_ask({t.run_id for t in holders}))
            self._idle = why_idle(holders, asking)

    def _renew_tickets(self) -> None:
        limits = self._in_force.get()
        for place in self._waiting.values():
            ticket = _with_limits(place.own.ticket, limits, place.agent, place.expected)
            try:
                place.own.touch()
            except FileNotFoundError:
                place.own.close()
                place.own = OwnTicket(self._home, ticket)
            if ticket != place.own.ticket:
                place.own.write(ticket)

    def _decide(self, found: tickets.Tickets) -> list[Ticket]:
        """Note each of the run's obstacles, and return the tickets that may become live."""
        everyone = [*found.owned, *(ticket for ticket in found.orphaned if ticket.is_live)]
        counts_money = any(ticket.usd_per_day for ticket in everyone)
        decided = decide(everyone, self._ledger.spent(today()) if counts_money else 0)
        ready, position = [], 0
        for ticket_id, outcome in decided.items():
            position += isinstance(outcome, Obstacle)
            if place := self._waiting.get(ticket_id):
                if isinstance(outcome, Obstacle):
                    place.obstacle, place.position = outcome, position
                else:
                    ready.append(outcome)
        return ready

    async def _start_turns(self, limits: Limits) -> None:
        deadline = time.monotonic() + _LOCK_SECONDS
        while time.monotonic() < deadline:
            with tickets.sole_right_to_start(self._home) as has_it:
                if has_it:
                    for ticket in self._decide(tickets.read_tickets(self._home)):
                        self._waiting[ticket.id].own.write(ticket)
                        del self._waiting[ticket.id]
                    return
            await limits.sleep(_LOCK_POLL)
        for place in self._waiting.values():
            place.obstacle = place.obstacle or _LOCKED

    def _clear(self, orphaned: list[Ticket]) -> None:
        """Free the places of dead runners, once their programs are gone."""
        for ticket in orphaned:
            run_id, path = ticket.run_id, tickets.path_of(self._home, ticket.id)
            # A run is also live while another process ends its programs and records its loss.
            if ticket.is_live and (self._store.is_live(run_id) or ProcessTree(run_id).end()):
                continue
            with suppress(FileNotFoundError):  # another runner was quicker
                began = datetime.fromtimestamp(path.stat().st_mtime, UTC)
                self._ledger.add(began.date(), _assumed(ticket))
                path.unlink()

    def _turns_that_ask(self, run_ids: set[str]) -> set[str]:
        self._logs = {r: self._logs.get(r) or LogReader(self._store.folder(r)) for r in run_ids}
        asking = set()
        for run_id, log in self._logs.items():
            with suppress(DamagedRun):
                asking |= {f"{run_id}/{each.step}" for each in open_approvals(log.record())}
        return asking


def _assumed(ticket: Ticket) -> list[Entry]:
    """Charge a turn that never told its cost what it was expected to cost: it was not free."""
    usd = min(ticket.expected_usd, ticket.reserved_usd)
    return [Entry(ticket.run_id, usd, ticket.id)] if usd else []


def _with_limits(
    ticket: Ticket, limits: HomeLimits, agent: ResolvedAgent, expected: float | None
) -> Ticket:
    usd = limits.usd_per_day
    return structs.replace(
        ticket,
        capacity={name: turns for name, turns in limits.capacity.items() if name in ticket.names},
        usd_per_day=usd,
        expected_usd=day_budget(usd).needed_for(expected) if usd and agent.reports_cost else 0,
    )
