import shlex

import pytest

from support.trees import settings_of, stamps_in


def test_init_lists_each_file_writes_after_yes_and_passes_check(box):
    done = box.cli("init", stdin="yes\r\n")
    written = settings_of(box.home)
    assert {line.split()[1] for line in done.out.splitlines() if "  create  " in line} == {*written}
    assert {"workflows/code_review.yaml", "workflows/implement_codex.yaml"} < written.keys()
    assert "Type yes" in done.err
    assert "found no agent CLI" in done.out
    assert "npm install" in done.out
    assert box.home.stat().st_mode & 0o777 == 0o700
    assert box.cli("check", "--json").json["problems"] == []

    again = box.cli("init")
    assert again.out.count("keep (exists)") == len(written)
    assert "nothing to write" in again.out
    assert len(stamps_in(box.home)) == 1

    undo = shlex.split(done.out.split("to undo it: ")[1].splitlines()[0])
    box.cli(*undo[1:], "--yes")
    assert settings_of(box.home) == {}


@pytest.mark.parametrize("answer", [b"", b"y\n"])
def test_any_other_answer_writes_nothing(box, answer):
    done = box.cli("init", stdin=answer, code=64)
    assert "create  agents/default.yaml" in done.out
    assert "cancelled" in done.err
    assert not box.home.exists()


def test_documents_that_exist_are_kept_even_if_they_do_not_fit_the_examples(box):
    box.settings(
        {
            "agents/default.toml": 'runtime = "codex"\n',
            "prompts/ask.md": "Mine.\n",
            "processes/review_design.yaml": "prompt: ask\ninput: {params: {extra: {}}}\n",
        }
    )
    before = settings_of(box.home)
    done = box.cli("init", "--yes")
    assert before.items() < settings_of(box.home).items()
    assert not (box.home / "agents/default.yaml").exists()
    assert "keep (exists)  agents/default.toml" in done.out
    assert "workflows/code_review.yaml:" in done.out.split("keep (exists)")[-1]
    assert "the default agent runs on" not in done.out


@pytest.mark.parametrize(
    ("installed", "runtime"), [(["codex"], "codex"), (["claude", "codex"], "claude-code")]
)
def test_the_default_agent_runs_on_a_cli_that_is_there(box, installed, runtime):
    for name in installed:
        box.program(name, "exit 1")
    done = box.cli("init", "--yes")
    assert f"found {' and '.join(installed)}; the default agent runs on {runtime}" in done.out
    assert f"\nruntime: {runtime}\n" in (box.home / "agents/default.yaml").read_text()
    assert "warning" not in done.out


def test_a_home_that_is_a_file_is_named(box):
    box.home.write_text("mine")
    assert f"{box.home} is not a directory" in box.cli("init", "--yes", code=64).err
    assert box.home.read_text() == "mine"


def test_init_falls_back_on_another_cli_and_check_knows_what_a_runtime_cannot_do(box):
    box.program("vibe", "true")
    box.cli("init", "--yes")
    details = box.cli("agent", "show", "default", "--json").json
    box.settings({"agents/vibe.yaml": {"runtime": "vibe", "effort": "high"}})

    report = box.cli("check", "--json", code=64).json

    assert details["runtime"] == "vibe"
    assert "It does not report tools as they start." in details["cannot"]
    assert [(p["field"], p["message"]) for p in report["problems"]] == [
        ("effort", "cannot be passed to vibe")
    ]
    assert any("does not report tools" in warning["message"] for warning in report["warnings"])
