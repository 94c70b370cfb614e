"""With --json, stdout is one document, whatever becomes of the command."""

import argparse
import json
import signal

import pytest

from agister.cli.parser import build_parser
from support.box import write
from support.runs import copy_run, live_run, release

COMMANDS = {
    parser.prog.removeprefix("agister "): parser
    for parser in build_parser().walk()
    if not parser.commands
}


def line_for(name):
    """Return a command line that parses, in which every name is one that nothing has."""
    words = [*name.split(), "--json"]
    for action in COMMANDS[name].values:
        if action.required or action.nargs == argparse.REMAINDER:
            values = action.choices or [1 if action.type is int else "nothing"]
            words += [*action.option_strings[:1], str(next(iter(values)))]
    return words


def test_every_command_takes_json():
    assert len(COMMANDS) > 50
    for name in COMMANDS:
        assert build_parser(lazy=True).parse_args(line_for(name)).json is True, name


@pytest.mark.slow
@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_prints_one_document_where_little_works(box, name):
    env = {"PATH": str(box.bin), "AGISTER_TOKEN": "not valid"}  # so the demo and the server fail
    done = box.cli(*line_for(name), env=env, code=None)
    document = done.json
    if done.code and "exit_code" in document and "error" in document:
        assert document["exit_code"] == done.code
        assert document["error"]["message"] in done.err


@pytest.mark.parametrize(
    ("line", "code", "kind", "field"),
    [
        ("rnu --json", 64, "usage", None),
        ("runs --json", 64, "usage", None),
        ("--json runs show nothing", 64, "not_found", "run_id"),
        ("run w --max-cost much --json", 64, "usage", None),
        ("exec --json --bad -- true", 64, "usage", None),
        ("runs cancel caf\udce9 --json", 64, "not_found", "run_id"),
        ("init --json", 64, "invalid", None),
    ],
)
def test_a_failure_is_a_document_and_still_a_line_on_stderr(box, line, code, kind, field):
    done = box.cli(*line.split(), code=code)
    message = done.error["message"]
    error = {"class": kind, "message": message, "field": field}
    assert done.json == {"error": error, "exit_code": code}
    assert done.err.endswith(f": {message}\n")


@pytest.mark.parametrize(
    "line", ["exec --bad -- true --json", "exec --env x -- true --json", "exec --env x true --json"]
)
def test_a_flag_of_the_command_that_exec_runs_asks_for_nothing(box, line):
    assert box.cli(*line.split(), code=64).out == ""


@pytest.mark.parametrize(
    ("raised", "code", "kind"),
    [
        ("ZeroDivisionError", 70, "internal"),
        ("OSError(28, 'No space left on device')", 70, "internal"),
        ("PermissionError(13, 'Permission denied', 'a.txt')", 1, "failed"),
    ],
)
def test_an_unexpected_error_is_a_document(box, raised, code, kind):
    write(box.notes, {"shtab.py": f"raise {raised}"})
    done = box.cli("completion", "bash", "--json", env={"PYTHONPATH": str(box.notes)}, code=code)
    assert (done.error["class"], done.json["exit_code"]) == (kind, code)


@pytest.mark.parametrize("line", ["--json runs list", "runs --json list"])
def test_json_may_come_before_the_command(box, line):
    assert box.cli(*line.split()).json == []


def test_ctrl_c_at_a_question_is_a_document(box):
    asking = box.start("init", "--json")
    assert any(b"Type yes" in line for line in asking.process.stderr)
    asking.process.send_signal(signal.SIGINT)
    asking.process.wait()
    assert asking.finish(2).error["class"] == "interrupted"


def test_a_failure_after_a_document_adds_no_second_one(box, sample):
    log = copy_run(box, sample, sample.name) / "events.jsonl"
    first, _, *rest = log.read_bytes().splitlines(keepends=True)
    log.write_bytes(b"".join([first, b"nonsense\n", *rest]))
    done = box.cli("runs", "events", "last", "--json", code=1)
    assert done.json["problem"] in done.err


def test_setting_up_prints_what_changed_and_shows_its_plan_on_stderr(box):
    write(box.notes, {"agents/a.yaml": {"runtime": "codex"}})
    done = box.cli("install", box.notes, "--json", stdin="yes")
    assert done.json["changes"] == [{"path": "agents/a.yaml", "action": "create"}]
    assert "create  agents/a.yaml" in done.err
    undone = box.cli("install", "--restore", done.json["backup"], "--json", "--yes")
    assert undone.json["changes"] == [{"path": "agents/a.yaml", "action": "remove"}]
    added = box.cli("init", "--repo", "--command", "true", "--json", "--yes").json["changes"]
    assert {"path": str(box.repo / ".agister/verifies/repo.yaml"), "action": "create"} in added


@pytest.mark.slow
def test_texts_and_the_sign_in_link_come_as_documents(box):
    assert box.cli("init", "--json", "--yes").json["home"] == str(box.home)
    form = next((box.home / "briefs").iterdir()).stem
    assert box.cli("brief", form, "--json").json["template"] == box.cli("brief", form).out
    script = box.cli("completion", "zsh", "--json").json["script"]
    assert script.strip() == box.cli("completion", "zsh").out.strip()
    server = box.start("serve", "--port", "0", "--json")
    served = json.loads(b"".join(iter(server.process.stdout.readline, b"}\n")) + b"}")
    assert served["link"].startswith(f"{served['address']}/login?token=")
    server.process.send_signal(signal.SIGINT)
    assert server.finish().out == ""


@pytest.mark.slow
@pytest.mark.parametrize("topic", [[], ["goals"]])
def test_a_demo_tells_its_story_on_stderr(box, topic):
    done = box.cli("demo", *topic, "--json")
    listed = box.cli("runs", "list", "--json", "--home", done.json["home"]).json
    assert [run["run_id"] for run in listed] == done.json["runs"] != []
    assert "Try next" in done.err


@pytest.mark.slow
def test_a_command_that_only_returns_its_code_still_gives_a_document(box):
    done = box.cli("demo", "--agent", "codex", "--json", code=3)  # which is not on PATH
    assert (done.json["exit_code"], "stderr" in done.error["message"]) == (3, True)
    assert "refused" in done.err


@pytest.mark.slow
def test_last_is_the_live_run_to_the_commands_that_steer(box):
    started, live = live_run(box)
    ended = box.cli("exec", "--json", "--", "false", code=1).id
    box.cli("exec", "--json", "--permission-level", "safe", "--", "true", code=3)
    stopped, watch = (box.start("runs", "watch", live, "--json") for _ in range(2))
    assert live.encode() in stopped.process.stderr.readline()
    stopped.process.send_signal(signal.SIGINT)
    assert stopped.finish(130).error["class"] == "interrupted"

    def steer(*words, code=0):
        return box.cli("runs", *words, "--json", code=code)

    # Nothing is paused, so it is the newest run that was not refused.
    assert ended in steer("resume", "last", code=None).error["message"]
    assert steer("message", "last", "Be brief.").id == live
    assert steer("pause", "last").json["status"] == "paused"
    assert ended in steer("resume", "last", "--max-cost", "1", code=None).error["message"]
    resumed = steer("resume", "last")
    assert (resumed.id, resumed.json["status"]) == (live, "running")
    assert live in steer("approve", "last", code=3).error["message"]
    release(box)
    assert watch.finish(0).json == started.finish(0).json
    assert f"{ended} is failed" in steer("cancel", "last", code=3).error["message"]
