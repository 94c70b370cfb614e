"""The runner's side of the talk with `inside.py`."""

import asyncio
import marshal
import os
import socket
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from agister.common.processes.blocking import LAST_READS
from agister.supervisor.process import Program
from agister.supervisor.sandbox import inside

_FOLDER = Path(inside.__file__).parent
_LONGEST_REPORT = 4096
_WORDS = ("listener", "tap", "folder", "starting", "unstarted", "ended", "broken")


def inside_command() -> list[str]:
    return module_command("inside")


def module_command(name: str) -> list[str]:
    """Return the command that runs a module here. It imports it, since a script has no bytecode."""
    code = f"import sys; sys.path.append({str(_FOLDER)!a}); import {name}; {name}.main()"
    return [os.path.realpath(sys.executable), "-I", "-S", "-B", "-c", code]


@cache
def inside_needs() -> tuple[Path, ...]:
    """List what `inside_command` reads. Python's whole prefix could be as wide as ~/.local."""
    libraries = {Path(sys.base_prefix, "lib"), Path(os.__file__).parent.parent}
    patterns = ("libpython3*.so.*", "libpython3*.dylib")
    shared = [each for folder in libraries for name in patterns for each in folder.glob(name)]
    framework = Path(sys.base_prefix, "Python"), Path(sys.base_prefix, "Resources")  # on macOS
    return (Path(inside_command()[0]), _FOLDER, Path(os.__file__).parent, *shared, *framework)


def encode_request(
    program: Program,
    env: Mapping[str, str],
    ports: Sequence[int] = (),
    tasks: int = 0,
    watched: Sequence[str] = (),
) -> bytes:
    """Describe the program to `inside.py`. Raises ValueError where `subprocess.Popen` would.

    The environment goes this way so that the likes of LD_PRELOAD never act outside the sandbox.
    """
    argv = [os.fsencode(word) for word in program.argv]
    variables = {os.fsencode(name): os.fsencode(value) for name, value in env.items()}
    if any(b"\0" in text for text in (*argv, *variables, *variables.values())):
        raise ValueError("embedded null byte")
    if any(not name or b"=" in name for name in variables):
        raise ValueError("illegal environment variable name")
    folders = [""] if b"/" in argv[0] else os.get_exec_path(env)
    paths = [os.path.join(os.fsencode(each), argv[0]) for each in folders]  # noqa: PTH118
    cwd = os.fsencode(program.cwd.absolute())
    return marshal.dumps(
        (paths, argv, variables, cwd, list(ports), tasks, [*map(os.fsencode, watched)])
    )


class Channel:
    """Sends signals in and collects the reports, over one Unix socket or two FIFOs."""

    def __init__(self, orders: int, reports: int | socket.socket) -> None:
        self.reports: dict[str, str] = {}  # the rest of each line, by its first word
        self.on_report: Callable[[str], None] = lambda word: None
        self.descriptors: list[int] = []  # that came with reports; whoever takes one closes it
        self.was_signalled = False  # before the program ended
        self._orders, self._source, self._partial = orders, reports, b""
        self._loop = asyncio.get_running_loop()
        self._loop.add_reader(reports, self._read)

    def send_signal(self, number: int) -> None:
        self.was_signalled |= "ended" not in self.reports
        with suppress(OSError):  # the sandbox has gone
            os.write(self._orders, bytes([number]))

    def _read(self) -> bool:
        try:
            if isinstance(self._source, int):
                chunk = os.read(self._source, _LONGEST_REPORT)
            else:
                chunk, descriptors, _, _ = socket.recv_fds(self._source, _LONGEST_REPORT, 1)
                self.descriptors += descriptors
        except (BlockingIOError, ConnectionResetError):
            return False
        *lines, self._partial = (self._partial[-_LONGEST_REPORT:] + chunk).split(b"\n")
        for line in lines:
            word, _, rest = line.decode(errors="replace").partition(" ")
            if word in _WORDS and (word != "ended" or rest.isdecimal()):
                self.reports[word] = rest
                self.on_report(word)
        return bool(chunk)

    def catch_up(self) -> None:
        for _ in range(LAST_READS):
            if not self._read():
                break

    def close(self) -> None:
        self.on_report = lambda word: None
        self.catch_up()
        self._loop.remove_reader(self._source)
        while self.descriptors:
            os.close(self.descriptors.pop())


class Launch(NamedTuple):
    """A sandbox that is ready to start."""

    outer: Program  # the sandbox tool
    channel: Channel
    pass_fds: Sequence[int] = ()
    listeners: Sequence[socket.socket] = ()  # for the proxy, besides those that come from inside
    mounted: Sequence[str] = ()  # it fails to start if one of these has gone by then
