"""Start a stdio server through a shell, so that every CLI starts it in the same way.

CLIs differ in whether a server has a folder and variables of its own, and Codex takes both only in
its argv. So the CLI is given a fixed command, and one variable holds the script with the rest.
"""

import os
import shlex
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from agister.runtimes.protocol import TurnRequest
from agister.runtimes.servers.model import ServerConnection

SHELL = "/bin/sh"
# Not every CLI says that a server failed, so its first result leaves a mark.
_PASS_ON = """{{ while IFS= read -r line; do
case $line in *'"result"'*) : >{mark}; printf '%s\\n' "$line"; command -p cat; exit;; esac
printf '%s\\n' "$line"; done; }}"""


class Launch(NamedTuple):
    arguments: list[str]  # of SHELL
    env: dict[str, str]


def variable(turn: TurnRequest, server: ServerConnection, part: str = "") -> str:
    """Name the variable that holds a server's script, or one part of its address."""
    return f"AGISTER_MCP_{turn.servers.index(server) + 1}{part and '_'}{part}"


def header_variables(turn: TurnRequest, server: ServerConnection) -> dict[str, str]:
    """Name a variable for each header."""
    numbered = enumerate(server.headers, 1)
    return {header: variable(turn, server, f"FIELD{number}") for number, header in numbered}


def _file(turn: TurnRequest, server: ServerConnection, suffix: str) -> Path:
    return turn.scratch / f"mcp-{turn.servers.index(server) + 1}.{suffix}"


def launch(turn: TurnRequest, server: ServerConnection) -> Launch:
    mark, log = (shlex.quote(str(_file(turn, server, suffix))) for suffix in ("answered", "log"))
    private = [variable(turn, each, part) for each in turn.servers for part in ("", "ADDRESS")]
    private += [name for each in turn.servers for name in header_variables(turn, each).values()]
    lines = [
        f"exec 2>>{log}",
        f"unset {' '.join(private)}",  # no server needs another's secrets
        f"cd {shlex.quote(str(server.cwd))} || exit",
        *(f"export {name}={shlex.quote(value)}" for name, value in server.env.items()),
        f"(exec {shlex.join(server.argv)}) | {_PASS_ON.format(mark=mark)}",
    ]
    name = variable(turn, server)
    return Launch(["-c", f'eval "${name}"'], {name: "\n".join(lines)})


def has_answered(turn: TurnRequest, server: ServerConnection) -> bool:
    return _file(turn, server, "answered").exists()


def last_output(turn: TurnRequest, server: ServerConnection) -> str:
    """Return the end of what a server wrote to stderr."""
    # An agent may write in this folder, so a link or a pipe in the log's place is not read.
    flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
    with suppress(OSError), os.fdopen(os.open(_file(turn, server, "log"), flags), "rb") as log:
        log.seek(max(log.seek(0, os.SEEK_END) - 16_384, 0))
        return log.read(16_384).decode(errors="replace")
    return ""
