"""Reserve money for each turn of a call, and a place among the home's live turns."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING

from agister.engine.agent.turn import TurnResult
from agister.engine.budget import Reservation
from agister.engine.limits import Limits
from agister.plan.resolved import ResolvedAgent, ResolvedProcess

if TYPE_CHECKING:
    from agister.engine.capacity.queue import HomeQueue, Place


class TurnBudget:
    def __init__(self, limits: Limits, work: ResolvedProcess) -> None:
        """`limits` are the call's own."""
        self._limits = limits
        self._process = None if work.is_ask else work.name
        self._latest: Reservation | None = None
        self._place: Place | None = None
        self._is_share_of_day = False

    @contextmanager
    def reserving(self, agent: ResolvedAgent) -> Iterator[Reservation | None]:
        """Ask for a turn's reservation. There is none without a limit that can hold the agent."""
        limits, self._latest = self._limits, None
        if not (limits.budgets and agent.reports_cost):
            yield None
            return
        expected = partial(self._expected_cost, agent)
        with limits.reservations.request(limits.budgets, expected) as self._latest:
            yield self._latest

    @contextmanager
    def queueing(
        self, queue: "HomeQueue | None", step: str, agent: ResolvedAgent
    ) -> Iterator["Place | None"]:
        """Ask for a turn's place in the home. There is none without a limit of the service."""
        self._place = None
        if queue is None:
            yield None
            return
        with queue.joined(step, agent, self._expected_cost(agent), self._own_cap()) as self._place:
            yield self._place

    def _own_cap(self) -> float | None:
        left = self._limits.usd_left()  # raises if the others have spent it all
        return min(self._latest.usd, left) if self._latest and left else left

    def cap(self) -> float | None:
        """Return the most that the turn may spend, once it has its reservation and its place."""
        own, of_day = self._own_cap(), self._place.own.ticket.reserved_usd if self._place else 0
        self._is_share_of_day = bool(of_day) and (own is None or of_day < own)
        return of_day if self._is_share_of_day else own

    def _expected_cost(self, agent: ResolvedAgent) -> float | None:
        """Go by the call's own cap, unless like turns have cost more: most CLIs take no cap."""
        own = self._limits.own_budget
        dearest = self._limits.reservations.dearest_turn(agent.name, self._process)
        return max(own.left, dearest or 0) if own else dearest

    def note(self, agent: ResolvedAgent, result: TurnResult) -> None:
        """Learn from a turn what like turns cost. One that failed early says nothing of that."""
        if self._place and result.usd is None:
            failed = result.error is not None and result.error.status != "interrupted"
            self._place.unreported = result.used_tools or not failed
        if result.usd is not None and (result.error is None or self.was_cut_at_share(result)):
            self._limits.reservations.note_cost(agent.name, self._process, result.usd)

    def was_cut_at_share(self, result: TurnResult) -> bool:
        """Tell whether the CLI stopped at the turn's own cap, though the budget was larger."""
        is_capped = result.fault is not None and result.fault.kind == "budget"
        is_share = self._is_share_of_day or (self._latest and self._latest.is_share)
        return bool(is_capped and result.usd and is_share)
