"""However a runner ends, what it started ends too, and its run is finished."""

import fcntl
import json
import shutil
import signal

import psutil
import pytest

from agister.common.locks import is_owned
from support.box import events_in, wait_for
from support.processes import beside_a_bystander, living
from support.worktrees import Held, patch_of, readers_and_writers, refusal

# Each child notes its id once it is in place: plain, detached, deaf to signals, and orphaned with
# an empty environment.
FAMILY = """
    test -n "$GATE" || { echo done; exit; }
    echo half > work
    stay='echo $$ > "$0"; exec sleep 600'
    sh -c "$stay" "$NOTES/plain" &
    (python3 -c 'import os, sys; os.setsid(); os.execvp("sh", sys.argv[1:])' \\
        sh -c "trap '' INT TERM HUP; $stay" "$NOTES/detached" &)
    (env -i PATH="$PATH" sh -c "$stay" "$NOTES/bare" &)
    echo $$ > "$NOTES/agent"
    echo "$AGISTER_RUN_ID" > "$NOTES/$GATE"
    until test -e "$NOTES/$GATE.go"; do sleep 0.05; done
    echo done
"""


@pytest.fixture
def family(box):
    """A writer at work, and the ids of its processes. A bystander must outlive the test."""
    readers_and_writers(box, FAMILY)
    with beside_a_bystander(box) as processes:
        held = Held(box, "w", "writer")
        pids = [int(box.note(name)) for name in ("agent", "plain", "detached", "bare")]
        processes += map(psutil.Process, pids)
        yield held, pids


def guardian_of(held):
    children = psutil.Process(held.started.process.pid).children()
    (guardian,) = (child for child in children if held.id in child.cmdline())
    return guardian


def kill_runner(held, *, guardian_too):
    if guardian_too:
        guardian_of(held).kill()
    held.started.process.kill()
    held.started.finish(-signal.SIGKILL)


def stored_status(box, run_id):
    return json.loads((box.home / "runs" / run_id / "record.json").read_text())["status"]


def test_what_an_agent_leaves_running_ends_with_its_turn(family):
    held, pids = family
    assert held.finish().json["status"] == "completed"
    assert living(pids) == []


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_every_child_and_keeps_the_changes(box, family, number):
    held, pids = family
    held.started.process.send_signal(number)
    done = held.started.finish(2)
    assert living(pids) == []
    assert (done.record["status"], done.error["class"]) == ("interrupted", "cancelled")
    assert "+half" in patch_of(done).read_text()
    assert (box.repo / "work").exists()


def test_after_a_kill_the_guardian_ends_every_child_and_the_next_run_reaps(box, family):
    held, pids = family
    guardian, hold = guardian_of(held), box.repo / ".git/agister/hold"
    guardian.suspend()
    try:
        kill_runner(held, guardian_too=False)
        assert is_owned(hold)
    finally:
        guardian.resume()
    wait_for(lambda: not is_owned(hold))
    assert living(pids) == []

    (reaped,) = box.run(workflow="r").events("WORKTREE_RUN_REAPED")
    assert held.id in reaped.values()
    assert stored_status(box, held.id) == "lost"
    assert (box.repo / "work").read_text() == "half\n"
    assert list((box.home / "active").glob("2*")) == []


def test_without_a_guardian_the_next_run_ends_what_was_left_and_mends_the_log(box, family):
    held, pids = family
    kill_runner(held, guardian_too=True)
    folder = box.home / "runs" / held.id
    with (folder / "events.jsonl").open("ab") as log:
        log.write(b'{"seq": 99, "ty')
    assert living(pids) == pids

    assert len(box.run().events("WORKTREE_RUN_REAPED")) == 1
    assert living(pids) == []
    events = events_in(folder)
    assert [event["seq"] for event in events] == list(range(1, len(events) + 1))
    assert (events[-1]["status"], stored_status(box, held.id)) == ("lost", "lost")


def test_a_run_of_another_home_ends_what_a_dead_runner_left(box, family):
    held, pids = family
    kill_runner(held, guardian_too=True)
    other = box.root / "other-home"
    shutil.copytree(box.home, other, ignore=shutil.ignore_patterns("runs", "active"))
    box.run(env={"AGISTER_HOME": str(other)})
    assert living(pids) == []


def test_a_lost_writer_that_is_being_read_refuses_until_the_reading_ends(box):
    readers_and_writers(box)
    held = Held(box, "w", "writer")
    kill_runner(held, guardian_too=False)
    with (box.home / "runs" / held.id / "events.jsonl").open() as log:
        fcntl.flock(log, fcntl.LOCK_SH)  # as an export does
        words = refusal(box.run(code=3), "in_use")
        assert held.id in words
        assert "it is being read" in words
        assert stored_status(box, held.id) == "running"
    assert len(box.run().events("WORKTREE_RUN_REAPED")) == 1
