"""The figures of one variant. Each averages the tasks' own averages."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean

from agister.experiments.comparison.model import RepeatResult, TaskResult, VariantResult
from agister.experiments.statistics.rates import Tally, pass_at, pass_rate, pass_rate_interval
from agister.record.model import Cost

GRADED = ("passed", "failed")


def task_result(repeats: list[RepeatResult]) -> TaskResult:
    passed = sum(each.outcome == "passed" for each in repeats)
    tried = sum(each.outcome in GRADED for each in repeats)
    return TaskResult(passed=passed, tried=tried, repeats=repeats)


def variant_result(tasks: Sequence[TaskResult], repeats: int) -> VariantResult:
    outcomes = Counter(each.outcome for task in tasks for each in task.repeats)
    tried = [task for task in tasks if task.tried]
    tallies = [Tally(task.passed, task.tried) for task in tried]
    weighted = [
        (each, 1 / (task.tried * len(tried)))
        for task in tried
        for each in task.repeats
        if each.outcome in GRADED
    ]
    rate = pass_rate(tallies) if tried else None
    return VariantResult(
        passed=outcomes["passed"],
        tried=outcomes["passed"] + outcomes["failed"],
        faults=outcomes["fault"],
        unfinished=outcomes["unfinished"],
        untrusted=outcomes["untrusted"],
        tasks=len(tried),
        pass_rate=rate,
        interval=pass_rate_interval(tallies) if tried else None,
        pass_at={str(k): pass_at(k, tallies) if tried else None for k in range(1, repeats + 1)},
        cost_per_attempt=_cost(weighted, per=1) if tried else None,
        cost_per_solved=_cost(weighted, per=rate) if rate else None,
        seconds_per_attempt=_seconds(tried),
    )


def _cost(weighted: list[tuple[RepeatResult, float]], *, per: float) -> Cost:
    costs = [(each.cost or Cost(None), weight) for each, weight in weighted]
    known = round(sum(cost.known_usd * weight for cost, weight in costs) / per, 10)
    is_known = all(cost.usd is not None for cost, _ in costs)
    return Cost(known if is_known else None, known, any(cost.estimated for cost, _ in costs))


def _seconds(tasks: list[TaskResult]) -> float | None:
    means = []
    for task in tasks:
        graded = (each.seconds for each in task.repeats if each.outcome in GRADED)
        known = [seconds for seconds in graded if seconds is not None]
        if len(known) < task.tried:
            return None
        means.append(fmean(known))
    return fmean(means) if means else None
