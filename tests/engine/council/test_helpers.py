"""Helpers and sub-councils."""

import json
import re
import shlex
import sys
from datetime import datetime
from itertools import combinations
from pathlib import Path

import pytest

from support import fakes
from support.box import events_in, wait_for, write
from support.control import await_event
from support.councils import made, move, moves_of, result, said, seat, sent, spawn, step, vote
from support.mock_web import MockWeb
from support.sweeps import sampled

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
    assert made(again) == {f"{ANA}/helper1", ANA}  # reuse takes no failure, and ana gets the result
    for run in (done, again):
        outer, inner = run.record["councils"]
        helpers = [(h["name"], h["parent"], h["depth"], h["status"]) for h in outer["helpers"]]
        assert sorted(helpers) == [
            ("deep", "scout", 2, "completed"),
            ("helper1", "ana", 1, "absent"),
            ("scout", "ana", 1, "completed"),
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
    assert "of its $0.2 limit" in box.run("--max-cost", 0.2, code=2).error["message"]
    assert box.cli("runs", "resume", "last", "--max-cost", 1, "--json").output["signed"]


def test_a_helper_can_be_held_and_messaged_and_a_subcouncils_sources_reach_its_caller(box):
    asking = move("subcouncil", task="Is cron enough?", size=2, mode="research")
    cited = [{"source": 2, "quotation": "Cron ran once a night."}]
    with MockWeb() as web:
        first, second = web.serve("/1", "A queue is quick."), web.serve("/2", cited[0]["quotation"])
        scenes = {
            ANA: [result(move("web_fetch", url=first)), result(asking, spawn("scout"))],
            f"{ANA}/scout": [result(move("read_board")), result(acknowledgements=["Will do."])],
            f"{ANA}/sub1/execute/dig/*": [result(move("web_fetch", url=second)), result()],
            f"{ANA}/sub1/plan/*": said(steps=[step("dig", "sub1-researcher")]),
        }
        scenes[ANA].append(result(citations=cited))
        guardrails = {"network": web.network, "approval_required": ["read_board"]}
        seat(box, sub(**scenes), ["ana"], mode="research", report=False, guardrails=guardrails)
        started = box.start("run", "w", "--json")
        folder = await_event(box, "TOOL_APPROVAL_REQUESTED")
        box.cli("runs", "pause", "last", "--step", "scout")
        box.cli("runs", "approve", "last")
        wait_for(lambda: f"{ANA}/sub1" in (e["step"] for e in events_in(folder, "STEP_ENDED")))
        box.cli("runs", "message", "last", "Be brief.", "--step", "scout")
        box.cli("runs", "resume", "last")
        done = started.finish(0)

    outer, _ = done.record["councils"]
    turns = [e["seq"] for e in done.events("TURN_STARTED") if e["step"] == f"{ANA}/scout"]
    assert turns[1] > done.events("STEPS_RELEASED")[0]["seq"]
    assert "Be brief." in sent(done, f"{ANA}/scout", 1)
    assert outer["acknowledgements"] == [{"member": "scout", "message": 1, "text": "Will do."}]
    assert re.search(r'"its_number": 1,\s+"your_number": 2', sent(done, ANA, 2))
    assert [(each["source"], each["found"]) for each in outer["citations"]] == [(2, True)]


@pytest.mark.parametrize(
    ("capacity", "status", "turns"), sampled([(1, "working", 2), (2, "completed", 1)])
)
def test_waiting_within_a_turn_ends_even_if_the_helper_needs_its_place(
    box, capacity, status, turns
):
    members = [{"name": "ana", "role": "chair", "agent": "a"}, {"name": "ben", "agent": "cli"}]
    # Ben's share of this leaves enough for his helper, since ana's step runs beside his.
    guardrails = {"debate": {"enabled": False}, "max_cost_usd": 100}
    plan = {"*/plan/*": said(steps=[step("look", "ben"), step("other", "ana")])}
    seat(box, plan, members=members, guardrails=guardrails)
    box.settings({"agents/cli.yaml": {"runtime": "claude-code"}})
    (box.home / "service.yaml").write_text(f"capacity: {{claude-code: {capacity}}}")
    uses = [
        {"name": "spawn_agents", "arguments": json.loads(spawn("scout")["arguments"])},
        {"name": "await_agents", "arguments": {}},
    ]
    uses += uses[1:] * 4 * (capacity - 1)  # on a busy machine, it may be slow to start
    batches = [[{"id": at, "method": "tools/call", "params": use}] for at, use in enumerate(uses)]
    parts = {"ben": (batches, result()), "scout": ([], result()), "vote": ([], vote("sign"))}
    for name, (calls, scene) in parts.items():
        write(
            box.notes / name, {"batches": json.dumps(calls), "answer": json.dumps(scene["answer"])}
        )
    fake = shlex.join([sys.executable, "-IS", str(Path(fakes.__file__).with_name("mcp_claude.py"))])
    own = "case $AGISTER_STEP in */vote/*) n=vote;; *) n=${AGISTER_STEP##*/};; esac"
    box.program("claude", f'{own}; NOTES=$NOTES/$n exec {fake} "$@"')

    done = box.run()

    replies = map(json.loads, (box.notes / "ben/replies").read_text().splitlines())
    awaited = next(each for each in replies if each["id"] == len(uses) - 1)
    assert json.loads(awaited["result"]["content"][0]["text"])["results"][0]["status"] == status
    assert len(done.calls["c/execute/look/ben"]["turns"]) == turns
    assert done.record["councils"][0]["helpers"][0]["status"] == "completed"
