"""The board of goals, and the page of one."""

from typing import Any, NamedTuple

import msgspec
from litestar import Response, get
from litestar.params import FromPath

from agister.common.errors import AgisterError
from agister.delivery.goals import view
from agister.delivery.goals.git.branch import target_commit
from agister.delivery.goals.git.worktree import diff_of
from agister.delivery.goals.model import ROLES, Verdict
from agister.delivery.goals.store import Goals
from agister.delivery.goals.transitions import FINISHED
from agister.delivery.goals.view import Standing, is_open_to_decision
from agister.operations.goals import is_served
from agister.record.redact import scrubber_of
from agister.web.errors import worded
from agister.web.pages.jinja import page
from agister.web.runview.texts import MARGIN, MAX_PATCH
from agister.web.site import TheSite

_MAX_FINISHED = 20
_COLUMNS = (
    ("todo", "To do", ("todo",)),
    ("working", "In progress", ROLES),
    ("review", "Review", ("review",)),
    ("failed", "Failed", ("failed",)),
    ("finished", "Finished", FINISHED),
)
_TONES = {"todo": "skipped", "done": "completed", "failed": "failed", "cancelled": "skipped"}


class Column(NamedTuple):
    key: str
    title: str
    cards: list[Standing]
    more: int


class Diff(NamedTuple):
    text: str = ""
    cut: bool = False
    problem: str | None = None


@get("/goals", sync_to_thread=True)
def board(site: TheSite) -> Response[Any]:
    stored = view.standings(Goals(site.store.home))
    goals = [goal for goal in stored if isinstance(goal, Standing)]
    return page(
        "goals.html",
        columns=[_column(goals, *column) for column in _COLUMNS],
        unread=[goal for goal in stored if not isinstance(goal, Standing)],
        undecided=sum(map(is_open_to_decision, goals)),
        is_open_to_decision=is_open_to_decision,
        tone=_tone,
    )


def _column(goals: list[Standing], key: str, title: str, statuses: tuple[str, ...]) -> Column:
    cards = [goal for goal in goals if goal.status in statuses]
    shown = cards[::-1][:_MAX_FINISHED] if statuses == FINISHED else cards
    return Column(key, title, shown, len(cards) - len(shown))


def _tone(goal: Standing) -> str:
    """Return the run status whose colour the goal takes."""
    return _TONES.get(goal.status, "paused" if goal.waits_for else "running")


@get("/goals/{goal_id:str}", sync_to_thread=True)
def goal_page(site: TheSite, goal_id: FromPath[str]) -> Response[Any]:
    goals = Goals(site.store.home)
    goal = view.standing_of(goals, goals.find(goal_id))
    undecided = is_open_to_decision(goal) and goal.candidate is not None
    return page(
        "goal.html",
        goal=goal,
        diff=_diff(goal),
        undecided=undecided,
        has_moved=undecided and _has_moved(goal),
        is_served=is_served(site, goal),
        is_pausable=view.is_pausable(goal),
        is_earlier=view.is_earlier,
        kind_of=view.kind_of,
        findings_of=_findings_of,
        tone=_tone,
    )


def _findings_of(verdict: Verdict) -> list[dict[str, Any]]:
    return [msgspec.to_builtins(finding) | {"source": None} for finding in verdict.findings]


def _diff(goal: Standing) -> Diff:
    try:
        patch = diff_of(goal) if goal.candidate else b""
    except AgisterError as error:
        return Diff(problem=worded(error))
    text = scrubber_of().text(patch[: MAX_PATCH + MARGIN].decode(errors="replace"))
    return Diff(text) if len(patch) <= MAX_PATCH + MARGIN else Diff(text[:-MARGIN], cut=True)


def _has_moved(goal: Standing) -> bool:
    try:
        return target_commit(goal) != goal.rounds[-1].base
    except AgisterError:
        return False  # an accept says what is wrong
