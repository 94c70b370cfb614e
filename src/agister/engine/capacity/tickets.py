"""The files by which the runs of a home see each other's turns.

`queue/<id>.ticket` exists while a turn waits or runs, and its runner has it locked. Ids sort by
arrival. Each line is the whole ticket, and the last one counts.
"""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import msgspec
import psutil

from agister.common.home import state_folder
from agister.common.locks import try_lock

_FOLDER, _SUFFIX = "queue", ".ticket"
_SILENT_SECONDS = 10.0  # after that a waiting runner counts as suspended, as by Ctrl-Z


class Ticket(msgspec.Struct, frozen=True, kw_only=True):
    id: str
    run_id: str
    pid: int | None = None  # its runner's
    step: str
    names: list[str]  # of its runtime, that runtime's adapter, and its agent
    within: list[str] = []  # the turns whose agents started its run, each as `turn`
    capacity: dict[str, int] = {}  # the limits on its names
    usd_per_day: float | None = None
    expected_usd: float = 0.0  # zero for an agent that reports no cost
    most_usd: float | None = None  # what its other budgets allow
    is_live: bool = False
    reserved_usd: float = 0.0

    @property
    def arrived(self) -> float:
        """Return when it joined the queue, in seconds since 1970."""
        return int(self.id.partition("-")[0]) / 1e9

    @property
    def turn(self) -> str:
        return f"{self.run_id}/{self.step}"

    def is_suspended(self) -> bool:
        with suppress(psutil.Error):
            return bool(self.pid) and psutil.Process(self.pid).status() == psutil.STATUS_STOPPED
        return False


class Tickets(NamedTuple):
    """A home's tickets, each list in the order of arrival."""

    owned: list[Ticket]  # less those that wait in a suspended runner
    orphaned: list[Ticket]  # their runner died


def new_id() -> str:
    return f"{time.time_ns():020}-{os.urandom(4).hex()}"


def path_of(home: Path, ticket_id: str) -> Path:
    return home / _FOLDER / f"{ticket_id}{_SUFFIX}"


class OwnTicket:
    """A ticket that this process has locked. Its methods raise OSError."""

    def __init__(self, home: Path, ticket: Ticket) -> None:
        self._path = path_of(home, ticket.id)
        # Made under another name, so that nobody finds it unlocked and takes it for an orphan.
        hidden = state_folder(home, _FOLDER) / f".{ticket.id}"
        self._file = hidden.open("xb")
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX)
            self.write(ticket)
            hidden.rename(self._path)
        except OSError:
            hidden.unlink(missing_ok=True)
            self._file.close()
            raise

    def write(self, ticket: Ticket) -> None:
        self._file.write(msgspec.json.encode(ticket) + b"\n")
        self._file.flush()
        self.ticket = ticket

    def touch(self) -> None:
        """Show that the runner is not suspended. Raises if someone has deleted the ticket."""
        os.utime(self._path)

    def close(self) -> None:
        with suppress(OSError), self._file:
            self._path.unlink()


def read_tickets(home: Path) -> Tickets:
    found = Tickets([], [])
    for path in sorted((home / _FOLDER).glob(f"*{_SUFFIX}")):
        with suppress(FileNotFoundError, IndexError, msgspec.DecodeError), path.open("rb") as file:
            is_orphan = try_lock(file.fileno(), exclusive=False)
            ticket = msgspec.json.decode(file.read().split(b"\n")[-2], type=Ticket)
            status = os.fstat(file.fileno())
            if not status.st_nlink:  # its turn has just ended
                continue
            if is_orphan:
                found.orphaned.append(ticket)
            elif ticket.is_live or time.time() - status.st_mtime < _SILENT_SECONDS:
                found.owned.append(ticket)
    return found


@contextmanager
def sole_right_to_start(home: Path) -> Iterator[bool]:
    """Try for the lock under which a ticket becomes live. Yields whether it was taken."""
    with (state_folder(home, _FOLDER) / "lock").open("ab") as file:
        yield try_lock(file.fileno(), exclusive=True)
