"""The difference between two variants: a sign-flip test over tasks, and the interval it implies.

If the variants are equal, each task's difference could as well have had the other sign. Flipping
a subset of the tasks keeps the total from falling exactly when that subset's mean is at most zero.
So the means of all subsets give the p-value, and their quantiles give the interval.
"""

from collections import Counter
from collections.abc import Sequence
from fractions import Fraction
from math import comb, inf, lcm, prod
from random import Random

from msgspec import Struct

from agister.experiments.statistics.rates import ALPHA, Interval

MAX_EXACT_WORK = 200_000
SAMPLES = 20_000

# How many subsets have each size and sum.
Subsets = Counter[tuple[int, int]]


class Lead(Struct, frozen=True):
    """At one task: how many more attempts one variant passed, in the repeats that both have."""

    passes: int
    repeats: int


class Difference(Struct, frozen=True, kw_only=True):
    mean: float
    interval: Interval  # leaves out zero exactly when `is_significant`
    p_value: float  # two-sided, before any correction
    is_exact: bool  # or else from a seeded sample of the subsets
    is_significant: bool


def alpha_for(variants: int) -> float:
    """Share the 5% among all pairs of the variants (Bonferroni's correction)."""
    return ALPHA / max(1, comb(variants, 2))


def paired_difference(leads: Sequence[Lead], alpha: float) -> Difference:
    scale = lcm(*(lead.repeats for lead in leads))  # whole numbers keep ties exact
    values = sorted(Counter(lead.passes * scale // lead.repeats for lead in leads).items())
    is_exact = _exact_work(values) <= MAX_EXACT_WORK
    subsets = _all_subsets(values) if is_exact else _sampled_subsets(values)
    total = subsets.total()
    as_high = sum(number for (_, summed), number in subsets.items() if summed <= 0)
    as_low = sum(number for (_, summed), number in subsets.items() if summed >= 0)
    p_value = min(1.0, 2 * min(as_high, as_low) / total)
    mean = sum(value * number for value, number in values) / (scale * len(leads))
    tail = Fraction(alpha) * total / 2
    low = _widened(_lowest_mean(subsets, scale, tail), mean, leads, alpha)
    high = -_widened(_lowest_mean(subsets, -scale, tail), -mean, leads, alpha)
    return Difference(
        mean=mean,
        interval=Interval(low + 0.0, high + 0.0),  # never -0.0
        p_value=p_value,
        is_exact=is_exact,
        is_significant=min(as_high, as_low) <= tail,
    )


def with_missed_tasks(lead: float, tasks: int, alpha: float) -> float:
    """Return a lead as it would be if it lost the share of tasks that such a sample can miss."""
    missed: float = 1 - (alpha / 2) ** (1 / tasks)
    return lead * (1 - missed) - missed


def _exact_work(values: list[tuple[int, int]]) -> int:
    """Bound the steps that `_all_subsets` takes."""
    tasks = sum(number for _, number in values)
    sums = 1 + sum(abs(value) * number for value, number in values)
    choices = prod(number + 1 for _, number in values)
    return min(choices, tasks * sums * max(number for _, number in values))


def _all_subsets(values: list[tuple[int, int]]) -> Subsets:
    subsets: Subsets = Counter({(0, 0): 1})
    for value, number in values:
        smaller, subsets = subsets, Counter()
        for taken in range(number + 1):
            ways = comb(number, taken)
            for (size, summed), count in smaller.items():
                subsets[size + taken, summed + taken * value] += count * ways
    return subsets


def _sampled_subsets(values: list[tuple[int, int]]) -> Subsets:
    """Draw subsets. The empty one, which is the result as it was seen, always counts."""
    draw = Random(0).getrandbits
    subsets: Subsets = Counter({(0, 0): 1})
    for _ in range(SAMPLES - 1):
        size = summed = 0
        for value, number in values:
            taken = draw(number).bit_count()
            size += taken
            summed += taken * value
        subsets[size, summed] += 1
    return subsets


def _lowest_mean(subsets: Subsets, scale: int, tail: Fraction) -> float:
    """Return the lowest difference that the test does not reject."""
    seen = 0
    for mean, number in sorted(
        (summed / (size * scale) if size else -inf, number)
        for (size, summed), number in subsets.items()
    ):
        if (seen := seen + number) > tail:
            return max(mean, -1.0)
    return 1.0


def _widened(low: float, mean: float, leads: Sequence[Lead], alpha: float) -> float:
    """Lower a bound to allow for tasks of a kind that the sample may have missed.

    Without this, ten ties would prove the difference to be exactly zero. A bound that the test put
    above zero stays there, by one attempt.
    """
    widest = with_missed_tasks(mean, len(leads), alpha)
    if low > 0:
        widest = max(widest, 1 / sum(lead.repeats for lead in leads))
    return min(low, widest)
