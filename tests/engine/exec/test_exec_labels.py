"""`agister exec`: its labels, its settings, raw logs, and finding runs by those."""

import shutil
from pathlib import Path

import pytest

SAMPLE = Path(__file__).parents[2] / "fixtures/exec-v1"
LABELS = ("provider", "provider_type", "model", "provider_capability")


def execute(box, flags="", command=("true",), **options):
    return box.cli("exec", "--json", *flags.split(), "--", *command, **options)


def stored(done, *names):
    return tuple(done.record["request"]["exec"][name] for name in names)


def found(box, flags):
    return [run["run_id"] for run in box.cli("runs", "list", "--json", *flags.split()).json]


@pytest.mark.slow
def test_labels_come_from_flags_then_the_nearest_layer_and_find_the_run(box):
    shutil.copytree(SAMPLE, box.home)
    (old,) = (folder.name for folder in (SAMPLE / "runs").iterdir())
    capability = {"tools": True, "api_key": "hunter2-hunter2"}
    own = {"providers": {"local-code": {"model": "devstral", "capability": capability}}}
    box.files({".agister/exec.yaml": own, "app/.agister/exec.toml": 'default.provider = "vllm"'})

    default = execute(box, "--protocol-adapter mcp --capability review --capability plan")
    merged = {"context_window": 32768, "tools": True, "api_key": "[REDACTED]"}
    assert stored(default, *LABELS) == ("local-code", "ollama", "devstral", merged)
    assert default.call["model"] == "devstral"
    one_off = execute(box, "--provider openai --model gpt-5")
    assert stored(one_off, *LABELS) == ("openai", None, "gpt-5", {})
    project = execute(box, "--dir app --model gpt-5")
    assert stored(project, "provider") == ("vllm",)
    assert "'vllm' is not among the providers" in project.err
    refused = execute(box, "--permission-level safe --model other", code=3)
    box.one_call()
    box.agent("a", "echo done", model="gpt-5")
    workflow = box.run("--allow-dirty")

    for flags, expected in {
        "--provider local-code": [refused.id, default.id, old],
        "--provider openai --provider vllm": [project.id, one_off.id],
        "--model gpt-5": [workflow.id, project.id, one_off.id],
        "--model other": [refused.id],
        "--protocol-adapter mcp --capability review": [default.id, old],
        "--capability review --capability plan": [default.id],
        "--capability mcp": [],
        "--include-raw-output": [old],
    }.items():
        assert found(box, flags) == expected, flags
    assert box.cli("runs", "verify", old).out.count("intact") == 1
    assert box.cli("exec", "--json", "--model", " ", "true", code=64).error["field"] == "model"


@pytest.mark.slow
def test_only_home_and_the_flag_raise_the_level(box):
    def level(name):
        return {"permission": {"level": name}}

    box.files({".agister/exec.yaml": level("operator"), "work/a": ""})
    removal = ("rm", "-rf", "work")
    refused = execute(box, command=removal, code=3)
    warning = f"{box.repo}/.agister/exec.yaml:3: permission.level: operator is ignored"
    assert warning in refused.err
    assert any(warning in each for each in refused.json["warnings"])
    assert "operator is ignored" in box.cli("check").out
    assert (box.repo / "work").exists()

    box.settings({"exec.yaml": level("readonly")})
    for undoing in (level("standard"), level(None), {"permission": None}):
        box.files({".agister/exec.yaml": undoing})
        assert stored(execute(box, code=3), "permission_level") == ("readonly",)
    execute(box, "--permission-level standard")

    box.settings({"exec.yaml": level("operator")})
    box.files({".agister/exec.yaml": level("safe"), "app/.agister/exec.yaml": level("standard")})
    assert "safe, from the exec settings," in execute(box, "--dir app", code=3).error["message"]
    box.files({".agister/exec.yaml": None})
    assert stored(execute(box, command=removal), "permission_level") == ("operator",)
    assert not (box.repo / "work").exists()


@pytest.mark.parametrize(
    "text", ["permission: {level: read-only}", "permision: {level: safe}", "]["]
)
def test_a_fault_that_may_hide_a_lower_level_refuses_the_command(box, text):
    box.settings({"exec.yaml": text})
    box.files({".agister/exec.yaml": {"permission": {"level": "standard"}}})
    done = execute(box, command=("touch", "made"), code=3)
    assert done.error["class"] == "settings"
    assert done.error["message"].startswith(f"{box.home}/exec.yaml:1: ")
    assert not (box.repo / "made").exists()
    assert len(box.cli("check", "--json", code=64).json["problems"]) == 1


@pytest.mark.slow
def test_raw_logs_are_exact_on_disk_and_redacted_when_shown(box):
    token = f"ghp_{'a1' * 18}"
    command = ("sh", "-c", f'printf "{token} $WORD \\377" >raw; cat raw; rm raw')
    flags = ["--env", "WORD=swordfish", "--include-raw-output"]
    started = box.start("exec", *flags, "--", *command)
    out, err = started.process.communicate()
    (log,) = box.home.glob("runs/*/artifacts/stdout-exec.log")
    assert log.read_bytes() == out == f"{token} swordfish ".encode() + b"\xff"
    assert b"the logs are not redacted" in err
    assert "[REDACTED] swordfish" in box.cli("runs", "logs", "last").out
    box.cli("runs", "export", "last", "--redact", "--to", box.notes)
    files = [path for path in box.notes.rglob("*") if path.is_file()]
    assert files
    assert not [path for path in files if token.encode() in path.read_bytes()]


def test_an_earlier_index_is_not_read_and_goes_when_a_run_is_deleted(box):
    shutil.copytree(SAMPLE, box.home)
    box.settings({"index/runs-1.sqlite": b"the words of a run"})
    (run_id,) = found(box, "--provider local-code")
    assert (box.home / "index/runs-1.sqlite").read_bytes() == b"the words of a run"
    box.cli("runs", "delete", run_id, "--yes")
    assert not (box.home / "index/runs-1.sqlite").exists()
