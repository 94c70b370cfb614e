"""`runs events`, `logs`, `patch` and `prompt`."""

import base64
import shutil
import subprocess

import pytest

from support.box import AGISTER, Box
from support.control import WRITER, ask, command, workflow
from support.runs import cut_short

AGENT = """
cat > "$NOTES/sent-$AGISTER_TURN"; printf 'thinking\\033[2J\\n' >&2
[ $AGISTER_TURN = 2 ] && echo 7 || echo prose
"""


@pytest.fixture(scope="module")
def made(tmp_path_factory, tools, template):
    box = Box(tmp_path_factory.mktemp("reading").resolve(), tools, template)
    box.agent("a", AGENT)
    steps = [command("add", r"printf 'caf\351 %s\r\n' $AGISTER_STEP >> menu; echo added", **WRITER)]
    loop = {"max": 2, "until": "false", "on_exhausted": "continue", "steps": steps}
    workflow(box, {"node": "loop", "repeat": loop}, ask("judge", output={"format": "json"}))
    return box, box.run()


def raw(box, *args):
    done = subprocess.run([*AGISTER, "runs", *args], env=box.env, capture_output=True, check=True)
    return done.stdout, done.stderr.decode()


def test_events_are_filtered_and_the_state_at_one_is_its_fold(made):
    box, done = made
    events = done.events()
    inside = [e for e in events if (e["step"] or "").startswith("loop/2") and e["seq"] > 3]
    page = box.cli("runs", "events", "last", "--step=loop/2", "--after=3", "--limit=2", "--json")
    assert (page.json["events"], page.json["has_more"]) == (inside[:2], True)
    lines = box.cli("runs", "events", "last").out.splitlines()
    assert [line.split()[2] for line in lines] == [event["type"] for event in events]
    turn = done.events("TURN_STARTED")[0]["seq"]
    assert "running    turn 1 of a" in box.cli("runs", "events", "last", "--at", turn).out
    assert box.cli("runs", "events", "last", "--at", len(events), "--json").json == done.record
    assert f"1 to {len(events)}" in box.cli("runs", "events", "last", "--at=0", code=64).err


def test_a_prompt_is_the_very_bytes_that_the_agent_read(made):
    box, _ = made
    sent = [(box.notes / f"sent-{number}").read_bytes() for number in (1, 2)]
    first, note = raw(box, "prompt", "last", "judge")
    assert (first, "2 (output_repair)" in note) == (sent[0], True)
    assert raw(box, "prompt", "last", "judge", "--turn", "2")[0] == sent[1] != sent[0]
    turns = box.cli("runs", "prompt", "last", "judge", "--json").json["turns"]
    assert [(turn["text"].encode(), turn["argv"][0]) for turn in turns] == [(s, "sh") for s in sent]


def test_a_wrong_step_names_the_right_ones(made):
    box, _ = made
    assert "did you mean judge?" in box.cli("runs", "prompt", "last", "juge", code=64).err
    assert "name one of judge" in box.cli("runs", "prompt", "last", "loop", code=64).err
    assert "loop/1/add, loop/2/add" in box.cli("runs", "logs", "last", "--step=add", code=64).err


@pytest.mark.parametrize("flags", [(), ("--step", "loop")])
def test_a_patch_applies_through_a_pipe_though_it_is_not_utf8(made, box, flags):
    patch, _ = raw(made[0], "patch", "last", *flags)
    subprocess.run(["git", "apply"], input=patch, cwd=box.repo, env=box.env, check=True)
    assert (box.repo / "menu").read_bytes() == (made[0].repo / "menu").read_bytes()
    shown = made[0].cli("runs", "patch", "last", *flags, "--json").json
    assert base64.b64decode(shown["base64"]) == patch


def test_logs_come_in_order_and_cannot_drive_a_terminal(made):
    box, _ = made
    logs = box.cli("runs", "logs", "last", "--json").json["logs"]
    assert [(log["step"], log["kind"]) for log in logs] == [
        *(("loop/1/add", "stdout"), ("loop/2/add", "stdout")),
        *[("judge", "stderr")] * 2,
    ]
    shown = box.cli("runs", "logs", "last", "--step", "judge").out
    assert (shown.count("thinking\\x1b[2J"), "added" in shown) == (2, False)


def test_a_lost_and_damaged_copy_says_what_there_is(made, box):
    copy = shutil.copytree(made[1].folder, box.root / "copy")
    whole = cut_short(copy)
    for name in ("message-judge-1.txt", "stdout-loop.1.add.log"):
        (copy / "artifacts" / name).write_text("Edited.")
    assert "that of loop/1/add, loop/2/add" in box.cli("runs", "patch", copy, code=1).err
    prompt = box.cli("runs", "prompt", copy, "judge", code=1)
    assert (prompt.out, "message-judge-1.txt" in prompt.err) == ("", True)
    logs = box.cli("runs", "logs", copy, "--json", code=1).json["logs"]
    assert [log["text"] for log in logs[:2]] == [None, "added\n"]
    events = box.cli("runs", "events", copy, "--json").json
    assert (len(events["events"]), events["torn_tail"]) == (whole, True)
