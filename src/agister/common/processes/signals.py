"""The signals at which a command stops its runs."""

import signal

_SIGNALS: dict[int, str] = {
    signal.SIGINT: "the run was interrupted",
    signal.SIGTERM: "the runner was told to end",
    signal.SIGHUP: "the terminal closed",
}


def stop_signals() -> dict[int, str]:
    """Return the signals to stop at, each with its reason. Under nohup, SIGHUP stays ignored."""
    is_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    return {n: why for n, why in _SIGNALS.items() if not (is_nohup and n == signal.SIGHUP)}
