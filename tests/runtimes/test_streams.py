"""What Agister makes of the CLIs' real output."""

import re

import pytest

from support.box import is_alive
from support.fakes.captured_cli import argv, capture, replay, values

pytestmark = pytest.mark.slow

both = pytest.mark.parametrize("cli", ["claude", "codex"])
JSON = {"format": "json"}
STAY = 'echo $$ > "$NOTES/pid"; exec sleep 600'


@pytest.mark.parametrize(
    ("cli", "name", "kind", "said"),
    [
        ("claude", "auth-error", "auth", "/login"),
        ("claude", "rate-limit", "capacity", "rate limited"),
        ("claude", "overloaded", "capacity", "overloaded"),
        ("claude", "usage-limit", "capacity", "usage limit: You've hit your 5-hour limit · resets"),
        ("claude", "credit-exhausted", "capacity", "out of credit"),
        ("claude", "budget", "budget", "--max-cost"),
        ("claude", "max-turns", "provider", "maximum number of turns"),
        ("claude", "unknown-session", "provider", "No conversation found"),
        ("codex", "auth-error", "auth", "codex login"),
        ("codex", "rate-limit", "capacity", "rate limited"),
        ("codex", "overloaded", "capacity", "overloaded"),
        ("codex", "usage-limit", "capacity", "try again at 1:45 PM"),
        ("codex", "hang", "provider", "idle timeout"),
    ],
)
def test_an_error_gets_its_class_though_the_cli_exits_0(box, cli, name, kind, said):
    replay(box, cli, name)
    done = box.run(code=2 if kind == "budget" else 1)
    assert (done.error["class"], done.output) == (kind, None)
    assert said in done.error["message"]


@both
def test_some_text_and_no_result_is_a_failure_of_unknown_cost(box, cli):
    replay(box, cli, capture(cli, "resume-first")[:-1], then="echo out of memory >&2")
    done = box.run(code=1)
    assert done.error["message"].endswith("exited with code 0 with no result: out of memory")
    assert done.json["cost"]["usd"] is None


@both
def test_a_write_is_in_the_trail_and_a_cli_that_never_exits_keeps_its_result(box, cli):
    replay(box, cli, ["a banner", {"type": "new"}, *capture(cli, "write-file")], then=STAY)
    done = box.run()
    assert done.output == "Wrote hello.txt"
    assert not is_alive(int(box.note("pid")))
    tool, tokens = {"claude": ("Write", (200, 50, 40)), "codex": ("apply_patch", (300, 50, 60))}[
        cli
    ]
    assert done.call["trail"]["touched"] == [{"path": "/repo/hello.txt", "tool": tool}]
    assert tuple(done.json["cost"]["tokens"].values()) == tokens
    assert done.json["cost"]["usd"] == {"claude": 0.000805, "codex": None}[cli]


@pytest.mark.parametrize(("cli", "shares"), [("claude", True), ("claude", False), ("codex", False)])
def test_running_totals_are_charged_once_and_a_resume_restates_every_flag(box, cli, shares):
    turns = [capture(cli, "resume-first"), capture(cli, "resume")]
    if not shares:
        for events in turns:
            events[-1].pop("model_usage_since_last_result", None)
    agent = {"model": "m", "effort": "low", "prices": {"input": 2, "output": 10}}
    verify = {"command": 'test -e "$NOTES/message-2"', "max_attempts": 2}
    writer = {"session": "resumable", "workspace": {"access": "read-write"}}
    replay(box, cli, *turns, agent=agent, verify=verify, **writer)

    done = box.run()

    cost, session = done.json["cost"], done.call["provider_session_id"]
    assert cost["tokens"] == {"input": 200, "cached": 0, "output": 40}
    assert (cost["usd"], cost["estimated"]) == (0.0008, cli == "codex")
    assert [turn["cost"]["usd"] for turn in done.call["turns"]] == [0.0004, 0.0004]
    if cli == "claude":
        assert argv(box, 2) == [*argv(box), "--resume", session]
    else:
        # Each turn has a temp folder of its own.
        first, second = (re.sub(r"/tmp\w+/tmp\b", "/own", "\0".join(argv(box, n))) for n in (1, 2))
        assert second.split("\0") == [*first.split("\0")[:-1], "resume", session, "-"]


def test_reconnect_notices_are_warnings_and_the_last_message_is_the_answer(box):
    *events, end = capture("codex", "recovered")
    last = {"type": "agent_message", "text": "Rate limit: see lines 418-429"}
    replay(box, "codex", [*events, {"type": "item.completed", "item": last}, end])
    done = box.run()
    assert done.output == last["text"]
    assert any("Reconnecting... 1/1" in warning for warning in done.json["warnings"])


def test_a_result_while_a_background_task_lives_is_not_the_last(box):
    task = {"type": "system", "task_id": "t"}
    first = [task | {"subtype": "task_started"}, *capture("claude", "resume-first")]
    second = [task | {"subtype": "task_notification"}, *capture("claude", "resume")]
    # The task outlasts the grace that a CLI gets after its result.
    replay(box, "claude", first, second, then='sleep 2.5; cat "$NOTES/events-2"')
    done = box.run()
    assert (done.output, done.json["cost"]["usd"]) == ("second", 0.0008)


def test_claudes_denials_are_listed_once_and_named_when_there_is_no_answer(box):
    events = capture("claude", "denied")
    events[-1]["result"] = ""
    del events[-2]  # the model's last message
    replay(box, "claude", events)
    done = box.run(code=1)
    assert "denied Write and Bash" in done.error["message"].replace(",", " and")
    assert done.call["trail"] == {
        "touched": [],
        "mcp": [],
        "denied": [
            {"tool": "Write", "input": {"file_path": "/repo/hello.txt", "content": "hello\n"}},
            {"tool": "Bash", "input": {"command": "touch hello.txt"}},
        ],
    }


def test_codexs_refused_patch_touches_nothing_and_is_named_when_there_is_no_answer(box):
    events = capture("codex", "denied-on-request")
    del events[-2]
    replay(box, "codex", events, then="echo 'ERROR patch rejected: read-only sandbox' >&2")
    done = box.run(code=1)
    assert "patch rejected: read-only sandbox" in done.error["message"]
    assert done.call["trail"]["touched"] == []


@pytest.mark.parametrize("first", ["structured-missing", "structured-invalid"])
def test_structured_output_that_claude_did_not_give_is_repaired(box, first):
    bad, good = capture("claude", first), capture("claude", "structured")
    good = [event | {"session_id": bad[0]["session_id"]} for event in good]
    box.settings({"schemas/s.json": {"type": "object", "required": ["n"]}})
    replay(box, "claude", bad, good, output=JSON | {"schema": "s"})
    done = box.run()
    assert done.output == {"ok": True, "n": 3}
    assert [turn["kind"] for turn in done.call["turns"]] == ["first", "output_repair"]
    assert values(argv(box, 2), "--json-schema") == ['{"type": "object", "required": ["n"]}']
