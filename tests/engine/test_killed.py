"""A few of the kills that replay/test_resume_sweep.py makes at every event."""

from datetime import datetime

from support.box import events_in
from support.control import (
    ask,
    assert_resumes,
    composed,
    kill,
    resume,
    workflow,
)
from support.fakes.claude_turns import scripted


def test_a_killed_run_and_its_killed_resumes_reach_the_same_end(box):
    composed(box)
    whole = box.run()
    assert whole.output["passes"] == 2
    kills = ("TURN_ENDED fix/2/edit", "STEP_REUSED", "WORKTREE_MOVED")
    assert_resumes(box, whole, *kills)


def test_spend_survives_a_resume_that_died_at_once_and_a_dead_run_spends_no_time(box):
    scripted(box, {"answer": "ok", "cost_usd": 0.5})
    workflow(box, ask("one"), ask("two"))
    first = kill(box, "STEP_ENDED one")
    second = kill(box, "RUN_ADMITTED", "runs", "resume", "last")
    done = resume(box, "--max-cost", "0.5", code=2)
    assert (done.error["class"], done.record["carried"]["cost"]["usd"]) == ("budget", 0.5)

    def lived(folder):
        first, *_, last, noticed = events_in(folder)
        assert noticed["status"] == "lost"
        start, end = (datetime.fromisoformat(event["time"]) for event in (first, last))
        return round((end - start).total_seconds(), 3)

    assert done.record["carried"]["seconds"] == round(lived(first) + lived(second), 3)
