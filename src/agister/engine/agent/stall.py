"""Notice a program that makes no progress, and end it before its timeout."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from agister.common.clock import Timer
from agister.common.durations import show_duration
from agister.common.errors import RunError
from agister.engine.limits import Limits
from agister.runtimes.protocol import ToolStarted
from agister.settings.formats.process import Stale

_GRACE_AFTER_RESULT = 2.0


class Staleness(NamedTuple):
    limit: str
    what: str


class StallDetector:
    """Stops a scope whose program is silent or repeats itself.

    It has one timer, for the limit that applies now. Output only updates a time stamp.
    """

    def __init__(self, limits: Limits, stale: Stale) -> None:
        self.staleness: Staleness | None = None
        self._limits = limits
        self._stale = stale
        self._clock = limits.clock
        self._heard_at = self._clock.now()
        self._tools: dict[str, tuple[float, str]] = {}
        self._last_call: Any = None
        self._repeats = 0
        self._result_at: float | None = None
        self._timer: Timer | None = None
        self._timer_due = 0.0
        self._is_suspended = False
        self._arm()

    def heard(self) -> None:
        self._heard_at = self._clock.now()

    def tool_started(self, tool: ToolStarted, label: str) -> None:
        self._tools[tool.id] = (self._clock.now(), label)
        call = (tool.tool, tool.input)
        self._repeats = self._repeats + 1 if call == self._last_call else 1
        self._last_call = call
        if self._repeats == self._stale.repeated_tool_calls:
            what = f"{label} was called {self._repeats} times in a row"
            self._end(Staleness("repeated_tool_calls", what))
        self._arm()

    def tool_ended(self, call: str) -> None:
        self._tools.pop(call, None)
        self._arm()

    def result_seen(self, done: bool) -> None:
        self._result_at = self._clock.now() if done else None
        self._arm()

    @contextmanager
    def suspended(self) -> Iterator[None]:
        """Keep this block from counting as silence, or as time that a tool ran."""
        began, self._is_suspended = self._clock.now(), True
        try:
            yield
        finally:
            now = self._heard_at = self._clock.now()
            self._tools = {
                call: (now - max(began - started, 0), label)
                for call, (started, label) in self._tools.items()
            }
            self._is_suspended = False
            self._arm()

    def close(self) -> None:
        if self._timer:
            self._timer.cancel()

    def _next(self) -> tuple[float, Staleness | None] | None:
        stale = self._stale
        if self._result_at is not None:
            return self._result_at + _GRACE_AFTER_RESULT, None
        if self._is_suspended:
            return None
        if self._tools:  # a tool may be silent for as long as it runs
            if not stale.tool_command:
                return None
            started, label = min(self._tools.values())
            what = f"{label} ran for {show_duration(stale.tool_command)}"
            return started + stale.tool_command, Staleness("tool_command", what)
        if stale.no_event:
            what = f"nothing was heard for {show_duration(stale.no_event)}"
            return self._heard_at + stale.no_event, Staleness("no_event", what)
        return None

    def _arm(self) -> None:
        """Set the timer for the next limit. An earlier one is left, as it only checks again."""
        if upcoming := self._next():
            due, staleness = upcoming
            if due <= self._clock.now():
                self._end(staleness)
            elif self._timer is None or due < self._timer_due:
                self.close()
                self._timer, self._timer_due = self._clock.call_at(due, self._on_timer), due

    def _on_timer(self) -> None:
        self._timer = None
        self._arm()

    def _end(self, staleness: Staleness | None) -> None:
        if self._limits.stopped.is_set():
            return
        self.staleness = staleness
        cause = staleness and f"the turn went stale: {staleness.what} (stale.{staleness.limit})"
        self._limits.stop(RunError("stale", cause) if cause else None)
