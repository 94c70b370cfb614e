"""A goal as the command line and the web app show it: its candidate, cost and next step."""

from collections.abc import Mapping
from contextlib import suppress

from msgspec import field, structs

from agister.common.errors import AgisterError
from agister.common.text import one_line
from agister.delivery.goals.model import (
    ROLES,
    Ask,
    Goal,
    Invocation,
    Refusal,
    Round,
    SeenChecks,
    Verdict,
    total_cost,
)
from agister.delivery.goals.store import GoalStore, Unreadable
from agister.delivery.goals.transitions import FINISHED
from agister.delivery.goals.turn import goal_with_turn, is_landing, needs_turn
from agister.record.approvals import open_approvals
from agister.record.costs import has_open_turn
from agister.record.model import Approval, Cost
from agister.record.store import Store


class Standing(Goal, kw_only=True):
    """A stored goal with its derived fields. The OpenAPI document shows this class's name."""

    candidate: str | None
    waits_for: str | None  # in words; None if it has ended or is being worked on
    # Unfinished goals that start only after it, directly or not.
    waited_for_by: list[str] = field(default_factory=list)
    checks: SeenChecks | None = None  # of its pull request
    total: Cost = field(name="cost")
    # Its runs with a turn under way, which `cost` lacks.
    spending_runs: list[str] = field(default_factory=list)

    def is_spending_on(self, invocation: Invocation) -> bool:
        return any(run_id in self.spending_runs for run_id in invocation.runs)


class _Queue:
    """What the goals of a home mean for each other."""

    def __init__(self, stored: list[Goal | Unreadable]) -> None:
        self.statuses = {goal.goal_id: goal.status for goal in stored}
        self._waiting = [g for g in stored if isinstance(g, Goal) and g.after]

    def behind(self, goal: Goal) -> list[str]:
        found = [goal.goal_id]
        for other in self._waiting if goal.status != "done" else ():  # each is after older ones
            if other.status not in FINISHED and not set(other.after).isdisjoint(found):
                found.append(other.goal_id)
        return found[1:]


def all_views(goals: GoalStore) -> list[Standing | Unreadable]:
    stored = goals.all()
    queue = _Queue(stored)
    return [_view(goals, goal, queue) if isinstance(goal, Goal) else goal for goal in stored]


def view_of(goals: GoalStore, goal_id: str) -> Standing:
    goal = goals.read(goal_id)
    return _view(goals, goal, _Queue([] if goal.status == "done" else goals.all()))


def _view(goals: GoalStore, goal: Goal, queue: _Queue) -> Standing:
    spending_runs = _update_costs(goal, Store(goals.home))
    return Standing(
        **structs.asdict(goal),
        candidate=candidate_of(goal),
        waits_for=_waits_for(goals, goal, queue.statuses),
        waited_for_by=queue.behind(goal),
        checks=goals.checks(goal.goal_id) if goal.publication else None,
        total=goal.cost,
        spending_runs=spending_runs,
    )


def _update_costs(goal: Goal, store: Store) -> list[str]:
    """Count the goal's live and lost runs, and return those that have a turn under way.

    A worker stores a run's cost only when it sees that run end.
    """
    spending = []
    rounds = goal.rounds if goal.status != "done" else []
    for each in (each for round in rounds for each in round.invocations):
        if each.is_work and each.runs and not each.accepted:
            with suppress(AgisterError):  # a run was deleted, so the stored cost is all there is
                records = [store.read(run_id) for run_id in each.runs]
                each.cost = total_cost(record.result.cost for record in records)
                spending += [record.run_id for record in records if has_open_turn(record.running)]
    return spending


def candidate_of(goal: Goal) -> str | None:
    return goal.round.commit if goal.rounds else None


def is_open_to_decision(goal: Goal) -> bool:
    return goal.status == "review" and not goal.accepting


def _waits_for(goals: GoalStore, goal: Goal, statuses: Mapping[str, str]) -> str | None:
    if goal.status in FINISHED:
        return None
    if goal.status == "failed":
        return "a retry"
    landing = needs_turn(goal) and goal_with_turn(goals, goal)
    if landing and goals.is_claimed(goal.goal_id):
        return f"its turn, as goal {landing} is landing"
    if is_open_to_decision(goal) and not (goal.paused and goal.publication):
        return _waits_in_review(goal)
    if asking := open_approval(goals, goal):
        return f"an approval in run {asking[0]}"
    if goal.paused:
        return "a retry, as it is paused"
    if ahead := [name for name in goal.after if statuses.get(name) != "done"]:
        return ", ".join(f"goal {name} ({statuses.get(name, 'missing')})" for name in ahead)
    if goal.waits_until:
        return f"a usage limit to end, at {goal.waits_until}"
    return None if goals.is_claimed(goal.goal_id) else "a worker"


def _waits_in_review(goal: Goal) -> str:
    if (publication := goal.publication) is None:
        return "your decision"
    if publication.note:
        return publication.note
    if publication.commit != candidate_of(goal) or (publication.project and not publication.url):
        return f"a push of round {goal.round.number}"
    return "its pull request" if publication.url else f"a merge of {goal.branch}, which is pushed"


def open_approval(goals: GoalStore, goal: Goal) -> tuple[str, Approval] | None:
    """Return the run of the goal that waits for a person, and its question, if there is one."""
    invocations = goal.round.invocations if goal.status in ROLES else []
    for run_id in (each.runs[-1] for each in invocations if each.runs):
        with suppress(AgisterError):  # the run was deleted
            store = Store(goals.home)
            if store.is_live(run_id) and (waiting := open_approvals(store.read(run_id))):
                return run_id, waiting[0]
    return None


def acceptance_in_words(goal: Goal) -> str | None:
    """Say what an earlier accept still means for a goal that is not merged."""
    if goal.accepting:
        when = "once it has passed"
        if goal.paused or goal.status == "failed":
            when = f"once it {'goes on' if goal.paused else 'is retried'} and passes"
        elif goal.status == "review":
            when = "at its turn"
        return f"it is merged into {goal.target} {when}, without asking you again"
    if is_landing(goal) and goal.round.kind != "rebase":
        return "a conflict or a finding has changed the work since, so it needs a new accept"
    return None


def refused_in_words(refusal: Refusal) -> str:
    words = {"merge": "not merged", "publish": "not published", "sync": "not synced"}
    return words.get(refusal.action, "not worked on")


def are_of_another_commit(seen: SeenChecks, goal: Goal) -> bool:
    return seen.commit != candidate_of(goal)


def is_pausable(goal: Goal) -> bool:
    return goal.status in ("todo", *ROLES) and not goal.paused


def is_earlier(verdict: Verdict, goal: Goal) -> bool:
    """Whether it is about another commit than the candidate, and so does not count for it."""
    return verdict.commit is not None and verdict.commit != candidate_of(goal)


def ask_in_words(ask: Ask) -> str:
    what = "a follow-up goal" if ask.kind == "follow_up" else "a new round"
    fate = {
        "granted": f"queued as goal {ask.goal_id}" if ask.goal_id else "granted",
        "waiting": "it opens once this round's work is verified",
        "refused": f"refused, as {ask.reason}",
    }.get(ask.outcome, ask.outcome)
    return f"{ask.source} asked for {what} ({one_line(ask.request, 60)}): {fate}"


def kind_of(round: Round) -> str:
    return f"{round.kind}, verified again and not judged again" if round.verify_only else round.kind
