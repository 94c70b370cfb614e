"""The turn to land. Of the goals for one branch, one at a time rebases, resolves and merges.

Each merge voids the paid verdicts, and the paid conflict resolutions, of any goal that has rebased.
"""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from agister.common.locks import is_owned, try_lock
from agister.delivery.goals.model import ROLES, Goal
from agister.delivery.goals.store import GoalStore

_MENDING = ("recovery", "edit", "asked")  # rounds that go on with the work of the round before


def is_landing(goal: Goal) -> bool:
    """Whether it has been rebased in order to be merged here, and is not merged yet."""
    if goal.status not in (*ROLES, "review") or (goal.publication and not goal.accepting):
        return False
    kinds = (each.kind for each in reversed(goal.rounds) if each.kind not in _MENDING)
    return next(kinds, None) in ("rebase", "conflict")


def needs_turn(goal: Goal) -> bool:
    """Whether the next work on this goal, which has some, is part of landing it."""
    return goal.accepting or is_landing(goal) or (goal.status == "review" and not goal.publication)


@contextmanager
def try_turn(goals: GoalStore, goal: Goal) -> Iterator[bool]:
    """Try to take the turn, and yield whether that worked. It ends with the process."""
    descriptor = os.open(_path(goals, goal), os.O_RDWR | os.O_CREAT, 0o600)
    try:
        is_mine = try_lock(descriptor, exclusive=True)
        is_mine = is_mine and (is_landing(goal) or not _is_owed_to_another(goals, goal))
        if is_mine:
            os.pwrite(descriptor, goal.goal_id.encode(), 0)  # all ids have one length
        yield is_mine
    finally:
        os.close(descriptor)


def goal_with_turn(goals: GoalStore, goal: Goal) -> str | None:
    """Return the other goal that has the turn for this goal's target, if one does."""
    path = _path(goals, goal)
    holder = path.read_text("ascii", "replace") if is_owned(path) else None
    return holder if holder and holder != goal.goal_id else None


def _is_owed_to_another(goals: GoalStore, goal: Goal) -> bool:
    """Whether a worker has taken up a goal that had the turn when an earlier worker ended."""
    rivals = (g for g in goals.readable() if (g.repository, g.target) == _destination(goal))
    return any(is_landing(g) and not g.paused and goals.is_claimed(g.goal_id) for g in rivals)


def _destination(goal: Goal) -> tuple[str, str]:
    return goal.repository, goal.target


def _path(goals: GoalStore, goal: Goal) -> Path:
    digest = hashlib.sha256("\0".join(_destination(goal)).encode()).hexdigest()
    return goals.home / "goals" / f"turn-{digest[:16]}"
