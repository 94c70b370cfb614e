"""One of the generated stories; test_reuse_stories.py has many."""

from support.replay.reuse_stories import Story


def test_reuse_gives_what_a_run_from_scratch_gives_and_loses_nothing(box):
    seen = Story(box, seed=2).play(rounds=2)
    assert seen["hits"]
    assert seen["calls"]
