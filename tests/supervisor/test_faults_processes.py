"""Nothing outlives its run, however it hides and whatever signals it ignores."""

import fcntl
import json
import os
import pty
import signal
import subprocess
import sys
import termios
from contextlib import suppress

import psutil
import pytest

from agister.common.processes import process_tree
from agister.supervisor import process
from support.box import AGISTER, wait_for
from support.fakes.claude_turns import WRITES, gate
from support.processes import beside_a_bystander, living
from support.steps import walk
from support.worktrees import Held, patch_of, readers_and_writers

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="only Linux finds a hidden process"),
]

# "hidden" has no environment, session, parent or pipe in common with the agent.
STAY = """
    trap '' INT TERM HUP
    stay='echo $$ > "$0"; exec sleep 600'
"""
HIDE = '(env -i PATH="$PATH" setsid sh -c "$stay" "$NOTES/{}" > /dev/null 2>&1 < /dev/null &)'
DEAF = f"""{STAY}
    echo half > work
    sh -c "$stay" "$NOTES/plain" &
    (setsid sh -c "$stay" "$NOTES/detached" &)
    {HIDE.format("hidden")}
    exec env -i PATH="$PATH" sh -c "$stay" "$NOTES/agent"
"""


@pytest.fixture
def find(box):
    """Gives processes by their notes. A bystander in the same folder must outlive the test."""

    def processes(*names):
        pids = [int(box.note(name)) for name in names or ("agent", "plain", "detached", "hidden")]
        for pid in pids:
            with suppress(psutil.NoSuchProcess):
                found.append(psutil.Process(pid))
        return pids

    with beside_a_bystander(box) as found:
        yield processes


def test_the_waits_before_the_last_sigkill_leave_a_second_of_the_three():
    polite = sum(wait for number, wait in process._ESCALATION if number != signal.SIGKILL)
    assert polite + process_tree._TERM_GRACE <= 2


def test_a_timeout_ends_a_deaf_family(box, find):
    box.one_call(DEAF, workspace=WRITES, timeout="2s")
    started = box.start("run", "w", "--json")
    pids = find()
    assert started.finish(2).error["class"] == "timeout"
    assert living(pids) == []


def test_a_cancel_ends_a_deaf_family(box, find):
    box.one_call(DEAF, workspace=WRITES)
    started = box.start("run", "w", "--json")
    pids = find()
    box.cli("runs", "cancel", "last")
    assert living(pids) == []
    assert started.finish(2).error["class"] == "cancelled"


def test_a_killed_runner_leaves_none_of_a_deaf_family(box, find):
    box.one_call(DEAF, workspace=WRITES)
    started = box.start("run", "w", "--json")
    pids = find()
    os.killpg(started.process.pid, signal.SIGKILL)
    wait_for(lambda: not living(pids))
    assert (box.repo / "work").read_text() == "half\n"


def test_a_closed_terminal_ends_a_deaf_family_and_the_run_is_recorded(box, find):
    box.one_call(DEAF, workspace=WRITES)
    ours, theirs = pty.openpty()
    runner = subprocess.Popen(
        [*AGISTER, "run", "w"],
        cwd=box.repo,
        env=box.env | {"TERM": "xterm"},
        **dict.fromkeys(("stdin", "stdout", "stderr"), theirs),
        start_new_session=True,
        preexec_fn=lambda: (
            signal.signal(signal.SIGHUP, signal.SIG_DFL),
            fcntl.ioctl(0, termios.TIOCSCTTY),
        ),
    )
    os.close(theirs)
    try:
        pids = find()
        os.close(ours)
        assert runner.wait(60) == 2
    finally:
        runner.kill()
        runner.wait()
    assert living(pids) == []
    (record,) = box.home.glob("runs/2*/record.json")
    assert "the terminal closed" in json.loads(record.read_text())["result"]["error"]["message"]


def test_a_child_that_holds_the_pipe_or_keeps_writing_ends_before_the_content_is_taken(box, find):
    script = f"""{STAY}
    (env -i PATH="$PATH" setsid sh -c "$stay" "$NOTES/holder" &)
    write='echo $$ > "$0"; while :; do echo more >> log; echo noise >&2; sleep 0.01; done'
    (env -i PATH="$PATH" setsid nohup sh -c "$write" "$NOTES/writer" &)
    {gate("go")}
    echo done
    """
    box.one_call(script, workspace=WRITES)
    started = box.start("run", "w", "--json")
    pids = find("holder", "writer")
    wait_for((box.repo / "log").exists)
    (box.notes / "go").touch()
    done = started.finish(0)
    assert (done.output.strip(), living(pids)) == ("done", [])
    assert patch_of(done).read_text().count("+more") == (box.repo / "log").read_text().count("more")


def test_the_end_of_a_run_spares_what_another_run_hides(box, find):
    script = f"""{STAY}
    {HIDE.format("$GATE.pid")}
    echo "$AGISTER_RUN_ID" > "$NOTES/$GATE"
    {gate("$GATE.go")}
    echo done
    """
    readers_and_writers(box, script)
    killed, spared = Held(box, "r", "killed"), Held(box, "r", "spared")
    first, second = find("killed.pid", "spared.pid")
    family = psutil.Process(killed.started.process.pid).children()
    killed.started.process.kill()
    wait_for(lambda: not living(member.pid for member in family))
    assert living([first, second]) == [second]
    spared.finish()
    assert living([second]) == []


def test_the_end_of_a_step_spares_what_its_sibling_hides(box, find):
    box.program(
        "hide",
        f"""{STAY}
    {HIDE.format("$1")}
    until test -s "$NOTES/short" && test -s "$NOTES/long"; do sleep 0.01; done
    """,
    )
    box.program(
        "outlast",
        """
    until ! grep -qs '^State:.[^Z]' "/proc/$(cat "$NOTES/short")/status"; do sleep 0.01; done
    grep '^State:.[^Z]' "/proc/$(cat "$NOTES/long")/status"
    """,
    )
    walk(
        box,
        """
        steps:
          - node: both
            parallel:
              steps:
                - {node: short, run: hide short}
                - {node: long, run: hide long; outlast}
        """,
    )
    assert living(find("short", "long")) == []
