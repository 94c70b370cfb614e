"""Simulated experiments, judged by the real statistics."""

from functools import cache
from itertools import combinations

from agister.experiments.comparison.model import RepeatResult
from agister.experiments.comparison.pairs import pair_result
from agister.experiments.comparison.variants import task_result
from agister.experiments.statistics.paired import Lead, alpha_for, paired_difference


def varied(random, rate, correlation):
    """Draw a chance of passing with that mean, which makes the repeats that share it correlated."""
    if rate in (0, 1):
        return rate
    weight = 1 / correlation - 1
    return random.betavariate(rate * weight, (1 - rate) * weight)


def passes(random, chance, repeats):
    return sum(random.random() < chance for _ in range(repeats))


def difference_of(leads, repeats, variants=2):
    return _difference(tuple(sorted(leads)), repeats, variants)


@cache
def _difference(leads, repeats, variants):
    return paired_difference([Lead(lead, repeats) for lead in leads], alpha_for(variants))


def equal_variants_differ(random, tasks, repeats, variants, faults):
    """Whether any pair is significant. `faults` is the chance of one, for the first variant."""

    def outcome(chance, variant):
        if variant == 0 and random.random() < faults:
            return "fault"
        return "passed" if random.random() < chance else "failed"

    grid = {}
    for task in range(tasks):
        difficulty, grid[task] = varied(random, 0.35, 0.3), {}
        for variant in range(variants):
            chance = varied(random, difficulty, 0.4)
            grid[task][variant] = task_result(
                [RepeatResult(repeat=n, outcome=outcome(chance, variant)) for n in range(repeats)]
            )
    pairs = (
        pair_result(grid, *two, alpha_for(variants)) for two in combinations(range(variants), 2)
    )
    return any(pair.tasks and pair.corrected_p_value <= 0.05 for pair in pairs)
