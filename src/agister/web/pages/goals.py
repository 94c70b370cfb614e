"""The board of goals, and the page of one."""

from typing import Any

import msgspec
from litestar.params import FromPath

from agister.common.errors import AgisterError, message_for
from agister.delivery.goals import view
from agister.delivery.goals.git.branch import dropped_base, is_ancestor, target_commit, tip_of
from agister.delivery.goals.model import ROLES, Verdict
from agister.delivery.goals.store import GoalStore
from agister.delivery.goals.transitions import FINISHED
from agister.delivery.goals.view import Standing, is_open_to_decision
from agister.operations.goals import goal_list, goal_view, is_served
from agister.web.diffs.of_goal import changes_of
from agister.web.pages.goal_advice import with_buttons
from agister.web.pages.jinja import Html, page, page_route
from agister.web.pages.publishing import (
    checks_in_brief,
    listed_checks,
    other_commit,
    remote_to_publish_to,
)
from agister.web.pages.workers import places_of, spending_of, standing_of
from agister.web.site import TheSite

_MAX_FINISHED = 20
_COLUMNS = (  # each one's key, title and statuses
    ("todo", "To do", "todo"),
    ("working", "In progress", *ROLES),
    ("review", "Review", "review"),
    ("failed", "Failed", "failed"),
    ("finished", "Finished", *FINISHED),
)
_TONES = {"todo": "skipped", "done": "completed", "failed": "failed", "cancelled": "skipped"}


class Column:
    def __init__(self, goals: list[Standing], key: str, title: str, *statuses: str) -> None:
        self.key, self.title = key, title
        cards = [goal for goal in goals if goal.status in statuses]
        self.cards = cards[::-1][:_MAX_FINISHED] if key == "finished" else cards
        self.more = len(cards) - len(self.cards)


@page_route("/goals")
def board(site: TheSite) -> Html:
    stored = goal_list(site)
    return page(
        "goals.html",
        columns=[Column(stored.goals, *column) for column in _COLUMNS],
        unread=stored.unreadable,
        undecided=sum(map(_waits_for_accept, stored.goals)),
        waits_for_accept=_waits_for_accept,
        places=places_of(site),
        checks_in_brief=checks_in_brief,
        **_WORDS,
    )


def _waits_for_accept(goal: Standing) -> bool:
    """A published goal is merged on its remote, and not here."""
    return is_open_to_decision(goal) and goal.publication is None


def _tone(goal: Standing) -> str:
    """Return the run status whose colour the goal takes."""
    return _TONES.get(goal.status, "paused" if goal.waits_for else "running")


_WORDS: dict[str, Any] = {
    "tone": _tone,
    "with_buttons": with_buttons,
    "spending_of": spending_of,
    "standing_of": standing_of,
    "acceptance_in_words": view.acceptance_in_words,
    "refused_in_words": view.refused_in_words,
}


def _needs_worker(goal: Standing) -> bool:
    if goal.status in (*FINISHED, "failed") or goal.paused:
        return False
    return not _waits_for_accept(goal)


@page_route("/goals/{goal_id:str}")
def goal_page(site: TheSite, goal_id: FromPath[str]) -> Html:
    goal = goal_view(site, goal_id)
    undecided = is_open_to_decision(goal) and goal.candidate is not None
    # On a plain remote no sync sees a merge, so an accept is what ends the goal.
    has_pull_request = bool(goal.publication and goal.publication.project)
    served = is_served(site, goal)
    return page(
        "goal.html",
        goal=goal,
        changes=changes_of(goal),
        undecided=undecided,
        has_pull_request=has_pull_request,
        has_moved=undecided and not has_pull_request and _has_moved(goal),
        is_served=served,
        is_pausable=view.is_pausable(goal),
        is_earlier=view.is_earlier,
        kind_of=view.kind_of,
        ask_in_words=view.ask_in_words,
        findings_of=_findings_of,
        places=places_of(site, goal.repository) if served and _needs_worker(goal) else [],
        remote=remote_to_publish_to(goal, site.store.home) if served and undecided else None,
        is_claimed=GoalStore(site.store.home).is_claimed(goal.goal_id),
        listed_checks=listed_checks(goal),
        are_of_another_commit=view.are_of_another_commit,
        other_commit=other_commit,
        worded=lambda refusal: message_for(refusal.cause, refusal.fixes, {}),
        **_WORDS,
    )


def _findings_of(verdict: Verdict) -> list[dict[str, Any]]:
    return [msgspec.to_builtins(finding) | {"source": None} for finding in verdict.findings]


def _has_moved(goal: Standing) -> bool:
    try:
        target, commit = target_commit(goal), goal.candidate
        if not (goal.base_remote and commit):
            return target != goal.round.base
        # It is merged into the local branch, so the remote's counts only if it was rewritten.
        local = tip_of(goal, goal.target) or commit
        return not is_ancestor(goal, local, commit) or bool(dropped_base(goal, commit, target))
    except AgisterError:
        return False  # an accept says what is wrong
