"""Fit the picked tests into a time, keeping those that are likeliest to show a fault."""

from collections.abc import Mapping
from statistics import median

from msgspec import structs

from agister.common.durations import show_duration
from agister.common.text import count
from agister.guards.impact.model import OVER_BUDGET, Impact, Reason
from agister.guards.impact.times import Timing

_UNKNOWN_SECONDS = 1.0
_LEAST_SECONDS = 0.02  # a report leaves out the time that a file takes to load
_WORTH = {"change": 1.0, "graph": 0.5, "name": 0.5, "zone": 0.25, "doubt": 0.1}
_WORTH_IN_DOUBT = 0.02


def with_times(impact: Impact, times: Mapping[str, Timing], budget: float | None) -> Impact:
    """Estimate the tests' time and, with a budget, leave out those that do not fit."""
    if budget is None and not times:
        return impact
    usual = median(each.seconds for each in times.values()) if times else _UNKNOWN_SECONDS
    seconds = {
        test: max(times[test].seconds if test in times else usual, _LEAST_SECONDS)
        for test in impact.tests
    }
    total = sum(seconds.values())
    impact = structs.replace(impact, budget_seconds=budget, estimated_seconds=round(total, 3))
    if budget is None or total <= budget:
        return impact
    kept = _most_useful(impact.reasons, times, seconds, budget)
    left_out = tuple(test for test in impact.tests if test not in kept)
    guess = "" if times else ", by a guess, since no test has been timed yet"
    message = f"not every test that the change can break fits the budget{guess}"
    fix = "run them without --budget before you trust the change"
    return structs.replace(
        impact,
        tests=sorted(kept),
        left_out=left_out,
        estimated_seconds=round(sum(seconds[test] for test in kept), 3),
        issues=[*impact.issues, OVER_BUDGET.at("", 0, message, fix)],
        summary=(
            f"{impact.summary}; {count(len(left_out), 'test file')} left out"
            f" to fit {show_duration(budget)}"
        ),
    )


def _most_useful(
    reasons: Mapping[str, Reason],
    times: Mapping[str, Timing],
    seconds: Mapping[str, float],
    budget: float,
) -> set[str]:
    """Take changed and failing tests, then each changed file's nearest, then by worth a second."""
    worth = {test: _worth(reasons.get(test)) for test in seconds}
    by_rate = sorted(seconds, key=lambda test: (-worth[test] / seconds[test], test))
    first = [t for t in by_rate if worth[t] == _WORTH["change"] or (t in times and times[t].failed)]
    kept, left = set[str](), budget

    def take(test: str) -> bool:
        nonlocal left
        if test not in kept and seconds[test] <= left + 1e-9:
            kept.add(test)
            left -= seconds[test]
        return test in kept

    for test in first:
        take(test)
    tested = set[str]()
    for test in sorted(by_rate, key=lambda test: -worth[test]):
        if test in reasons and reasons[test].file not in tested and take(test):
            tested.add(reasons[test].file)
    for test in by_rate:
        take(test)
    return kept


def _worth(reason: Reason | None) -> float:
    if reason is None:
        return _WORTH_IN_DOUBT
    return max(_WORTH[reason.by] / (1 + len(reason.through)), _WORTH_IN_DOUBT)
