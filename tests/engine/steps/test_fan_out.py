import json
import re

from support.fakes.claude_turns import gate, scripted

JOIN = 'cat > "$NOTES/join"; echo joined'


def fan_out(box, scripts, workflow=None, **join):
    for name, script in (scripts | {"judge": JOIN}).items():
        box.agent(name, script)
    goal = {"goal": {"source": "param"}}
    collection = {"values": {"all": {"source": "workflow.collection"}}}
    nodes = [{"node": name, "uses": "process:p", "agent": name} for name in scripts]
    box.settings(
        {
            "prompts/p.md": "Review.\n",
            "processes/p.yaml": {"prompt": "p", "input": {"params": {"goal": {}}, "values": goal}},
            "processes/j.yaml": {"prompt": "p", "input": collection},
            "workflows/w.yaml": {
                "input": {"params": {"goal": {"default": "The goal."}}, "values": goal},
                "fan_out": nodes,
                "join": {"node": "judge", "uses": "process:j", "agent": "judge", **join},
                **(workflow or {}),
            },
        }
    )


def collection(box):
    return json.loads(re.search(r'(?s)name="all">(.*?)</input>', box.note("join"))[1])


def after(node):
    log = '"$AGISTER_HOME/runs/$AGISTER_RUN_ID/events.jsonl"'
    return f"""until grep -q '"STEP_ENDED","step":"{node}"' {log}; do sleep 0.02; done"""


def test_nodes_run_together_and_the_join_gets_them_in_declared_order(box):
    meet = "; ".join(['touch "$NOTES/$AGISTER_STEP"', *map(gate, "abc")])
    scripts = {
        "a": f"{meet}; {after('b')}; printf A",
        "b": f"{meet}; {after('c')}; echo broken >&2; exit 1",
        "c": f"{meet}; printf C",
    }
    fan_out(box, scripts)
    done = box.run("--param", "goal=" + "g" * 3000)
    assert (done.output, list(done.calls)) == ("joined\n", ["c", "b", "a", "judge"])
    outcomes = collection(box)
    assert [(o["node"], o["status"], o["output"]) for o in outcomes] == [
        ("a", "completed", "A"),
        ("b", "failed", None),
        ("c", "completed", "C"),
    ]
    assert outcomes[1]["error"]["class"] == "provider"
    (warning,) = done.json["warnings"]
    assert warning.startswith("b: did not complete")
    goals = {done.calls[node]["inputs"][0]["artifact"] for node in "abc"}
    assert goals == {"artifacts/input-goal.txt"}
    assert len(list((box.home / "runs").glob("2*"))) == 1


def test_the_join_does_not_run_when_every_node_failed(box):
    fan_out(box, {"a": "exit 1", "b": "exit 2"})
    done = box.run(code=1)
    assert (done.error["class"], done.error["step"]) == ("provider", "a")
    assert sorted(done.calls) == ["a", "b"]
    assert "code 2" in done.err


def test_require_all_stops_at_one_failure_and_keeps_the_other_outputs(box):
    fan_out(box, {"a": "echo A", "b": "exit 1"}, require="all")
    done = box.run(code=1)
    assert (done.error["step"], done.output) == ("b", None)
    assert done.calls["a"]["result"]["output"] == "A\n"
    assert "judge" not in done.calls


def test_a_budget_covers_every_node(box):
    fan_out(box, {"a": "", "b": ""}, {"max_cost_usd": 1})
    scripted(box, {"answer": "ok", "cost_usd": 0.5}, name="paid")
    done = box.run("--agent", "paid", code=2)
    assert (done.error["class"], done.json["cost"]["usd"]) == ("budget", 1)
    assert done.calls["judge"]["turns"] == []


def test_agent_rebinds_one_node_or_all(box):
    fan_out(box, {"a": "echo A", "b": "echo B"})
    done = box.run("--agent", "b", "--agent", "judge=a")
    assert {n: call["agent"] for n, call in done.calls.items()} == {
        "a": "b",
        "b": "b",
        "judge": "a",
    }
    assert done.record["request"]["agents"] == {"*": "b", "judge": "a"}
    assert "did you mean judge?" in box.run("--agent", "jugde=a", code=3).err
    assert "no agent 'nobody'" in box.run("--agent", "nobody", code=3).err
