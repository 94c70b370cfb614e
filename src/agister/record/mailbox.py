"""Control messages for a live run: the sender writes a file, and wakes the run through a FIFO."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from agister.common.files import write_atomically
from agister.record.request import A2aCall

# A verb of its own, so that an older runner refuses the message and does not ignore its aim.
AIMED = "aimed"


class Aim(msgspec.Struct, frozen=True):
    """A target that only the runner can resolve, since it may be gone when the message arrives."""

    verb: str  # message, hold or release
    scope: str | None = None  # thought, member or council
    thought_id: str | None = None
    intercept_id: str | None = None


class ControlMessage(msgspec.Struct, frozen=True):
    verb: str  # a ControlVerb or AIMED, unless a later version sent it
    step: str | None = None
    text: str | None = None
    id: str = msgspec.field(default_factory=lambda: f"{time.time_ns()}-{os.urandom(3).hex()}")
    exact: bool = False  # `step` is the key of the one approval that this may answer
    edited_args: Any = None
    aim: Aim | None = None
    a2a: A2aCall | None = None


def post(scratch: Path, message: ControlMessage) -> None:
    """Send a message to the run with that scratch folder. Raises OSError if it has ended."""
    write_atomically(scratch / f"{message.id}.order", msgspec.json.encode(message))
    with suppress(FileNotFoundError):  # a run with no FIFO yet collects its messages anyway
        bell = os.open(scratch / "bell", os.O_WRONLY | os.O_NONBLOCK)
        try:
            os.write(bell, b"!")
        finally:
            os.close(bell)


def waiting_ids(scratch: Path) -> list[str]:
    """Return the ids of the messages that the run has not collected yet."""
    return [path.stem for path in scratch.glob("*.order")]


def waiting_cancel(scratch: Path) -> ControlMessage | None:
    """Return a cancel that the run has not collected yet, and leave it there."""
    for path in scratch.glob("*.order"):
        with suppress(OSError, msgspec.DecodeError):
            message = msgspec.json.decode(path.read_bytes(), type=ControlMessage)
            if message.verb == "cancel":
                return message
    return None


class Mailbox:
    """The run's end. `bell` is a FIFO that becomes readable when a message is posted."""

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
