"""Start a sandbox with bubblewrap."""

import os
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from itertools import count
from pathlib import Path

from agister.supervisor.confinement import Confinement
from agister.supervisor.process import Program
from agister.supervisor.sandbox.channel import (
    Channel,
    Launch,
    encode_request,
    inside_command,
    inside_needs,
    module_command,
)
from agister.supervisor.sandbox.domains import Domains
from agister.supervisor.sandbox.environment import environment
from agister.supervisor.sandbox.usage import task_ceiling
from agister.supervisor.sandbox.view import Access, View, parent_of, view_for

_FIRST_PROXY_PORT = 31280  # in the sandbox's own network, and below the ports that Linux hands out
_ISOLATION = (
    *("--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-net", "--unshare-uts"),
    *("--unshare-cgroup-try", "--cap-drop", "ALL", "--new-session", "--die-with-parent"),
    *("--as-pid-1", "--chdir", "/"),
)
# Root also owns the kernel's settings, and could mount them afresh in a user namespace.
_FOR_ROOT = ("--ro-bind", "/proc/sys", "/proc/sys", "--disable-userns")


def launch(tool: Path, program: Program, confinement: Confinement, stack: ExitStack) -> Launch:
    ports, proxy = Domains(confinement.domains).loopback_ports(), None
    if confinement.domains:
        ports.append(next(port for port in count(_FIRST_PROXY_PORT) if port not in ports))
        proxy = f"http://127.0.0.1:{ports[-1]}"
    env = environment(program.env, confinement, proxy)
    view = view_for(program, confinement, inside_needs())
    view.hide(_host_sockets())
    # The way to a path in /tmp is read-only, so that a write beside it fails rather than vanishes.
    for path in [*view.rules, *view.links]:
        top = "/".join(path.split("/")[:3])
        if top != path and view.access(top) == Access.PRIVATE:
            view.rules[top] = Access.HIDDEN
    is_watched = confinement.memory or confinement.pids
    watched = ["/proc", *_folders_in_memory(view)] if is_watched else []
    request = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    request.write(encode_request(program, env, ports, task_ceiling(confinement.pids), watched))
    request.seek(0)
    ours, theirs = map(stack.enter_context, socket.socketpair())
    ours.setblocking(False)
    passed = [request.fileno(), theirs.fileno(), theirs.fileno()]
    if ports:  # a second Python is too slow for a program without network
        passed.append(_start_tap(theirs, stack))
    options = [*_ISOLATION, *_mounts(view), *(_FOR_ROOT if os.geteuid() == 0 else ())]
    argv = [str(tool), *options, "--", *inside_command(), *map(str, passed)]
    outer = program._replace(argv=argv, cwd=Path("/"), env={}, confinement=None)
    return Launch(outer, Channel(ours.fileno(), ours), passed, mounted=list(view.rules))


def _start_tap(reports: socket.socket, stack: ExitStack) -> int:
    """Start `tap.py`, and return the descriptor by which `inside.py` reaches it."""
    of_inside, of_tap = map(stack.enter_context, socket.socketpair())
    with of_tap:
        passed = of_tap.fileno(), reports.fileno()
        argv, null = [*module_command("tap"), *map(str, passed)], subprocess.DEVNULL
        tap = subprocess.Popen(
            argv, stdin=null, stdout=null, stderr=null, cwd="/", env={}, pass_fds=passed
        )
    stack.enter_context(tap)
    stack.callback(tap.kill)
    return of_inside.fileno()


def _host_sockets() -> Iterator[Path]:
    """List the Unix sockets that are bound to a path. A read-only mount does not close them."""
    rows = (row.split(None, 7) for row in Path("/proc/net/unix").read_bytes().split(b"\n"))
    for name in {row[7] for row in rows if len(row) == 8 and row[7].startswith(b"/")}:
        with suppress(OSError):
            if (path := Path(os.fsdecode(name))).is_socket():
                yield path


def _folders_in_memory(view: View) -> list[str]:
    """List the sandbox's own file systems that the program can fill."""
    own = [path for path, access in view.changes() if _is_discarded(path, access)]
    return ["/dev", *filter(os.path.isdir, own)]


def _is_discarded(path: str, access: int) -> bool:
    return access == Access.THROWAWAY or (
        access == Access.PRIVATE and path == os.path.realpath("/tmp")
    )


def _mounts(view: View) -> Iterator[str]:
    (_, of_root), *changes = view.changes()
    yield from ("--bind" if of_root == Access.WRITE else "--ro-bind", "/", "/")
    for folder in _folders_to_pin(view):
        yield from ("--ro-bind", folder, folder)
    yield from ("--dev", "/dev", "--proc", "/proc")
    emptied = []
    for path, access in changes:
        if access >= Access.READ:
            yield from ("--bind" if access == Access.WRITE else "--ro-bind", path, path)
        elif Path(path).is_dir():
            yield from ("--tmpfs", path)
            if not _is_discarded(path, access):
                emptied.append(path)
        else:
            yield from ("--ro-bind", os.devnull, path)
    for link, target in view.links.items():
        if view.access(link) < Access.READ:
            yield from ("--symlink", target, link)
    for path in emptied:
        yield from ("--remount-ro", path)


def _folders_to_pin(view: View) -> list[str]:
    """List the writable folders above a protected path: renaming one would let it be replaced.

    Linux renames no mount point, even one that a later mount covers. Being covered, these mounts
    do not split the writable folder into several file systems.
    """
    folders, mounts = set(), dict(view.changes())
    for path, access in mounts.items():
        folder = parent_of(path)
        while access < Access.WRITE and folder not in mounts:
            if view.access(folder) == Access.WRITE:
                folders.add(folder)
            folder = parent_of(folder)
    return sorted(folders)
