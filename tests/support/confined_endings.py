"""Endings that must be as exact in a sandbox as outside, whichever tool makes it."""

import signal

import pytest

from agister.supervisor.process import StdinQueue
from support.confined import run
from support.processes import working_in


def check_a_stop(place):
    """Stdin streams, SIGINT comes first and can be answered, and a hidden child is ended."""
    script = """
        trap 'echo interrupted; exit 7' INT
        (trap '' INT TERM; env -i setsid sleep 600 &)
        while read -r line; do echo "got $line"; done
    """
    stdin = StdinQueue()
    stdin.send(b"one\n", last=False)

    def on_output(out, stop):
        if out.endswith("one\n"):
            stdin.send(b"two\n", last=False)
        elif out.endswith("two\n"):
            stop.set()

    ended, out = run(place.program(script, stdin), on_output)

    assert out == "got one\ngot two\ninterrupted\n"
    assert (ended.code, ended.stopped, ended.survivors) == (7, True, [])
    assert working_in(place.work) == []


def check_a_signal_and_a_missing_program(place):
    assert place.run("kill -TERM $$").exit.code == -signal.SIGTERM
    with pytest.raises(FileNotFoundError) as raised:
        place.run(["no-such-program"])
    assert raised.value.filename == "no-such-program"
