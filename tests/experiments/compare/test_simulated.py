"""The statistics keep their promises in simulated experiments. `-s` prints the figures."""

import os
from random import Random

import pytest

from agister.experiments.statistics.paired import with_missed_tasks
from agister.experiments.statistics.power import REPEAT_CORRELATION, smallest_difference
from agister.experiments.statistics.rates import Tally, pass_rate_interval
from support.simulation import difference_of, equal_variants_differ, passes, varied
from support.sweeps import sampled

pytestmark = pytest.mark.slow

TRIALS = int(os.environ.get("SIMULATED_TRIALS", "1000"))


@pytest.mark.parametrize(
    ("tasks", "repeats", "variants", "faults"),
    sampled(
        [
            *((6, 10, 2, 0), (8, 3, 2, 0), (12, 5, 3, 0), (12, 3, 4, 0), (20, 1, 2, 0)),
            *((20, 5, 2, 0), (20, 3, 4, 0), (40, 3, 2, 0), (40, 1, 3, 0), (15, 3, 2, 0.4)),
            (30, 10, 2, 0),
        ],
        at_most=2,
    ),
)
def test_equal_variants_are_called_different_at_most_6_percent(tasks, repeats, variants, faults):
    random = Random(1)
    called = sum(
        equal_variants_differ(random, tasks, repeats, variants, faults) for _ in range(TRIALS)
    )
    print(f"\ncalled different: {called / TRIALS:.1%}")
    assert 0 < called <= 0.06 * TRIALS


@pytest.mark.parametrize(
    ("tasks", "repeats", "rate"),
    sampled([(6, 10, 0.6), (10, 3, 0.8), (10, 10, 0.7), (10, 10, 0.9), (20, 10, 0.8)], at_most=1),
)
def test_unlike_variants_with_one_rate_rarely_differ_without_a_warning(tasks, repeats, rate):
    """One passes each task at that rate. The other always passes that share, and never the rest."""
    random, called, unwarned = Random(1), 0, 0
    for _ in range(TRIALS):
        leads = [
            repeats * (random.random() < rate) - passes(random, rate, repeats) for _ in range(tasks)
        ]
        if (found := difference_of(leads, repeats)).is_significant:
            called += 1
            unwarned += with_missed_tasks(abs(found.mean), tasks, 0.05) > 0
    print(f"\ncalled different: {called / TRIALS:.1%}, with no warning: {unwarned / TRIALS:.1%}")
    assert unwarned <= 0.06 * TRIALS


@pytest.mark.parametrize(
    ("tasks", "repeats", "variants"),
    sampled(
        [
            (6, 1, 2),
            (6, 3, 2),
            (7, 10, 3),
            (8, 3, 4),
            (10, 3, 2),
            (20, 1, 2),
            (20, 3, 4),
            (50, 1, 2),
        ],
        at_most=3,
    ),
)
def test_the_smallest_difference_is_found_and_one_well_below_is_not(tasks, repeats, variants):
    random = Random(1)

    def passed(rate):
        return passes(random, varied(random, rate, REPEAT_CORRELATION), repeats)

    def power(difference):
        trials = (
            [passed(0.5 + difference / 2) - passed(0.5 - difference / 2) for _ in range(tasks)]
            for _ in range(TRIALS)
        )
        return (
            sum(difference_of(each, repeats, variants).interval.low > 0 for each in trials) / TRIALS
        )

    smallest = smallest_difference(tasks, repeats, variants).difference
    at, below = power(smallest), power(0.75 * smallest)
    print(f"\n{smallest:.0%} is found in {at:.1%}, and three quarters of it in {below:.1%}")
    assert below < 0.8 <= at


@pytest.mark.parametrize(
    ("tasks", "repeats", "old", "new", "correlation"),
    sampled(
        [
            *((3, 10, 0.5, 0.9, 0.8), (5, 3, 0.05, 0.3, 0.5), (10, 1, 0.8, 0.98, 0.5)),
            *((10, 5, 0.1, 0.6, 0.7), (20, 3, 0.4, 0.5, 0.05), (30, 3, 0.9, 0.97, 0.6)),
            (20, 1, 0, 0.25, 0.5),
        ],
        at_most=2,
    ),
)
def test_intervals_hold_the_true_rate_and_difference(tasks, repeats, old, new, correlation):
    random, rates, differences = Random(1), 0, 0
    for _ in range(TRIALS):
        before, after = (
            [passes(random, varied(random, rate, correlation), repeats) for _ in range(tasks)]
            for rate in (old, new)
        )
        interval = pass_rate_interval([Tally(passed, repeats) for passed in after])
        rates += interval.low <= new <= interval.high
        interval = difference_of(map(int.__sub__, after, before), repeats).interval
        differences += interval.low <= new - old <= interval.high
    print(f"\nheld: the rate in {rates / TRIALS:.1%}, the difference in {differences / TRIALS:.1%}")
    assert min(rates, differences) >= 0.91 * TRIALS
