"""`agister exec`: streams, exit codes, and what is and is not recorded."""

import pytest

from support.control import assert_folds


def files_holding(box, *texts):
    files = (path for path in box.home.rglob("*") if path.is_file())
    return [path for path in files if any(text.encode() in path.read_bytes() for text in texts)]


def test_it_records_one_call_with_its_patch_whatever_other_settings_are_broken(box):
    box.settings({"layer.yaml": "]["})
    box.commit({".agister/layer.yaml": "][", "sub/a": "1"})
    marks = ["--label", "L", "--tag", "t", "--metadata", "k=v", "--agent", "codex"]
    script = "cat >made; echo out; echo err >&2; exit 7"
    done = box.cli(
        "exec", "--json", "--dir", "sub", *marks, "--", "sh", "-c", script, stdin="in\n", code=7
    )
    record, call = done.record, done.call
    assert done.output == {"exit_code": 7, "signal": None, "started": True}
    assert (record["workflow"], record["status"], done.error["class"]) == (
        "exec",
        "failed",
        "command",
    )
    assert (record["label"], record["tags"], record["metadata"]) == ("L", ["t"], {"k": "v"})
    assert (call["kind"], call["command"], call["foreign"]) == ("command", "sh", False)
    assert done.json["files_changed"] == ["sub/made"]
    assert "+in\n" in (done.folder / "artifacts/changes.patch").read_text()
    assert (done.folder / "artifacts/stdout-exec.log").read_text() == "out\n"
    assert {"out", "err"} <= set(done.err.splitlines())
    assert_folds(done.folder)
    assert done.id in box.cli("runs", "list", "--agent", "codex").out
    assert files_holding(box, "cat >made") == []
    for again in (["runs", "resume", done.id], ["run", "--reuse", done.id]):
        assert "give the command to `agister exec` again" in box.cli(*again, code=3).err


def test_streams_pass_live_and_exact_outside_git_and_no_shell_reads_the_words(box):
    script = 'printf "%s" "$1"; printf "\\377" >&2; cat'
    started = box.start("exec", "-q", "--", "sh", "-c", script, "--", "$HOME *", cwd=box.notes)
    assert started.process.stdout.read1(7) == b"$HOME *"
    data = bytes(range(256)) * 40_000
    assert started.process.communicate(data, timeout=60) == (data, b"\xff")
    assert started.process.returncode == 0
    (log,) = box.home.glob("runs/*/artifacts/stdout-exec.log")
    assert b"bytes left out]" in log.read_bytes()


@pytest.mark.parametrize(
    ("argv", "code", "signal", "started"),
    [
        (["sh", "-c", "kill -9 $$"], 137, "SIGKILL", True),
        (["no-such-program with-an-argument"], 127, None, False),
        (["./README.md"], 126, None, False),
    ],
)
def test_it_exits_as_a_shell_would_and_the_record_says_why(box, argv, code, signal, started):
    done = box.cli("exec", "--json", "--", *argv, code=code)
    assert done.output == {"exit_code": code, "signal": signal, "started": started}
    assert files_holding(box, "with-an-argument") == []


def test_no_value_of_env_is_kept_though_the_command_prints_and_writes_it(box):
    given = ["PLAIN=tangerine", "TINY=q7z", 'LINES=first "quince"\nsecond medlar']
    script = 'echo "$PLAIN $TINY"; echo "$LINES" | tail -1 >&2; touch "$PLAIN"; echo "$TINY" >f'
    flags = [word for pair in given for word in ("--env", pair)]
    flags += ["--include-command-args", "--label", "a tangerine"]
    secrets = ["tangerine", "--password", "persimmon", "API_KEY=loquat"]
    done = box.cli("exec", "--json", *flags, "--", "sh", "-c", script, *secrets)
    assert "tangerine q7z\n" in done.err
    kept = done.record["request"]["exec"]
    assert (kept["env"], kept["argv"][:3]) == (["PLAIN", "TINY", "LINES"], ["sh", "-c", script])
    assert done.json["files_changed"] == ["f", "[REDACTED]"]
    assert "no patch is kept" in done.err

    binary = box.cli("exec", "--json", *flags, "--", "sh", "-c", 'printf "\\0%s" "$PLAIN" >b')
    assert (binary.call["patch"], binary.json["artifacts"]) == (None, {})
    assert binary.record["in_place"]["dirty"] == ["f", "[REDACTED]"]
    (box.repo / "tangerine").unlink()  # to the next command, this is a name like any other
    assert box.cli("exec", "--json", "--env", "CI=1", "--", "touch", "c").call["patch"]
    assert "tangerine" not in box.cli("exec", "--env", "tangerine", "--", "true", code=64).err
    box.cli("runs", "list")  # fills the index
    assert files_holding(box, "tangerine", "q7z", "quince", "medlar", "persimmon", "loquat") == []


@pytest.mark.parametrize("words", [["--"], ["--dir", "absent", "--", "true"]])
def test_a_usage_error_leaves_no_run(box, words):
    box.cli("exec", *words, code=64)
    assert not (box.home / "runs").exists()
