"""The sentences and tables that the text, the Markdown and the web page share."""

from collections.abc import Callable

from agister.common.durations import show_duration
from agister.common.files import hex_of
from agister.common.text import count, listing, one_line
from agister.experiments.comparison.model import (
    Comparison,
    ComparisonWarning,
    PairResult,
    RepeatResult,
    TaskResult,
    VariantResult,
)
from agister.experiments.statistics.power import SmallestDifference
from agister.experiments.statistics.rates import Interval
from agister.record.costs import show_cost
from agister.record.model import Cost

MAX_DETAILS = 5
NOTHING = "-"

Quote = Callable[[str], str]  # makes the user's text safe in a format
Table = list[list[str]]  # its first row names the columns


def verdict(
    winner: str | None,
    pairs: list[PairResult],
    variants: dict[str, VariantResult],
    smallest: SmallestDifference,
    quote: Quote = str,
) -> str:
    if not pairs:
        return "No winner: there is only one variant."
    if winner:
        return f"Winner: {quote(winner)} passes more often than each other variant."
    if any(each.untrusted for each in variants.values()):
        return "No winner: some receipts cannot be trusted."
    if any(each.unfinished for each in variants.values()):
        return "No winner yet: the experiment is not finished."
    if smallest.difference is None:
        return "No winner: there are too few tasks to tell a difference from chance."
    if not all(pair.settled for pair in pairs):
        return "No winner yet: the attempts that ended in a fault could change the result."
    if any(pair.better for pair in pairs):
        return "No winner: some variants differ, but none is shown to be better than all others."
    return "No winner: a difference like this could be chance. That does not show them to be equal."


def size(comparison: Comparison) -> str:
    tasks, variants = len(comparison.tasks), len(comparison.variants)
    parts = count(tasks, "task"), count(variants, "variant"), count(comparison.repeats, "repeat")
    return ", ".join(parts)


def short_plan(comparison: Comparison) -> str:
    return hex_of(comparison.plan)[:12]


def variants_table(comparison: Comparison, quote: Quote = str) -> Table:
    ks = [str(comparison.repeats)] if comparison.repeats > 1 else []
    head = ["variant", "passed", "pass rate", "95% interval", *(f"pass@{k}" for k in ks)]
    rows = [
        [
            quote(name),
            f"{result.passed}/{result.tried}",
            percent(result.pass_rate),
            percent_range(result.interval),
            *(percent(result.pass_at[k]) for k in ks),
            money(result.cost_per_attempt),
            money(result.cost_per_solved),
            duration(result.seconds_per_attempt),
        ]
        for name, result in comparison.variants.items()
    ]
    return [[*head, "cost/attempt", "cost/solved", "time/attempt"], *rows]


def pairs_table(comparison: Comparison, quote: Quote = str) -> Table:
    corrected = "corrected " if len(comparison.pairs) > 1 else ""
    head = ["pair", "difference", f"{corrected}95% interval", f"{corrected}p", "won/tied/lost"]
    rows = [
        [
            f"{quote(pair.variant)} against {quote(pair.baseline)}",
            NOTHING if pair.difference is None else f"{_points(pair.difference)} points",
            _points_range(pair.interval),
            _p_value(pair.corrected_p_value),
            f"{pair.wins}/{pair.tasks - pair.wins - pair.losses}/{pair.losses}",
            quote(pair.better) if pair.better else "unclear" if pair.settled else "not settled",
        ]
        for pair in comparison.pairs
    ]
    return [[*head, "better"], *rows]


def tasks_table(comparison: Comparison, quote: Quote = str) -> Table:
    rows = [[quote(task), *map(cell, row.values())] for task, row in comparison.tasks.items()]
    return [["task", *map(quote, comparison.variants)], *rows]


def cell(result: TaskResult) -> str:
    """Give a task's passes, and what is missing from them, as in `1/2, 1 fault`."""
    outcomes = [each.outcome for each in result.repeats]
    parts = [f"{result.passed}/{result.tried}"] if result.tried else []
    if faults := outcomes.count("fault"):
        parts.append(count(faults, "fault"))
    for outcome in ("unfinished", "untrusted"):
        if outcome in outcomes:
            parts.append(f"{outcomes.count(outcome)} {outcome}")
    return ", ".join(parts)


def reasons(result: TaskResult) -> list[str]:
    """Say why repeats did not pass, each reason once."""
    repeats: dict[str, list[str]] = {}
    for each in result.repeats:
        if each.reason:
            repeats.setdefault(_why(each), []).append(str(each.repeat))
    if len(repeats) == 1:
        return list(repeats)
    return first_few([f"repeat {listing(numbers)}: {why}" for why, numbers in repeats.items()])


def failures(comparison: Comparison) -> list[str]:
    """Say why attempts failed, with the last run of each task and variant that did."""
    lines = []
    for task, row in comparison.tasks.items():
        for variant, result in row.items():
            if failed := [each for each in result.repeats if each.outcome == "failed"]:
                run = f" (run {failed[-1].run_id})" if failed[-1].run_id else ""
                lines.append(f"{task}, {variant}: {_why(failed[-1])}{run}")
    return lines


def details(warning: ComparisonWarning) -> list[str]:
    return first_few([one_line(detail, 300) for detail in warning.details])


def first_few(lines: list[str]) -> list[str]:
    more = len(lines) - MAX_DETAILS
    return [*lines[:MAX_DETAILS], f"and {more:,} more"] if more > 1 else lines


def percent(rate: float | None) -> str:
    """Round a rate, but never to 0% or 100%, which mean none and all."""
    if rate is None:
        return NOTHING
    return f"{rate if rate in (0, 1) else min(max(rate, 0.01), 0.99):.0%}"


def percent_range(interval: Interval | None) -> str:
    return f"{percent(interval.low)} to {percent(interval.high)}" if interval else NOTHING


def money(cost: Cost | None) -> str:
    return NOTHING if cost is None else show_cost(cost)


def duration(seconds: float | None) -> str:
    return NOTHING if seconds is None else show_duration(seconds)


def _why(result: RepeatResult) -> str:
    """Give a grade's reason. If the run did not complete, that is the likelier cause."""
    reason = one_line(result.reason or "failed", 300)
    if result.outcome == "failed" and result.run_status not in (None, "completed"):
        return f"its run did not complete, and {reason}"
    return reason


def _points(difference: float) -> str:
    """Keep the sign of a small difference, since it says whether an interval holds zero."""
    points = difference * 100
    if abs(points) >= 1:
        return f"{points:+.0f}"
    return f"{points:+.1g}" if points else "0"


def _points_range(interval: Interval | None) -> str:
    return f"{_points(interval.low)} to {_points(interval.high)}" if interval else NOTHING


def _p_value(p_value: float | None) -> str:
    if p_value is None:
        return NOTHING
    return "<0.001" if p_value < 0.001 else f"{p_value:.3f}"
