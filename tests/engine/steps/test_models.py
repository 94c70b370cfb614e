"""`model` and `effort` on a step, and `run --model`."""

import shlex
import sys

import pytest

from support.fakes import valid_answers_cli
from support.settings import assert_exactly, check
from support.steps import walk


@pytest.fixture
def clis(box):
    """Fake CLIs that keep their arguments, and fail once `$NOTES/fail-<step>` exists."""
    for name in ("claude", "codex"):
        fake = shlex.join([sys.executable, "-IS", valid_answers_cli.__file__, name])
        script = f"""
            step=$(echo "$AGISTER_STEP" | tr / .); echo "$*" > "$NOTES/argv-$step"
            test -e "$NOTES/fail-$step" && exit 1
            exec {fake} "$@"
        """
        box.program(name, script)
    box.settings(
        {
            "agents/a.yaml": {"runtime": "claude-code", "model": "own", "effort": "low"},
            "agents/b.yaml": {"runtime": "codex", "prices": {"input": 1, "output": 1}},
        }
    )
    return box


def asks(node, agent="a", **fields):
    return {"node": node, "ask": "Think.", "agent": agent, **fields}


def models(done):
    return {step: call["model"] for step, call in done.calls.items()}


def made(done):
    return [step for step, call in done.calls.items() if not call["reused_from"]]


@pytest.mark.slow
def test_a_step_and_the_request_choose_the_model_and_resume_and_reuse_keep_it(clis):
    steps = [asks("x", model="big", effort="max"), asks("y", session="x"), asks("z")]
    first = walk(clis, {"steps": steps})
    assert models(first) == {"x": "big", "y": "big", "z": "own"}
    assert "--model big --effort max" in clis.note("argv-y")
    assert "--model own --effort low" in clis.note("argv-z")
    assert made(clis.run("--reuse", first.id, "--model", "z=own")) == []
    other = clis.run("--reuse", first.id, "--model", "z=m[effort=high]")
    assert made(other) == ["z"]
    assert "its model changed" in other.err

    (clis.notes / "fail-z").touch()
    failed = clis.run("--model", "m[a=b]", code=1)
    assert failed.record["request"]["models"] == {"*": "m[a=b]"}
    (clis.notes / "fail-z").unlink()
    resumed = clis.cli("runs", "resume", failed.id, "--json")
    assert models(resumed) == dict.fromkeys("xyz", "m[a=b]")
    assert "--model m[a=b] --effort low" in clis.note("argv-z")
    assert made(clis.run("--reuse", resumed.id)) == []
    rebound = clis.run("--reuse", resumed.id, "--agent", "b")
    assert models(rebound) == dict.fromkeys("xyz")  # neither the request's nor the step's


@pytest.mark.slow
def test_one_model_is_refused_for_several_runtimes_and_the_advice_works(clis):
    clis.settings({"workflows/child.yaml": {"steps": [asks("second", "b")]}})
    steps = [asks("first"), {"node": "c", "uses": "workflow:child"}]
    refused = walk(clis, {"steps": steps}, "--model", "opus", code=None)
    assert refused.json["status"] == "refused"
    assert "claude-code (first) and codex (second)" in refused.err
    assert "--model NODE=MODEL" in refused.err
    assert not refused.record["calls"]
    done = clis.run("--model", "opus", "--model", "second=gpt")
    assert models(done) == {"first": "opus", "c/second": "gpt"}
    assert "-m gpt" in clis.note("argv-c.second")
    assert "estimated with the prices of agent b" in done.err
    assert "did you mean second?" in clis.run("--model", "secnd=gpt", code=None).err
    assert "'' cannot name a model" in clis.cli("run", "w", "--model", "", code=64).err


@pytest.mark.slow
def test_a_continued_call_keeps_the_model_and_a_fallback_keeps_its_own(clis):
    clis.one_call(session="resumable")
    clis.settings({"agents/a.yaml": {"runtime": "claude-code", "fallback": "b"}})
    first = clis.run("--model", "opus")
    assert models(clis.run("--continue", first.id)) == {"n": "opus"}
    call = {"uses": "process:p", "agent": "a", "model": "big"}
    clis.settings({"workflows/w.yaml": {"call": call}})
    (step,) = clis.cli("workflow", "show", "w", "--json").json["steps"]
    assert (step["model"], step["fallback"]["model"]) == ("big", None)


def test_a_command_agent_is_told_the_model_and_effort(box):
    box.agent("a", 'printf "$AGISTER_MODEL $AGISTER_EFFORT"')
    assert walk(box, {"steps": [asks("x", effort="low")]}, "--model", "m").output == "m low"


def test_check_refuses_a_model_or_effort_that_cannot_be_used(clis):
    steps = [
        asks("a", effort="hihg"),
        asks("b", "g", effort="high"),
        asks("c", model="${param.model}"),
        asks("d", model=""),
        {"run": "x", "model": "big"},
    ]
    clis.settings({"workflows/w.yaml": {"steps": steps}, "agents/g.yaml": {"runtime": "gemini"}})
    assert_exactly(
        check(clis)["problems"],
        "...steps[0].effort: claude-code has no effort 'hihg'; did you mean high?",
        "...steps[1].effort: cannot be passed to gemini",
        "...steps[2].model: node c: is never interpolated",
        "...steps[3].model: node d: cannot be ''",
        "...steps[4].model: is not a field of a step with run",
    )


@pytest.mark.parametrize("word", ["loop/1/n=big", "n = big", "--json"])
def test_a_mistyped_model_is_not_given_to_every_call(box, word):
    box.agent("a", "touch $NOTES/paid; echo done")
    box.settings({"workflows/w.yaml": {"steps": [{"node": "n", "ask": "x", "agent": "a"}]}})
    assert box.run(f"--model={word}", code=None).code in (3, 64)
    assert not (box.notes / "paid").exists()
