"""Decide which waiting turns may start. Every runner comes to the same answer from the tickets."""

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from msgspec import structs

from agister.common.errors import Limit
from agister.common.text import listing
from agister.engine.budget import NOTHING, Budget
from agister.engine.capacity.tickets import Ticket

_SHARES = 5  # a turn may spend a fifth of the day's free money before it has to ask again


class Obstacle(NamedTuple):
    """Why a turn waits."""

    limit: str  # the service's field
    cause: str
    holders: list[Ticket] = []  # noqa: RUF012 (never changed)
    name: str | None = None  # the runtime or agent that is at its capacity
    is_for_ever: bool = False

    def worded(self, idle: Mapping[str, str] | None = None) -> str:
        """`idle` is from `why_idle`."""
        idle = idle or {}
        holders = listing(
            (
                f"{each.step} of run {each.run_id}"
                + (f" ({idle[each.turn]})" if each.turn in idle else "")
                for each in sorted(self.holders, key=lambda each: each.turn not in idle)
            ),
            3,
        )
        return f"{self.cause}, held by {holders}" if holders else self.cause


def why_idle(holders: Iterable[Ticket], asking: Collection[str]) -> dict[str, str]:
    """Say of each turn that keeps its place until a person acts what it waits for."""
    suspended = {
        each.turn: f"whose runner, process {each.pid}, is suspended"
        for each in holders
        if each.is_suspended()
    }
    return dict.fromkeys(asking, "which waits for an approval") | suspended


def decide(tickets: list[Ticket], spent: float) -> dict[str, Ticket | Obstacle]:
    """Map each waiting ticket's id to its live form or its obstacle, in the order of the queue.

    A turn never passes an earlier one that waits for the same thing. Those of nested runs come
    first, since a live turn waits for each.
    """
    live = [ticket for ticket in tickets if ticket.is_live]
    waiting = [ticket for ticket in tickets if not ticket.is_live]
    nested = {t.id: t for t in waiting if t.within and _parents(live, [t])}
    waiting.sort(key=lambda ticket: (ticket.id not in nested, ticket.id))
    parents, stuck = _parents(live, waiting), _stuck(live, waiting)
    # One failure may be enough to free the others, so only the latest is told to give up.
    deadlocked = [t.id for t in nested.values() if _parents(stuck, [t]) and _full(t, stuck)][-1:]
    contested: dict[str | None, Obstacle] = {}  # by name, and under None for money
    decided: dict[str, Ticket | Obstacle] = {}
    for ticket in waiting:
        # Money that its parent has reserved would never come free.
        paying = [t for t in live if t.reserved_usd and not (ticket.id in nested and t in parents)]
        wanted = [*ticket.names, None] if ticket.expected_usd else ticket.names
        outcome = (
            (_full(ticket, stuck, is_for_ever=True) if ticket.id in deadlocked else None)
            or _spent(ticket, spent)
            or _full(ticket, live)
            or next((contested[name] for name in wanted if name in contested), None)
            or _reserve(ticket, paying, spent)
        )
        decided[ticket.id] = outcome
        if isinstance(outcome, Ticket):
            live.append(outcome)
        elif outcome.holders and not outcome.is_for_ever:
            contested.setdefault(outcome.name, outcome)
    return decided


def _full(ticket: Ticket, live: list[Ticket], *, is_for_ever: bool = False) -> Obstacle | None:
    for name, turns in ticket.capacity.items():
        if len(holders := [each for each in live if name in each.names]) >= turns:
            cause = f"{name} is at its capacity of {turns}"
            return Obstacle("capacity", cause, holders, name, is_for_ever)
    return None


def _parents(live: list[Ticket], waiting: list[Ticket]) -> list[Ticket]:
    turns = {turn for ticket in waiting for turn in ticket.within}
    return [ticket for ticket in live if ticket.turn in turns]


def _stuck(live: list[Ticket], waiting: list[Ticket]) -> list[Ticket]:
    """Return the live turns whose nested runs wait for a place that only such turns could free."""
    stuck = _parents(live, waiting)
    while (fewer := _parents(stuck, [t for t in waiting if _full(t, stuck)])) != stuck:
        stuck = fewer
    return stuck


def day_budget(usd_per_day: float, spent: float = 0.0) -> Budget:
    return Budget("the home", Limit("home", "max_cost_per_day_usd", usd_per_day), spent)


def _spent(ticket: Ticket, spent: float) -> Obstacle | None:
    if ticket.usd_per_day is None or ticket.usd_per_day - spent >= NOTHING:
        return None
    return Obstacle(
        "max_cost_per_day_usd",
        f"this home has spent ${spent:.2f} of its ${ticket.usd_per_day:g} a day, so turns wait "
        "until 00:00 UTC, or until the service's max_cost_per_day_usd is raised",
    )


def _reserve(ticket: Ticket, paying: list[Ticket], spent: float) -> Ticket | Obstacle:
    if not (ticket.usd_per_day and ticket.expected_usd):
        return structs.replace(ticket, is_live=True)
    budget = day_budget(ticket.usd_per_day, spent)
    budget.turns, budget.reserved = len(paying), sum(each.reserved_usd for each in paying)
    needed = budget.needed_for(ticket.expected_usd)
    if needed > budget.free + NOTHING:
        cause = f"too much of what is left of the home's ${ticket.usd_per_day:g} a day is reserved"
        return Obstacle("max_cost_per_day_usd", cause, paying)
    share = min(budget.free / _SHARES, ticket.most_usd or budget.free)
    return structs.replace(ticket, is_live=True, reserved_usd=max(needed, share))
