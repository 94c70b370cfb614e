"""What a council shares with all its helpers and sub-councils."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from agister.engine.steps.scope import Outcome
from agister.record.council import Move


class Family:
    def __init__(self, max_parallel: int) -> None:
        self.helpers: list[asyncio.Task[Outcome]] = []
        self.subcouncils = 0
        self.moves: list[list[Move]] = []  # those that each of the councils has made so far
        self.answered: set[str] = set()  # calls that will be sent no more results
        self._slots = asyncio.Semaphore(max_parallel)

    def is_wanted(self, step: str) -> bool:
        """Tell whether the calls above a helper's or a sub-council's step still wait for it."""
        return not any(step.startswith(f"{call}/") for call in self.answered)

    @asynccontextmanager
    async def slot(self) -> AsyncIterator[None]:
        """Count a call against `max_parallel_agents`."""
        async with self._slots:
            yield

    @asynccontextmanager
    async def slot_lent(self) -> AsyncIterator[None]:
        """Give up a call's slot while it waits between two turns.

        Never do so within a turn: it holds capacity, which the slot's next holder may wait for.
        """
        self._slots.release()
        try:
            yield
        finally:
            await self._slots.acquire()
