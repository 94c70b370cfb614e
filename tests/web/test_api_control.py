"""Steer and continue runs over HTTP."""

import pytest

from support.box import wait_for
from support.control import mend
from support.web.api_runs import at_gate, fault, finished, shared_server
from support.web.server import TOKEN


@pytest.fixture(scope="module")
def server(tmp_path_factory, tools, template):
    with shared_server(tmp_path_factory.mktemp("control"), tools, template) as running:
        yield running


def test_a_held_step_waits_and_goes_on_with_its_correction(server):
    run_id = at_gate(server)
    run, post = f"/runs/{run_id}", server.api.post

    def intervene(kind, **fields):
        return post(f"{run}/interventions", json={"kind": kind, **fields})

    assert fault(intervene("hold")) == fault(intervene("hold", target="nope")) == (422, "target")
    assert fault(intervene("halt_all", target="say")) == (422, "target")
    assert fault(intervene("message", text=" ")) == (422, "text")
    assert fault(intervene("release", target="say")) == (409, "target")
    assert fault(intervene("shout")) == (422, "kind")
    assert intervene("message", text="Be brief.").status_code == 200
    assert intervene("hold", target={"step": "say"}).status_code == 200
    (asked,) = server.api.get(f"{run}/approvals").json()["approvals"]
    assert (asked["id"], asked["question"], asked["waiting"]) == ("loop/1/gate", "Go on?", True)
    yes = {"decision": "approve"}
    assert fault(post(f"{run}/approvals/loop/2/gate", json=yes)) == (404, "approval_id")
    assert post(f"{run}/approvals/loop/1/gate", json=yes).status_code == 200
    assert fault(post(f"{run}/approvals/loop%2F1%2Fgate", json=yes)) == (409, "approval_id")
    wait_for(lambda: server.api.get(run).json()["steps"][0]["status"] == "completed")
    record = server.api.get(run).json()
    assert (record["held"], record["calls"]) == (["say"], [])
    assert intervene("correct", target="say", text="In French.").status_code == 200
    heard = server.wait_for_status(run_id, "completed")["calls"][0]["result"]["output"]
    assert "Be brief." in heard
    assert "In French." in heard
    assert TOKEN not in server.box.note("env")
    assert fault(post(f"{run}/pause")) == fault(post(f"{run}/continue")) == (409, "run_id")


def test_pause_halt_release_and_cancel(server):
    run, post = f"/runs/{at_gate(server)}", server.api.post

    def after(route, **body):
        assert post(f"{run}/{route}", json=body or None).status_code == 200
        record = server.api.get(run).json()
        return record["paused"], record["held"]

    assert fault(post(f"{run}/resume")) == fault(server.api.delete(run)) == (409, "run_id")
    assert after("pause") == (True, [])
    assert after("resume") == (False, [])
    assert after("interventions", kind="hold", target="say") == (False, ["say"])
    assert after("interventions", kind="release", target="say") == (False, [])
    assert after("interventions", kind="halt_all") == (True, [])
    assert after("interventions", kind="hold", target="env") == (True, ["env"])
    assert after("interventions", kind="release_all") == (False, [])
    assert post(f"{run}/cancel").json()["status"] == "interrupted"
    assert server.api.get(f"{run}/approvals").json()["approvals"][0]["waiting"] is False


def test_a_rejection_fails_the_run_with_its_reason(server):
    run_id = at_gate(server)
    no = {"decision": "reject", "reason": "Not today"}
    assert server.api.post(f"/runs/{run_id}/approvals/loop/1/gate", json=no).status_code == 200
    assert "Not today" in server.wait_for_status(run_id, "failed")["result"]["error"]["message"]


def test_a_failed_run_is_continued_once(server):
    failed = finished(server, "flaky")["run_id"]
    mend(server.box)
    route = f"/runs/{failed}/continue"
    assert fault(server.api.post(route, json={"timeout": 0})) == (422, "timeout")
    answer = server.api.post(route)
    assert answer.status_code == 201
    record = server.wait_for_status(answer.json()["run_id"], "completed")
    assert record["links"]["resumed_from"]["run"] == failed
    assert record["run_id"] in server.api.post(route, json={}).json()["error"]["message"]
