"""Cost limits, and how turns that run together share them.

A turn's cost is known only when it ends. So each live turn reserves a part of every budget around
it, and a turn waits until there is room for what it is expected to cost.
"""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from msgspec import Struct

from agister.common.errors import Fix, Limit, RunError

NOTHING = 1e-9  # less than this is a rounding error
_MIN_GUESS_USD, _MAX_GUESS_USD = 1.0, 5.0
_LEAST_USD = 0.01  # a turn with a cap of zero would have no cap


class Budget(Struct):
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

    def needed_for(self, expected: float | None) -> float:
        """Return how much a turn must reserve. Without an estimate, it is a third of the limit."""
        if expected is None:
            expected = min(max(self.limit.value / 3, _MIN_GUESS_USD), _MAX_GUESS_USD)
        return min(max(expected, _LEAST_USD), self.left)

    def exceeded(self) -> RunError:
        cause = f"{self.label} has spent ${self.spent:.4g} of its ${self.limit.value:g} limit"
        fix = Fix("raise max_cost_usd in the settings, or pass a higher {option}", "max_cost")
        return RunError("budget", cause, fix, limit=self.limit)


class Reservation:
    """One turn's part of the budgets around it. `usd`, its cap, is set when `granted` is."""

    def __init__(self, budgets: Sequence[Budget], expected: Callable[[], float | None]) -> None:
        self.granted = asyncio.Event()
        self.usd = 0.0
        self.is_share = False  # whether more was left, which other turns may use
        self._budgets = budgets
        self._expected = expected
        self._held: list[tuple[Budget, float]] = []

    def try_to_take(self) -> bool:
        """Reserve the money if it is free. A spent budget grants nothing, at once."""
        left = min(budget.left for budget in self._budgets)
        if left >= NOTHING:
            # An outer budget may need more than an inner one has left, as the turn can overshoot.
            needs = [(budget, budget.needed_for(self._expected())) for budget in self._budgets]
            if any(needed > budget.free + NOTHING for budget, needed in needs):
                return False
            share = min(budget.equal_share for budget in self._budgets)
            self.usd = max(share, min(needed for _, needed in needs))
            self.is_share = self.usd < left - NOTHING
            self._held = [(budget, max(needed, self.usd)) for budget, needed in needs]
        for budget, usd in self._held:
            budget.turns += 1
            budget.reserved += usd
        self.granted.set()
        return True

    def give_back(self) -> None:
        for budget, usd in self._held:
            budget.turns -= 1
            budget.reserved -= usd


class Reservations:
    """The turns of one run that wait for money, and what its earlier turns have cost."""

    def __init__(self) -> None:
        self._waiting: list[Reservation] = []
        self._dearest: dict[tuple[str, str | None], float] = {}  # by agent and process

    def note_cost(self, agent: str, process: str | None, usd: float) -> None:
        self._dearest[agent, process] = max(self._dearest.get((agent, process), 0), usd)

    def dearest_turn(self, agent: str, process: str | None) -> float | None:
        return self._dearest.get((agent, process))

    @contextmanager
    def request(
        self, budgets: Sequence[Budget], expected: Callable[[], float | None]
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
