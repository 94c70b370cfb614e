"""The program that a CLI starts as the server. It runs as a script, on the standard library alone.

It joins its stdin and stdout to the runner's socket, whose name is its argument.
"""

import os
import socket
import sys
import threading
from contextlib import suppress

_CHUNK = 65_536


def _send_stdin(runner: socket.socket) -> None:
    with suppress(OSError):
        while data := os.read(0, _CHUNK):
            runner.sendall(data)
        runner.shutdown(socket.SHUT_WR)


def main() -> None:
    runner = socket.socket(socket.AF_UNIX)
    runner.connect(sys.argv[1])
    threading.Thread(target=_send_stdin, args=(runner,), daemon=True).start()
    with suppress(ConnectionError):
        while data := runner.recv(_CHUNK):
            sys.stdout.buffer.write(data)
            sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
