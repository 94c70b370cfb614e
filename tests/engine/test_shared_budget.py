"""Turns that run together share a budget."""

import pytest

from support.box import events_in, wait_for
from support.control import ask, await_event, command, resume, workflow
from support.fakes.claude_turns import SESSION, result, say

pytestmark = pytest.mark.slow


def together(*steps, **fields):
    return {"node": "all", "parallel": {"steps": steps, **fields}}


def costing(box, usd, count):
    script = {"*": [{"answer": "ok", "cost_usd": usd}]}
    box.settings({"agents/a.yaml": {"runtime": "scripted", "script": script}})
    return [ask(f"n{number}") for number in range(count)]


def claude_by_step(box, **turns):
    """Make agent `a` a Claude Code that runs the lines for its step and turn, such as `one_2`."""
    init = say({"type": "system", "subtype": "init", "session_id": SESSION, "model": "canned"})
    for name, lines in turns.items():
        (box.notes / name).write_text("\n".join([init, *lines]) + "\n")
    box.program(
        "claude",
        """
        [ "$1" = --version ] && exec printf '2.1.0 (Claude Code)\\n'
        name=${AGISTER_STEP##*/}; n=1; while [ -e "$NOTES/got-${name}_$n" ]; do n=$((n + 1)); done
        cat > "$NOTES/got-${name}_$n"
        . "$NOTES/${name}_$n"
        """,
    )
    box.settings({"agents/a.yaml": {"runtime": "claude-code"}})


def until_exists(name):
    return f'until [ -e "$NOTES/{name}" ]; do sleep 0.01; done'


def until_logged(event, count):
    pattern = f"[{event[0]}]{event[1:]}"  # which does not match itself in the log
    found = f'grep -c "{pattern}" "$AGISTER_HOME"/runs/*/events.jsonl'
    return f'until [ "$({found})" = {count} ]; do sleep 0.01; done'


def caps(call):
    argvs = (turn["argv"] for turn in call["turns"])
    return [float(argv[argv.index("--max-budget-usd") + 1]) for argv in argvs]


@pytest.mark.parametrize(
    ("usd", "limit", "spent"),
    [(1, 3, 3), (1, 1, 1), (1, 2.5, 3), (5, 20, 20), (5, 10, 15), (4, 50, 52)],
)
def test_many_parallel_calls_overshoot_by_at_most_one(box, usd, limit, spent):
    workflow(box, together(*costing(box, usd, 100)))
    done = box.run("--max-cost", limit, code=2)
    assert (done.error["class"], done.json["cost"]["usd"]) == ("budget", spent)


def test_a_resume_with_more_money_makes_only_the_calls_that_had_none(box):
    costing(box, 1, 0)
    loop = {"in": "[1, 2, 3, 4, 5, 6]", "max": 6, "steps": [ask("n")]}
    workflow(box, {"node": "each", "for_each": loop})
    assert box.run("--max-cost", 3, code=2).json["cost"]["usd"] == 3
    assert resume(box, "--max-cost", 5, code=2).json["cost"]["usd"] == 2
    assert resume(box, "--max-cost", 6).json["cost"]["usd"] == 1


def test_parallel_children_share_their_own_budget_and_the_runs(box):
    workflow(box, together(*costing(box, 1, 10)), name="child", max_cost_usd=2)
    children = [{"node": n, "uses": "workflow:child", "on_failure": "continue"} for n in "abc"]
    workflow(box, together(*children))
    assert box.run("--max-cost", 100).json["cost"]["usd"] == 6
    assert box.run("--max-cost", 5, code=2).json["cost"]["usd"] == 5


def test_small_caps_inside_do_not_let_more_turns_start_than_the_run_can_pay(box):
    workflow(box, *costing(box, 1, 1), name="child", max_cost_usd=1)
    workflow(box, together(*({"node": f"c{n}", "uses": "workflow:child"} for n in range(10))))
    assert box.run("--max-cost", 5, code=2).json["cost"]["usd"] == 5


def test_calls_that_wait_for_money_do_not_start_once_their_group_has_failed(box):
    names = [f"n{number}" for number in range(5)]
    lines = [until_logged("STEP_ENDED.*all/bad", 1), result()]
    claude_by_step(box, **{f"{name}_1": lines for name in names})
    bad = command("bad", f"{until_logged('BUDGET_WAIT', 2)}; exit 1")
    workflow(box, together(*map(ask, names), bad))
    done = box.run("--max-cost", 3, code=1)
    assert (done.error["step"], len(done.events("TURN_STARTED"))) == ("all/bad", 3)


def test_reviewers_run_together_on_equal_shares_and_the_judge_gets_the_rest(box):
    names = ("one", "two", "three")
    meet = [until_exists(f"got-{name}_1") for name in names]
    turns = {f"{name}_1": [*meet, result(usd=0.5)] for name in names}
    claude_by_step(box, **turns, judge_1=[result()])
    workflow(box, together(*map(ask, names)), ask("judge"))
    done = box.run("--max-cost", 6)
    assert [caps(call) for call in done.record["calls"]] == [[2], [2], [2], [4.5]]
    assert done.events("BUDGET_WAIT") == []


def test_a_turn_that_stops_at_its_share_goes_on_while_the_budget_has_more(box):
    def stopped(usd):
        return result("", usd, subtype="error_max_budget_usd", is_error=True)

    claude_by_step(
        box,
        dear_1=[until_exists("got-cheap_1"), stopped(3)],
        cheap_1=[until_exists("got-dear_1"), result(usd=0.5)],
        dear_2=[stopped(6)],
    )
    workflow(box, together(ask("dear"), ask("cheap")))
    done = box.run("--max-cost", 6, code=2)
    dear = done.calls["all/dear"]
    assert (caps(dear), dear["turns"][1]["resumed"]) == ([3, 2.5], True)
    assert "Go on from where you stopped" in box.note("got-dear_2")
    assert (done.error["class"], done.json["cost"]["usd"]) == ("budget", 6.5)


def start_with_one_waiting(box):
    lines = [until_exists("go"), result(usd=0.25)]
    claude_by_step(box, a_1=lines, b_1=lines, c_1=lines, d_1=lines)
    workflow(box, together(*map(ask, "abcd")))
    started = box.start("run", "w", "--json", "--max-cost", 3)
    await_event(box, "BUDGET_WAIT")
    return started, await_event(box, "SESSION_STARTED", 3)


def test_a_cancel_ends_a_turn_that_waits_for_money(box):
    started, _ = start_with_one_waiting(box)
    box.cli("runs", "cancel", "last")
    done = started.finish(2)
    assert sorted(len(call["turns"]) for call in done.record["calls"]) == [0, 1, 1, 1]
    assert "waiting for room in the budget" in done.err


def test_a_pause_also_holds_a_turn_that_was_waiting_for_money(box):
    started, folder = start_with_one_waiting(box)
    box.cli("runs", "pause", "last")
    (box.notes / "go").touch()
    wait_for(lambda: len(events_in(folder, "STEP_ENDED")) == 3)
    box.cli("runs", "resume", "last")
    kinds = [event["type"] for event in started.finish(0).events()]
    assert kinds[kinds.index("RUN_UNPAUSED") :].count("TURN_STARTED") == 1


def test_an_agent_that_reports_no_cost_never_waits(box):
    meet = "; ".join(until_exists(name) for name in "abc")
    box.agent("a", f'touch "$NOTES/${{AGISTER_STEP##*/}}"; {meet}; echo ok')
    workflow(box, together(*map(ask, "abc")))
    assert box.run("--max-cost", "0.1").events("BUDGET_WAIT") == []
