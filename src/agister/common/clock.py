"""The time by which a run's limits, stall detection and waits go. A test can give its own."""

import asyncio
import time
from collections.abc import Callable
from typing import Protocol


class Timer(Protocol):
    def cancel(self) -> None: ...


class Clock(Protocol):
    def now(self) -> float:
        """Return seconds from any fixed start. Other threads call this too."""

    def call_at(self, when: float, callback: Callable[[], object]) -> Timer:
        """Call back on the running event loop once `now()` reaches `when`."""


class SystemClock:
    def now(self) -> float:
        return time.monotonic()

    def call_at(self, when: float, callback: Callable[[], object]) -> Timer:
        return asyncio.get_running_loop().call_later(when - self.now(), callback)
