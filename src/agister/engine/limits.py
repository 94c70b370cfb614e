"""Time and money, in nested scopes: a run, a call in it, a turn in that.

Work is never cancelled from outside. It is told to stop, ends its processes, and records what it
left, all on its ordinary path.
"""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from agister.common.durations import show_duration
from agister.common.errors import RunError


class Limits:
    def __init__(
        self, parent: "Limits | None" = None, what: str = "", max_usd: float | None = None
    ):
        self.stopped = asyncio.Event()
        self.reason: RunError | None = None
        self._chain: list[Limits] = [self, *(parent._chain if parent else ())]
        self._children: set[Limits] = set()
        self._what = what
        self._max_usd = max_usd
        self._spent = 0.0
        self._timer: asyncio.TimerHandle | None = None
        self._expiry: RunError | None = None

    def stop(self, reason: RunError | None) -> None:
        """The first reason stands. With none, it ends the scope's programs and is no failure."""
        if not self.stopped.is_set():
            self.reason = reason
            self.stopped.set()
            for child in self._children:
                child.stop(reason)

    def check(self) -> None:
        if self.reason:
            raise RunError(self.reason.kind, str(self.reason))

    def due(self) -> RunError | None:
        """Why this scope must stop, for code that keeps the event loop from firing its timers."""
        for scope in self._chain:
            if scope.reason or (scope._timer and scope._timer.when() <= time.monotonic()):
                return scope.reason or scope._expiry
        return None

    @contextmanager
    def narrowed(
        self, what: str = "", timeout: float | None = None, max_usd: float | None = None
    ) -> Iterator["Limits"]:
        child = Limits(self, what, max_usd)
        self._children.add(child)
        if self.stopped.is_set():
            child.stop(self.reason)
        if timeout:
            said = (
                f"{what} reached its timeout of {show_duration(timeout)}; raise it, or ask for less"
            )
            child._expiry = RunError("timeout", said)
            child._timer = asyncio.get_running_loop().call_later(timeout, child.stop, child._expiry)
        try:
            yield child
        finally:
            self._children.discard(child)
            if child._timer:
                child._timer.cancel()

    @contextmanager
    def off_the_clock(self) -> Iterator[None]:
        """Stop this scope's clock meanwhile. Outer scopes' clocks run on."""
        loop, timer = asyncio.get_running_loop(), self._timer
        left = timer.when() - loop.time() if timer else 0
        if timer:
            timer.cancel()
        try:
            yield
        finally:
            if timer:
                self._timer = loop.call_later(left, self.stop, self._expiry)

    def carry(self, usd: float, seconds: float) -> None:
        """Count what the run being resumed had already used of this scope."""
        self._spent += usd
        if timer := self._timer:
            loop = asyncio.get_running_loop()
            timer.cancel()
            self._timer = loop.call_at(timer.when() - seconds, self.stop, self._expiry)
            if self._timer.when() <= loop.time():
                self.stop(self._expiry)

    async def sleep(self, seconds: float) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self.stopped.wait(), seconds)
        self.check()

    async def wait_for(self, event: asyncio.Event) -> None:
        waits = [asyncio.ensure_future(either.wait()) for either in (event, self.stopped)]
        try:
            await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for wait in waits:
                wait.cancel()
        if not event.is_set():
            self.check()

    def can_go_on_after(self, error: RunError) -> bool:
        """False if what ended a step was this scope's own end, which no on_failure outlives."""
        try:
            self.check()
            if error.kind == "budget":
                self.usd_left()
        except RunError:
            return False
        return True

    def outer_seconds_left(self) -> float | None:
        ends = [scope._timer.when() for scope in self._chain[1:] if scope._timer]
        return min(ends) - asyncio.get_running_loop().time() if ends else None

    def charge(self, usd: float) -> None:
        for scope in self._chain:
            scope._spent += usd

    @property
    def caps_cost(self) -> bool:
        return any(scope._max_usd is not None for scope in self._chain)

    def usd_left(self) -> float | None:
        """Raises if a budget is spent."""
        capped = [(s._max_usd - s._spent, s) for s in self._chain if s._max_usd is not None]
        if not capped:
            return None
        left, scope = min(capped, key=lambda pair: pair[0])
        if left < 1e-9:
            said = f"{scope._what} has spent ${scope._spent:.4g} of its ${scope._max_usd:g} limit"
            raise RunError("budget", f"{said}; raise max_cost_usd or --max-cost")
        return left
