"""All that waits for the user in a home, and the news of goals for the bell."""

from pathlib import Path
from typing import Literal

from msgspec import Struct, structs

from agister.common.text import shorten
from agister.delivery.goals.attention import Attention, attention_of_goals
from agister.delivery.goals.store import GoalStore
from agister.notifications.goal_news import GoalNews
from agister.notifications.inbox import MAX_TEXT, Notification, id_of
from agister.record.model import Approval
from agister.record.redact import redacted, scrubber_of
from agister.reports.live.approvals import OpenApproval, waiting_approvals

_MAX_QUESTION = 20_000


class Need(Struct, kw_only=True):
    kind: Literal["approval", "tool_call", "goal"]
    since: str
    title: str  # a run's label or workflow, or a goal's title
    run_id: str | None = None
    approval_id: str | None = None
    approval: Approval | None = None
    goal_id: str | None = None  # also of a goal's run
    commit: str | None = None  # a goal's candidate
    reason: str | None = None  # what a goal asks of the user


class Needs(Struct):
    needs: list[Need]
    count: int  # of all, and not only of those listed


def list_needs(home: Path, limit: int, offset: int = 0, *, with_goals: bool = True) -> Needs:
    """List some of them, oldest first and redacted."""
    goals = attention_of_goals(home).values() if with_goals else ()
    waiting: list[OpenApproval | Attention] = [*waiting_approvals(home)]
    waiting += (goal for goal in goals if goal and goal.state == "waiting")
    waiting.sort(key=lambda each: each.since)
    chosen = waiting[offset : offset + limit]
    needs = [_of_goal(each) if isinstance(each, Attention) else _of_run(each) for each in chosen]
    return Needs(needs, len(waiting))


def _of_run(asked: OpenApproval) -> Need:
    need = Need(
        kind="tool_call" if asked.approval.tool else "approval",
        since=asked.since,
        title=asked.request.label or asked.workflow,
        run_id=asked.run_id,
        approval_id=asked.approval.key,
        goal_id=asked.request.metadata.get("goal"),
    )
    approval = redacted(asked.approval, asked.request)
    approval = structs.replace(approval, question=shorten(approval.question, _MAX_QUESTION))
    return structs.replace(redacted(need, asked.request), approval=approval)


def _of_goal(goal: Attention) -> Need:
    need = Need(
        kind="goal",
        since=goal.since,
        title=goal.title,
        goal_id=goal.goal_id,
        commit=goal.commit,
        reason=goal.reason,
    )
    return redacted(need)


def goal_news(home: Path) -> dict[str, GoalNews | None]:
    """Return what there is to tell of each goal now."""
    attention = attention_of_goals(home)
    return {goal_id: goal and _GoalNews(home, goal) for goal_id, goal in attention.items()}


class _GoalNews:
    def __init__(self, home: Path, goal: Attention) -> None:
        self._home, self._goal = home, goal
        self.id = id_of(goal.goal_id, goal.occasion)
        self.is_waiting = goal.state == "waiting"

    def may_pass(self) -> bool:
        """Whether a worker has the goal in review, and may go on to accept or publish it."""
        return self.is_waiting and GoalStore(self._home).is_claimed(self._goal.goal_id)

    def notification(self) -> Notification:
        goal, scrub = self._goal, scrubber_of().text
        return Notification(
            id=self.id,
            type=f"goal.{goal.state}",
            time=goal.since,
            run_id=goal.run_id or "",
            workflow=scrub(goal.workflow or "goal"),
            label=scrub(goal.title),
            message=goal.reason and shorten(scrub(goal.reason), MAX_TEXT),
            goal_id=goal.goal_id,
        )
