"""Money across children and resumes, and waiting for capacity."""

import time

from support.control import ask, resume, workflow
from support.fakes.claude_turns import claude, result, say


def caps(done):
    argvs = (call["turns"][0]["argv"] for call in done.record["calls"] if not call["reused_from"])
    return [argv[argv.index("--max-budget-usd") + 1] for argv in argvs]


def test_a_budget_covers_children_survives_a_resume_and_is_passed_to_claude(box):
    claude(box, *[[result(usd=1)]] * 4)
    workflow(box, ask("two"), ask("three"), name="child", max_cost_usd=2.5)
    workflow(
        box, ask("one"), {"node": "child", "uses": "workflow:child"}, ask("four"), max_cost_usd=2
    )
    spent = box.run(code=2)
    assert (spent.error["class"], spent.error["step"]) == ("budget", "child/three")
    assert spent.calls["child/three"]["turns"] == []
    assert f"runs resume {spent.id} --max-cost 4.00" in spent.err

    done = resume(box, "--max-cost", "10")
    assert caps(done) == ["1.5", "7"]  # what the child has left, and then the run
    assert (done.record["carried"]["cost"]["usd"], done.json["cost"]["usd"]) == (2, 2)
    assert "$4.00 and" in done.err


def test_a_cost_from_prices_is_marked_as_estimated_and_holds_the_budget(box):
    usage = {"input_tokens": 3_000_000, "cached_input_tokens": 2_000_000, "output_tokens": 100_000}
    stream = (
        {"type": "thread.started", "thread_id": "t"},
        {"type": "item.completed", "item": {"id": "1", "type": "agent_message", "text": "ok"}},
        {"type": "turn.completed", "usage": usage},
    )
    box.program("codex", "\n".join(map(say, stream)))
    prices = {"input": 1, "cached": 0.25, "output": 10}
    box.settings({"agents/a.yaml": {"runtime": "codex", "prices": prices}})
    workflow(box, ask("one"), ask("two"))
    done = box.run("--max-cost", "2", code=2)
    cost = done.json["cost"]
    assert (done.error["class"], cost["usd"], cost["estimated"]) == ("budget", 2.5, True)
    assert "about $2.50" in done.err
    assert "cannot hold" not in done.err


def at_its_limit(seconds):
    info = {"status": "rejected", "resetsAt": int(time.time()) + seconds}
    refusal = result("Limit reached", 0, is_error=True, api_error_status=429)
    return [say({"type": "rate_limit_event", "rate_limit_info": info}), refusal]


def test_a_distant_reset_is_awaited_only_with_no_fallback_and_time_enough(box):
    claude(box, *[at_its_limit(3600)] * 3)
    workflow(box, ask("n"), timeout="30m")
    too_far = box.run(code=1)
    assert (too_far.error["class"], too_far.events("CAPACITY_WAIT")) == ("capacity", [])

    workflow(box, ask("n"), timeout="2h")
    started = box.start("run", "w", "--json")
    line = next(line for line in started.process.stderr if b"waiting" in line)
    assert b"usage limit" in line
    started.process.terminate()
    (wait,) = started.finish(2).events("CAPACITY_WAIT")
    assert 3400 < wait["seconds"] <= 3601

    box.settings({"agents/a.yaml": {"runtime": "claude-code", "fallback": "b"}})
    box.agent("b", "echo ok")
    done = box.run()
    assert (done.events("CAPACITY_WAIT"), len(done.events("AGENT_FALLBACK"))) == ([], 1)
    assert "[n] falling back to b (command): Claude Code is at its usage limit" in done.err
