"""Turn a confinement into the options of bubblewrap."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from agister.supervisor.confinement import Confinement
from agister.supervisor.process import Program
from agister.supervisor.sandbox.channel import inside_needs
from agister.supervisor.sandbox.view import Access, View, parent_of

_PRIVATE = (Path("/tmp"), Path("/run"), Path("/var/run"))
_NIXOS_PROGRAMS = Path("/run/current-system")
# Root owns these, so it needs no capability to read them.
_ROOT_SECRETS = ("shadow", "shadow-", "gshadow", "gshadow-", "ssl/private")
_ISOLATION = (
    *("--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-net", "--unshare-uts"),
    *("--unshare-cgroup-try", "--cap-drop", "ALL", "--new-session", "--die-with-parent"),
    *("--as-pid-1", "--chdir", "/"),
)
# Root also owns the kernel's settings, and could mount them afresh in a user namespace.
_FOR_ROOT = ("--ro-bind", "/proc/sys", "/proc/sys", "--disable-userns")


def host_sockets() -> list[Path]:
    """List the Unix sockets that are bound to a path. A read-only mount does not close them."""
    with suppress(OSError):
        rows = (row.split(None, 7) for row in Path("/proc/net/unix").read_bytes().split(b"\n"))
        names = {row[7] for row in rows if len(row) == 8 and row[7].startswith(b"/")}
        return [Path(os.fsdecode(name)) for name in sorted(names)]
    return []


def view_for(program: Program, confinement: Confinement) -> View:
    view = View(confinement, _PRIVATE)
    view.reveal(inside_needs(), Access.HIDDEN)
    on_path = [Path(each) for each in os.get_exec_path(program.env) if each.startswith("/")]
    view.reveal([program.cwd, _NIXOS_PROGRAMS, *on_path], Access.PRIVATE)
    view.hide(each for each in host_sockets() if _is_socket(each))
    if os.geteuid() == 0:
        view.hide(Path("/etc", name) for name in _ROOT_SECRETS)
        view.hide(Path("/etc/ssh").glob("*_key"))
    # The way to a path in /tmp is read-only, so that a write beside it fails rather than vanishes.
    for path in [*view.rules, *view.links]:
        top = "/".join(path.split("/")[:3])
        if top != path and view.access(top) == Access.PRIVATE:
            view.rules[top] = Access.HIDDEN
    return view


def options(view: View) -> list[str]:
    return [*_ISOLATION, *_mounts(view), *(_FOR_ROOT if os.geteuid() == 0 else ())]


def folders_in_memory(view: View) -> list[str]:
    """List the sandbox's own file systems that the program can fill."""
    own = [path for path, access in view.changes() if _is_discarded(path, access)]
    return ["/dev", *filter(os.path.isdir, own)]


def _is_discarded(path: str, access: Access) -> bool:
    return access == Access.THROWAWAY or (
        access == Access.PRIVATE and path == os.path.realpath("/tmp")
    )


def _is_socket(path: Path) -> bool:
    with suppress(OSError):
        return path.is_socket()
    return False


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
