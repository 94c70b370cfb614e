"""Run a command, by default `agister run w`, on a pseudo-terminal."""

import fcntl
import os
import pty
import re
import select
import struct
import subprocess
import termios
from contextlib import contextmanager, suppress

from support.box import AGISTER, wait_for


class Terminal:
    def __init__(self, descriptor, process):
        self.descriptor = descriptor
        self.process = process
        self.data = b""

    @property
    def raw(self):
        with suppress(OSError):  # Linux reports the other end's closing as an error
            while select.select([self.descriptor], [], [], 0)[0]:
                if not (chunk := os.read(self.descriptor, 65536)):
                    break
                self.data += chunk
        return self.data.decode(errors="replace")

    def shows(self, pattern):
        """Search the output so far, without its escape sequences."""
        lines = re.sub(r"\x1b\[[\d;?]*[A-Za-z]", "", self.raw).replace("\r", "\n")
        return re.search(pattern, lines)

    def type(self, line):
        os.write(self.descriptor, f"{line}\n".encode())

    def finish(self):
        wait_for(lambda: self.raw and self.process.poll() is not None)
        return self.process.returncode


@contextmanager
def terminal(box, columns, *args, **env):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    process = subprocess.Popen(
        [*AGISTER, *map(str, args or ("run", "w"))],
        cwd=box.repo,
        env=box.env | {"TERM": "xterm-256color", **env},
        **dict.fromkeys(("stdin", "stdout", "stderr"), theirs),
        start_new_session=True,
    )
    os.close(theirs)
    try:
        yield Terminal(ours, process)
    finally:
        process.terminate()
        os.close(ours)
        process.wait()
