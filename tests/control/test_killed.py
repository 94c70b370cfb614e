"""A few of the kills that tests/long makes at every event."""

from datetime import datetime

from support.box import events_in
from support.canned import scripted
from support.control import (
    MENDED,
    WRITER,
    ask,
    assert_resumes,
    command,
    composed,
    kill,
    mend,
    ran,
    resume,
    workflow,
)


def test_a_killed_run_and_its_killed_resumes_reach_the_same_end(box):
    composed(box)
    whole = box.run()
    assert whole.output["passes"] == 2
    kills = ("TURN_ENDED fix/2/edit", "STEP_REUSED", "CONTENT_CHANGED", "STEP_ENDED both/list")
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


def test_after_a_lost_writer_only_head_must_match_and_the_command_runs_again(box):
    workflow(box, command("add", "echo line >> log.txt", **WRITER))
    kill(box, "COMMAND_ENDED")
    head = box.git("rev-parse", "HEAD")
    box.git("commit", "-q", "--allow-empty", "-m", "Elsewhere")
    assert "HEAD has moved" in resume(box, code=3).error["message"]
    box.git("reset", "-q", "--soft", head)
    done = resume(box)
    assert "+line\n+line\n" in (done.folder / "patches/add.patch").read_text()


def test_an_item_that_the_run_went_past_is_not_tried_again(box):
    step = command("do", f'echo x >> "$I.txt"; [ $I != a ] || {MENDED}', env={"I": "${item}"})
    each = {"in": "['a', 'b', 'c']", "require": "any", "steps": [step | WRITER]}
    workflow(box, {"node": "each", "for_each": each})
    kill(box, "COMMAND_ENDED each/3/do")
    ran(box)
    mend(box)
    done = resume(box)
    assert ran(box) == ["each/3/do"]
    assert [entry["status"] for entry in done.output] == ["failed", "completed", "completed"]
    assert done.calls["each/3/do"]["result"]["files_changed"] == ["c.txt"]
