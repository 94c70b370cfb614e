"""Reserve money for each turn of a call."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from agister.engine.agent.turn import TurnResult
from agister.engine.budget import Reservation
from agister.engine.limits import Limits
from agister.plan.resolved import ResolvedAgent, ResolvedProcess


class TurnBudget:
    def __init__(self, limits: Limits, work: ResolvedProcess) -> None:
        """`limits` are the call's own."""
        self._limits = limits
        self._process = None if work.is_ask else work.name
        self._latest: Reservation | None = None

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

    def _expected_cost(self, agent: ResolvedAgent) -> float | None:
        """Go by the call's own cap, unless like turns have cost more: most CLIs take no cap."""
        own = self._limits.own_budget
        dearest = self._limits.reservations.dearest_turn(agent.name, self._process)
        return max(own.left, dearest or 0) if own else dearest

    def note(self, agent: ResolvedAgent, result: TurnResult) -> None:
        """Learn from a turn what like turns cost. One that failed early says nothing of that."""
        if result.usd is not None and (result.error is None or self.was_cut_at_share(result)):
            self._limits.reservations.note_cost(agent.name, self._process, result.usd)

    def was_cut_at_share(self, result: TurnResult) -> bool:
        """Tell whether the CLI stopped at the turn's own cap, though the budget was larger."""
        is_capped = result.fault is not None and result.fault.kind == "budget"
        return bool(is_capped and result.usd and self._latest and self._latest.is_share)
