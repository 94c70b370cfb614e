"""One variant's pass rate, its interval, and pass@k."""

from collections.abc import Sequence
from math import atan, comb, cos, pi, sin, sqrt
from statistics import NormalDist, fmean, harmonic_mean, variance

from msgspec import Struct

ALPHA = 0.05


class Tally(Struct, frozen=True):
    """The graded attempts of one variant at one task. There is at least one."""

    passed: int
    tried: int


class Interval(Struct, frozen=True):
    low: float
    high: float


def pass_rate(tallies: Sequence[Tally]) -> float:
    """Average the tasks' own rates, so that one which lost a repeat weighs the same."""
    return fmean(tally.passed / tally.tried for tally in tallies)


def pass_rate_interval(tallies: Sequence[Tally]) -> Interval:
    """Return Wilson's 95% interval, for as many attempts as the tallies are worth."""
    rate, size, z = pass_rate(tallies), effective_size(tallies), normal_quantile(ALPHA)
    middle = (rate * size + z**2 / 2) / (size + z**2)
    half = z * sqrt(rate * (1 - rate) * size + z**2 / 4) / (size + z**2)
    return Interval(0.0 if rate == 0 else middle - half, 1.0 if rate == 1 else middle + half)


def effective_size(tallies: Sequence[Tally]) -> float:
    """Estimate how many independent attempts would give a rate as precise.

    That is at least one a task, and at most all of them. Repeats count for more only as far as
    the tasks' rates are seen to be alike, which few tasks cannot show, nor can 0% or 100%.
    """
    tasks, rate = len(tallies), pass_rate(tallies)
    if tasks == 1 or rate in (0, 1):
        return tasks
    worth = harmonic_mean([tally.tried for tally in tallies])
    if spread := variance([tally.passed / tally.tried for tally in tallies]):
        worth = min(worth, rate * (1 - rate) / spread)
    doubt = (normal_quantile(ALPHA) / t_quantile(ALPHA, tasks - 1)) ** 2
    return tasks * max(1, worth * doubt)


def pass_at(k: int, tallies: Sequence[Tally]) -> float | None:
    """Estimate the chance that one of `k` attempts passes. None if a task has fewer."""
    if any(tally.tried < k for tally in tallies):
        return None
    return fmean(1 - comb(each.tried - each.passed, k) / comb(each.tried, k) for each in tallies)


def normal_quantile(alpha: float) -> float:
    """Return the distance from zero that a standard normal value exceeds with that chance."""
    return NormalDist().inv_cdf(1 - alpha / 2)


def t_quantile(alpha: float, degrees: int) -> float:
    """Return the same for Student's t, by bisection."""
    low, high = 0.0, 2 / alpha
    while high - low > 1e-10:
        middle = (low + high) / 2
        low, high = (middle, high) if _t_within(middle, degrees) < 1 - alpha else (low, middle)
    return high


def _t_within(distance: float, degrees: int) -> float:
    """Return the chance that t is within `distance` of zero. Whole degrees make it a sum."""
    angle, is_odd = atan(distance / sqrt(degrees)), degrees % 2
    total, term = 0.0, cos(angle) if is_odd else 1.0
    for power in range(is_odd, degrees - 1, 2):
        total += term
        term *= cos(angle) ** 2 * (power + 1) / (power + 2)
    return (angle + sin(angle) * total) * 2 / pi if is_odd else sin(angle) * total
