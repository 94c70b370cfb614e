"""Start a sandbox with srt (@anthropic-ai/sandbox-runtime), which uses Seatbelt on macOS."""

import json
import os
import socket
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from agister.supervisor.confinement import Confinement, SandboxError
from agister.supervisor.process import Program
from agister.supervisor.sandbox.channel import (
    Channel,
    Launch,
    encode_request,
    inside_command,
    inside_needs,
)
from agister.supervisor.sandbox.domains import Domains
from agister.supervisor.sandbox.environment import LOOPBACK, environment
from agister.supervisor.sandbox.tool import search_path
from agister.supervisor.sandbox.view import Access, View, parent_of, view_for

_OWN_PROXY = "$HTTP_PROXY"  # `inside.py` puts srt's value in its place
_WILDCARDS = frozenset("*?[]")


def launch(tool: Path, program: Program, confinement: Confinement, stack: ExitStack) -> Launch:
    if os.geteuid() == 0:  # srt leaves root its capabilities
        raise SandboxError("srt cannot confine root", "run Agister as an ordinary user")
    for name, limit in (("memory", confinement.memory), ("pids", confinement.pids)):
        if limit:
            cause = f"srt cannot hold a limit on {name}"
            raise SandboxError(cause, f"remove `{name}` from `sandbox`")
    # srt makes sockets here, and the path of one must be short.
    made = stack.enter_context(tempfile.TemporaryDirectory(prefix="agister-", dir="/tmp"))
    folder = Path(made).resolve()
    talk = folder / "talk"  # srt passes on no descriptors, so this goes by files
    talk.mkdir()
    # srt forwards no single port, and macOS has only the one loopback, which it opens whole.
    domains = Domains(confinement.domains)
    is_all_direct = sys.platform == "darwin" and domains.has_all_of_loopback()
    direct = LOOPBACK if is_all_direct or not domains.has_loopback() else ""
    env = environment(program.env, confinement, _OWN_PROXY if confinement.domains else None, direct)
    files = [talk / name for name in ("request", "orders", "reports")]
    files[0].write_bytes(encode_request(program, env))
    orders, reports = (_fifo(path, stack) for path in files[1:])

    own = confinement._replace(writable=[*confinement.writable, talk])
    view = view_for(program, own, [*inside_needs(), folder, tool.resolve().parent.parent])
    network: dict[str, object] = {
        "allowedDomains": [],
        "deniedDomains": [],
        "allowLocalBinding": is_all_direct,
        "allowUnixSockets": [path for path, access in view.changes() if access == Access.WRITE],
    }
    listeners = []
    if confinement.domains:
        listeners.append(stack.enter_context(socket.create_server(("127.0.0.1", 0))))
        network["httpProxyPort"] = listeners[0].getsockname()[1]
    settings = folder / "settings.json"
    settings.write_text(json.dumps({"network": network, "filesystem": _file_rules(view)}))
    argv = [str(tool), "--settings", str(settings), "--", *inside_command(), *map(str, files)]
    outer_env = {"PATH": search_path(), "HOME": str(folder), "TMPDIR": str(folder)}
    # srt puts placeholder files in a working directory that is writable.
    outer = program._replace(argv=argv, cwd=folder, env=outer_env, confinement=None)
    return Launch(outer, Channel(orders, reports), listeners=listeners)


def _fifo(path: Path, stack: ExitStack) -> int:
    os.mkfifo(path, 0o600)
    descriptor = os.open(path, os.O_RDWR | os.O_NONBLOCK)
    stack.callback(os.close, descriptor)
    return descriptor


def _file_rules(view: View) -> dict[str, list[str]]:
    rules: dict[str, list[str]] = {
        key: [] for key in ("denyRead", "allowRead", "allowWrite", "denyWrite")
    }
    for path, access in view.changes():
        around = view.access(parent_of(path))
        if _WILDCARDS.intersection(path):
            cause = f"srt would read the path {path} as a pattern"
            raise SandboxError(cause, "use a path without any of * ? [ ]")
        if access < Access.READ <= around:
            rules["denyRead"].append(path)
        if around < Access.READ <= access:
            rules["allowRead"].append(path)
        if access < Access.WRITE <= around:
            rules["denyWrite"].append(path)
        if access == Access.WRITE:
            if closed := next((p for p in rules["denyWrite"] if path.startswith(f"{p}/")), None):
                cause = f"srt cannot make {path} writable inside {closed}, which is not"
                raise SandboxError(cause, "move it, or take it out of `sandbox.write`")
            rules["allowWrite"].append(path)
    return rules
