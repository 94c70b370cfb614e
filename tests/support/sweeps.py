"""Shorten a sweep over many like cases, when AGISTER_TEST_SAMPLE holds a seed."""

import math
import os
import random


def sampled(cases, at_most=math.inf):
    """Return all of the cases, or with a seed, a random third of them or `at_most`, in order."""
    cases = list(cases)
    seed = os.environ.get("AGISTER_TEST_SAMPLE")
    if not seed:
        return cases
    size = min(math.ceil(len(cases) / 3), at_most)
    chosen = random.Random(seed).sample(range(len(cases)), size)
    return [cases[index] for index in sorted(chosen)]
