"""The kernel lock on a run's log. Its runner owns it; an export shares it, and keeps others out."""

import os
from pathlib import Path

from agister.common.locks import try_lock
from agister.record.log.codec import EVENTS


class LogLock:
    def __init__(self, folder: Path) -> None:
        """Open the log without locking it yet. Raises OSError."""
        self._descriptor = os.open(folder / EVENTS, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)

    def try_take(self, *, exclusive: bool) -> bool:
        return try_lock(self._descriptor, exclusive=exclusive)

    def close(self) -> None:
        if self._descriptor >= 0:
            os.close(self._descriptor)
            self._descriptor = -1
