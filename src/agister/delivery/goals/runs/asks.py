"""Take what a skill asks for: a follow-up goal or a new round. Each is granted once at most."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any

from agister.common.errors import AgisterError
from agister.common.files import digest, hex_of
from agister.common.size_limits import MAX_NOTE, is_within
from agister.common.text import is_blank, shorten
from agister.delivery.goals.config import branch_pattern
from agister.delivery.goals.git.branch_names import name_from_pattern, of_other_goals
from agister.delivery.goals.model import Ask, Goal
from agister.delivery.goals.runs.invoker import Job, invocation_in
from agister.delivery.goals.runs.prompts import ASK_KINDS
from agister.delivery.goals.store import GoalStore
from agister.delivery.goals.transitions import add_round, move, now, title_of
from agister.engine.agent.output_repair import json_in
from agister.record.run_folder import RunFolder

MAX_FOLLOW_UPS = 3  # of one goal


def take_asks(goals: GoalStore, goal: Goal, job: Job, run: RunFolder) -> None:
    """Note the asks of a binding's answer, and queue the follow-ups. Hold the goal's lock."""
    refuse_unallowed(goal, job, run)
    invocation = invocation_in(goal, job.invocation.key)
    for ask in _asks_in(invocation.result, job.may_ask, job, run):
        if reason := _refusal(goal, ask):
            ask.outcome, ask.reason = "refused", reason
            ask.request = shorten(ask.request, MAX_NOTE)
        elif ask.kind == "follow_up":
            ask.outcome, ask.goal_id = "granted", _queue(goals, goal, ask)
        goal.round.asks.append(ask)


def refuse_unallowed(goal: Goal, job: Job, run: RunFolder) -> None:
    """Note the asks that the binding does not allow, which the schema sent back for repair."""
    if job.invocation.skill is None:
        return
    unallowed = [kind for kind in ASK_KINDS if kind not in job.may_ask]
    for turn in (turn for call in run.record.calls for turn in call.turns):
        with suppress(ValueError, AgisterError):  # it is no JSON, or was deleted
            for ask in _asks_in(json_in(run.text(turn.answer)), unallowed, job, run):
                ask.outcome, ask.reason = "refused", f"its binding's may_ask lacks {ask.kind}"
                ask.request = shorten(ask.request, MAX_NOTE)
                if ask not in goal.round.asks:
                    goal.round.asks.append(ask)


def _asks_in(answer: Any, kinds: Collection[str], job: Job, run: RunFolder) -> Iterator[Ask]:
    for kind in dict.fromkeys(kinds) if isinstance(answer, dict) else ():
        asked = answer.get(kind)
        for text in asked if isinstance(asked, list) else [asked]:
            if isinstance(text, str) and not is_blank(text):
                yield Ask(
                    kind=kind,
                    source=job.invocation.skill or "",
                    request=text.replace("\0", "\ufffd").strip(),
                    run_id=run.record.run_id,
                    outcome="waiting",
                )


def _refusal(goal: Goal, ask: Ask) -> str | None:
    taken = [each for each in goal.asks if each.kind == ask.kind and each.outcome != "refused"]
    if not is_within(ask.request, MAX_NOTE):
        return "its request is too long"
    if any(_words(each) == _words(ask) for each in taken):
        return "that was asked for already"
    if ask.kind == "follow_up" and goal.follow_up_of:
        return "this goal is itself a follow-up"
    if ask.kind == "follow_up" and len(taken) >= MAX_FOLLOW_UPS:
        return f"the goal has its {MAX_FOLLOW_UPS} follow-ups"
    return None


def _words(ask: Ask) -> str:
    return " ".join(ask.request.casefold().split())


def _queue(goals: GoalStore, parent: Goal, ask: Ask) -> str:
    """Add the follow-up. Its id comes from the ask, so after a kill the same one is found."""
    goal_id = hex_of(digest(f"{parent.goal_id} {_words(ask)}"))[:8]
    if goal_id not in goals.ids():
        goal = Goal(
            goal_id=goal_id,
            title=title_of(ask.request),
            request=ask.request,
            created=now(),
            directory=parent.directory,
            repository=parent.repository,
            target=parent.target,
            base_remote=parent.base_remote,
            branch=f"agister/goal-{goal_id}",
            after=[parent.goal_id],
            binding_params=parent.params | parent.binding_params,
            follow_up_of=parent.goal_id,
            sandbox=parent.sandbox,
            manual_accept=True,
        )
        with suppress(AgisterError):  # a pattern that gives no free name must not lose the ask
            pattern = branch_pattern(goal, goals.home)
            goal.branch = name_from_pattern(goal, pattern, of_other_goals(goals, goal))
        add_round(goal, "request", ask.request)
        move(goal, "todo", f"{ask.source} asked for it in goal {parent.goal_id}")
        goals.create(goal)
    return goal_id
