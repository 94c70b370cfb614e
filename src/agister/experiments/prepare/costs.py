"""What an attempt may cost: the most that its limits allow, and what others like it have cost."""

from statistics import fmean
from typing import NamedTuple

from agister.experiments.model import FrozenVariant, Receipt
from agister.plan import model
from agister.record.index.entries import Entry, Filter
from agister.record.index.query import find_runs
from agister.record.store import Store

_MAX_RUNS = 50


class Likely(NamedTuple):
    usd: float
    samples: int


def most_usd(variant: FrozenVariant, plan: model.Plan | None) -> float | None:
    """Return None if no limit holds: there is none, or a command or an agent reports no cost."""
    if plan is None or silent_agents(plan):
        return None
    return _least(variant.max_cost_usd, _plan_limit(plan, {}))


def silent_agents(plan: model.Plan) -> list[str]:
    profiles = (binding.profile for call in plan.calls() for binding in call.bindings)
    return sorted({profile.name for profile in profiles if not profile.reports_cost})


def _least(*limits: float | None) -> float | None:
    return min((limit for limit in limits if limit is not None), default=None)


def _plan_limit(plan: model.Plan, known: dict[str, float | None]) -> float | None:
    if plan.name not in known:
        known[plan.name] = _least(plan.max_cost_usd, _total(plan.steps, known))
    return known[plan.name]


def _total(steps: list[model.Step], known: dict[str, float | None]) -> float | None:
    limits = [_step_limit(step, known) for step in steps]
    return None if None in limits else sum(limit or 0.0 for limit in limits)


def _step_limit(step: model.Step, known: dict[str, float | None]) -> float | None:
    match step:
        case model.CallStep():
            return step.work.process.max_cost_usd
        case model.ChildStep():
            return _plan_limit(step.plan, known)
        case model.CouncilStep():
            return step.guardrails.max_cost_usd
        case model.BranchStep():
            arms = [_total(arm.steps, known) for arm in step.arms]
            return None if None in arms else max(arm or 0.0 for arm in arms)
    if not (once := _total(step.inner, known)):
        return once
    match step:
        case model.ForEachStep():
            return None
        case model.RepeatStep():
            return once * step.max_passes
        case model.BestOfStep():
            tries = _total(step.steps, known) or 0.0
            return None if "count" in step.computed else once + tries * (step.count - 1)
    return once


def from_attempts(receipts: list[Receipt]) -> Likely | None:
    """Average graded attempts. A fault ended early, so it says little."""
    return _mean([receipt.cost.usd for receipt in receipts if receipt.grade.outcome != "fault"])


def from_runs(plan: model.Plan, store: Store, place: str) -> Likely | None:
    """Average the workflow's last whole runs in that repository, on the same agents and models."""
    profiles = [call.binding.profile for call in plan.calls()]
    agents, models = {p.name for p in profiles}, {p.replaced.get("model") for p in profiles}

    def is_alike(entry: Entry) -> bool:
        has_models = models - {None} <= set(entry.models)
        return set(entry.agents) <= agents and has_models and not entry.links

    fitting = Filter(
        workflows=[plan.name], agents=sorted(agents), statuses=["completed"], places=[place]
    )
    entries = find_runs(store, fitting, limit=_MAX_RUNS).entries
    return _mean([entry.cost.usd for entry in entries if entry.cost and is_alike(entry)])


def _mean(costs: list[float | None]) -> Likely | None:
    known = [cost for cost in costs if cost is not None]
    return Likely(fmean(known), len(known)) if known else None
