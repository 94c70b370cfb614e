"""Interventions that name a turn or a hold, or give a scope."""

import pytest

from support.box import wait_for
from support.control import ask, workflow
from support.web.api_runs import ending_runs, fault, start
from support.web.server import serving

pytestmark = pytest.mark.slow

# Each turn keeps its message, and then answers what the test puts in `answer-<its number>`.
AGENT = """
n=$(($(ls "$NOTES" | grep -c '^told') + 1)); cat > "$NOTES/told-$n"
until test -s "$NOTES/answer-$n"; do sleep 0.05; done; cat "$NOTES/answer-$n"
"""


def test_an_id_reaches_its_own_turn_or_hold_and_never_a_later_one(box):
    box.agent("a", AGENT)
    steps = [ask("say", output={"format": "json"})]
    workflow(box, {"node": "loop", "repeat": {"max": 3, "until": "false", "steps": steps}})
    with ending_runs(box), serving(box) as server:
        run_id = start(server, "w")
        route = f"/runs/{run_id}/interventions"

        def intervene(kind, target=None, **fields):
            return server.api.post(route, json={"kind": kind, "target": target, **fields})

        def record():
            return server.api.get(f"/runs/{run_id}").json()

        def turn(number):
            wait_for((box.notes / f"told-{number}").exists)
            (current,) = wait_for(lambda: server.api.get(route).json()["turns"])
            return {"thought_id": current["thought_id"]}

        def hold(target, **fields):
            return {"intercept_id": intervene("intercept", target, **fields).json()["intercept_id"]}

        def answer(number, text="{}"):
            (box.notes / f"answer-{number}").write_text(text)

        first = turn(1)
        for bad in ({}, {"thought_id": ""}, first | {"step": "loop/2"}, first | {"step": "nope"}):
            assert fault(intervene("intercept", bad)) == (422, "target")
        assert fault(intervene("message", text="Hi.", scope="member")) == (422, "target")
        assert fault(intervene("halt_all", scope="member")) == (422, "scope")
        assert fault(intervene("release", first)) == (409, "target")

        held = hold(first | {"member_id": "say"})
        assert server.api.get(route).json()["holds"] == [held | {"step": "/loop/1/say"}]
        answer(1, "no JSON")
        wait_for(lambda: server.api.get(route).json()["turns"][0]["status"] != "running")
        assert intervene("correct", held, text="This call only.").status_code == 200
        second = turn(2)
        for stale in (first, held):
            for kind in ("message", "intercept", "correct", "release"):
                text = None if kind in ("intercept", "release") else "Too late."
                assert fault(intervene(kind, stale, text=text, scope="council")) == (409, "target")
        assert intervene("message", second, text="Every pass.", scope="member").status_code == 200
        lapsing = hold("say", scope="thought")
        answer(2)

        third = turn(3)
        assert fault(intervene("release", lapsing)) == (409, "target")
        replaced, group, member = hold("say"), hold("loop"), hold(third, scope="member")
        assert fault(intervene("release", replaced)) == (409, "target")
        assert intervene("release", group).status_code == 200
        assert record()["hold_ids"] == {"say": member["intercept_id"]}
        assert hold(third, scope="council") == {"intercept_id": None}
        answer(3)
        wait_for(lambda: len(record()["calls"]) == 2)
        assert fault(intervene("correct", member, text="Hi.", scope="thought")) == (409, "target")
        assert record()["paused"]
        assert intervene("correct", text="All of you.", scope="council").status_code == 200
        turn(4)
        assert (record()["paused"], record()["held"]) == (False, [])

    texts = ("This call only.", "Every pass.", "All of you.", "Too late.")
    heard = [[text for text in texts if text in box.note(f"told-{n}")] for n in (1, 2, 3, 4)]
    assert heard == [[], [texts[0]], [texts[1]], [*texts[1:3]]]
    assert "intact" in box.cli("runs", "verify", run_id).out


def test_an_unknown_target_in_a_fan_out_is_answered_with_names_that_exist(box):
    box.agent("a", AGENT)
    left, right = ({"node": name, "uses": "process:p", "agent": "a"} for name in ("left", "right"))
    box.settings({"prompts/p.md": "Work.", "processes/p.yaml": {"prompt": "p"}})
    box.settings({"workflows/w.yaml": {"fan_out": [left], "join": right}})
    with ending_runs(box), serving(box) as server:
        route = f"/runs/{start(server, 'w')}/interventions"
        answer = server.api.post(route, json={"kind": "intercept", "target": "zzz"})
        assert answer.json()["error"]["message"].endswith("use one of left, right")
