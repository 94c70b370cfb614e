"""What a program in a sandbox may reach."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

Resource = Literal["memory", "pids"]


class SandboxError(OSError):
    """The sandbox failed, and not the program in it."""

    def __init__(self, cause: str, fix: str) -> None:
        super().__init__(f"{cause}; {fix}")
        self.cause, self.fix = cause, fix


class Confinement(NamedTuple):
    """The whole file system is readable and none of it writable, but for what is listed here.

    Where listed paths lie inside one another, the innermost decides. A missing one is passed over.
    A path in several lists gets the most access. /tmp and /run are the sandbox's own: of the
    host's they show only what is listed, the working directory and the folders on PATH.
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
    # Hidden too, but bubblewrap lets the program write there, and then discards what it wrote.
    throwaway: Sequence[Path] = ()
