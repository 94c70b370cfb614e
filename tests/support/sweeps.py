"""Shorten a sweep over many like cases, when AGISTER_TEST_SAMPLE holds a seed."""

import math
import os
import random


def sampled(cases):
    """Return all of the cases, or with a seed, a random third of them in their order."""
    cases = list(cases)
    seed = os.environ.get("AGISTER_TEST_SAMPLE")
    if not seed:
        return cases
    chosen = random.Random(seed).sample(range(len(cases)), math.ceil(len(cases) / 3))
    return [cases[index] for index in sorted(chosen)]
