"""Real CLIs whose session cannot go on, or whose model stops short."""

import os
from importlib import import_module

import pytest

from support.real.agents import say, workflow

EVERY = "AGISTER_TEST_EVERY_AGENT" in os.environ
RESUMING = ["claude", "codex", "opencode", "pi", "acp"] + ["vibe", "gemini"] * EVERY
SESSIONS = ".claude/projects .codex/sessions .local/share/opencode .pi/agent/sessions"
SESSIONS += " .vibe/logs .gemini/tmp"
TOO_LONG = {
    "type": "invalid_request_error",
    "code": "context_length_exceeded",
    "message": "prompt is too long: 250000 tokens > 200000 maximum",
}


@pytest.fixture
def cli(request, box, server, programs):
    return import_module(f"support.drivers.{request.param}").Driver(box, server)


def two_steps(box, between="true"):
    first, second = ({"node": n, "ask": f"QUESTION-{n}", "agent": "a"} for n in "ab")
    steps = [first, {"run": between}, second | {"session": "a"}]
    box.settings({"workflows/w.yaml": {"steps": steps}})


def assert_replaced(done, server):
    old, new = done.calls["b"]["turns"]
    assert (old["resumed"], old["status"], new["resumed"]) == (True, "failed", False)
    assert new["provider_session_id"] != old["provider_session_id"]
    assert done.output == "ANSWER-b"
    assert all(w in server.requests[-1].text for w in ("QUESTION-a", "ANSWER-a", "QUESTION-b"))
    assert any("cannot go on" in warning for warning in done.json["warnings"])


@pytest.mark.parametrize("cli", RESUMING, indirect=True)
def test_a_deleted_session_is_replaced_at_no_cost(cli, box, server):
    two_steps(box, f'cd "$HOME" && rm -rf {SESSIONS}')
    server.script(say("ANSWER-a"), say("ANSWER-b"))

    done = box.run()

    assert_replaced(done, server)
    assert done.calls["b"]["turns"][0]["cost"]["usd"] == 0
    assert done.json["cost"]["tokens"] == cli.tokens()


@pytest.mark.parametrize("cli", ["claude", "codex", "pi"], indirect=True)
def test_a_corrupt_session_is_replaced(cli, box, server):
    two_steps(box, 'for f in $(find "$HOME" -name "*.jsonl"); do echo junk > "$f"; done')
    server.script(say("ANSWER-a"), say("ANSWER-b"))

    assert_replaced(box.run(), server)


@pytest.mark.parametrize("cli", ["claude", "codex", "pi"], indirect=True)
def test_a_full_session_is_replaced(cli, box, server):
    two_steps(box)
    server.script(say("ANSWER-a"), {"status": 400, "error": TOO_LONG})
    server.script(say("ANSWER-b"), when="this is a new one")

    done = box.run()

    assert_replaced(done, server)
    assert done.json["cost"]["tokens"] == cli.tokens()


@pytest.mark.parametrize("cli", RESUMING, indirect=True)
def test_an_empty_answer_is_no_success(cli, box, server):
    workflow(box)
    server.script(*[say("")] * 6)

    assert box.run(code=1).error["class"] == "provider"


@pytest.mark.parametrize(
    ("cli", "stop"),
    [("claude", "max_tokens"), ("claude", "refusal"), ("opencode", "length"), ("pi", "length")]
    + [("vibe", "length"), ("aider", "length"), ("gemini", "MAX_TOKENS")] * EVERY,
    indirect=["cli"],
)
def test_an_answer_that_is_cut_off_fails_and_is_kept(cli, box, server, stop):
    workflow(box)
    server.script(*[{"text": "FIRST-HALF", "stop": stop}] * 8)

    done = box.run(code=1)

    assert "FIRST-HALF" in (done.folder / done.call["turns"][-1]["answer"]["path"]).read_text()


def test_an_answer_that_claude_continues_is_whole(claude, server):
    server.script({"text": "The first half, ", "stop": "max_tokens"}, say("and the second."))
    assert claude.ask().output == "The first half, and the second."


def test_an_answer_that_spent_the_last_of_the_budget_stands(claude, server):
    server.script(say("Paid for."))
    assert claude.ask("--max-cost", "0.00001").output == "Paid for."


def test_a_command_that_codex_left_running_is_named(codex, server):
    begin = 'text(await tools.exec_command({cmd: "sleep 600", login: false, yield_time_ms: 300}))'
    server.script({"tool": "exec", "input": begin}, say("It is running."))

    done = codex.ask()

    assert done.output == "It is running."
    assert any(
        "sleep 600" in warning and "still ran" in warning for warning in done.json["warnings"]
    )
