"""Retries, capacity, fallback and logins."""

from support.fakes.claude_turns import (
    KEEP_MESSAGE,
    WRITES,
    claude,
    kinds,
    message,
    result,
    scripted,
    tool,
    tool_result,
)

FULL = {"error": "capacity"}


def test_a_provider_fault_is_tried_afresh_up_to_max_attempts(box):
    script = f'{KEEP_MESSAGE}; [ $AGISTER_TURN = 3 ] || {{ echo "no luck" >&2; exit 9; }}; echo ok'
    box.one_call(script, retry={"max_attempts": 3})
    assert kinds(box.run().call) == ["first", "retry", "retry"]
    assert message(box, 3) == message(box, 1)

    box.one_call(script, retry={"max_attempts": 2})
    done = box.run(code=1)
    assert (done.error["class"], len(done.call["turns"])) == ("provider", 2)
    assert "code 9: no luck" in done.error["message"]


def test_a_fault_that_changed_the_content_is_not_retried(box):
    box.one_call("echo x > half.txt; exit 1", retry={"max_attempts": 3}, workspace=WRITES)
    done = box.run(code=1)
    assert kinds(done.call) == ["first"]
    assert done.json["files_changed"] == ["half.txt"]


def test_waits_for_capacity_do_not_count_against_the_timeout(box):
    box.one_call(timeout="1s")
    box.agent("a", "[ $AGISTER_TURN = 3 ] || exit 75; echo ok", capacity_waits=["10ms", "1100ms"])
    done = box.run()
    assert [event["seconds"] for event in done.events("CAPACITY_WAIT")] == [0.01, 1.1]
    assert "[n] waiting 10ms" in done.err


def test_the_fallback_takes_over_after_the_waits_and_is_never_chained(box):
    box.one_call()
    scripted(box, FULL, FULL, capacity_waits=["1ms"], fallback="b")
    box.agent("b", "cat")
    done = box.run()
    assert [turn["agent"] for turn in done.call["turns"]] == ["a", "a", "b"]
    assert (done.call["agent"], done.call["provider_session_id"]) == ("b", None)
    assert done.output.count("Do the work.") == 1
    assert len(done.events("AGENT_FALLBACK")) == 1

    box.agent("b", "exit 75", capacity_waits=[], fallback="c")
    box.agent("c", "echo never")
    chained = box.run(code=1)
    assert chained.error["class"] == "capacity"
    assert "--agent" in chained.error["message"]
    assert [turn["agent"] for turn in chained.call["turns"]] == ["a", "a", "b"]


def test_a_fallback_in_mid_call_is_told_the_conversation_so_far(box):
    box.one_call(output={"format": "json"})
    scripted(box, {"answer": "mere prose"}, FULL, capacity_waits=[], fallback="b")
    box.agent("b", f"{KEEP_MESSAGE}; echo 7")
    assert box.run().output == 7
    for part in ("Do the work.", "mere prose", "it is not JSON"):
        assert part in message(box, 3)


def test_the_extra_grants_of_a_fallback_are_warned_of_when_it_takes_over(box):
    box.one_call(workspace=WRITES, tools={"require": ["process.execute"]})
    claude(box, [result()])
    box.agent("first", "exit 75", capacity_waits=[], fallback="a")
    done = box.run("--agent", "first")
    assert done.call["plan"]["warnings"]
    assert done.call["result"]["warnings"] == done.call["plan"]["warnings"]


def test_a_turn_cut_off_after_it_used_tools_goes_on_in_its_session(box):
    box.one_call()
    overloaded = result("Overloaded", is_error=True, api_error_status=529)
    used = [tool("1", "Read", file_path="a"), tool_result("1")]
    claude(box, [*used, overloaded], [result()], capacity_waits=["1ms"])
    assert box.run().call["turns"][1]["resumed"]
    assert "cut off" in message(box, 2)
    assert "Do the work." not in message(box, 2)


def test_a_refused_login_fails_at_once(box):
    box.one_call(retry={"max_attempts": 3})
    scripted(box, {"error": "auth"}, {"answer": "never"}, fallback="b")
    box.agent("b", "echo never")
    done = box.run(code=1)
    assert (done.error["class"], kinds(done.call)) == ("auth", ["first"])
