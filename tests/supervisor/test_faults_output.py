"""What a program prints cannot exhaust memory, leak a secret or drive the terminal."""

import json
import os
import pty
import subprocess
import sys
from contextlib import suppress

import pytest

from agister.common.files import MIB
from agister.common.secrets.redactor import Redactor, is_secret_name
from agister.supervisor.capture import BoundedLog
from support.box import AGISTER
from support.fakes.captured_cli import capture, replay
from support.fakes.claude_turns import COUNT_SCHEMA, claude, result, say, tool, tool_result

pytestmark = pytest.mark.slow

FLOOD = "head -c 400000000 /dev/zero"
SECRET = "QWERTY" * 5
KEY = "-----BEGIN PRIVATE KEY-----\n" + "QWERTYQWERTYQWERTY\n" * 300 + "-----END PRIVATE KEY-----\n"
ESCAPES = "\x1b]52;c;QQ==\x07\x1b[2J\x9b2J\x1bc\x08\u202e"
# A small parent, since a child's peak starts from that of the process that forked it.
MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:])
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=sys.stderr)
"""


def measured(box):
    """The result of `run w`, and its peak of memory in MiB."""
    command = [sys.executable, "-c", MEASURE, *AGISTER, "run", "w", "--json"]
    done = subprocess.run(command, cwd=box.repo, env=box.env, capture_output=True, timeout=120)
    peak = int(done.stderr.split()[-1])
    return json.loads(done.stdout), peak / (MIB if sys.platform == "darwin" else 1024)


def folder_size(box):
    return sum(path.stat().st_size for path in (box.home / "runs").rglob("*"))


def test_a_20_mb_event_line_is_read_and_little_of_it_is_kept(box):
    given = {"command": "echo " + "x" * 20_000_000}
    block = {"type": "tool_use", "id": "1", "name": "Bash", "input": given}
    line = json.dumps({"type": "assistant", "message": {"content": [block]}})
    (box.notes / "big").write_text(f"{line}\n")
    box.one_call()
    claude(box, ['cat "$NOTES/big"', tool_result("1"), result()])
    ended, peak = measured(box)
    assert (ended["output"], peak < 250) == ("done", True), peak
    (events,) = box.home.glob("runs/*/events.jsonl")
    assert '"summary":"echo xxx' in events.read_text()
    assert folder_size(box) < MIB


def test_a_line_without_end_and_a_flood_on_stderr_take_bounded_memory(box):
    box.one_call()
    claude(box, [FLOOD, "echo", f"{FLOOD} >&2", result()])
    ended, peak = measured(box)
    assert (ended["output"], peak < 250) == ("done", True), peak
    assert "too long to read" in json.dumps(ended["warnings"])
    assert folder_size(box) < 9 * MIB


def test_a_flood_for_an_answer_is_invalid_and_takes_bounded_memory(box):
    box.one_call(FLOOD)
    ended, peak = measured(box)
    assert (ended["error"]["class"], peak < 250) == ("invalid_output", True), peak


def test_a_flood_that_never_stops_still_meets_its_timeout(box):
    box.one_call(timeout="500ms")
    claude(box, ["exec yes garbage"])
    assert box.run(code=2).error["class"] == "timeout"


def leaks(done):
    files = [path for path in done.folder.rglob("*") if path.is_file()]
    texts = {"out": done.out, "err": done.err, **{path.name: path.read_text() for path in files}}
    return [name for name, text in texts.items() if "QWE" in text or "RTY" in text]


def test_a_secret_split_over_two_reads_is_redacted(box):
    box.one_call()
    (box.notes / "a").write_text(f'{{"type": "result", "is_error": false, "result": "{SECRET[:9]}')
    (box.notes / "b").write_text(f'{SECRET[9:]}"}}\n')
    seen = 'until grep -q TOOL_CALLED "$AGISTER_HOME/runs/$AGISTER_RUN_ID/events.jsonl"; do :; done'
    first = [f"printf {SECRET[:9]} >&2", f'{{ {tool("1", "Read")}; cat "$NOTES/a"; }} | cat', seen]
    claude(box, [*first, f"echo {SECRET[9:]} >&2", 'cat "$NOTES/b"'])
    done = box.run(env={"MY_TOKEN": SECRET})
    assert (done.output, leaks(done)) == ("[REDACTED]", [])
    assert (done.folder / "artifacts/stderr-n-1.log").read_text() == "[REDACTED]\n"


@pytest.mark.parametrize("unit", [SECRET + ".", KEY], ids=["one long line", "private keys"])
def test_a_secret_that_lies_over_the_cut_of_a_log_is_redacted(box, unit):
    (box.notes / "log").write_text(unit * (9 * MIB // len(unit)))
    box.one_call('cat "$NOTES/log" >&2; echo done')
    done = box.run(env={"MY_TOKEN": SECRET})
    assert "bytes left out" in (done.folder / "artifacts/stderr-n-1.log").read_text()
    assert leaks(done) == []


@pytest.mark.parametrize("unit", [SECRET + ".", "ghp_" + SECRET + " ", KEY], ids=range(3))
def test_no_place_of_the_cut_leaves_a_part_of_a_secret(unit):
    redact = Redactor({"MY_TOKEN": SECRET}).redact_all
    for shift in range(0, len(unit), len(unit) // 30):
        log, padding = BoundedLog(128 * 1024), "." * shift
        log.feed(f"{padding} {f'{unit}{chr(32) * 40}' * (200_000 // len(unit))}{padding}".encode())
        assert not set(log.text(redact)) & set("QWY"), shift


def test_text_made_to_slow_redaction_does_not_hang_it():
    """At this size a quadratic pattern would run for hours."""
    units = ["a", "sk-", "eyJ", "-eyJaaaaaaaa", "://", "://a:", "-----BEGIN ", "-----END ", "_"]
    redact = Redactor({"MY_TOKEN": "a" * 200 + "b"}).redact_all
    for unit in units:
        text = unit * (2 * MIB // len(unit))
        assert redact(f"{text} {KEY}").endswith("[REDACTED]\n")
        assert not is_secret_name(text)


def on_a_terminal(box, *args):
    ours, theirs = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    env = box.env | {"TERM": "xterm"}
    with subprocess.Popen([*AGISTER, *args], cwd=box.repo, env=env, **streams):
        os.close(theirs)
        shown = b""
        with suppress(OSError):  # Linux reports the other end's closing as an error
            while chunk := os.read(ours, 65536):
                shown += chunk
    os.close(ours)
    return shown.decode()


@pytest.mark.parametrize("fails", [False, True])
def test_escape_sequences_reach_no_terminal_from_a_run_or_its_record(box, fails):
    box.one_call(workspace={"access": "read-write"})
    denial = {"tool_use_id": "2", "tool_name": ESCAPES, "tool_input": {"command": ESCAPES}}
    turn = [
        f"echo x > 'file{ESCAPES}'; echo '{ESCAPES}' >&2",
        say({"type": "system", "subtype": "init", "session_id": ESCAPES, "model": ESCAPES}),
        say({"type": "system", "subtype": "api_retry", "error_status": ESCAPES}),
        tool("1", "Write", file_path=ESCAPES),
        tool_result("1"),
        result(f"said {ESCAPES}", is_error=fails, permission_denials=[denial]),
    ]
    claude(box, turn)
    later = [("runs", "show", "last"), ("runs", "watch", "last"), ("runs", "list")]
    shown = "".join(on_a_terminal(box, *args) for args in [("run", "w"), *later])
    assert r"said \x1b]52" in shown
    parts = ("\x1b]", "\x07", "\x1b[2J", "\x9b", "\x1bc", "\x08", "\u202e")
    assert [part for part in parts if part in shown] == []


def test_progress_that_also_fits_the_schema_is_not_the_answer(box):
    *events, end = capture("codex", "recovered")
    items = [{"type": "agent_message", "text": json.dumps({"n": n})} for n in (1, 2, 3)]
    said = [{"type": "item.completed", "item": item} for item in items]
    replay(box, "codex", [*events, *said, end], output={"schema": "count"})
    box.settings({"schemas/count.json": COUNT_SCHEMA})
    assert box.run().output == {"n": 3}
