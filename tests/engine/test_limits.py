from support.box import is_alive
from support.fakes.claude_turns import (
    HANG,
    SESSION,
    WRITES,
    claude,
    kinds,
    message,
    result,
    scripted,
    tool,
    tool_result,
)

JSON = {"format": "json"}


def test_a_timeout_ends_the_agent_and_keeps_its_changes(box):
    script = f'echo half > half.txt; echo $$ > "$NOTES/pid"; {HANG}'
    box.one_call(script, timeout="700ms", workspace=WRITES)
    done = box.run("--timeout", "1h", code=2)
    assert (done.json["status"], done.error["class"]) == ("interrupted", "timeout")
    assert not is_alive(int(box.note("pid")))
    assert "+half" in (done.folder / "artifacts/changes.patch").read_text()


def test_the_timeout_flag_narrows_the_process(box):
    box.one_call(HANG)
    done = box.run("--timeout", "200ms", code=2)
    assert done.error["class"] == "timeout"
    assert done.record["request"]["timeout"] == 0.2
    assert "above zero" in box.run("--max-cost", "0", code=64).err


def test_no_turn_starts_once_the_budget_is_spent(box):
    box.one_call(output=JSON, max_cost_usd=1)
    scripted(box, *[{"answer": "prose", "cost_usd": 0.6}] * 3)
    done = box.run("--max-cost", "50", code=2)
    assert (done.error["class"], done.json["cost"]["usd"]) == ("budget", 1.2)
    assert box.run("--max-cost", "0.5", code=2).json["cost"]["usd"] == 0.6


def test_running_totals_count_once_and_the_rest_of_the_budget_is_passed_on(box):
    box.one_call(output=JSON, max_cost_usd=5)
    claude(box, [result("no", 1)], [result("no", 2.5)], [result("{}", 3)])
    done = box.run()
    turns = done.call["turns"]
    assert [turn["cost"]["usd"] for turn in turns] == [1, 1.5, 0.5]
    assert done.json["cost"]["usd"] == 3
    left = [turn["argv"][turn["argv"].index("--max-budget-usd") + 1] for turn in turns]
    assert left == ["5", "4", "2.5"]


def test_an_unknown_cost_is_never_zero(box):
    box.one_call()
    done = box.run("--max-cost", "1")
    assert (done.json["cost"]["usd"], done.json["cost"]["known_usd"]) == (None, 0)
    assert "cannot hold" in done.json["warnings"][0]
    assert "cost unknown" in done.err
    assert "$0" not in done.err


def test_one_turn_of_unknown_cost_leaves_a_known_part(box):
    box.one_call(output=JSON)
    claude(box, [result("no", 0.5)], ["exit 1"])
    done = box.run(code=1)
    assert (done.json["cost"]["usd"], done.json["cost"]["known_usd"]) == (None, 0.5)
    assert "at least $0.50" in done.err


def test_text_and_then_silence_is_stale_and_never_success(box):
    box.one_call(f"echo partial; {HANG}", stale={"no_event": "200ms"})
    done = box.run(code=2)
    assert (done.error["class"], done.output) == ("stale", None)
    assert done.call["recoveries"] == []


def test_stale_turns_resume_in_their_session_within_the_budget(box):
    recover = {"max_resumes": 2, "instruction": "Try another way."}
    stale = {"tool_command": "500ms", "repeated_tool_calls": 3, "recover": recover}
    box.one_call(session="resumable", stale=stale)
    again = [line for n in "123" for line in (tool(n, "Read", file_path="a"), tool_result(n))]
    claude(box, [tool("0", "Bash", command="serve"), HANG], [*again, HANG], [result()])
    done = box.run()
    assert kinds(done.call) == ["first", "recovery", "recovery"]
    assert [(r["limit"], r["status"]) for r in done.call["recoveries"]] == [
        ("tool_command", "interrupted"),
        ("repeated_tool_calls", "completed"),
    ]
    assert "Bash serve ran for 500ms" in message(box, 2)
    assert "Try another way." in message(box, 2)
    assert SESSION in done.call["turns"][2]["argv"]


def test_a_stale_turn_past_the_budget_ends_the_call(box):
    stale = {"no_event": "150ms", "recover": {"max_resumes": 1}}
    box.one_call(HANG, session="resumable", stale=stale)
    done = box.run(code=2)
    assert (done.error["class"], kinds(done.call)) == ("stale", ["first", "recovery"])
    box.one_call(HANG, stale=stale)
    assert "resumable" in box.run(code=3).error["message"]
