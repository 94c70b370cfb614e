"""--goal and --answers record what a run is for."""

import hashlib

import pytest

from support.worktrees import refusal

pytestmark = pytest.mark.slow

LONG = "A long plan.\n" * 200
INPUT = {
    "params": {"goal": {"default": "Be brief."}, "plan": {"default": LONG}},
    "values": {"goal": {"source": "param"}, "plan": {"source": "param"}},
}


def digest(text):
    return "sha256:" + hashlib.sha256(text.encode()).hexdigest()


def test_links_are_read_from_the_named_runs_record(box):
    box.one_call(input=INPUT)
    first = box.run()
    assert not first.record.get("links")

    node = {"uses": "process:p", "agent": "a"}
    fan = {"fan_out": [node | {"node": "x"}], "join": node | {"node": "j"}}
    box.settings({"workflows/fan.yaml": fan})
    both = box.run("--goal", "last", "--answers", first.id[-6:], workflow="fan")
    assert both.record["links"] == {
        "goal": {"run": first.id, "input": "goal", "digest": digest("Be brief.")},
        "judgement": {"run": first.id},
    }

    link = box.run("--goal", f"{first.id}:plan").record["links"]["goal"]
    kept = "artifacts/input-plan.txt"
    assert link == {"run": first.id, "input": "plan", "digest": digest(LONG), "artifact": kept}
    (first.folder / kept).unlink()
    assert "nowhere" in refusal(box.run("--goal", f"{first.id}:plan", code=3), "link")


def test_a_link_to_what_does_not_exist_or_did_not_complete_is_refused(box):
    box.one_call("exit 1", input=INPUT)
    failed = box.run(code=1).id
    for arguments, words in (
        (("--goal", "../nothing"), "cannot link the goal: there is no run"),
        (("--goal", f"{failed}:aim"), "has no input 'aim'"),
        (("--answers", failed), "is failed"),
    ):
        assert words in refusal(box.run(*arguments, code=3), "link")
