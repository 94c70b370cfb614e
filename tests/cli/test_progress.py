import os
import re
import signal

from support.box import is_alive, wait_for
from support.fakes.claude_turns import HANG, WRITES, claude, gate, result, tool, tool_result
from support.terminal import terminal

ESCAPES = "\x1b]0;title\x07\x1b[2J\x9b2J"
COLOUR = re.compile(r"\x1b\[(?:\d+;)*[39][0-8]")


def test_progress_is_plain_lines_without_a_terminal(box):
    box.one_call(workspace=WRITES)
    path = f"a{ESCAPES}\nb"
    claude(box, [tool("1", "Write", file_path=path), tool_result("1"), result(ESCAPES)])
    done = box.cli("run", "w")
    assert done.out == f"{ESCAPES}\n"
    first, *steps, last = done.err.splitlines()
    assert first.endswith(f": w in {box.repo}")
    assert [line.split()[1] for line in steps] == ["started", "Write", "touched", "completed"]
    assert re.fullmatch(r"run \S+ completed \(\S+s, \$0.25\)", last)
    assert not set(done.err) & set("\x1b\x07\x9b")


def test_the_live_view_shows_agent_tool_time_and_cost(box):
    box.one_call(output={"format": "json"})
    slow = tool("1", "Bash", command=f"make [red]all {ESCAPES}")
    quick = [tool("2", "Read", file_path="a"), tool_result("2")]
    claude(box, [result("prose")], [slow, *quick, gate("seen"), result('"\\u001b[2J"', 0.75)])
    with terminal(box, 120) as screen:
        wait_for(lambda: screen.shows(r"n +a \(claude-code.*\) +\d+s +\$0.25 +Bash make \[red\]"))
        (box.notes / "seen").touch()
        assert screen.finish() == 0
        assert screen.shows(r"✓ +n .* \$0.75 +completed")
        assert COLOUR.search(screen.raw)
        assert not any(part in screen.raw for part in ("\x1b]0", "\x1b[2J", "\x07", "\x9b"))


def test_a_narrow_view_without_colour_keeps_the_step_and_its_tool(box):
    box.one_call()
    claude(box, [tool("1", "Bash", command="make " * 40), HANG], model="a-long-model-name-1-2")
    with terminal(box, 40, NO_COLOR="1") as screen:
        row = wait_for(lambda: screen.shows(r".* n +a +\d+s +Bash make.*"))
        assert len(row[0]) <= 40
        screen.process.send_signal(signal.SIGINT)
        assert screen.finish() == 2
        assert not COLOUR.search(screen.raw)
        assert screen.raw.rindex("\x1b[?25h") > screen.raw.rindex("\x1b[?25l")  # the cursor is back


def test_ctrl_c_ends_every_child_and_records_the_run_as_interrupted(box):
    script = f'echo half > half.txt; sleep 600 & echo $$ $! > "$NOTES/pids"; {HANG}'
    box.one_call(script, workspace=WRITES, retry={"max_attempts": 3})
    started = box.start("run", "w", "--json")
    pids = box.note("pids").split()
    os.killpg(started.process.pid, signal.SIGINT)
    done = started.finish(2)
    assert (done.record["status"], done.error["class"]) == ("interrupted", "cancelled")
    assert [turn["status"] for turn in done.call["turns"]] == ["interrupted"]
    assert not any(is_alive(int(pid)) for pid in pids)
    assert done.json["files_changed"] == ["half.txt"]
    assert done.events()[-1]["type"] == "RUN_FINISHED"
