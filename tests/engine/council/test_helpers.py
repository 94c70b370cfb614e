"""Helpers and sub-councils."""

import json
from datetime import datetime
from itertools import combinations

import pytest

from support.councils import made, move, moves_of, result, said, seat, sent, spawn, step

pytestmark = pytest.mark.slow
ANA = "c/execute/look/ana"


def overlapping(done):
    """Return the pairs of calls that had turns at the same time."""
    spans = [
        (name, *map(datetime.fromisoformat, (turn["timing"]["started"], turn["timing"]["ended"])))
        for name, call in done.calls.items()
        for turn in call["turns"]
    ]
    return [(a[0], b[0]) for a, b in combinations(spans, 2) if a[1] < b[2] and b[1] < a[2]]


def refusals(done):
    return [each["refused"] for each in moves_of(done) if each["refused"]]


def sub(**scenes):
    """Script the sub-council `sub1` of ana's step, and then `scenes`."""
    return scenes | {
        "*/sub1/plan/*": said(steps=[step("dig", "sub1-analyst")]),
        "*/sub1/execute/*": result(text="Dug.") | {"cost_usd": 0.25},
        "*/sub1/synthesise/*": said(text="Cron is enough.", sources=[]),
        "*/sub1/steer/*": said(steps=[]),
        "*/sub1/vote/*": said(vote="sign", reason=""),
    }


def test_helpers_and_a_subcouncil_finish_in_one_slot_and_are_not_repeated(box):
    asking = move("subcouncil", task="Is cron enough?", size=2, max_cost_usd=99, max_calls=999)
    scenes = {
        ANA: [result(spawn("scout", None, tools=["post_note", "*_agents"]), asking), result()],
        f"{ANA}/scout": [result(spawn("deep")), result(text='Found "it".')],
        f"{ANA}/scout/deep": [result(spawn("deeper"), move("read_board")), result(text="Deep.")],
        f"{ANA}/helper1": {"error": "provider"},
    }
    seat(box, sub(**scenes), names=["ana"], guardrails={"max_parallel_agents": 1, "max_calls": 10})
    (box.home / "service.yaml").write_text("capacity: {scripted: 1}")

    stopped = box.run(code=2)
    done = box.cli("runs", "resume", stopped.id, "--max-calls", 13, "--json")
    again = box.cli("run", "--reuse", done.id, "--json")

    assert "the council has reached its limit of 10 calls" in stopped.error["message"]
    assert made(stopped).isdisjoint(made(done))
    assert overlapping(stopped) == []
    assert made(again) == {f"{ANA}/helper1"}  # reuse takes no failure
    for run in (done, again):
        outer, inner = run.record["councils"]
        assert [(h["name"], h["parent"], h["depth"], h["status"]) for h in outer["helpers"]] == [
            ("scout", "ana", 1, "completed"),
            ("helper1", "ana", 1, "absent"),
            ("deep", "scout", 2, "completed"),
        ]
        assert (inner["parent"], inner["step"], inner["signed"]) == ("c", f"{ANA}/sub1", True)
        assert [vote["member"] for vote in outer["drafts"][0]["votes"]] == ["ana"]
        assert (inner["guardrails"]["max_cost_usd"], inner["guardrails"]["debate"]) == (5, False)
        depth, tools = refusals(run)
        assert "max_depth" in depth
        assert tools.endswith("yours: post_note, spawn_agents, await_agents")
    told = sent(stopped, ANA, 1)
    assert json.dumps('Found "it".') in told
    assert "Cron is enough." in told
    assert '"absent"' in told
    assert "Use a queue." in box.cli("runs", "render", done.id).out
    box.cli("runs", "verify", done.id)


def test_a_request_past_a_bound_is_refused_and_a_subcouncils_own_limit_is_only_its_own(box):
    tries = [
        spawn("a", "b", "c", "d"),
        spawn("a", "b", "c"),
        spawn("ben"),
        spawn("../x"),
        spawn("a", tools=["add_step"]),
        move("await_agents"),
        move("subcouncil", task="Why?", max_cost_usd=0.2),
        move("subcouncil", task="How?"),
        spawn("a", "b"),
        move("await_agents", names=["nobody"]),
        move("await_agents"),
    ]
    scenes = {ANA: [result(*tries), result(spawn("c", "d")), result()]}
    bounds = {"max_agents": 3, "max_live": 2, "max_subcouncils": 1, "debate": {"enabled": False}}
    seat(box, sub(**scenes), names=["ana", "ben"], guardrails=bounds)

    done = box.run()

    words = ["max_agents", "max_live", "is taken", "cannot name", "cannot have add_step"]
    words += ["no helper", "max_subcouncils", "did not start nobody", "has 1 left"]
    assert [w for w, why in zip(words, refusals(done), strict=True) if w not in why] == []
    assert "the sub-council has spent $0.25 of its $0.2 limit" in sent(done, ANA, 1)
    assert done.output["signed"]
    seat(box, sub(**{ANA: [result(move("subcouncil", task="Why?")), result()]}), names=["ana"])
    assert "the council has spent $0.25" not in box.run("--max-cost", 0.2, code=2).out
    assert box.cli("runs", "resume", "last", "--max-cost", 1, "--json").output["signed"]
