"""Notify a goal once each time that it waits for the user or ends."""

from collections.abc import Callable, Mapping
from typing import Protocol

from msgspec import UNSET

from agister.notifications.inbox import Notification, State


class GoalNews(Protocol):
    """What there is to tell of a goal. Goals are kept by a package that this one cannot import."""

    id: str  # of its notification
    is_waiting: bool

    def may_pass(self) -> bool: ...

    def notification(self) -> Notification: ...


NewsOfGoals = Mapping[str, GoalNews | None]  # every goal, by its id
ReadGoals = Callable[[], NewsOfGoals]


def untold(state: State, goals: NewsOfGoals) -> dict[str, GoalNews]:
    told = state.goals or {}
    return {
        goal_id: news
        for goal_id, news in goals.items()
        if news and told.get(goal_id) != news.id and not news.may_pass()
    }


def tell_goals(state: State, goals: NewsOfGoals) -> list[Notification]:
    """Return the new notifications, and mark as read those that their goal has moved on from."""
    is_first, fresh = state.goals is UNSET, untold(state, goals)
    told = {goal_id: name for goal_id, name in (state.goals or {}).items() if goal_id in goals}
    state.goals = told | {goal_id: news.id for goal_id, news in fresh.items()}
    state.notifications = [n for n in state.notifications if not n.goal_id or n.goal_id in goals]
    current = {news.id for news in goals.values() if news}
    for each in state.notifications:
        if each.type.startswith("goal.") and each.id not in current:
            each.read = True
    # An earlier release that shares the home keeps the notifications, but drops `goals`.
    present = {each.id for each in state.notifications}
    return [
        news.notification()
        for news in fresh.values()
        if news.id not in present and (news.is_waiting or not is_first)
    ]
