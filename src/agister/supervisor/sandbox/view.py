"""Work out what a confined program sees of the file system, in paths without symlinks."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path

from agister.supervisor.confinement import Confinement
from agister.supervisor.process import Program

# On macOS, /var/run holds the sockets of system services that every program uses.
_PRIVATE = [
    Path(p) for p in (("/tmp", "/run", "/var/run") if sys.platform == "linux" else ["/tmp"])
]
_NIXOS_PROGRAMS = Path("/run/current-system")
# Root owns these, so it needs no capability to read them.
_ROOT_SECRETS = ("shadow", "shadow-", "gshadow", "gshadow-", "ssl/private")
_MAX_LINKS = 40  # as in Linux


class Access:
    """The levels of access, which compare as numbers."""

    PRIVATE = 0  # the sandbox has an empty folder of its own there
    THROWAWAY = 1
    HIDDEN = 2
    READ = 3
    WRITE = 4


def _resolve(path: Path) -> tuple[str | None, dict[str, str]]:
    """Return the real path, or None if it is missing, and the symlinks that lead there."""
    real, rest, links = "", str(path.absolute()).split("/")[::-1], {}
    followed = 0
    while rest and followed <= _MAX_LINKS:
        name = rest.pop()
        if name == "..":
            real = real.rpartition("/")[0]
        elif name not in ("", "."):
            step = f"{real}/{name}"
            try:
                target = links[step] = os.readlink(step)  # noqa: PTH115
            except OSError:
                real = step
            else:
                followed += 1
                rest += target.split("/")[::-1]
                real = "" if target.startswith("/") else real
    real = real or "/"
    return (real if not rest and os.access(real, os.F_OK) else None), links


def parent_of(path: str) -> str:
    return path.rpartition("/")[0] or "/"


class View:
    def __init__(self, confinement: Confinement, private: Iterable[Path] = ()) -> None:
        self.rules = {"/": Access.READ}
        self.links: dict[str, str] = {}  # on the way to what is visible; each with its target
        for paths, access in (
            (confinement.hidden, Access.HIDDEN),
            (confinement.throwaway, Access.THROWAWAY),
            (private, Access.PRIVATE),
        ):
            for path in paths:
                if real := _resolve(path)[0]:
                    self.rules[real] = access
        readable = [_resolve(path) for path in confinement.readable]
        writable = [_resolve(path) for path in (*confinement.writable, confinement.temp)]
        roots = tuple(f"{real}/" for real, _ in writable if real)
        doubtful = []
        for resolved, access in ((readable, Access.READ), (writable, Access.WRITE)):
            for real, links in resolved:
                if real and any(link.startswith(roots) for link in links):
                    doubtful.append((real, access))
                elif real:
                    self.rules[real] = access
                    self.links |= links
        # An earlier program may have made such a link, so it must not open what it points to.
        for real, access in doubtful:
            if access < self.access(real):
                self.rules[real] = access

    def access(self, real: str) -> int:
        while real not in self.rules:
            real = parent_of(real)
        return self.rules[real]

    def reveal(self, paths: Iterable[Path], up_to: int) -> None:
        """Make paths readable that have no rule of their own, and no more access than `up_to`."""
        for path in paths:
            real, links = _resolve(path)
            if real is None:
                continue
            if real not in self.rules and self.access(real) <= up_to:
                if any(self.access(link) == Access.WRITE for link in links):
                    continue
                self.rules[real] = Access.READ
            if self.access(real) >= Access.READ:
                self.links |= links

    def hide(self, paths: Iterable[Path]) -> None:
        """Hide those of the paths that are readable only as part of something wider."""
        for path in paths:
            real = _resolve(path)[0]
            if real and real not in self.rules and self.access(real) == Access.READ:
                self.rules[real] = Access.HIDDEN

    def changes(self) -> list[tuple[str, int]]:
        """List the rules that differ from what is around them, outermost first."""
        return [
            (path, access)
            for path, access in sorted(self.rules.items())
            if path == "/" or access != self.access(parent_of(path))
        ]


def view_for(program: Program, confinement: Confinement, needs: Iterable[Path]) -> View:
    """Add to a confinement what every sandbox hides, and `needs`, which the sandbox reads."""
    view = View(confinement, _PRIVATE)
    view.reveal(needs, Access.HIDDEN)
    on_path = [Path(each) for each in os.get_exec_path(program.env) if each.startswith("/")]
    view.reveal([program.cwd, _NIXOS_PROGRAMS, *on_path], Access.PRIVATE)
    if os.geteuid() == 0:
        view.hide(Path("/etc", name) for name in _ROOT_SECRETS)
        view.hide(Path("/etc/ssh").glob("*_key"))
    return view
