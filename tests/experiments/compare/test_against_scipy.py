"""Each figure is the one that SciPy gives."""

import random

import pytest

from agister.experiments.statistics.paired import Lead, alpha_for, paired_difference
from agister.experiments.statistics.rates import (
    Tally,
    pass_at,
    pass_rate,
    pass_rate_interval,
    t_quantile,
)

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def stats():
    from scipy import stats  # slow to import, so not while tests are collected

    return stats


def sign_flips(stats, values, **options):
    return stats.permutation_test(
        (values,), lambda x, axis: x.sum(axis), permutation_type="samples", **options
    ).pvalue


def bounds(interval):
    return interval.low, interval.high


def test_an_interval_is_wilsons_over_tasks_unless_the_repeats_are_seen_to_add_something(stats):
    for tasks in (1, 2, 5, 30):
        for solved in range(tasks + 1):
            expected = stats.binomtest(solved, tasks).proportion_ci(method="wilson")
            for repeats in (1, 4):  # four repeats that always agree are worth one
                tallies = [Tally(repeats * (task < solved), repeats) for task in range(tasks)]
                assert bounds(pass_rate_interval(tallies)) == pytest.approx(
                    tuple(expected), abs=1e-12
                )


def test_with_repeats_the_interval_follows_the_standard_error_over_tasks(stats):
    for degrees in (1, 2, 3, 4, 9, 30, 999):
        assert t_quantile(0.05, degrees) == pytest.approx(stats.t.ppf(0.975, degrees), abs=1e-8)
    tallies = [Tally(passed, 5) for passed in (0, 1, 1, 2, 3, 3, 4, 5, 5, 4, 2, 1)] + [Tally(1, 3)]
    rates = [each.passed / each.tried for each in tallies]
    over_tasks = stats.ttest_1samp(rates, 0).confidence_interval()
    rate, half = stats.tmean(rates), (over_tasks.high - over_tasks.low) / 2
    assert pass_rate(tallies) == pytest.approx(rate)
    # Wilson's bounds are the rates whose own half-width, scaled from the observed one, reaches it.
    for bound in bounds(pass_rate_interval(tallies)):
        assert abs(bound - rate) == pytest.approx(
            half * (bound * (1 - bound) / (rate * (1 - rate))) ** 0.5
        )


def test_pass_at_k_is_the_chance_of_drawing_a_pass(stats):
    tallies = [Tally(0, 5), Tally(1, 5), Tally(3, 4), Tally(6, 6)]
    for k in range(1, 5):
        chances = [stats.hypergeom.sf(0, each.tried, each.passed, k) for each in tallies]
        assert pass_at(k, tallies) == pytest.approx(stats.tmean(chances))
    assert pass_at(5, tallies) is None


def test_the_p_value_is_that_of_the_exact_permutation_test_and_the_interval_agrees(stats):
    draw, significant = random.Random(1).randint, 0
    for _ in range(60):
        sign, sizes = draw(0, 1) * 2 - 1, [draw(1, 4) for _ in range(draw(5, 12))]
        leads = [Lead(sign * max(draw(-1, size), draw(-1, size)), size) for size in sizes]
        values = [12.0 * lead.passes / lead.repeats for lead in leads]
        variants = draw(2, 4)
        found = paired_difference(leads, alpha_for(variants))
        expected = sign_flips(stats, values, n_resamples=float("inf"))
        assert found.is_exact
        assert (found.p_value, found.mean) == pytest.approx((expected, stats.tmean(values) / 12))
        assert found.is_significant == (expected * variants * (variants - 1) / 2 <= 0.05)
        assert found.is_significant == (found.interval.low > 0 or found.interval.high < 0)
        assert -1 <= found.interval.low <= found.mean <= found.interval.high <= 1
        significant += found.is_significant
    assert 5 < significant < 55


def test_the_bounds_are_where_the_permutation_test_begins_to_reject(stats):
    passes = [3, -3, 3, 2, -2, 1, 3, -3, 0, 3, -1, 2, -3, 3]
    found = paired_difference([Lead(each, 3) for each in passes], 0.05)
    for bound, outward in zip(bounds(found.interval), (-1e-6, 1e-6), strict=True):
        inside, outside = (
            sign_flips(stats, [each / 3 - shift for each in passes], n_resamples=float("inf"))
            for shift in (bound - outward, bound + outward)
        )
        assert outside <= 0.05 < inside


def test_with_one_repeat_it_is_the_sign_test_and_a_large_one_is_sampled_alike_each_time(stats):
    for wins, ties, losses, is_exact in [(6, 0, 0, True), (9, 30, 2, True), (130, 200, 100, False)]:
        leads = [Lead(1, 1)] * wins + [Lead(0, 1)] * ties + [Lead(-1, 1)] * losses
        found, expected = (
            paired_difference(leads, 0.05),
            stats.binomtest(wins, wins + losses).pvalue,
        )
        assert found.is_exact == is_exact
        assert found.p_value == pytest.approx(expected, abs=1e-12 if is_exact else 0.006)
        assert found.is_significant == (found.interval.low > 0) == (found.p_value <= 0.05)
        assert found == paired_difference(leads[::-1], 0.05)


def test_ties_leave_room_for_the_tasks_that_were_not_seen(stats):
    unseen = stats.binomtest(0, 10).proportion_ci(method="exact").high
    assert bounds(paired_difference([Lead(0, 3)] * 10, 0.05).interval) == pytest.approx(
        (-unseen, unseen)
    )
