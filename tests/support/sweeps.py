"""Choose a seeded third of many like cases, to keep CI short."""

import math
import os
import random


def sampled(cases, at_most=math.inf):
    """Return a sweep's cases, or if AGISTER_TEST_SAMPLE holds a seed, a third or `at_most`."""
    seed = os.environ.get("AGISTER_TEST_SAMPLE")
    return _third(list(cases), seed, at_most) if seed else list(cases)


def some_of_each_test(items, seed):
    """Return a third of each test function's parametrized cases, and so at least one.

    A browser's tests are slow and have few cases, so there a file counts as one function.
    """
    by_function = {}
    for item in items:
        end = "::" if item.nodeid.startswith("tests/browser/") else "["
        by_function.setdefault(item.nodeid.partition(end)[0], []).append(item)
    return [item for name, cases in by_function.items() for item in _third(cases, seed + name)]


def _third(cases, seed, at_most=math.inf):
    size = min(math.ceil(len(cases) / 3), at_most)
    chosen = random.Random(seed).sample(range(len(cases)), size)
    return [cases[index] for index in sorted(chosen)]
