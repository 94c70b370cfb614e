"""When a provider is at its limit: how long a call waits, and when its fallback takes over."""

import time

from agister.common.errors import Fix, RunError
from agister.engine.errors import without_flags
from agister.engine.limits import Limits
from agister.plan.model import CallStep
from agister.plan.resolved import AgentBinding
from agister.runtimes.protocol import TurnFault

_MAX_RESET_WAITS = 3


class Capacity:
    def __init__(self, step: CallStep, limits: Limits) -> None:
        self._step = step
        self._limits = limits
        self._fallback = step.fallback  # None once it has taken over
        self._waits = list(step.binding.profile.agent.capacity_waits)
        self._reset_waits = _MAX_RESET_WAITS

    def next_wait(self, fault: TurnFault) -> float | None:
        """Return how long to wait for capacity, or None if waiting will not help."""
        until_reset = fault.resets_at and fault.resets_at - time.time() + 1
        if until_reset and until_reset > 1 and self._reset_waits:
            # Hours are waited only when someone set a timeout long enough to mean that.
            left = None if self._fallback else self._limits.outer_seconds_left()
            if until_reset <= (sum(self._waits) if left is None else left):
                self._reset_waits -= 1
                return round(until_reset, 3)
        # A short wait cannot help before a distant reset, or without credit.
        in_vain = fault.lasting and (until_reset is None or until_reset > 1)
        return self._waits.pop(0) if self._waits and not in_vain else None

    def fall_back(self, error: RunError) -> AgentBinding:
        """Return the agent that takes over, or raise if there is none left."""
        fallback, self._fallback = self._fallback, None
        if fallback is None:
            other = Fix("choose another with {option}", "agent")
            fix = other if self._step.fallback else Fix("give it a fallback")
            raise RunError("capacity", without_flags(error), "try that agent again later", fix)
        self._waits = list(fallback.profile.agent.capacity_waits)
        return fallback
