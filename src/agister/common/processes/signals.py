"""The signals at which a command stops its runs."""

import asyncio
import signal
from collections.abc import Callable
from typing import Any

_SIGNALS: dict[int, str] = {
    signal.SIGINT: "the run was interrupted",
    signal.SIGTERM: "the runner was told to end",
    signal.SIGHUP: "the terminal closed",
}


def stop_signals() -> dict[int, str]:
    """Return the signals to stop at, each with its reason. Under nohup, SIGHUP stays ignored."""
    is_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    return {n: why for n, why in _SIGNALS.items() if not (is_nohup and n == signal.SIGHUP)}


def cancel_at_stop_signal(
    task: asyncio.Task[Any], on_stop: Callable[[str], None] = lambda reason: None
) -> None:
    """Cancel the task at the first stop signal. A second cancel would cut its clearing up short."""
    is_stopping = False

    def stop(reason: str) -> None:
        nonlocal is_stopping
        if not is_stopping:
            is_stopping = True
            on_stop(reason)
            task.cancel()

    for number, reason in stop_signals().items():
        task.get_loop().add_signal_handler(number, stop, reason)
