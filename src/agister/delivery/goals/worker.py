"""Work on a repository's goals, one thread each, until none can go further."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, suppress
from pathlib import Path

from agister.common.errors import AgisterError
from agister.common.exact_text import readable
from agister.common.processes.blocking import stopping_when
from agister.delivery.git import require_identity
from agister.delivery.goals.config import goal_settings
from agister.delivery.goals.git.cleanup import clean_up, kept_notice
from agister.delivery.goals.model import ROLES, Goal
from agister.delivery.goals.stages import Stage
from agister.delivery.goals.transitions import FINISHED, forget_refusal, refuse
from agister.delivery.goals.turn import goal_with_turn, is_landing, needs_turn, try_turn
from agister.delivery.goals.worker_state import POLL, LockedGoal, WorkerState
from agister.engine.sandbox.cut_off import clear_up_after_kills

_LONGEST_IDLE = 5.0  # seconds


def work_on(state: WorkerState, goal_id: str) -> None:
    """Take a claimed goal as far as it can go. Raises if its merge or its settings are refused."""
    with state.goals.change(goal_id) as goal:
        forget_refusal(goal, "work")
    try:
        _take_as_far_as_it_goes(state, goal_id)
    except AgisterError as error:
        with suppress(AgisterError, OSError), state.goals.change(goal_id) as goal:
            is_noted = goal.refusal and goal.refusal.cause == readable(error.cause)
            if not (is_noted or state.stopping):
                refuse(goal, "work", error)
        raise


def _take_as_far_as_it_goes(state: WorkerState, goal_id: str) -> None:
    for warning in clear_up_after_kills(state.goals.home):  # before git runs in its worktree
        state.say(warning)
    with ExitStack() as turn:
        has_turn = False
        while has_work(goal := state.goals.read(goal_id), state) and goal.status not in FINISHED:
            if needs_turn(goal) == has_turn:
                Stage(LockedGoal(state, goal)).work()
            elif has_turn:
                turn.close()
                has_turn = False
            else:  # this may wait long, so the goal is then read again
                has_turn = _wait_for_turn(state, goal, turn)
            if state.stopping or state.budget.ran_out:
                break
    if state.goals.read(goal_id).status in FINISHED:
        with stopping_when(lambda: state.stopping):
            goal = clean_up(state.goals, goal_id)
        if goal.kept:
            state.say(f"{goal_id}  {kept_notice(goal)}")


def _wait_for_turn(state: WorkerState, goal: Goal, turn: ExitStack) -> bool:
    """Put the turn to land into `turn`. Return False if the goal changes or the worker stops."""
    has_said = False
    with state.budget.idle():
        while not (state.stopping or state.budget.ran_out):
            with ExitStack() as attempt:
                if attempt.enter_context(try_turn(state.goals, goal)):
                    turn.push(attempt.pop_all())
                    return True
            if not has_said and (ahead := goal_with_turn(state.goals, goal)):
                state.say(f"{goal.goal_id}  waits for its turn: goal {ahead} is landing")
                has_said = True
            time.sleep(POLL)
            if state.goals.read(goal.goal_id) != goal:
                break
    return False


def has_work(goal: Goal, state: WorkerState) -> bool:
    if goal.status in FINISHED:
        return goal.worktree is not None
    if state.read_only:
        return False
    if goal.status == "review":
        is_automatic = state.auto_accept and not (goal.manual_accept or goal.publication)
        return not goal.paused and (goal.accepting or is_automatic)
    return not goal.paused and goal.status in ("todo", *ROLES)


def wait_for_merge(state: WorkerState, goal_id: str) -> Goal:
    """Merge an accepted goal, or wait while a worker does."""
    while not state.stopping:
        with state.goals.claim(goal_id) as is_mine:
            if is_mine:
                work_on(state, goal_id)
                break
        time.sleep(POLL)
    return state.goals.read(goal_id)


class Worker:
    def __init__(self, state: WorkerState, is_own: Callable[[Goal], bool], parallel: int) -> None:
        self._state = state
        self.is_own = is_own
        self._parallel = parallel
        self._live: dict[Future[None], str] = {}
        self.taken: set[str] = set()
        self.refused: dict[str, AgisterError] = {}

    def own_goals(self) -> list[Goal]:
        return list(filter(self.is_own, self._state.goals.readable()))

    def check(self) -> None:
        """Raise for the settings or git identity that would fail after money was spent."""
        waiting = (g for g in self.own_goals() if has_work(g, self._state))
        for directory in {Path(g.directory) for g in waiting if g.status not in FINISHED}:
            if directory.is_dir():  # if not, only its own goals are held up
                goal_settings(directory, self._state.goals.home)
                require_identity(directory)

    def work(self, follow: Callable[[list[Goal]], float | None] | None = None) -> None:
        """`follow` is given the goals between steps, and returns how long to wait for more work."""
        with ThreadPoolExecutor(self._parallel) as pool:
            try:
                while True:
                    seconds = follow(self.own_goals()) if follow else None
                    if not (self._fill(pool) or self._idles(seconds)):
                        break
                    for ended in wait(self._live, 5 * POLL, FIRST_COMPLETED).done:
                        del self._live[ended]
                        ended.result()  # raises a bug of that thread
            finally:
                self._state.has_crashed = bool(self._live)  # after a bug, end the others' runs

    def _idles(self, seconds: float | None) -> bool:
        """Wait, and return whether to go on. It wakes early, since goals may be added meanwhile."""
        if seconds is None or self._state.budget.ran_out:
            return False
        end = time.monotonic() + min(max(seconds, 5 * POLL), _LONGEST_IDLE)
        while time.monotonic() < end and not self._state.stopping:
            time.sleep(POLL)
        return not self._state.stopping

    def _fill(self, pool: ThreadPoolExecutor) -> bool:
        claims: dict[str, ExitStack] = {}
        for goal_id in self._ready():
            with ExitStack() as claim:
                if claim.enter_context(self._state.goals.claim(goal_id)):
                    claims[goal_id] = claim.pop_all()
            if len(self._live) + len(claims) == self._parallel:
                break
        self._state.budget.live_goals = len(self._live) + len(claims)
        for goal_id, claim in claims.items():
            self.taken.add(goal_id)
            self._live[pool.submit(self._work_on, goal_id, claim)] = goal_id
        return bool(self._live)

    def _ready(self) -> Iterator[str]:
        state = self._state
        if state.stopping or state.budget.ran_out or len(self._live) == self._parallel:
            return
        done = {goal.goal_id for goal in state.goals.readable() if goal.status == "done"}
        for goal in sorted(self.own_goals(), key=lambda goal: not is_landing(goal)):
            is_free = goal.goal_id not in (*self.refused, *self._live.values())
            if is_free and has_work(goal, state) and done.issuperset(goal.after):
                yield goal.goal_id

    def _work_on(self, goal_id: str, claim: ExitStack) -> None:
        try:
            with claim:
                work_on(self._state, goal_id)
        except AgisterError as refusal:
            self.refused[goal_id] = refusal
