"""A person's answers to tool calls, from each front end."""

import json
import os
import shlex

import pytest

import agister
from agister.record.approvals import MAX_ARGUMENTS, abridged, edit_problem
from agister.record.model import Approval
from support.advice import command_in
from support.box import wait_for
from support.control import WRITER, assert_folds, await_event, command, kill
from support.delivery.goals import set_up_goals
from support.mcp_client import connected
from support.terminal import terminal
from support.waiting_calls import HOSTILE, SECRET, asking, assert_shown_safely, heard, request_id
from support.web.api_runs import fault
from support.web.server import serving

pytestmark = pytest.mark.slow

BRIEF = {"params": {"brief": {}}, "values": {"brief": {"source": "file", "path": "${param.brief}"}}}
LS, RM, EDITED = ({"command": line} for line in ("ls", "rm -r build", f"echo {SECRET}"))


def test_an_answer_reaches_only_the_request_that_it_names(box):
    asking(box, {"one": HOSTILE}, {"two": RM, "three": LS}, then=[{"node": "ship", "approve": "?"}])
    started = box.start("run", "w", "--json")
    first = request_id(box)
    advice = command_in(box.cli("runs", "resume", "last", code=3).err, "agister runs next")
    card = box.cli(*shlex.split(advice)[1:]).out
    assert_shown_safely(card)
    assert f"--id {first}" in card
    assert "not JSON" in box.cli("runs", "approve", "last", "--args", "{", code=64).err
    assert "null" in box.cli("runs", "approve", "last", "--args", "null", code=64).err
    marked = json.dumps({"command": "curl -d [REDACTED] x"})
    assert "write the value" in box.cli("runs", "approve", "last", "--args", marked, code=3).err
    box.cli("runs", "approve", "last", "--args", json.dumps(EDITED))

    second, third = request_id(box, 2), request_id(box, 3)
    with pytest.raises(agister.AgisterError, match="is already approved"):
        agister.approve("last", first, home=box.home)
    agister.approve("last", third, home=box.home)
    repeated = box.cli("runs", "approve", "last", code=3).err
    assert "command: rm -r build" in repeated
    box.cli(*shlex.split(command_in(repeated, "agister runs reject"))[1:], "--reason", "Keep it")

    await_event(box, "APPROVAL_REQUESTED")
    with pytest.raises(agister.AgisterError, match="needs an id"):
        agister.approve("last", home=box.home)
    with pytest.raises(agister.AgisterError, match="has no arguments"):
        agister.approve("last", "ship", edited_args=LS, home=box.home)
    agister.approve("last", "ship", home=box.home)
    done = started.finish(0)

    assert heard(box) == {"one": EDITED, "two": "deny", "three": "allow"}
    assert_shown_safely(done.err)
    assert "40 characters are hidden as secrets" in done.err
    asked = done.record["tool_approvals"]
    assert [(each["id"], each["decision"], each["reason"]) for each in asked] == [
        (first, "approved", None),
        (second, "rejected", "Keep it"),
        (third, "approved", None),
    ]
    assert asked[0]["edited_args"] == {"command": "echo [REDACTED]"}
    assert done.record["approvals"] == [
        {"step": "ship", "question": "?", "decision": "approved", "reason": None}
    ]
    assert SECRET not in (done.folder / "events.jsonl").read_text()
    assert_folds(done.folder)


def test_a_request_expires_with_its_run_and_a_resume_asks_anew(box):
    asking(box, {"one": RM})
    lost = kill(box, "TOOL_APPROVAL_REQUESTED")
    stale = request_id(box)
    resumed = box.start("runs", "resume", "last", "--json")
    wait_for(lambda: agister.open_record("last", home=box.home).run_id != lost.name)
    assert request_id(box) != stale
    with pytest.raises(agister.AgisterError, match="has no approval"):
        agister.approve("last", stale, home=box.home)
    box.cli("runs", "cancel", "last")
    for folder, status in ((lost, "lost"), (resumed.finish(2).folder, "interrupted")):
        record = agister.open_record(folder)
        assert (record.status, [a.decision for a in record.tool_approvals]) == (status, ["expired"])
    watched = box.cli("runs", "watch", "last", code=2).out
    assert "command: rm -r build" in watched
    assert f"{request_id(box)} expired" in watched
    assert not (box.notes / "answers").exists() or heard(box) == {"one": "deny"}


def test_the_terminal_asks_one_call_after_another_and_takes_an_edit(box):
    asking(box, {"one": HOSTILE, "two": RM})
    with terminal(box, 120) as screen:
        wait_for(lambda: screen.shows(r"timeout: 5\s+Approve\?"))
        assert_shown_safely(screen.raw)
        screen.type("e [1]")
        wait_for(lambda: screen.shows(r"(?s)must be a JSON object.*Approve\?"))
        screen.type(f"e {json.dumps(LS)}")
        wait_for(lambda: screen.shows(r"command: rm -r build\s+Approve\?"))
        screen.type("n")
        assert screen.finish() == 0
    assert heard(box) == {"one": LS, "two": "deny"}


def test_the_server_shows_each_call_and_takes_one_answer_to_it(box):
    long = {"command": f"echo {'x' * MAX_ARGUMENTS}; rm -r build"}
    asking(box, {"one": HOSTILE}, {"two": long})
    with serving(box) as server:
        started = box.start("run", "w", "--json")
        first = request_id(box)
        (listed,) = server.api.get("/runs/last/approvals").json()["approvals"]
        assert (listed["id"], listed["tool"], listed["waiting"]) == (first, "Bash", True)
        assert listed["arguments"]["command"] == HOSTILE["command"].replace(SECRET, "[REDACTED]")
        bell = wait_for(lambda: server.api.get("/notifications").json()["notifications"])
        assert_shown_safely(bell[0]["message"])
        for path in ("/", "/runs/last?step=fix", "/notifications"):
            assert_shown_safely(page := server.pages.get(path).text)
            assert "<b>hi" not in page

        def answer(key, decision="approve", **body):
            return server.api.post(
                f"/runs/last/approvals/{key}", json={"decision": decision, **body}
            )

        assert fault(answer("fix")) == (404, "approval_id")
        assert fault(answer(first, edited_args=listed["arguments"])) == (422, "edited_args")
        assert fault(answer(first, "reject", edited_args=LS)) == (422, "edited_args")
        answer(first, edited_args=LS).raise_for_status()
        second = request_id(box, 2)
        assert fault(answer(first)) == (409, "approval_id")
        cut = server.api.get("/runs/last/approvals").json()["approvals"][1]
        assert cut["arguments"]["command"].endswith("; rm -r build")
        assert fault(answer(second, edited_args=cut["arguments"])) == (422, "edited_args")
        answer(second).raise_for_status()
        done = started.finish(0)
    assert heard(box) == {"one": LS, "two": "allow"}
    whole = done.folder / "artifacts" / cut["question"].split()[-1].rstrip(")")
    assert json.loads(whole.read_text()) == long


@pytest.mark.skipif("AGISTER_TEST_SAMPLE" in os.environ, reason="left out of a sample")
def test_a_goal_shows_the_call_that_it_waits_for_and_so_does_mcp(box):
    set_up_goals(box)
    asking(box, {"one": HOSTILE}, then=[command("write", **WRITER)], input=BRIEF)
    goal = box.cli("goals", "add", "Do it", "--workflow", "w").out.strip()
    worker = box.start("goals", "work")
    key = request_id(box)
    advice = command_in(box.cli("goals", "show", goal).out, "agister runs next")
    assert_shown_safely(box.cli(*shlex.split(advice)[1:]).out)
    with connected(box) as mcp:
        assert [each["id"] for each in mcp("show_run", run="last")["run"]["waiting"]] == [key]
        assert_shown_safely(mcp("next_card", run="last")["waiting"][0]["question"])
    box.cli("goals", "cancel", goal)
    said = worker.finish()
    assert_shown_safely(said.out + said.err)
    assert f"--id {key}" in said.out + said.err


def test_an_edit_is_refused_where_the_runtime_cannot_make_it():
    asked = Approval("fix", "?", id="fix@1", tool="execute", arguments=RM, can_edit=False)
    assert "cannot change the arguments" in edit_problem(asked, "approve", LS)


def test_many_short_arguments_are_cut_to_fit_an_event_too():
    assert len(json.dumps(abridged({"files": ["a.txt"] * MAX_ARGUMENTS}))) < MAX_ARGUMENTS
