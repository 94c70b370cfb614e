"""What a program in a sandbox may reach."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple


class Confinement(NamedTuple):
    """The whole file system is readable and none of it writable, but for what is listed here.

    Where listed paths lie inside one another, the innermost decides. A missing one is passed over.
    """

    temp: Path  # the program's own folder, which is writable and is its TMPDIR
    hidden: Sequence[Path] = ()
    readable: Sequence[Path] = ()
    writable: Sequence[Path] = ()
    # `host`, `host:port`, `*.host` or `*`. With none, the program has no network at all.
    domains: Sequence[str] = ()
    memory: int | None = None  # bytes
    pids: int | None = None
    on_refused_host: Callable[[str, int], None] | None = None  # called on the event loop
