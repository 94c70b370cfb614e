import pytest

from support.box import events_in
from support.control import assert_resumes, composed, kill, resume
from support.faults.kill_at_event import killed_at
from support.sweeps import sampled

pytestmark = pytest.mark.slow

SHARES = 4


@pytest.mark.parametrize("share", range(SHARES))
def test_a_runner_killed_at_any_event_is_resumed_to_the_same_end(box, share):
    composed(box)
    whole = box.run()
    for seq in sampled(range(2, len(whole.events())))[share::SHARES]:
        assert_resumes(box, whole, seq)


def test_a_resume_killed_at_any_event_before_its_first_turn_is_resumed_too(box):
    composed(box)
    whole, cut = box.run(), "TURN_ENDED fix/2/edit"
    box.git("clean", "-fdq")
    kill(box, cut)
    until_a_turn = events_in(kill(box, "TURN_STARTED", "runs", "resume", "last"))
    for seq in sampled(range(2, len(until_a_turn) + 1)):
        assert_resumes(box, whole, cut, seq)


def test_the_first_event_leaves_no_run_and_the_last_a_completed_one(box):
    composed(box)
    box.run(env=killed_at(box, "RUN_STARTED"), code=-9)
    assert "there is no run" in resume(box, code=64).err
    box.run(env=killed_at(box, "RUN_FINISHED"), code=-9)
    assert "is completed" in resume(box, code=3).error["message"]
