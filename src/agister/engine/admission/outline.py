"""List a plan's calls and commands, so that a person can steer those that are still to come."""

from collections.abc import Iterator
from itertools import islice

from agister.plan.model import Plan, Step
from agister.record.model import PlannedStep

_MAX_STEPS = 2000
_HELD = ("call", "command")
_REPEATING = ("repeat", "for_each", "best_of", "council")


def outline_of(plan: Plan | None) -> list[PlannedStep]:
    """Return nothing for a plan that is too large, as a part would pass for the whole."""
    found = list(islice(_walk(plan.steps if plan else [], "", repeats=False), _MAX_STEPS + 1))
    return [] if len(found) > _MAX_STEPS else [s for s in dict.fromkeys(found) if s.kind in _HELD]


def _walk(steps: list[Step], prefix: str, *, repeats: bool) -> Iterator[PlannedStep]:
    for step in steps:
        path = prefix + step.node
        yield PlannedStep(path, step.kind, repeats)
        yield from _walk(step.inner, f"{path}/", repeats=repeats or step.kind in _REPEATING)
