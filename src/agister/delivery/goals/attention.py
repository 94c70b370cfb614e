"""Which goals wait for the user or have ended. Asking again reads only the goals that changed."""

from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from agister.delivery.goals.model import Goal
from agister.delivery.goals.store import GoalStore, UnreadableGoal
from agister.delivery.goals.transitions import FINISHED
from agister.delivery.goals.view import candidate_of, is_open_to_decision, refused_in_words


class Attention(NamedTuple):
    """A goal at which no worker has anything left to do. None of it is redacted."""

    goal_id: str
    title: str
    state: str  # waiting, which is for the user; or failed, done or cancelled
    reason: str | None
    since: str
    occasion: str  # differs each time that the goal comes to such a state
    commit: str | None
    workflow: str | None
    run_id: str | None  # its latest


def attention_of_goals(home: Path) -> dict[str, Attention | None]:
    """Return it for every goal, by id. It is None for one that goes on, or cannot be read."""
    goals, known = GoalStore(home), _known_in(home)
    found: dict[str, Attention | None] = {}
    for goal_id in goals.ids():
        stamp, seen = goals.stamp(goal_id), known.get(goal_id)
        if seen is None or seen[0] != stamp:
            seen = stamp, None
            with suppress(UnreadableGoal):
                seen = stamp, _attention_of(goals.read(goal_id))
            known[goal_id] = seen
        found[goal_id] = seen[1]
    return found


@lru_cache(1)
def _known_in(_home: Path) -> dict[str, tuple[object, Attention | None]]:
    return {}


def _attention_of(goal: Goal) -> Attention | None:
    last = goal.history[-1] if goal.history else None
    if goal.status in ("failed", *FINISHED):
        state, reason = goal.status, last.note if last else None
    elif reason := _asks_of_user(goal):
        state = "waiting"
    else:
        return None
    runs = [run for round in goal.rounds for each in round.invocations for run in each.runs]
    return Attention(
        goal_id=goal.goal_id,
        title=goal.title,
        state=state,
        reason=reason,
        since=last.time if last else goal.created,
        occasion=f"{len(goal.history)} {state} {state == 'waiting' and bool(goal.publication)}",
        commit=candidate_of(goal),
        workflow=goal.workflow,
        run_id=max(runs, default=None),
    )


def _asks_of_user(goal: Goal) -> str | None:
    if not is_open_to_decision(goal):
        return None
    if goal.publication:
        asked = None if goal.paused else goal.publication.asks_of_user
        return asked and f"It is published, and cannot go on: {asked}"
    if goal.refusal:
        return f"It was {refused_in_words(goal.refusal)}: {goal.refusal.cause}"
    return "Review its changes, then accept or decline it."
