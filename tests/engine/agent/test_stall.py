"""Each stale limit is recovered from once, and ends the call when it finds the same thing again."""

import pytest

from support.fakes.claude_turns import (
    HANG,
    claude,
    kinds,
    message,
    result,
    tool,
    tool_result,
    verified,
)

pytestmark = pytest.mark.slow

RECOVER = {"max_resumes": 5, "instruction": "Try another way."}


def slow(command):
    return [tool("1", "Bash", command=command), HANG]


def reads(*paths):
    calls = [(f"call-{number}", path) for number, path in enumerate(paths)]
    return [line for n, path in calls for line in (tool(n, "Read", file_path=path), tool_result(n))]


LIMITS = {
    "no_event": ("700ms", [HANG], "nothing was heard for 700ms"),
    "tool_command": ("200ms", slow("serve"), "Bash serve ran for 200ms"),
    "repeated_tool_calls": (3, [*reads(*"aaa"), HANG], "Read a was called 3 times in a row"),
}


def limited(box, limit, *turns):
    box.one_call(session="resumable", stale={limit: LIMITS[limit][0], "recover": RECOVER})
    claude(box, *turns)


@pytest.mark.parametrize("limit", LIMITS)
def test_a_stale_turn_is_told_why_and_the_same_thing_twice_ends_the_call(box, limit):
    _, stuck, words = LIMITS[limit]
    limited(box, limit, stuck, stuck, [result()])
    done = box.run(code=2)
    assert (done.error["class"], kinds(done.call)) == ("stale", ["first", "recovery"])
    assert f"{words} (stale.{limit})" in done.error["message"]
    assert words in message(box, 2)
    assert "Try another way." in message(box, 2)


def test_a_silent_turn_is_recovered(box):
    limited(box, "no_event", [HANG], [result()])
    done = box.run()
    assert (done.output, kinds(done.call)) == ("done", ["first", "recovery"])


def test_the_same_limit_on_another_thing_is_recovered_but_not_on_an_earlier_one(box):
    limited(box, "tool_command", slow("one"), slow("two"), slow("one"), [result()])
    assert kinds(box.run(code=2).call) == ["first", "recovery", "recovery"]


def test_calls_that_alternate_are_not_repeats(box):
    limited(box, "repeated_tool_calls", [*reads(*"aabaabaa"), result()])
    assert kinds(box.run().call) == ["first"]


def test_a_silent_tool_is_held_to_its_own_limit_and_not_to_no_event(box):
    box.one_call(stale={"no_event": "700ms", "tool_command": "1s"})
    claude(box, slow("build"))
    assert "(stale.tool_command)" in box.run(code=2).error["message"]


def test_a_tool_whose_result_is_lost_does_not_hold_up_the_answer(box):
    box.one_call(stale={"tool_command": "1h"})
    claude(box, [tool("1", "Bash", command="lost"), result(), HANG])
    assert box.run().output == "done"


def test_a_check_that_stays_silent_is_sent_back_and_then_fails_the_call(box):
    verify = {"command": HANG, "max_attempts": 2}
    verified(box, "", verify, stale={"no_output": "200ms"})
    claude(box, [result()], [result()])
    done = box.run(code=1)
    assert (done.error["class"], len(done.call["attempts"])) == ("verification", 2)
    assert "printed nothing for 200ms" in message(box, 2)
