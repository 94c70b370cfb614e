"""The smallest difference that an experiment of some size can detect."""

from math import ceil, log2, sqrt
from statistics import NormalDist

from msgspec import Struct

from agister.common.text import count
from agister.experiments.statistics.paired import alpha_for
from agister.experiments.statistics.rates import normal_quantile

POWER = 0.8
# Between two repeats of one task, apart from the task's difficulty for all variants.
REPEAT_CORRELATION = 0.25


class SmallestDifference(Struct, frozen=True, kw_only=True):
    difference: float | None  # in pass rate, from 0 to 1; None if no result could show one
    tasks_needed: int | None  # the fewest that can show any; None with a single variant


def smallest_difference(tasks: int, repeats: int, variants: int) -> SmallestDifference:
    """Return the difference in pass rate that the paired test finds at least four times in five.

    It assumes rates on either side of 50% and no task that is easy or hard for all variants,
    which is where results vary most.
    """
    if variants < 2:
        return SmallestDifference(difference=None, tasks_needed=None)
    alpha = alpha_for(variants)
    needed = ceil(log2(2 / alpha))  # even if one variant wins them all, p is 2 / 2**tasks
    if tasks < needed:
        return SmallestDifference(difference=None, tasks_needed=needed)
    found = (each / 100 for each in range(1, 100) if _is_found(each / 100, tasks, repeats, alpha))
    return SmallestDifference(difference=next(found, 1.0), tasks_needed=needed)


def show_smallest_difference(smallest: SmallestDifference) -> str:
    """Say it in a sentence."""
    if smallest.tasks_needed is None:
        return "With one variant there is no difference to detect."
    if smallest.difference is None:
        needed = smallest.tasks_needed
        return f"It takes at least {needed} tasks to detect a difference. More repeats do not help."
    points = count(round(smallest.difference * 100), "point")
    return (
        "The smallest difference that this is likely to detect (four times in five) is about"
        f" {points} of pass rate."
    )


def _is_found(difference: float, tasks: int, repeats: int, alpha: float) -> bool:
    """Whether the test has the power, by its normal approximation."""
    share = REPEAT_CORRELATION + (1 - REPEAT_CORRELATION) / repeats
    variance = share * (1 - difference**2) / 2  # of one task's difference
    # The total moves in steps, so it must clear the threshold by half of one.
    threshold = normal_quantile(alpha) * sqrt(tasks * (variance + difference**2)) + 1 / repeats
    return tasks * difference - threshold >= NormalDist().inv_cdf(POWER) * sqrt(tasks * variance)
