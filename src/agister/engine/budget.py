"""Cost limits, and how turns that run together share them.

A turn's cost is known only when it ends. So each live turn reserves a part of every budget around
it, and a turn waits until there is room for what it is expected to cost.
"""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from agister.common.errors import Fix, Limit, RunError

NOTHING = 1e-9  # less than this is a rounding error
_DEFAULT_USD = 1.0
_LEAST_USD = 0.01  # a turn with a cap of zero would have no cap


@dataclass
class Budget:
    """The cost limit of one scope, such as a run or a call."""

    label: str
    limit: Limit
    spent: float = 0.0
    reserved: float = 0.0
    turns: int = 0  # those that hold a reservation
    branches: int = 1  # steps or items that run together, each of which may want a turn

    @property
    def left(self) -> float:
        return self.limit.value - self.spent

    @property
    def free(self) -> float:
        return self.left - self.reserved if self.turns else self.left

    @property
    def equal_share(self) -> float:
        return self.free / max(self.branches - self.turns, 1)

    def exceeded(self) -> RunError:
        cause = f"{self.label} has spent ${self.spent:.4g} of its ${self.limit.value:g} limit"
        fix = Fix("raise max_cost_usd or {option}", "max_cost")
        return RunError("budget", cause, fix, limit=self.limit)


class Reservation:
    """One turn's part of the budgets around it. `usd` is set when `granted` is."""

    def __init__(self, budgets: Sequence[Budget], expected: Callable[[], float]) -> None:
        self.granted = asyncio.Event()
        self.usd = 0.0
        self.is_share = False  # whether more was left, which other turns may use
        self._budgets = budgets
        self._expected = expected

    def try_to_take(self) -> bool:
        """Reserve the money if it is free. A spent budget grants nothing, at once."""
        left = max(min(budget.left for budget in self._budgets), 0)
        needed = min(max(self._expected(), _LEAST_USD), left)
        if left >= NOTHING and any(needed > budget.free + NOTHING for budget in self._budgets):
            return False
        self.usd = max(needed, min(budget.equal_share for budget in self._budgets))
        self.is_share = self.usd < left - NOTHING
        self._count(1)
        self.granted.set()
        return True

    def give_back(self) -> None:
        self._count(-1)

    def _count(self, turns: int) -> None:
        for budget in self._budgets:
            budget.turns += turns
            budget.reserved += turns * self.usd


class Reservations:
    """The turns of one run that wait for money, and what its earlier turns have cost."""

    def __init__(self) -> None:
        self._waiting: list[Reservation] = []
        self._dearest: dict[tuple[str, str | None], float] = {}  # by agent and process

    def note_cost(self, agent: str, process: str | None, usd: float) -> None:
        self._dearest[agent, process] = max(self._dearest.get((agent, process), 0), usd)

    def expected_cost(
        self, agent: str, process: str | None, budgets: Sequence[Budget], *, can_be_capped: bool
    ) -> float:
        """Return the cost of the dearest like turn so far, or else a default.

        Turns that cannot be capped get half of the limit. Two of them then start, and overshoot it
        by less than one turn.
        """
        if (agent, process) in self._dearest:
            return self._dearest[agent, process]
        return _DEFAULT_USD if can_be_capped else min(each.limit.value for each in budgets) / 2

    @contextmanager
    def request(
        self, budgets: Sequence[Budget], expected: Callable[[], float]
    ) -> Iterator[Reservation]:
        """Ask for a reservation for this block, which has to wait until it is granted."""
        reservation = Reservation(budgets, expected)
        if not reservation.try_to_take():
            self._waiting.append(reservation)
        try:
            yield reservation
        finally:
            if reservation.granted.is_set():
                reservation.give_back()
                self._waiting = [each for each in self._waiting if not each.try_to_take()]
            else:
                self._waiting.remove(reservation)
