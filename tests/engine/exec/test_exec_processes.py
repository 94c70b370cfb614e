"""`agister exec` beside other runs, and when it is stopped."""

import signal
import subprocess

import pytest

from support.box import AGISTER, is_alive, wait_for

pytestmark = pytest.mark.slow

WAITS = ["sh", "-c", 'echo $$ >"$NOTES/pid"; read -r line; touch first']


@pytest.mark.parametrize("how", ["cancel", signal.SIGINT, signal.SIGKILL])
def test_stopping_the_run_ends_the_command(box, how):
    started = box.start("exec", "--json", "--", *WAITS)
    pid = int(box.note("pid"))
    if how == "cancel":
        box.cli("runs", "cancel", "last")
    else:
        started.process.send_signal(how)
    wait_for(lambda: not is_alive(pid))
    if how == signal.SIGKILL:
        assert box.cli("runs", "show", "last").json["status"] == "lost"
    else:
        assert started.finish(2).error["class"] == "cancelled"
    assert not (box.repo / "first").exists()


def test_a_reader_that_stalls_does_not_hold_off_the_timeout(box):
    started = box.start("exec", "--timeout", "1s", "--", "yes")
    assert started.process.wait(60) == 2
    assert "timeout" in started.finish().err


def test_a_reader_that_leaves_ends_the_command_as_in_a_pipeline(box):
    started = box.start("exec", "--", "yes")
    assert started.process.stdout.read(2) == b"y\n"
    started.process.stdout.close()
    assert started.process.wait(60) == 128 + signal.SIGPIPE


def test_closed_streams_do_not_reach_the_record(box):
    closing = ["sh", "-c", '"$@" <&- >&- 2>&-', "_", *AGISTER, "exec", "--", "printf", "hello"]
    subprocess.run(closing, cwd=box.repo, env=box.env, check=True)
    assert box.cli("runs", "show", "last").json["status"] == "completed"


def test_two_at_once_both_run_and_neither_claims_the_patch(box):
    first = box.start("exec", "--json", "--", *WAITS)
    box.note("pid")
    assert box.cli("exec", "--json", "--", "touch", "second").call["foreign"]
    assert first.finish(0, b"\n").call["foreign"]
    assert not box.cli("exec", "--json", "--", "touch", "third").call["foreign"]


def test_the_command_may_start_a_run_that_writes(box):
    box.settings({"workflows/w.yaml": {"steps": [{"run": "touch a", "access": "read-write"}]}})
    done = box.cli("exec", "--json", "--", *AGISTER, "run", "w")
    assert (done.json["files_changed"], done.call["foreign"]) == (["a"], True)


def test_inside_a_run_that_holds_the_worktree_it_runs_but_will_not_wait(box):
    outer = ["exec", "--wait", "--", *AGISTER, "exec"]
    box.cli(*outer, "--", "touch", "a")
    assert (box.repo / "a").exists()
    assert "leave out --wait" in box.cli(*outer, "--wait", "--", "true", code=3).err


def test_with_wait_they_queue_and_each_patch_is_its_own(box):
    first = box.start("exec", "--json", "--wait", "--", *WAITS)
    box.note("pid")
    second = box.start("exec", "--json", "--wait", "--", "touch", "second")
    assert b"waiting" in second.process.stderr.readline()
    for name, started in (("first", first), ("second", second)):
        done = started.finish(0, b"\n")
        assert (done.json["files_changed"], done.call["foreign"]) == ([name], False)
        assert done.record["in_place"]["hold"] == "exclusive"
