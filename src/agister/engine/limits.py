"""Time and money, in nested scopes: a run, a call in it, a turn in that.

Work is never cancelled from outside. It is told to stop, ends its processes, and records what it
left, all on its ordinary path.
"""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from agister.common.clock import Clock, SystemClock, Timer
from agister.common.durations import show_duration
from agister.common.errors import Limit, RunError
from agister.common.threads import on_loop
from agister.engine.budget import NOTHING, Budget, Reservations
from agister.engine.errors import restated


class Limits:
    def __init__(self, clock: Clock | None = None) -> None:
        """Make an outermost scope, which has no limit. `narrowed` makes the others."""
        self.clock = clock or SystemClock()
        self.stopped = asyncio.Event()
        self.reason: RunError | None = None
        self.own_budget: Budget | None = None
        self.budgets: list[Budget] = []  # its own and those around it, innermost first
        self.reservations = Reservations()  # one for the whole run
        self._chain = [self]  # this scope and those around it, innermost first
        self._children: set[Limits] = set()
        self._deadline: float | None = None
        self._timer: Timer | None = None
        self._timeout_error: RunError | None = None

    @contextmanager
    def narrowed(
        self,
        label: str = "",
        timeout: float | None = None,
        max_usd: float | None = None,
        *,
        scope: str = "step",
    ) -> Iterator["Limits"]:
        """Open an inner scope. `label` names it in messages, and `scope` in an error's `Limit`."""
        child = Limits(self.clock)
        child._chain += self._chain
        child.budgets, child.reservations = self.budgets, self.reservations
        self._children.add(child)
        if self.stopped.is_set():
            child.stop(self.reason)
        if max_usd is not None:
            child.own_budget = Budget(label, Limit(scope, "max_cost_usd", max_usd))
            child.budgets = [child.own_budget, *self.budgets]
        if timeout:
            cause = f"{label} reached its timeout of {show_duration(timeout)}"
            fixes, limit = ("raise it", "ask for less"), Limit(scope, "timeout", timeout)
            child._timeout_error = RunError("timeout", cause, *fixes, limit=limit)
            child._set_deadline(self.clock.now() + timeout)
        try:
            yield child
        finally:
            self._children.discard(child)
            if child._timer:  # the deadline stays, and still ends git while the run finishes
                child._timer.cancel()

    def _set_deadline(self, deadline: float | None) -> None:
        if self._timer:
            self._timer.cancel()
        self._deadline, self._timer = deadline, None
        if deadline is not None:
            self._timer = self.clock.call_at(deadline, lambda: self.stop(self._timeout_error))

    def stop(self, reason: RunError | None) -> None:
        """End the programs of this scope and the inner ones. Only the first reason counts.

        With no reason, that is not a failure.
        """
        on_loop(lambda: self._stop(reason))

    def _stop(self, reason: RunError | None) -> None:
        if not self.stopped.is_set():
            self.reason = reason
            self.stopped.set()
            for child in self._children:
                child._stop(reason)

    def check(self) -> None:
        if self.reason:
            raise restated(self.reason)

    def restate_reason(self, reason: RunError) -> None:
        """Reword its reason to stop, also in the outer scopes that share it."""
        old = self.reason
        for scope in self._chain:
            if old and scope.reason is old:
                scope.reason = reason

    def reason_to_stop(self) -> RunError | None:
        """Return `reason`, or a timeout whose timer has yet to fire. Any thread may ask."""
        for scope in self._chain:
            deadline = scope._deadline
            if scope.reason or (deadline is not None and deadline <= self.clock.now()):
                return scope.reason or scope._timeout_error
        return None

    @contextmanager
    def timeout_suspended(self) -> Iterator[None]:
        """Keep this block from counting against this scope's timeout. Outer ones run on."""
        deadline, began = self._deadline, self.clock.now()
        self._set_deadline(None)
        try:
            yield
        finally:
            if deadline is not None:
                self._set_deadline(deadline + self.clock.now() - began)

    def carry(self, usd: float, seconds: float) -> None:
        """Count what the run being resumed had already used of this scope."""
        if self.own_budget:
            self.own_budget.spent += usd
        if self._deadline is not None and seconds:
            self._set_deadline(self._deadline - seconds)
            if self._deadline <= self.clock.now():
                self.stop(self._timeout_error)

    def carry_in_all(self, usd: float, seconds: float) -> None:
        """Count what another run used for one of this one's steps, here and in the outer scopes."""
        for scope in self._chain:
            scope.carry(usd, seconds)

    async def sleep(self, seconds: float) -> None:
        """Wait that long. Raises as soon as the scope is stopped."""
        elapsed = asyncio.Event()
        timer = self.clock.call_at(self.clock.now() + seconds, elapsed.set)
        try:
            await self.wait_for(elapsed)
        finally:
            timer.cancel()
        self.check()

    async def wait_for(self, event: asyncio.Event) -> None:
        """Wait for the event. Raises if the scope is stopped first."""
        waits = [asyncio.ensure_future(either.wait()) for either in (event, self.stopped)]
        try:
            await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for wait in waits:
                wait.cancel()
        if not event.is_set():
            self.check()

    def can_go_on_after(self, error: RunError) -> bool:
        """Tell whether a failed step left this scope alive. If not, `on_failure` cannot help."""
        try:
            self.check()
            if error.kind == "budget":
                self.usd_left()
        except RunError:
            return False
        return True

    def outer_seconds_left(self) -> float | None:
        ends = [scope._deadline for scope in self._chain[1:] if scope._deadline is not None]
        return min(ends) - self.clock.now() if ends else None

    def charge(self, usd: float) -> None:
        for budget in self.budgets:
            budget.spent += usd

    def add_branches(self, count: int) -> None:
        """Note that so many more steps, or fewer, run together and share the budgets."""
        for budget in self.budgets:
            budget.branches += count

    def _tightest(self) -> Budget | None:
        return min(self.budgets, key=lambda budget: budget.left, default=None)

    @property
    def tightest_budget(self) -> Limit | None:
        tightest = self._tightest()
        return tightest.limit if tightest else None

    def usd_left(self) -> float | None:
        """Return what the tightest budget has left. Raises if it is spent."""
        tightest = self._tightest()
        if tightest and tightest.left < NOTHING:
            raise tightest.exceeded()
        return tightest.left if tightest else None
