"""Find and end the processes of a run, wherever they moved.

Agent CLIs start tools in new sessions, and tools detach. So every child carries a mark in its
environment, which its descendants inherit. The mark's name holds the run's id, so the children of
a run started by an agent carry the marks of both runs. Linux also has `rlimit_mark`.
"""

import os
import signal
import time
from collections.abc import Collection
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from agister.common.processes import process_table
from agister.common.processes.rlimit_mark import is_child, marked_child

if TYPE_CHECKING:
    import psutil

_INTERRUPT_GRACE = 1.0
_TERM_GRACE = 0.5
_KILL_GRACE = 2.0


def mark_name(run_id: str) -> str:
    return "AGISTER_OWNER_" + run_id.replace("-", "_")


class ProcessTree(NamedTuple):
    """One child and what it started, or with no `mark` every process of the run."""

    run_id: str
    mark: int | None = None
    sessions: tuple[int, ...] = ()
    since: int = 0  # when the child started; no older process can be its descendant

    def pids(self) -> list[int]:
        followers: dict[int, list[int]] = {}  # by parent, and by session leader
        found = []
        for pid in process_table.other_pids(self.since):
            limit = marked_child(pid, self.run_id)
            if limit is not None and not is_child(limit, self.mark):
                continue  # another child's, of which a wide fan-out has many
            status = process_table.process_status(pid)
            if status is None or status.is_zombie:
                continue
            if limit is not None or status.session in self.sessions or self._has_marked(pid):
                found.append(pid)
            else:
                for leader in {status.parent, status.session}:
                    followers.setdefault(leader, []).append(pid)
        for pid in found:  # grows, to take in those that cleared their environment
            found += followers.pop(pid, [])
        return list(dict.fromkeys(found))

    def _has_marked(self, pid: int) -> bool:
        mark = process_table.variable_of(pid, mark_name(self.run_id))
        return mark is not None and (self.mark is None or mark == str(self.mark))

    def members(self) -> list["psutil.Process"]:
        """List the processes as handles, which never signal a later process with the same pid."""
        return [process for pid in self.pids() if (process := _handle(pid))]

    def end(self, known: list["psutil.Process"] | None = None) -> list[int]:
        """End them all, and return the ids of any that would not end."""
        started = time.monotonic()
        alive = known or []
        warned: set[psutil.Process] = set()
        while alive := list({*filter(_lives, alive), *self.members()}):
            waited = time.monotonic() - started
            if waited > _TERM_GRACE + _KILL_GRACE:
                break
            for process in alive:
                if waited > _TERM_GRACE:
                    _send(process, signal.SIGKILL)
                elif process not in warned:
                    _send(process, signal.SIGTERM)
            warned.update(alive)
            time.sleep(0.02)
        return sorted(process.pid for process in alive)


def interrupt(groups: Collection[int], members: list["psutil.Process"]) -> None:
    """Do to these process groups what Ctrl-C would, and give `members` a moment to tidy up."""
    for group in groups:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(group, signal.SIGINT)
    deadline = time.monotonic() + _INTERRUPT_GRACE
    while groups and any(map(_lives, members)) and time.monotonic() < deadline:
        time.sleep(0.02)


def group_exists(group: int) -> bool:
    try:
        os.killpg(group, 0)
    except (ProcessLookupError, PermissionError):
        return False
    return True


def is_running(pid: int) -> bool:
    status = process_table.process_status(pid)
    return status is not None and not status.is_zombie


def _handle(pid: int) -> "psutil.Process | None":
    import psutil

    with suppress(psutil.Error):
        return psutil.Process(pid)
    return None


def _send(process: "psutil.Process", number: int) -> None:
    import psutil

    with suppress(psutil.Error):
        process.send_signal(number)


def _lives(process: "psutil.Process") -> bool:
    return is_running(process.pid) and process.is_running()
