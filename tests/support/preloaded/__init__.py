"""Run a command in a fork of a Python that has already imported Agister.

Imports are most of a short command's time. The fork is a process of its own, with the test's
arguments, variables, folder and pipes.
"""

import atexit
import os
import pickle
import select
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, suppress
from functools import cache
from itertools import cycle
from pathlib import Path

LANG = "C.UTF-8"
READ_AT_START = ("PYTHON", "LC_", "LD_", "TZ", "COVERAGE")
# Two take turns, so that a command's hash seed differs from that of the one before it.
_turns = cycle(range(2))


def can_fork(command, env, stdin):
    """Whether forks are asked for, and one can stand in for a new Python here."""
    names = set(env)
    if "KILL_AT" in env and Path(env.get("PYTHONPATH", "")).name == "killer":
        names.remove("PYTHONPATH")  # from `killed_at`, whose script the fork runs itself
    if "REPORT_WRITES_TO" in env:
        names.remove("PYTHONPATH")  # likewise, from `reporting_writes`
    return (
        bool(os.environ.get("AGISTER_TEST_PRELOAD"))
        and command == [sys.executable, "-m", "agister"]
        and env.get("LANG") == LANG
        and not any(name.startswith(READ_AT_START) for name in names)
        and len(stdin) <= select.PIPE_BUF
        and threading.current_thread() is threading.main_thread()
    )


def run_forked(args, cwd, env, stdin, timeout):
    """Run a command to its end, and return its exit code, stdout and stderr."""
    channel, replies = _server(next(_turns))
    encoded = {os.fsencode(name): os.fsencode(value) for name, value in env.items()}
    command = [os.fsencode(str(each)) for each in args], os.fsencode(Path(cwd).resolve()), encoded
    (its_in, our_in), (our_out, its_out), (our_err, its_err) = os.pipe(), os.pipe(), os.pipe()
    os.write(our_in, stdin)
    socket.send_fds(channel, [b"."], [its_in, its_out, its_err])
    for stream in (our_in, its_in, its_out, its_err):
        os.close(stream)
    pid = None
    try:
        channel.sendall(pickle.dumps(command))
        pid = int(replies.readline())
        out, err = _read_to_end([our_out, our_err], time.monotonic() + timeout)
        return int(replies.readline()), out, err
    except BaseException:
        _server.cache_clear()  # or the next command would read this one's replies
        if pid:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        raise
    finally:
        os.close(our_out)
        os.close(our_err)


def _read_to_end(streams, deadline):
    read, unfinished = {stream: bytearray() for stream in streams}, set(streams)
    while unfinished:
        ready = select.select(unfinished, [], [], max(deadline - time.monotonic(), 0))[0]
        assert ready, f"the command has not ended, and has printed {list(read.values())}"
        for stream in ready:
            read[stream] += (chunk := os.read(stream, 65536))
            if not chunk:
                unfinished.remove(stream)
    return read.values()


@cache
def _server(_turn):
    stack = ExitStack()
    atexit.register(stack.close)
    channel, its_end = socket.socketpair()
    with its_end:
        # Python sets up sys.stdout and sys.stderr by what they are at its start: pipes.
        server = subprocess.Popen(
            [sys.executable, "-P", Path(__file__).with_name("server.py")],
            cwd="/",
            env={"LANG": LANG},
            stdin=its_end,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
    stack.enter_context(server)
    stack.callback(server.kill)
    stack.enter_context(channel)
    replies = stack.enter_context(channel.makefile("rb"))
    assert replies.readline() == b"ready\n", server.stderr.read().decode()
    return channel, replies
