"""Where a run's forks are: `forks/<id>/<fork>/<checkout>` in the home."""

import fcntl
import os
import re
from contextlib import suppress
from pathlib import Path

from agister.common.home import state_folder
from agister.common.locks import FORKS_LOCK
from agister.common.threads import in_thread
from agister.engine.recorder import fork_stem
from agister.record.model import Record
from agister.settings.catalog import Settings


class ForkFolders:
    """A resume has the id of the first run, so that its forks and their sessions stay in place."""

    def __init__(self, home: Path, run_id: str) -> None:
        self.settings = Settings([])  # that say how a fork is prepared
        self.checkout_name: str | None = None  # in place of the worktree's
        self._home = home.resolve()
        self._id = run_id
        self._lock: int | None = None

    @property
    def _folder(self) -> Path:
        return self._home / "forks" / self._id

    def take_over(self, resumed: list[Record]) -> None:
        """Use the folder of the runs being resumed, which come oldest first."""
        paths = (Path(fork.path) for record in resumed for fork in record.forks)
        named = (path.parents[1].name for path in paths if len(path.parts) > 3)
        self._id = next(named, resumed[0].run_id)
        if self._folder.is_dir():
            self.lock()

    def root_of(self, name: str, worktree: Path) -> Path:
        """Return a fork's checkout. It has the worktree's own name, which some tools go by."""
        return self._folder / fork_stem(name) / (self.checkout_name or worktree.name or "checkout")

    def label_of(self, name: str) -> str:
        """Return the value of AGISTER_FORK, which can be part of a database's or a host's name."""
        return re.sub(r"[^a-z0-9_]", "-", f"{self._id[-6:]}-{fork_stem(name)}".lower())

    def lock(self) -> None:
        """Make the folder, and keep pruning away from it. Raises OSError."""
        while self._lock is None:
            state_folder(self._home, "forks")
            self._folder.mkdir(exist_ok=True)
            descriptor = os.open(self._folder / FORKS_LOCK, os.O_CREAT | os.O_RDWR, 0o600)
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            if os.fstat(descriptor).st_nlink:
                self._lock = descriptor
            else:  # it was pruned while this waited
                os.close(descriptor)

    def unlock(self) -> None:
        if self._lock is not None:
            os.close(self._lock)
            self._lock = None

    async def clear(self, *, keep_checkouts: bool) -> None:
        """Remove the folder, unless it has checkouts and those are to be kept."""
        if self._lock is None:
            return
        from agister.worktree.checkout.fork import remove_fork

        with suppress(OSError):  # pruning will get it
            if not (keep_checkouts and any(path.is_dir() for path in self._folder.iterdir())):
                await in_thread(lambda: remove_fork(self._folder))
