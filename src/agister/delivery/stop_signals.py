"""Note a stop signal, for a command that makes several runs and does work between them."""

import signal

from agister.common.processes.signals import stop_signals


class StopSignals:
    """Listens from now on. `reason` says which signal came first, if one has."""

    def __init__(self) -> None:
        self.reason: str | None = None
        self._reasons = stop_signals()
        for number in self._reasons:
            signal.signal(number, self._note)

    def interrupt(self) -> None:
        """Stop as Ctrl-C does, from any thread."""
        self.reason = self.reason or self._reasons.get(signal.SIGINT, "interrupted")

    def _note(self, number: int, _: object) -> None:
        self.reason = self.reason or self._reasons[number]
