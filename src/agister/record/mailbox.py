"""Orders for a live run, from any process: a file in its inbox, and a ring on its bell."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from agister.common.files import write_atomically


class ControlMessage(msgspec.Struct, frozen=True):
    verb: str  # a ControlVerb, unless a later version sent it
    step: str | None = None
    text: str | None = None
    id: str = msgspec.field(default_factory=lambda: f"{time.time_ns()}-{os.urandom(3).hex()}")


def post(scratch: Path, order: ControlMessage) -> None:
    """Raises OSError if the run has ended."""
    write_atomically(scratch / f"{order.id}.order", msgspec.json.encode(order))
    with suppress(FileNotFoundError):  # a run that is only starting looks in its inbox anyway
        bell = os.open(scratch / "bell", os.O_WRONLY | os.O_NONBLOCK)
        try:
            os.write(bell, b"!")
        finally:
            os.close(bell)


def waiting_cancel(scratch: Path) -> ControlMessage | None:
    """A cancel that the run has not collected yet. It stays in the inbox."""
    for path in scratch.glob("*.order"):
        with suppress(OSError, msgspec.DecodeError):
            if (
                order := msgspec.json.decode(path.read_bytes(), type=ControlMessage)
            ).verb == "cancel":
                return order
    return None


class Mailbox:
    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        os.mkfifo(scratch / "new-bell", 0o600)
        self.bell = os.open(scratch / "new-bell", os.O_RDWR | os.O_NONBLOCK)
        (scratch / "new-bell").rename(scratch / "bell")

    def collect(self) -> Iterator[ControlMessage]:
        with suppress(BlockingIOError):
            os.read(self.bell, 65536)
        for path in sorted(self._scratch.glob("*.order")):
            data = path.read_bytes()
            path.unlink()
            with suppress(msgspec.DecodeError):
                yield msgspec.json.decode(data, type=ControlMessage)

    def close(self) -> None:
        os.close(self.bell)
