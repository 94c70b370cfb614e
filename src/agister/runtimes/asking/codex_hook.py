"""Codex's PreToolUse hook. It runs as a script, on the standard library alone.

It passes the call to the socket beside it, and ends as the answer says.
"""

import json
import os
import socket
import sys
from pathlib import Path


def main() -> None:
    call = sys.stdin.buffer.read().replace(b"\n", b" ")
    os.chdir(Path(__file__).parent)  # the full path may be too long for an address
    with socket.socket(socket.AF_UNIX) as engine:
        engine.connect("socket")
        engine.sendall(call + b"\n")
        answer = json.loads(engine.makefile("rb").read())
    sys.stdout.write(answer["stdout"])
    sys.stderr.buffer.write(answer["stderr"].encode(errors="replace"))
    sys.exit(answer["code"])


if __name__ == "__main__":
    main()
