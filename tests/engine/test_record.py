import hashlib
import json
import re
import resource
import stat
import subprocess

from agister.record.journal import record_json
from agister.record.log.reader import LogReader
from support.box import AGISTER
from support.fakes.claude_turns import WRITES, claude, result, say, tool, tool_result, verified

RECORD = """schema run_id workflow status request layers in_place links tags metadata calls children
    result events"""
CALL = """step process agent runtime runtime_version model effort status inputs definitions plan
    environment head content provider_session_id turns attempts recoveries trail reused_from
    result"""
RESULT = "status error output cost timing warnings artifacts"
BLOCK = 'mkdir "$AGISTER_HOME/runs/$AGISTER_RUN_ID/artifacts/changes.patch"; echo x > x.txt'


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def assert_whole(done):
    """The events are one chain, and record.json is their fold."""
    previous = None
    lines = (done.folder / "events.jsonl").read_bytes().splitlines()
    for seq, line in enumerate(lines, 1):
        event = json.loads(line)
        assert list(event)[:5] == ["seq", "time", "type", "step", "prev"]
        assert (event["seq"], event["prev"]) == (seq, previous)
        assert re.fullmatch("[A-Z_]+", event["type"])
        previous = sha256(line)
    assert done.record["events"] == {"count": len(lines), "head": previous}
    assert json.loads(record_json(LogReader(done.folder).record())) == done.record


def test_the_folder_holds_the_whole_run(box):
    verified(box, "", {"command": "true"}, env={"CI": "1"})
    writes = [tool("1", "Write", file_path="x.txt"), tool_result("1"), "echo x > x.txt"]
    writes += [tool("2", "Edit", file_path="x.txt"), tool_result("2")]
    denial = {"tool_use_id": "3", "tool_name": "Bash", "tool_input": {"command": "y" * 9000}}
    usage = {"m": {"inputTokens": 10, "cacheReadInputTokens": 20, "outputTokens": 5}}
    ending = result(permission_denials=[denial], modelUsage=usage)
    claude(box, [*writes, ending], model="opus", effort="high")
    done = box.run()
    record, call = done.record, done.call

    assert_whole(done)
    assert re.fullmatch(r"\d{8}T\d{6}Z-[0-9a-f]{6}", done.id)
    assert record["schema"] == "agister.run/v1"
    assert set(RECORD.split()) <= record.keys()
    assert set(CALL.split()) <= call.keys()
    assert set(RESULT.split()) <= record["result"].keys() & call["result"].keys()
    tokens = {"input": 10, "cached": 20, "output": 5}
    assert done.json["cost"] == {
        "usd": 0.25,
        "known_usd": 0.25,
        "estimated": False,
        "tokens": tokens,
    }
    assert (call["runtime_version"], call["model"], call["effort"]) == ("2.1.0", "opus", "high")
    assert (call["head"], call["environment"]) == (box.git("rev-parse", "HEAD"), {"CI": "1"})
    assert call["content"]["before"] == box.git("rev-parse", "HEAD^{tree}")
    assert call["trail"]["touched"] == [{"path": "x.txt", "tool": "Write"}]
    assert call["trail"]["denied"][0]["tool"] == "Bash"
    assert len(json.dumps(call["trail"]["denied"])) < 2500

    assert "+x" in (done.folder / "patches/n.patch").read_text()
    for name, kept in record["result"]["artifacts"].items():
        assert done.json["artifacts"][name] == str(done.folder / kept["path"])
        assert kept["digest"] == "sha256:" + sha256((done.folder / kept["path"]).read_bytes())
    stored = {path.name: path.read_bytes() for path in (done.folder / "definitions").iterdir()}
    assert stored.keys() == {d["digest"].removeprefix("sha256:") for d in record["definitions"]}
    for name in ("agents/a.yaml", "processes/p.yaml", "workflows/w.yaml", "prompts/p.md"):
        data = (box.home / name).read_bytes()
        assert stored[sha256(data)] == data
    for path in (done.folder, *done.folder.rglob("*")):
        assert stat.S_IMODE(path.stat().st_mode) == (0o700 if path.is_dir() else 0o600), path

    box.commit()
    assert call["content"]["after"] == box.git("rev-parse", "HEAD^{tree}")


def test_a_refused_run_is_recorded_and_an_unknown_workflow_is_not(box):
    box.one_call(colour="red")
    assert box.run(workflow="nope", code=64).json.keys() == {"error", "exit_code"}
    assert not (box.home / "runs").exists()
    done = box.run(code=3)
    assert_whole(done)
    assert done.record["result"]["error"] == done.error
    assert (done.error["class"], done.error["unknown"]) == ("settings", 1)
    assert done.json["cost"]["usd"] == 0


def test_a_reader_that_pins_nothing_warns_when_the_content_changed(box):
    box.one_call("echo x > x.txt; echo seen")
    done = box.run()
    assert done.output == "seen\n"
    assert "x.txt" in done.json["warnings"][0]


def test_no_secret_reaches_the_folder_or_the_terminal(box):
    secret, shaped, own = "hunter2-" + "q" * 12, "ghp_" + "a1" * 18, "verify-only-" + "v" * 8
    others = ["bearer" + "b" * 20, "urlpassword", "KEYMATERIAL"]
    leak = (
        f"{secret} {shaped} Bearer {others[0]} https://me:{others[1]}@example.com/\n"
        f"-----BEGIN RSA PRIVATE KEY-----\n{others[2]}\n-----END RSA PRIVATE KEY-----\n"
    )
    (box.notes / "leak").write_text(leak)
    command = 'cat "$NOTES/leak"; echo "input_tokens $DB_PASSWORD $MY_TOKEN"; false'
    verify = {"command": command, "max_attempts": 2, "env": {"DB_PASSWORD": own}}
    verified(box, "", verify)
    denial = {"tool_use_id": "2", "tool_name": "Bash", "tool_input": {"command": leak}}
    turn = [
        f'printf {secret[:9]} >&2; {say({})}; echo {secret[9:]} >&2; cat "$NOTES/leak" >&2',
        tool("1", "Bash", command=leak),
        result(f"It is {secret}.", permission_denials=[denial]),
    ]
    claude(box, turn, turn)
    done = box.run(code=1, env={"MY_TOKEN": secret})
    files = [p for p in done.folder.rglob("*") if p.is_file() and p.parent.name != "definitions"]
    captured = "".join([done.out, done.err, *(path.read_text() for path in files)])
    assert [text for text in (secret, shaped, own, *others) if text in captured] == []
    assert done.output == "It is [REDACTED]."
    assert "input_tokens" in captured


def test_an_output_loses_secret_values_however_json_spells_them_and_keeps_shapes(box):
    secret, shaped = 'pa"ss\\wörd/12345', "ghp_" + "a1" * 18
    escaped = "".join(f"\\u{ord(letter):04x}" for letter in secret)
    (box.notes / "answer").write_text(f'[{json.dumps(secret)}, "{escaped}", "{shaped}"]')
    env = {"SERVICE_KEY": "${param.key}"}
    inputs = {"params": {"key": {"default": secret}}}
    box.one_call('cat "$NOTES/answer"', output={"format": "json"}, env=env, input=inputs)
    done = box.run()
    assert done.output == ["[REDACTED]", "[REDACTED]", shaped]
    assert done.call["environment"] == {"SERVICE_KEY": "[REDACTED]"}
    assert "12345" not in (done.folder / "artifacts/answer-n-1.txt").read_text()


def test_a_patch_that_cannot_be_kept_fails_only_a_verified_run(box):
    box.one_call(BLOCK, workspace=WRITES)
    done = box.run()
    (event,) = done.events("ARTIFACT_FAILED")
    assert event["name"] == "changes.patch"
    assert str(done.folder) not in event["reason"]
    assert "changes.patch" not in done.json["artifacts"]

    box.files({"x.txt": None})
    verified(box, BLOCK, {"command": "true"})
    assert box.run(code=1).error["class"] == "storage"


def test_a_home_that_cannot_be_written_fails_with_class_storage(box):
    box.one_call('touch "$NOTES/ran"')
    box.settings({"runs": "a file, where the folder should be"})
    done = box.run(code=1)
    assert (done.id, done.json["status"], done.error["class"]) == (None, "failed", "storage")
    assert set(RESULT.split()) <= done.json.keys()
    assert "(storage)" in done.err
    assert not (box.notes / "ran").exists()


def test_a_disk_that_fills_ends_the_run_with_class_storage(box):
    box.one_call(workspace=WRITES)
    flood = [tool(str(n), "Bash", command=f"{n} {'x' * 250}") for n in range(200)]
    claude(box, ["echo kept > x.txt", *flood, "exec sleep 600"])
    done = subprocess.run(
        [*AGISTER, "run", "w", "--json", "--quiet"],
        cwd=box.repo,
        env=box.env | {"COVERAGE_PROCESS_CONFIG": ""},  # its data file would pass the limit too
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, 40_000)),
    )
    assert (done.returncode, json.loads(done.stdout)["error"]["class"]) == (1, "storage")
    assert "Traceback" not in done.stderr
    assert (box.repo / "x.txt").read_text() == "kept\n"
    shown = box.cli("runs", "show", "last").json
    assert (shown["status"], shown["result"]["error"]["class"]) == ("failed", "storage")


def test_a_run_whose_folder_is_removed_does_not_complete(box):
    box.one_call('rm -r "$AGISTER_HOME/runs/$AGISTER_RUN_ID"')
    assert box.run(code=1).error["class"] == "storage"


def test_a_home_under_an_unknown_user_is_a_usage_error(box):
    assert "full path" in box.run(code=64, env={"AGISTER_HOME": "~no_such_user/a"}).err
