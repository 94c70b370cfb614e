"""What the goals of one worker share: its options, its money and the order to stop."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from agister.delivery.goals.model import Goal
from agister.delivery.goals.store import Goals

POLL = 0.1  # seconds between looks at what other processes may have written
_NOTHING = 1e-6  # dollars


class Halt(Exception):
    """Leave the goal as it is: it was cancelled, paused or declined, or the worker is stopping."""


class SharedBudget:
    """The limits of all live runs, and what is spent, never add up to more than the cap."""

    def __init__(self, cap: float | None) -> None:
        self.cap = cap
        self.spent = 0.0
        self.users = 1
        self.ran_out = False
        self._shares: list[float] = []
        self._changed = threading.Condition()

    @contextmanager
    def share(self, check: Callable[[], object]) -> Iterator[float | None]:
        if self.cap is None:
            yield None
            return
        with self._changed:
            while (free := self.cap - self.spent - sum(self._shares)) < _NOTHING:
                if not self._shares:
                    self.ran_out = True
                    raise Halt
                self._changed.wait(POLL)
                check()
            share = free / max(1, self.users - len(self._shares))
            self._shares.append(share)
        try:
            yield share
        finally:
            with self._changed:
                self._shares.remove(share)
                self._changed.notify_all()

    def charge(self, usd: float) -> None:
        with self._changed:
            self.spent += usd


@dataclass
class WorkerState:
    goals: Goals
    say: Callable[[str], None]
    purse: SharedBudget = field(default_factory=lambda: SharedBudget(None))
    auto_accept: bool = False
    verify_only: bool = False
    # Held from a rebase to its merge, or each merge would void the others' paid verdicts.
    landing: threading.Lock = field(default_factory=threading.Lock)
    stopping: bool = False  # a plain flag, since a signal handler sets it


class LockedGoal:
    """A goal in one status of one round. Nothing is written once it has left either."""

    def __init__(self, shift: WorkerState, goal: Goal) -> None:
        self.shift = shift
        self.goal = goal
        self._place = (goal.status, len(goal.rounds))

    def say(self, text: str) -> None:
        self.shift.say(f"{self.goal.goal_id}  {text}")

    def _has_left(self, goal: Goal) -> bool:
        return (goal.status, len(goal.rounds)) != self._place

    def must_end_run(self) -> bool:
        return self.shift.stopping or self._has_left(self.shift.goals.read(self.goal.goal_id))

    def check(self) -> None:
        """Raises Halt unless something new may start."""
        self.goal = self.shift.goals.read(self.goal.goal_id)
        if self.shift.stopping or self.goal.paused or self._has_left(self.goal):
            raise Halt

    @contextmanager
    def change(self) -> Iterator[Goal]:
        with self.shift.goals.change(self.goal.goal_id) as goal:
            if self._has_left(goal):
                raise Halt
            known = len(goal.history)
            yield goal
        self.goal = goal
        for step in goal.history[known:]:
            self.say(f"{step.status}, round {step.round}" + (f": {step.note}" if step.note else ""))
