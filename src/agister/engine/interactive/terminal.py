"""Lend this process's terminal to a program."""

import asyncio
import signal
import termios
from collections.abc import Iterator
from contextlib import contextmanager, suppress


@contextmanager
def handed_over() -> Iterator[None]:
    """Leave the keys that signal to the program, and put the terminal's modes back after it.

    The keys stay without effect to the run's end, since a person often presses Ctrl-C once too
    often, and the changes are still to be saved.
    """
    for number in (signal.SIGINT, signal.SIGQUIT):
        asyncio.get_running_loop().add_signal_handler(number, lambda: None)
    modes = None
    with suppress(termios.error):  # the terminal has closed
        modes = termios.tcgetattr(0)
    try:
        yield
    finally:
        with suppress(termios.error):
            if modes:
                termios.tcsetattr(0, termios.TCSANOW, modes)
