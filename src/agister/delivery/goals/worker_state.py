"""The state that one worker's goals share, and a goal as the worker holds it."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from agister.delivery.goals.config import settings_of
from agister.delivery.goals.model import Goal
from agister.delivery.goals.store import GoalStore
from agister.delivery.stop_signals import StopSignals
from agister.engine.launcher import InProcess, Launcher
from agister.record.store import Store

POLL = 0.1  # seconds between looks at what other processes may have written
_NOTHING = 1e-6  # dollars


class Halt(Exception):
    """Leave the goal as it is: it was cancelled, paused or declined, or the worker is stopping."""


class SharedBudget:
    """Shares a cost cap, so that spend and the limits of live runs never add up to more."""

    def __init__(self, cap: float | None) -> None:
        self.cap = cap
        self.spent = 0.0
        self.has_unknown_cost = False  # which `spent` lacks
        self.live_goals = 1
        self._idle_goals = 0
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
            share = free / max(1, self.live_goals - self._idle_goals - len(self._shares))
            self._shares.append(share)
        try:
            yield share
        finally:
            with self._changed:
                self._shares.remove(share)
                self._changed.notify_all()

    @contextmanager
    def idle(self) -> Iterator[None]:
        """Keep no share for a goal that only waits."""
        with self._changed:
            self._idle_goals += 1
        try:
            yield
        finally:
            with self._changed:
                self._idle_goals -= 1

    def charge(self, usd: float) -> None:
        with self._changed:
            self.spent += usd


@dataclass
class WorkerState:
    goals: GoalStore
    say: Callable[[str], None]
    budget: SharedBudget = field(default_factory=lambda: SharedBudget(None))
    auto_accept: bool = False
    verify_only: bool = False
    launcher: Launcher | None = None  # by default, runs execute in this process
    signals: StopSignals = field(default_factory=StopSignals)
    has_crashed: bool = False
    read_only: bool = False  # it works on no round, and only clears up after finished goals

    @property
    def stopping(self) -> bool:
        return self.has_crashed or self.signals.reason is not None


class LockedGoal:
    """A goal in one status of one round. Nothing is written once it has left either."""

    def __init__(self, worker: WorkerState, goal: Goal) -> None:
        self.worker = worker
        self.goal = goal
        self.home = worker.goals.home
        self.settings = settings_of(goal, self.home)
        self.runs = Store(self.home)
        self.launcher = worker.launcher or InProcess(self.home)
        self.status, self._rounds = goal.status, len(goal.rounds)

    def say(self, text: str) -> None:
        self.worker.say(f"{self.goal.goal_id}  {text}")

    def _has_moved_on(self, goal: Goal) -> bool:
        return (goal.status, len(goal.rounds)) != (self.status, self._rounds)

    def must_end_run(self) -> bool:
        return self.worker.stopping or self._has_moved_on(self.worker.goals.read(self.goal.goal_id))

    def halt_if_stopped(self) -> None:
        """Read the goal again, and raise Halt if it is paused, has moved on, or must stop."""
        self.goal = self.worker.goals.read(self.goal.goal_id)
        if self.worker.stopping or self.goal.paused or self._has_moved_on(self.goal):
            raise Halt

    @contextmanager
    def change(self) -> Iterator[Goal]:
        with self.worker.goals.change(self.goal.goal_id) as goal:
            if self._has_moved_on(goal):
                raise Halt
            known = len(goal.history)
            yield goal
        self.goal = goal
        for step in goal.history[known:]:
            self.say(f"{step.status}, round {step.round}" + (f": {step.note}" if step.note else ""))
