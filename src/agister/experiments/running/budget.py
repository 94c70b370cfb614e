"""`--max-cost`, which the attempts that run together share."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from agister.common.errors import Limit
from agister.engine.budget import NOTHING, Budget, Reservations


class OutOfMoney(Exception):
    """Leave the attempt unfinished."""


class SharedCap:
    """Gives each run a part of what is left, large enough for the dearest attempt so far."""

    def __init__(self, cap: float | None) -> None:
        self._budget = Budget("", Limit("run", "max_cost_usd", cap)) if cap else None
        self._reservations = Reservations()
        self._dearest: float | None = None

    @property
    def is_set(self) -> bool:
        return self._budget is not None

    def set_width(self, attempts: int) -> None:
        if self._budget:
            self._budget.branches = attempts

    def check(self) -> None:
        if self._budget and self._budget.left < NOTHING:
            raise OutOfMoney

    @asynccontextmanager
    async def share(self) -> AsyncIterator[float | None]:
        """Wait for a part, and hold it during this block. Call `charge` before that ends."""
        if self._budget is None:
            yield None
            return
        with self._reservations.request([self._budget], lambda: self._dearest) as reservation:
            await reservation.granted.wait()
            self.check()
            yield reservation.usd

    def charge(self, usd: float) -> None:
        if self._budget:
            self._budget.spent += usd

    def note_attempt(self, usd: float) -> None:
        self._dearest = max(self._dearest or 0, usd)
