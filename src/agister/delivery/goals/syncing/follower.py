"""Decide when a worker publishes its goals and looks at their pull requests."""

import math
import time
from collections.abc import Iterable
from dataclasses import dataclass

from agister.common.durations import show_duration
from agister.common.errors import AgisterError
from agister.common.processes.blocking import stopping_when
from agister.delivery.forge.interface import RateLimited
from agister.delivery.goals.model import Goal
from agister.delivery.goals.publishing.publish import is_published, publish
from agister.delivery.goals.syncing.sync import Sync, is_at_rest
from agister.delivery.goals.transitions import FINISHED, forget_refusal, refuse
from agister.delivery.goals.worker_state import WorkerState

_LONGEST_RETRY = 1800.0  # seconds


@dataclass
class _Look:
    rested_at: int | None = None  # the length of the goal's history, if it was then at rest
    next_at: float = 0.0
    failures: int = 0


class Follower:
    """It `publishes` each goal that reaches review, and `syncs` each that is published.

    With no `interval`, it looks at a goal once at the start, and once after each round.
    """

    def __init__(
        self, state: WorkerState, *, publishes: bool, syncs: bool, interval: float | None = None
    ) -> None:
        self._state, self.publishes, self._syncs = state, publishes, syncs
        self._interval = interval
        self._looks: dict[str, _Look] = {}
        self._limit: RateLimited | None = None
        self.errors: dict[str, AgisterError] = {}  # by goal, of the last look at it

    @property
    def seen(self) -> Iterable[str]:
        return self._looks.keys()

    def step(self, goals: list[Goal]) -> float | None:
        """Look at each goal that is due. Return the seconds until the next is, if any will be."""
        followed = [goal for goal in goals if self._follows(goal)]
        for goal in followed:
            look = self._looks.setdefault(goal.goal_id, _Look())
            has_come_to_rest = is_at_rest(goal) and look.rested_at != len(goal.history)
            if (has_come_to_rest or time.time() >= look.next_at) and not self._state.stopping:
                self._look_at(self._state.goals.read(goal.goal_id), look)
        looked_at = (self._state.goals.read(goal.goal_id) for goal in followed)
        times = [self._looks[goal.goal_id].next_at for goal in looked_at if self._is_open(goal)]
        return min(times) - time.time() if self._interval and times else None

    def _follows(self, goal: Goal) -> bool:
        if goal.status in FINISHED:
            return False
        if goal.publication and self._syncs:
            return True
        is_allowed = self.publishes and bool(goal.publication or not goal.manual_accept)
        return is_allowed and is_at_rest(goal) and not is_published(goal)

    def _is_open(self, goal: Goal) -> bool:
        """Whether there is more to come. On a plain remote there is not, after the push."""
        has_pull_request = bool(goal.publication and goal.publication.project)
        is_to_push = is_at_rest(goal) and not is_published(goal)
        return self._follows(goal) and (has_pull_request or is_to_push)

    def _look_at(self, goal: Goal, look: _Look) -> None:
        interval, wait = self._interval or math.inf, 0.0
        try:
            if self._limit and time.time() < self._limit.until.timestamp():
                raise self._limit  # asking meanwhile can prolong it
            with stopping_when(lambda: self._state.stopping):
                has_looked = self._publish_or_sync(goal)
            if not has_looked:
                return
            look.failures = 0
            self.errors.pop(goal.goal_id, None)
            with self._state.goals.change(goal.goal_id) as stored:
                forget_refusal(stored, "sync")
        except AgisterError as error:
            if self._state.stopping:
                return
            if isinstance(error, RateLimited):
                self._limit, wait = error, error.until.timestamp() - time.time()
            else:
                wait = min(interval * 2 ** min(look.failures, 20), _LONGEST_RETRY)
                look.failures += 1
            self._note(goal, error, max(interval, wait))
        look.rested_at = len(goal.history) if is_at_rest(goal) else None
        look.next_at = time.time() + max(interval, wait)

    def _publish_or_sync(self, goal: Goal) -> bool:
        goals, say = self._state.goals, self._state.say
        if not self._follows(goal):
            return True
        if goal.publication and self._syncs:
            return Sync(goals, goal, say, read_only=self._state.read_only).look()
        with goals.claim(goal.goal_id) as is_mine:
            if is_mine:
                publish(goals, goal.goal_id, say)
        return is_mine

    def _note(self, goal: Goal, error: AgisterError, wait: float) -> None:
        if self._interval and str(self.errors.get(goal.goal_id)) != str(error):
            self._state.say(f"{goal.goal_id}  {error}; the next try is in {show_duration(wait)}")
        self.errors[goal.goal_id] = error
        with self._state.goals.change(goal.goal_id) as stored:
            refuse(stored, "sync" if goal.publication and self._syncs else "publish", error)
