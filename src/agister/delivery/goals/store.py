"""The goals of one home. `goals/<id>/` holds `goal.json`, and the files that are locked."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from agister.common.advice import agister_command
from agister.common.errors import AgisterError, reason
from agister.common.exit_codes import EXIT_USAGE
from agister.common.files import stamp_of, sync_folder, write_atomically
from agister.common.home import state_folder
from agister.common.locks import is_owned, locked_file, opened_lock, try_lock
from agister.common.text import listing
from agister.delivery.goals.model import SCHEMA, STATUSES, Goal, SeenChecks
from agister.record.redact import redacted

_GOAL_ID = re.compile(r"[0-9a-f]{8}")
_FILE = "goal.json"
_CHECKS = "checks.json"


class NoSuchGoal(AgisterError):
    category, field = "not_found", "goal_id"


class UnreadableGoal(AgisterError):
    category, field, exit_code = "conflict", "goal_id", EXIT_USAGE


class Unreadable(msgspec.Struct, frozen=True):
    goal_id: str
    status: str  # damaged or newer
    problem: str


class _SchemaField(msgspec.Struct):
    schema: str


class GoalStore:
    def __init__(self, home: Path) -> None:
        self.home = home

    def folder(self, goal_id: str) -> Path:
        return self.home / "goals" / goal_id

    def ids(self) -> list[str]:
        names = (path.parent.name for path in (self.home / "goals").glob(f"*/{_FILE}"))
        return sorted(filter(_GOAL_ID.fullmatch, names))

    def find(self, name: str) -> str:
        """Return the id that `name` means: itself, a unique part of it, or `last`."""
        if name == "last":
            matches = [goal.goal_id for goal in self.readable()[-1:]]
        else:
            matches = [goal_id for goal_id in self.ids() if name and name in goal_id]
        if len(matches) > 1:
            cause = f"{name!r} fits several goals ({listing(matches, 3)})"
            raise NoSuchGoal(cause, "give more of the id")
        if not matches:
            listing_all = agister_command("goals", "list", "--all")
            raise NoSuchGoal(f"there is no goal {name!r}", f"`{listing_all}` shows them")
        return matches[0]

    def read(self, goal_id: str) -> Goal:
        goal = self._load(goal_id)
        if isinstance(goal, Unreadable):
            raise UnreadableGoal(goal.problem)
        return goal

    def stamp(self, goal_id: str) -> object:
        """Return a value that changes whenever the goal does."""
        return stamp_of(self.folder(goal_id) / _FILE)

    def all(self) -> list[Goal | Unreadable]:
        """List the goals oldest first, after any that cannot be read."""
        goals = map(self._load, self.ids())
        return sorted(goals, key=lambda goal: goal.created if isinstance(goal, Goal) else "")

    def readable(self) -> list[Goal]:
        return [goal for goal in self.all() if isinstance(goal, Goal)]

    def _load(self, goal_id: str) -> Goal | Unreadable:
        path = self.folder(goal_id) / _FILE
        try:
            data = path.read_bytes()
            if (schema := msgspec.json.decode(data, type=_SchemaField).schema) != SCHEMA:
                problem = f"goal {goal_id} is stored as {schema!r}; upgrade Agister to read it"
                return Unreadable(goal_id, "newer", problem)
            goal = msgspec.json.decode(data, type=Goal)
            if goal.goal_id == goal_id and goal.status in STATUSES:
                return goal
            why = "its id or status is wrong"
        except OSError as error:
            why = reason(error)
        except (ValueError, msgspec.DecodeError) as error:
            why = str(error)
        problem = f"{path} is damaged ({why}); restore it, or delete its folder"
        return Unreadable(goal_id, "damaged", problem)

    def new_id(self) -> str:
        goals = state_folder(self.home, "goals")
        while (goals / (goal_id := os.urandom(4).hex())).exists():
            pass
        return goal_id

    def create(self, goal: Goal) -> None:
        self.folder(goal.goal_id).mkdir(mode=0o700, exist_ok=True)  # a kill may have left it
        self._write(goal)
        sync_folder(self.home / "goals")

    def _write(self, goal: Goal) -> None:
        folder = self.folder(goal.goal_id)
        data = msgspec.json.format(msgspec.json.encode(goal), indent=2)
        write_atomically(folder / _FILE, data + b"\n", sync=True)
        sync_folder(folder)

    def keep_checks(self, goal_id: str, seen: SeenChecks) -> None:
        """Store them beside the goal, since a look that finds no news must not change it."""
        write_atomically(self.folder(goal_id) / _CHECKS, msgspec.json.encode(redacted(seen)))

    def checks(self, goal_id: str) -> SeenChecks | None:
        try:
            data = (self.folder(goal_id) / _CHECKS).read_bytes()
            return msgspec.json.decode(data, type=SeenChecks)
        except (OSError, ValueError):  # the next look writes it anew
            return None

    @contextmanager
    def change(self, goal_id: str) -> Iterator[Goal]:
        """Read, modify and write under the goal's lock. An exception writes nothing."""
        with locked_file(self.folder(goal_id) / "lock"):
            goal = self.read(goal_id)
            before = msgspec.json.encode(goal)
            yield goal
            if msgspec.json.encode(goal) != before:
                self._write(goal)

    @contextmanager
    def claim(self, goal_id: str) -> Iterator[bool]:
        """Try to reserve the goal for the caller alone, and yield whether that worked."""
        path = self.folder(goal_id) / "claim"
        with opened_lock(path) as descriptor:
            while not (is_mine := try_lock(descriptor, exclusive=True)) and not is_owned(path):
                time.sleep(0.005)  # someone is only asking whether it is claimed
            yield is_mine

    def is_claimed(self, goal_id: str) -> bool:
        return is_owned(self.folder(goal_id) / "claim")

    @contextmanager
    def adding(self) -> Iterator[None]:
        """Hold the lock under which a new goal takes its issue and the name of its branch."""
        with locked_file(self.home / "goals" / "adding"):
            yield

    @contextmanager
    def merging(self) -> Iterator[None]:
        """Hold the lock that allows one merge at a time. Take it before a goal's own lock."""
        with locked_file(self.home / "goals" / "merging"):
            yield
