"""Note a stop signal, for a command that makes several runs and does work between them."""

import signal

from agister.engine.launcher import STOP_SIGNALS


class StopSignals:
    """Listens from now on. `reason` says which signal came first, if one has."""

    def __init__(self) -> None:
        self.reason: str | None = None
        for number in STOP_SIGNALS:
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
                signal.signal(number, self._note)

    def _note(self, number: int, _: object) -> None:
        self.reason = self.reason or STOP_SIGNALS[number]
