"""Find and end the processes of a run, wherever they moved.

Agent CLIs start tools in new sessions, and tools detach. So every child carries a mark in its
environment, which its descendants inherit. The mark's name holds the run's id, so the children of
a run started by an agent carry the marks of both runs. On Linux a stamp backs the mark up.
"""

import os
import signal
import time
from contextlib import suppress
from typing import NamedTuple

import psutil

from agister.supervisor.stamps import is_stamped

_TERM_GRACE = 0.5
_KILL_GRACE = 2.0


def mark_name(run_id: str) -> str:
    return "AGISTER_OWNER_" + run_id.replace("-", "_")


class Family(NamedTuple):
    """One child and what it started, or with no `mark` every process of the run."""

    run_id: str
    mark: int | None = None
    session: int | None = None

    def members(self) -> list[psutil.Process]:
        followers: dict[int, list[psutil.Process]] = {}  # by parent, and by session leader
        found = []
        for pid in set(psutil.pids()) - {os.getpid()}:
            with suppress(psutil.Error, OSError):
                process = psutil.Process(pid)
                if process.status() == psutil.STATUS_ZOMBIE:
                    continue
                if self._claims(process):
                    found.append(process)
                else:
                    for leader in {process.ppid(), os.getsid(pid)}:
                        followers.setdefault(leader, []).append(process)
        for process in found:  # grows, to take in those that cleared their environment
            found += followers.pop(process.pid, [])
        return list(dict.fromkeys(found))

    def _claims(self, process: psutil.Process) -> bool:
        if self.session is not None and os.getsid(process.pid) == self.session:
            return True
        if is_stamped(process.pid, self.run_id, self.mark):
            return True
        try:
            mark = process.environ().get(mark_name(self.run_id))
        except psutil.AccessDenied:
            return False
        return mark is not None and (self.mark is None or mark == str(self.mark))

    def end(self, known: list[psutil.Process] | None = None) -> list[int]:
        """End them all, and return the ids of any that would not end."""
        started = time.monotonic()
        alive = known or []
        warned: set[psutil.Process] = set()
        while alive := list({*filter(_lives, alive), *self.members()}):
            waited = time.monotonic() - started
            if waited > _TERM_GRACE + _KILL_GRACE:
                break
            for process in alive:
                with suppress(psutil.Error):  # psutil refuses a pid that was reused
                    if waited > _TERM_GRACE:
                        process.send_signal(signal.SIGKILL)
                    elif process not in warned:
                        process.send_signal(signal.SIGTERM)
            warned.update(alive)
            time.sleep(0.02)
        return sorted(process.pid for process in alive)


def _lives(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
