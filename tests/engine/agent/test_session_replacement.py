"""A session that cannot go on is replaced once, by one that is given the conversation so far."""

import pytest

from support.fakes.captured_cli import argv, capture, replay
from support.fakes.claude_turns import kinds

pytestmark = pytest.mark.slow

both = pytest.mark.parametrize("cli", ["claude", "codex"])
TWO_STEPS = [
    {"node": "a", "ask": "ONE", "agent": "a"},
    {"node": "b", "ask": "TWO", "agent": "a", "session": "a"},
]
REPAIRED = {
    "session": "resumable",
    "workspace": {"access": "read-write"},
    "verify": {"command": 'test -e "$NOTES/message-3"', "max_attempts": 2},
}


def turn(session, text, total=0.1, **fields):
    """A turn of Claude Code, which reports its session's running total."""
    result = {"type": "result", "is_error": False, "result": text, "total_cost_usd": total}
    return [{"type": "system", "subtype": "init", "session_id": session}, result | fields]


def full(session, total=0.1):
    fields = {"is_error": True, "api_error_status": 400, "terminal_reason": "prompt_too_long"}
    return turn(session, "Prompt is too long", total, **fields)


def two_steps(box, *turns, cli="claude", steps=TWO_STEPS, **options):
    replay(box, cli, *turns, **options)
    box.settings({"workflows/w.yaml": {"steps": steps}})


def course(call):
    return [(t["resumed"], t["provider_session_id"], t["status"]) for t in call["turns"]]


def test_a_later_step_goes_on_in_the_new_session_and_each_turn_is_charged_its_share(box):
    third = {"node": "c", "ask": "THREE", "agent": "a", "session": "a"}
    turns = (
        turn("old", "FIRST"),
        full("old", 0.15),
        turn("new", "SECOND", 0.4),
        turn("new", "3", 0.5),
    )
    two_steps(box, *turns, steps=[*TWO_STEPS, third])

    done = box.run()

    assert course(done.calls["b"]) == [(True, "old", "failed"), (False, "new", "completed")]
    assert course(done.calls["c"]) == [(True, "new", "completed")]
    message = box.note("message-3")
    assert message.index("ONE") < message.index("FIRST") < message.index("TWO")
    assert message.count("TWO") == 1
    assert [c["result"]["cost"]["usd"] for c in done.calls.values()] == [0.1, 0.45, 0.1]
    (warning,) = done.json["warnings"]
    assert "session old cannot go on (Claude Code failed: Prompt is too long)" in warning
    assert all(c["reused_from"] for c in box.run("--reuse", done.id).calls.values())


def test_it_is_replaced_only_once_and_a_resume_leaves_the_second_one_too(box):
    two_steps(box, turn("s1", "FIRST"), full("s1"), full("s2"), full("s2"), turn("s3", "SECOND"))

    failed = box.run(code=1)
    resumed = box.cli("runs", "resume", failed.id, "--json")

    assert course(failed.calls["b"]) == [(True, "s1", "failed"), (False, "s2", "failed")]
    assert course(resumed.calls["b"]) == [(True, "s2", "failed"), (False, "s3", "completed")]
    assert all(word in box.note("message-5") for word in ("ONE", "FIRST", "TWO"))


def test_a_repair_goes_on_in_a_new_session_though_the_content_has_changed(box):
    turns = turn("old", "FIRST"), full("old"), turn("new", "SECOND")
    replay(box, "claude", *turns, then="echo $n >> work.txt", **REPAIRED)

    done = box.run()

    assert (done.output, kinds(done.call)) == ("SECOND", ["first", "verification_repair", "retry"])
    assert all(w in box.note("message-3") for w in ("Do the work.", "did not pass verification"))


def test_a_continued_run_whose_session_is_gone_gets_a_new_one(box):
    replay(
        box,
        "claude",
        turn("old", "FIRST"),
        "unknown-session",
        turn("new", "2"),
        session="resumable",
    )
    first = box.run()

    assert box.run("--continue", first.id).call["provider_session_id"] == "new"
    assert "FIRST" in box.note("message-3")


@both
def test_a_resume_that_starts_another_session_is_not_believed(box, cli):
    two_steps(box, "resume-first", "structured", "write-file", cli=cli)

    done = box.run()

    wrong, fresh = done.calls["b"]["turns"]
    asked = done.calls["a"]["provider_session_id"]
    assert f"asked to resume session {asked}" in wrong["error"]["message"]
    assert (wrong["cost"]["usd"], wrong["session_cost"]) == (None, None)
    assert (fresh["resumed"], done.output) == (False, "Wrote hello.txt")


def test_a_session_that_was_not_found_costs_nothing(box):
    agent = {"prices": {"input": 2, "output": 10}}
    two_steps(box, "resume-first", [], "resume-first", cli="codex", agent=agent)

    assert box.run().json["cost"]["usd"] == 0.0008


def test_a_long_conversation_keeps_its_start_and_its_end(box):
    long = f"START {'é' * 150_000} END"
    two_steps(box, turn("old", long), full("old"), turn("new", "SECOND"))

    done = box.run()

    message = box.note("message-3")
    assert len(message) < 50_000
    assert all(word in message for word in ("ONE", "START", "left out", "END", "TWO"))
    assert "less its middle" in done.json["warnings"][0]


def test_the_conversation_is_cut_to_the_longest_message_that_the_cli_takes(box):
    events = capture("codex", "resume-first")
    events[-2]["item"]["text"] = "word " * 220_000
    del events[0]  # with no session, the conversation travels in the message
    two_steps(box, events, "resume-first", cli="codex")

    assert "cut to fit" in box.run().json["warnings"][-1]
    assert 2**20 - 100 < len(box.note("message-2")) <= 2**20
    assert box.note("message-2").rpartition("</your_answer>")[2].count("TWO") == 1


def test_a_first_turn_that_fills_its_context_goes_on_only_if_it_had_begun_to_work(box):
    begin, end = full("old")
    use = {"type": "tool_use", "id": "t", "name": "Read", "input": {}}
    working = [begin, {"type": "assistant", "message": {"content": [use]}}, end]
    replay(box, "claude", working, turn("new", "Done."), full("big"))

    assert box.run().output == "Done."
    assert "Do the work." in box.note("message-2")
    assert kinds(box.run(code=1).call) == ["first"]


def test_a_passing_fault_is_first_retried_in_the_session(box):
    blip = turn("old", "API Error: 500", is_error=True, api_error_status=500)
    retried = REPAIRED | {"retry": {"max_attempts": 2}}
    replay(box, "claude", turn("old", "FIRST"), blip, turn("old", "SECOND"), **retried)

    assert box.run().json["warnings"] == []
    assert argv(box, 3)[-2:] == ["--resume", "old"]


@pytest.mark.parametrize(("status", "kind"), [(401, "auth"), (429, "capacity")])
def test_a_refusal_that_is_not_the_sessions_keeps_it(box, status, kind):
    two_steps(box, turn("old", "FIRST"), turn("old", "No.", is_error=True, api_error_status=status))

    done = box.run(code=1)

    assert (done.error["class"], len(done.calls["b"]["turns"])) == (kind, 1)
