"""A fault that the mock plays for some requests."""

import threading
from dataclasses import dataclass, field

from support.forge.messages import GIT_ROUTES, selector

# The face words these, and the request is not carried out.
REFUSALS = ("no_login", "forbidden", "not_found", "rate_limit", "secondary_rate_limit")
BEFORE_ACTING = (*REFUSALS, "server_error", "empty", "html", "drop", "hold")
AFTER_ACTING = ("act_then_drop", "act_then_error", "act_then_empty", "act_then_hold", "cut_short")


@dataclass
class Fault:
    kind: str
    on: str | None
    times: int | None
    skip: int
    seconds: int  # until a rate limit ends
    hits: int = 0
    _reached: threading.Event = field(default_factory=threading.Event)
    _released: threading.Event = field(default_factory=threading.Event)
    _goes_on: bool = False

    def takes(self, request):
        is_git = request.name in GIT_ROUTES.values()
        if not (selector(self.on)(request) if self.on is not None else not is_git):
            return False
        if self.hits == self.times or self._released.is_set():
            return False
        self.skip -= 1
        self.hits += self.skip < 0
        return self.skip < 0

    def hold(self):
        """Wait for the test, and return whether to go on with the request."""
        self._reached.set()
        self._released.wait()
        return self._goes_on

    def wait(self, seconds=60):
        """Wait until a request is being held."""
        assert self._reached.wait(seconds), f"no request came for {self.on}"

    def release(self):
        """End the fault. A held request is carried on with, and answered."""
        self._goes_on = True
        self._released.set()

    def drop(self):
        """End the fault. A held request goes no further, and its connection is closed."""
        self._released.set()
