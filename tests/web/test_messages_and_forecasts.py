"""What became of each message, and starts that are held to what was seen."""

import os
import signal

import pytest

from support.box import wait_for
from support.control import WRITER, ask, command, workflow
from support.web.api_runs import GATE, ending_runs, fault, finished, install, start
from support.web.server import serving

pytestmark = pytest.mark.slow
UNTIL = 'until [ -e "$NOTES/{}" ]; do sleep 0.02; done'


@pytest.fixture
def server(box):
    install(box)
    with ending_runs(box), serving(box) as running:
        yield running


def told(server, run_id, target, text="Hello."):
    body = {"kind": "message", "target": target, "text": text}
    assert server.api.post(f"/runs/{run_id}/interventions", json=body).status_code == 200


def fates(server, run_id):
    messages = server.api.get(f"/runs/{run_id}/interventions").json()["messages"]
    return [(each["state"], each["calls"]) for each in messages]


def test_a_message_waits_only_while_a_turn_can_come_also_in_a_replay_and_a_resume(box, server):
    loop = {"node": "loop", "repeat": {"max": 2, "steps": [ask("edit"), GATE]}}
    workflow(box, ask("first"), loop, command("check", "true"), ask("last"))
    run_id = server.wait_for_status(start(server, "w"), "paused")["run_id"]
    steps = server.api.get(f"/runs/{run_id}/interventions").json()["steps"]
    assert [tuple(step.values()) for step in steps] == [
        ("first", True, False, "over"),
        ("edit", True, True, "coming"),
        ("check", False, False, "coming"),
        ("last", True, False, "coming"),
    ]
    for target in ("first", "loop/1/edit", "check", "edit", "last"):
        told(server, run_id, target)
    never, waits = ("never_delivered", []), ("waiting", [])
    assert fates(server, run_id) == [never, never, never, waits, waits]
    seq = server.api.get(f"/runs/{run_id}").json()["events"]["count"]
    server.api.post(f"/runs/{run_id}/approvals/loop/1/gate", json={"decision": "approve"})
    wait_for(lambda: len(server.api.get(f"/runs/{run_id}").json()["approvals"]) == 2)
    server.api.post(f"/runs/{run_id}/cancel")
    got = ("delivered", ["loop/2/edit"])
    assert fates(server, run_id)[3:] == [got, never]
    replay = server.pages.get(f"/runs/{run_id}?at={seq}").text
    listed = replay.partition('id="messages"')[2].partition("</ol>")[0]
    assert [listed.count(f">{s}<") for s in ("waiting", "delivered")] == [2, 0]

    resumed = server.api.post(f"/runs/{run_id}/continue").json()["run_id"]
    server.wait_for_status(resumed, "paused")
    assert fates(server, resumed)[3:] == [got, waits]
    server.api.post(f"/runs/{resumed}/approvals/loop/2/gate", json={"decision": "approve"})
    server.wait_for_status(resumed, "completed")
    assert server.api.delete(f"/runs/{run_id}").status_code == 204
    assert fates(server, resumed) == [never, never, never, got, ("delivered", ["last"])]


def test_a_lost_run_delivers_nothing_more_and_its_resume_knows_who_had_a_message(box, server):
    box.agent("slow", 'cat > /dev/null; touch "$NOTES/began"; sleep 600')
    workflow(box, GATE, ask("work", "slow"))
    runner = box.start("run", "w")
    run_id = wait_for(lambda: server.api.get("/runs?status=paused").json()["runs"])[0]["run_id"]
    told(server, run_id, "work")
    server.api.post(f"/runs/{run_id}/approvals/gate", json={"decision": "approve"})
    wait_for((box.notes / "began").exists)
    told(server, run_id, "work", "Too late.")
    os.kill(runner.process.pid, signal.SIGKILL)
    runner.finish()
    expected = [("delivered", ["work"]), ("never_delivered", [])]
    assert fates(server, run_id) == expected
    workflow(box, {**GATE, "node": "new"}, GATE, ask("work", "slow"))
    resumed = server.api.post(f"/runs/{run_id}/continue").json()["run_id"]
    assert fates(server, resumed) == [expected[0], ("waiting", [])]


def test_a_start_is_refused_if_anything_changed_since_its_forecast(box, server):
    brief = box.root / "brief.md"
    brief.write_text("One.")
    marks = ("--label", "Mine", "--tag", "t", "--metadata", "ticket=4", "--timeout", "9m")
    earlier = box.run("--param", f"brief={brief}", *marks, workflow="read").id
    settings = box.home / "workflows/read.yaml"
    changes = [
        lambda: brief.write_text("Two."),
        lambda: brief.write_text("Three."),  # the same steps would run, on other words
        lambda: settings.write_text(settings.read_text().replace("${value.task}", "Do.")),
        lambda: box.files({"new.txt": "x"}),
    ]

    def foreseen():
        digest = server.api.post("/forecasts", json={"reuse": earlier}).json()["digest"]
        return {"reuse": earlier, "forecast": digest}

    for change in changes:
        seen = foreseen()
        change()
        assert fault(server.api.post("/runs", json=seen)) == (409, "forecast")
    assert len(server.api.get("/runs").json()["runs"]) == 1
    started = server.api.post("/runs", json=foreseen(), headers={"Idempotency-Key": "k"})
    record = server.wait_for_status(started.json()["run_id"], "completed")
    assert (record["label"], record["tags"], record["request"]["timeout"]) == ("Mine", ["t"], 540)
    again = finished(server, None, reuse=record["run_id"])
    assert again["metadata"] == {"ticket": "4"}


def test_a_queued_start_answers_at_once_and_is_held_to_its_forecast(box, server):
    workflow(box, command("busy", UNTIL.format("go") + "; touch made", **WRITER), name="busy")
    earlier = finished(server, "w")["run_id"]
    seen = server.api.post("/forecasts", json={"reuse": earlier}).json()["digest"]
    start(server, "busy")
    assert "`wait`" in server.api.post("/runs", json={"workflow": "w"}).json()["error"]["message"]
    plain = start(server, "w", wait=True)
    stale = start(server, None, reuse=earlier, forecast=seen, wait=True)
    assert 'id="queued"' in server.pages.get(f"/runs/{plain}").text
    (box.notes / "go").touch()
    server.wait_for_status(plain, "completed")
    refused = server.wait_for_status(stale, "refused")
    assert (refused["result"]["error"]["field"], refused["calls"]) == ("forecast", [])
    assert 'id="again"' in server.pages.get(f"/runs/{stale}").text


def test_only_the_file_that_the_earlier_run_named_is_read_outside_the_worktree(box, server):
    private, inside = box.root / "private.md", box.repo / "task.md"
    private.write_text("Private.")
    inside.write_text("Inside.")
    (box.root / "brief.md").write_text("Outside.")
    elsewhere = ("--dir", box.repo, "--param", "brief=brief.md")
    outside = box.run(*elsewhere, workflow="read", cwd=box.root).id
    assert finished(server, None, reuse=outside)["status"] == "completed"
    other = {"reuse": outside, "params": {"brief": str(private)}}
    assert fault(server.api.post("/runs", json=other)) == (422, "params.brief")
    refused = server.api.get("/runs/last").json()["run_id"]
    workflow_run = box.run("--param", "brief=task.md", workflow="read").id
    inside.unlink()
    inside.symlink_to(private)
    assert fault(server.api.post("/runs", json={"reuse": workflow_run})) == (422, "params.brief")
    asked = server.api.post("/runs", json={"workflow": "read", "params": {"brief": str(private)}})
    laundered = server.api.post("/runs", json={"reuse": asked.json()["error"]["run_id"]})
    assert fault(laundered) == (422, "params.brief")
    assert "Private." not in server.api.get(f"/runs/{refused}").text


def test_continue_reads_a_brief_outside_the_worktree_that_no_step_had_reached(box, server):
    (box.root / "brief.md").write_text("Outside.")
    task = {"task": {"source": "file", "path": "${param.brief}"}}
    child = {"params": {"brief": {}}, "values": task}
    workflow(box, {**ask("say"), "ask": "${value.task}"}, name="inner", input=child)
    inner = {"node": "inner", "uses": "workflow:inner", "with": {"brief": "${param.brief}"}}
    flaky = command("flaky", '[ -e "$NOTES/mended" ]')
    workflow(box, flaky, inner, input={"params": {"brief": {}}})
    failed = box.run("--param", "brief=../brief.md", code=1).id
    (box.notes / "mended").touch()
    resumed = server.api.post(f"/runs/{failed}/continue").json()["run_id"]
    record = server.wait_for_status(resumed, "completed", "failed", "refused")
    assert "Outside." in record["calls"][-1]["result"]["output"]
