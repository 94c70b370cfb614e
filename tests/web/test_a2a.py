"""Runs as A2A tasks, driven by the official client, and by JSON-RPC of protocol 0.3."""

import asyncio
import json

import httpx
import pytest

from agister.web.tokens import Tokens
from support.box import Box, events_in
from support.councils import agent, said
from support.web.api_runs import GATE, SECRET, ending_runs, fault, install, start
from support.web.server import TOKEN, serving

pytestmark = pytest.mark.slow

MEMBERS = [("ana", "chair"), ("ben", "analyst"), ("cy", "critic"), ("di", "critic")]


@pytest.fixture(scope="module")
def server(tmp_path_factory, tools, template):
    box = Box(tmp_path_factory.mktemp("a2a").resolve(), tools, template)
    install(box)
    draft = said(text=f"Use a queue. {SECRET}", sources=[])
    replying = said(vote="sign", reason="", acknowledgements=["Understood."])
    members = [{"name": name, "role": role, "agent": "four"} for name, role in MEMBERS]
    asking = {"node": "c", "uses": "council:four", "with": {"topic": "Why?", "mode": "chat"}}
    box.settings(
        {
            "agents/default.yaml": agent("chair", {"*/synthesise/*": draft}),
            "agents/four.yaml": agent("ana", {"*/vote/*": replying}),
            "agents/codex.yaml": agent("chair"),
            "councils/four.yaml": {"members": members},
            "workflows/held.yaml": {"steps": [GATE, asking, GATE | {"node": "last"}]},
        }
    )
    with ending_runs(box), serving(box) as running:
        yield running
    box.close()


def drive(server, story, *, streaming=False):
    """Run `story(client, types)` with the SDK's client, which finds the server by its card."""
    from a2a import types
    from a2a.client import ClientConfig, create_client

    async def main():
        headers = {"Authorization": f"Bearer {TOKEN}"}
        async with httpx.AsyncClient(headers=headers, trust_env=False, timeout=60) as http:
            config = ClientConfig(httpx_client=http, streaming=streaming)
            return await story(await create_client(server.address, config), types)

    return asyncio.run(main())


async def sent(client, types, message_id, *parts, **fields):
    from google.protobuf.json_format import ParseDict

    message = {"messageId": message_id, "role": "ROLE_USER", "parts": list(parts), **fields}
    request = ParseDict({"message": message}, types.SendMessageRequest())
    return [each async for each in client.send_message(request)]


def rpc(server, method, token=TOKEN, **params):
    body = {"jsonrpc": "2.0", "id": 7, "method": method, "params": params}
    headers = {"Authorization": f"Bearer {token}"}
    answer = server.pages.post("/a2a", content=json.dumps(body), headers=headers)
    assert (answer.status_code, answer.json()["id"]) == (200, 7), answer.text
    return answer.json().get("result") or answer.json()["error"]


def old_message(message_id, text, **fields):
    parts = [{"kind": "text", "text": text}]
    return {"kind": "message", "messageId": message_id, "role": "user", "parts": parts, **fields}


def ledger(server, run_id):
    entries = events_in(server.box.home / "runs" / run_id, "protocol.call")
    return [(each["direction"], each["method"], each["status"]) for each in entries]


def test_the_official_client_starts_reads_and_lists_a_council_and_a_retry_starts_none(server):
    asked = {"text": "Queue or ${param.x}?\nFor the export."}
    fields = {"contextId": "talk", "metadata": {"mode": "chat", "size": 2, "their_trace": "x"}}

    async def story(client, types):
        (first,), (again,) = [await sent(client, types, "m1", asked, **fields) for _ in "12"]
        task = await client.get_task(types.GetTaskRequest(id=first.task.id))
        assert (task.status.state, again.task.id) == (types.TaskState.TASK_STATE_COMPLETED, task.id)
        listed = await client.list_tasks(types.ListTasksRequest(context_id="talk"))
        assert [(t.id, len(t.artifacts)) for t in listed.tasks] == [(task.id, 0)]
        with pytest.raises(types.InvalidParamsError, match="messageId was used"):
            await sent(client, types, "m1", {"text": "Another?"})
        with pytest.raises(types.TaskNotCancelableError, match="completed"):
            await client.cancel_task(types.CancelTaskRequest(id=task.id))
        with pytest.raises(types.TaskNotFoundError):
            await client.cancel_task(types.CancelTaskRequest(id="last"))
        with pytest.raises(types.InvalidParamsError, match="no status 77"):
            await client.list_tasks(types.ListTasksRequest(status=77))
        card = await client.get_extended_agent_card(types.GetExtendedAgentCardRequest())
        assert {"mode:research", "council_id:four", "workflow:held"} <= {s.id for s in card.skills}
        return task

    task = drive(server, story)

    output, file = task.artifacts
    assert "Use a queue." in output.parts[0].text
    assert (output.parts[1].data.struct_value["signed"], SECRET in str(task)) == (True, False)
    assert "Use a queue." in server.pages.get(file.parts[0].url).text
    params = server.api.get(f"/runs/{task.id}").json()["request"]["params"]
    assert (params["topic"], params["description"]) == ("Queue or ${param.x}?", "For the export.")
    assert ledger(server, task.id) == [("inbound", "SendMessage", "completed")]


def test_a_stream_stops_at_an_approval_which_no_message_gives_and_follows_a_cancel(server):
    async def story(client, types):
        first, *_, last = await sent(client, types, "m2", {"data": {"workflow": "gated"}})
        run_id, status = first.task.id, last.status_update.status
        assert status.state == types.TaskState.TASK_STATE_INPUT_REQUIRED
        assert "Go on?" in status.message.parts[0].text
        *_, last = await sent(client, types, "m3", {"text": "approve"}, taskId=run_id)
        assert last.status_update.status.state == types.TaskState.TASK_STATE_INPUT_REQUIRED
        events = client.subscribe(types.SubscribeToTaskRequest(id=run_id))
        assert [m.message_id for m in (await anext(events)).task.history] == ["m2", "m3"]
        for _ in "12":
            task = await client.cancel_task(types.CancelTaskRequest(id=run_id))
            assert task.status.state == types.TaskState.TASK_STATE_CANCELED
        states = [each.status_update.status.state async for each in events]
        assert states[-1] == types.TaskState.TASK_STATE_CANCELED
        with pytest.raises(types.UnsupportedOperationError, match="interrupted"):
            await sent(client, types, "m4", {"text": "More."}, taskId=run_id)
        return run_id

    methods = [method for _, method, _ in ledger(server, drive(server, story, streaming=True))]

    assert methods == ["SendStreamingMessage", "SendStreamingMessage", "CancelTask"]


def test_protocol_0_3_gives_a_workflow_its_text_and_keeps_to_the_scopes(server):
    reader = Tokens(server.box.home).create("reader", [], None)[1]
    message = old_message("m5", "/etc/passwd", metadata={"workflow": "read"})

    task = rpc(server, "message/send", message=message)

    assert (task["kind"], task["status"]["state"]) == ("task", "completed")
    answer = task["artifacts"][0]["parts"][0]["text"]
    assert ("/etc/passwd" in answer, "root:" in answer) == (True, False)
    assert rpc(server, "tasks/get", reader, id=task["id"])["artifacts"] == task["artifacts"]
    for method, params in {
        "message/send": {"message": message},
        "tasks/cancel": {"id": task["id"]},
    }.items():
        refused = rpc(server, method, reader, **params)
        assert (refused["code"], "runs:write" in refused["message"]) == (-32010, True)
    body = {"jsonrpc": "2.0", "id": 1, "method": "message/stream", "params": {"message": message}}
    streamed = server.pages.post("/a2a", json=body, headers={"Authorization": f"Bearer {reader}"})
    assert "needs the scope runs:write" in streamed.text
    writer = Tokens(server.box.home).create("writer", ["runs:write"], None)[1]
    of_a_goal = server.box.run("--metadata", "goal=g", "--metadata", "invocation=1").id
    assert "goals:write" in rpc(server, "tasks/cancel", writer, id=of_a_goal)["message"]
    message = old_message("m6", "Accept it.", taskId=of_a_goal)
    assert "goals:write" in rpc(server, "message/send", writer, message=message)["message"]


def test_a_message_that_cannot_start_a_run_says_why(server):
    file = {"kind": "file", "file": {"uri": f"{server.address}/x"}}
    before = server.api.get("/runs").json()["runs"]
    for fields, code, words in [
        ({"metadata": {"max_cost": 1}}, -32602, "did you mean max_cost_usd"),
        ({"metadata": {"size": "big"}}, -32602, "$.size"),
        ({"metadata": {"size": float("inf")}}, -32602, "not finite"),
        ({"metadata": {"mode": "loud"}}, -32602, "no mode 'loud'"),
        ({"metadata": {"dir": str(server.box.notes)}}, -32602, "runs start only in"),
        ({"metadata": {"workflow": "w"}}, -32602, "no param left"),
        ({"parts": [{"kind": "text", "text": " "}]}, -32602, "topic"),
        ({"parts": [file]}, -32005, "text or a JSON object"),
        ({"role": "agent"}, -32602, "role"),
        ({"messageId": ""}, -32602, "messageId"),
        ({"parts": 1}, -32602, ""),
        ({"taskId": "../x"}, -32001, "no task"),
    ]:
        error = rpc(server, "message/send", message=old_message("bad", "Why?") | fields)
        assert (error["code"], words in error["message"]) == (code, True), error
    assert server.pages.post("/a2a", content=b"{").json()["error"]["code"] == -32700
    assert fault(server.pages.post("/a2a", content=iter([b" " * 3_000_000]))) == (413, "body")
    assert [run["run_id"] for run in server.api.get("/runs").json()["runs"]] == [
        run["run_id"] for run in before
    ]


def test_only_the_card_needs_no_token_and_it_names_no_settings(server):
    with httpx.Client(base_url=server.address, trust_env=False, verify=False) as stranger:
        card = stranger.get("/.well-known/agent-card.json", headers={"Host": "localhost:9"}).json()
        assert stranger.get(server.link).status_code == 200  # its cookie opens only pages
        assert fault(stranger.post("/a2a", json={})) == (401, "Authorization")
    assert card["url"] == card["supportedInterfaces"][0]["url"] == "http://localhost:9/a2a"
    assert "four" not in json.dumps(card)


def test_a_message_reaches_one_member_once_and_its_reply_is_in_the_ledger(server):
    run_id = server.wait_for_status(start(server, "held"), "paused")["run_id"]

    def post(to, message_id=None, text="Be brief."):
        message = {"role": "user", "parts": [{"kind": "text", "text": text}]}
        message |= {"metadata": {"to": to}, "messageId": message_id}
        return server.api.post(f"/runs/{run_id}/a2a", json={"message": message})

    def approve(step):
        server.api.post(f"/runs/{run_id}/approvals/{step}", json={"decision": "approve"})

    assert [post("ben", "n1").status_code for _ in "12"] == [202, 202]
    assert fault(post("ben", "n1", "Other.")) == (409, "message.messageId")
    assert fault(post("nobody")) == (404, "message.metadata.to")
    assert fault(post("ben", text=" ")) == (422, "message.parts")
    approve("gate")
    record = server.wait_for_status(run_id, "paused")
    assert [call["step"] for call in record["calls"] if call["messages"]] == ["c/vote/1/ben"]
    assert post("Analyst").json()["metadata"] == {"to": "ben"}
    assert post("Council").json()["metadata"] == {"to": "council"}
    assert (fault(post("critic"))[0], "cy, di" in post("critic").text) == (404, True)
    approve("last")
    server.wait_for_status(run_id, "completed")

    assert (post("ben").status_code, post("nobody").status_code) == (409, 409)
    history = rpc(server, "tasks/get", id=run_id)["history"]
    assert [(m["role"], m["parts"][0]["text"]) for m in history[:2]] == [
        ("user", "Be brief."),
        ("agent", "Understood."),
    ]
    taken, denied = (("inbound", "message/send", status) for status in ("completed", "denied"))
    reply = ("outbound", "reply", "completed")
    assert ledger(server, run_id) == [taken, denied, reply, taken, taken]


def test_provider_and_model_seat_a_council_that_is_not_saved(server):
    body = {"topic": "Why?", "mode": "chat", "provider": "OpenAI", "model": "m-1"}
    for change, field in [
        ({"provider": "opneai"}, "provider"),
        ({"council_id": "four"}, "provider"),
        ({"agents": {"*": "default"}}, "provider"),
        ({"model": "--yolo"}, "model"),
    ]:
        assert fault(server.api.post("/runs", json=body | change)) == (422, field)

    started = server.api.post("/runs", json=body | {"agents": {"overseer": "default"}}).json()

    record = server.wait_for_status(started["run_id"], "completed", "failed")
    assert [call["agent"] for call in record["calls"]] == ["codex", "default"]
    assert record["request"]["models"] == {"chair": "m-1"}
    everyone = server.api.post("/runs", json=body).json()["run_id"]
    assert server.wait_for_status(everyone, "completed")["request"]["models"] == {"*": "m-1"}


def test_without_the_extra_the_server_runs_and_says_how_to_get_it(box):
    (box.notes / "a2a.py").write_text("raise ImportError")
    with serving(box, env={"PYTHONPATH": str(box.notes)}) as server:
        answer = server.pages.post("/a2a", json={})

    assert (answer.status_code, ".[a2a]" in answer.json()["error"]["message"]) == (501, True)
