"""AGISTER_TEST_SEEDS=100:300 plays other stories."""

import os

import pytest

from support.replay.reuse_stories import Story

pytestmark = pytest.mark.slow

SEEDS = range(*map(int, os.environ.get("AGISTER_TEST_SEEDS", "3:15").split(":")))


@pytest.mark.parametrize("seed", SEEDS)
def test_reuse_gives_what_a_run_from_scratch_gives_and_loses_nothing(box, seed):
    print(Story(box, seed).play(rounds=4))
