"""When a goal's own workflow stands in for Plan and Implement, and what it is given."""

from typing import Any

from agister.delivery.goals.model import WORKFLOW, Goal, Round
from agister.delivery.goals.transitions import findings_of

BRIEF = "brief"  # the param that gets the goal's request


def stands_in(goal: Goal, status: str) -> bool:
    """Whether the workflow replaces the `enter` bindings of that status, in this round."""
    return status in ("plan", "implement") and is_workflows_round(goal)


def is_workflows_round(goal: Goal) -> bool:
    """Whether the workflow works in this round. Once it has left work, the bindings mend that."""
    return goal.workflow is not None and not any(map(_has_workflows_work, goal.rounds[:-1]))


def _has_workflows_work(round: Round) -> bool:
    has_run = any(each.on == WORKFLOW and each.accepted for each in round.invocations)
    return has_run and bool(round.commit or findings_of(round))  # a hook may refuse the commit


def params_for(goal: Goal, declared: dict[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """Return the params of the workflow's run, and the names of those that are given as text."""
    if BRIEF not in declared or BRIEF in goal.params:
        return goal.params, goal.text_params
    brief = goal.request
    if goal.round.request != brief:  # a gate has sent the goal back before any work
        brief += f"\n\n# Findings\n\n{goal.round.request}"
    return {BRIEF: brief, **goal.params}, [BRIEF, *goal.text_params]
