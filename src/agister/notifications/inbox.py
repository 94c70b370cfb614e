"""The notifications of one home, in one file that every server of that home shares."""

import fcntl
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import UNSET, Struct, UnsetType

from agister.common.files import digest, hex_of, stamp_of, write_atomically
from agister.common.home import state_folder

FOLDER = "notifications"
FILE = "inbox-1.json"  # a new layout takes a new name, so that versions can share a home
MAX_KEPT = 500
MAX_TEXT = 1_000
RunEventType = Literal["run.completed", "run.failed", "run.interrupted", "run.lost", "run.waiting"]
GoalEventType = Literal["goal.waiting", "goal.done", "goal.failed", "goal.cancelled"]


class Notification(Struct, kw_only=True):
    id: str
    type: str  # a RunEventType, a GoalEventType, or webhook.failed
    time: str
    run_id: str  # for a goal its latest run, or empty; earlier releases need a text
    workflow: str
    label: str | None = None
    step: str | None = None
    message: str | None = None
    read: bool = False
    goal_id: str | UnsetType = UNSET


class Delivery(Struct, kw_only=True):
    id: str
    hook: str  # not the URL, which may hold a secret
    about: Notification
    attempts: int = 0
    due: float = 0  # Unix time


class State(Struct, kw_only=True):
    schema: Literal["agister.inbox/v1"] = "agister.inbox/v1"
    notifications: list[Notification] = []  # oldest first
    deliveries: list[Delivery] = []
    horizon: str | None = None  # runs with lower ids are not looked at; null before the first poll
    watching: dict[str, int] = {}  # each live run, and the last of its events that was notified
    settled: list[str] = []  # ended runs that the horizon does not cover
    goals: dict[str, str] | UnsetType = UNSET  # the id of each goal's last notification

    @property
    def unread(self) -> int:
        return sum(not each.read for each in self.notifications)

    def newest_first(self, *, only_unread: bool) -> list[Notification]:
        return [each for each in reversed(self.notifications) if not (only_unread and each.read)]


def id_of(*parts: object) -> str:
    return hex_of(digest(" ".join(map(str, parts))))[:24]


def warn(message: str) -> None:
    logging.getLogger("agister").warning("agister: %s", message)


class Inbox:
    def __init__(self, home: Path) -> None:
        self._home = home
        self._path = home / FOLDER / FILE

    def read(self) -> State:
        """Return the state, which must not be changed: it is cached until the file changes."""
        return _cached(self._path, stamp_of(self._path))

    @contextmanager
    def changing(self) -> Iterator[State]:
        """Yield the state under a lock, and save all of the change or none. Raises OSError."""
        with (state_folder(self._home, FOLDER) / "lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            state = self._load()
            before = msgspec.json.encode(state)
            yield state
            del state.notifications[:-MAX_KEPT]
            if (after := msgspec.json.encode(state)) != before:
                write_atomically(self._path, after + b"\n", sync=True)

    def _load(self) -> State:
        try:
            return msgspec.json.decode(self._path.read_bytes(), type=State)
        except FileNotFoundError:
            return State()
        except (msgspec.DecodeError, ValueError, RecursionError) as error:
            moved = self._path.replace(self._path.with_suffix(".damaged"))
            warn(f"the inbox is damaged ({error}), so it starts empty; the old one is {moved}")
            return State()


@lru_cache(1)
def _cached(path: Path, _stamp: object) -> State:
    try:
        return msgspec.json.decode(path.read_bytes(), type=State)
    except (OSError, msgspec.DecodeError, ValueError, RecursionError):
        return State()
