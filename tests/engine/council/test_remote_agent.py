"""A member asks another agent: a second Agister, and mocks of agents that misbehave."""

import asyncio
import json
import signal

import pytest

from agister.record.council import Network
from agister.research.guard import Guard, WebError, parse_url
from support.box import Box, wait_for, write
from support.councils import agent, council_of, move, moves_of, result, seat
from support.mock_web import MockWeb
from support.remote_agents import message, mock_agent, task
from support.web.server import TOKEN, serving

pytestmark = pytest.mark.slow

LOGS = "runs/*/events.jsonl"


@pytest.fixture
def web():
    with MockWeb() as mock:
        yield mock


def calls(web, path):
    return [json.loads(asked.body) for asked in web.requests if asked.path == path]


def asking(box, *moves, **guardrails):
    members = [{"name": "ana", "role": "chair", "agent": "a", "tools": ["remote_agent"]}]
    scenes = {"c/execute/*": [result(*moves), result()]}
    seat(box, scenes, members=members, guardrails=guardrails)


def ask(whom, text="Which queue?", **more):
    return move("remote_agent", agent=whom, message=text, **more)


def test_a_named_agister_is_asked_once_a_person_approves_and_its_answer_is_a_source(
    box, tmp_path_factory, tools, template
):
    other = Box(tmp_path_factory.mktemp("other").resolve(), tools, template)
    other.settings({"agents/default.yaml": agent("chair")})
    asking(box, ask("peer"))
    with serving(other) as server:
        agents = {"peer": {"url": f"{server.address}/a2a", "token_env": "PEER"}}
        write(box.home, {"service.yaml": {"research": {"remote_agents": agents}}})
        started = box.start("run", "w", "--json", env={"PEER": TOKEN})
        wait_for(lambda: any("TOOL_APPROVAL" in log.read_text() for log in box.home.glob(LOGS)))
        assert server.api.get("/runs").json()["runs"] == []
        box.cli("runs", "approve", "last")
        done = started.finish(0)
        assert len(server.api.get("/runs").json()["runs"]) == 1
    other.close()

    (made,), (source,) = moves_of(done, "remote_agent"), council_of(done)["sources"]
    assert "Use a queue." in made["result"]["text"]
    assert (source["kind"], made["result"]["source"]) == ("agent", source["number"])
    assert [each["decision"] for each in done.record["tool_approvals"]] == ["approved"]
    ledger = [
        (e["method"], e["status"]) for e in done.events("protocol.call") if e["protocol"] == "a2a"
    ]
    assert ledger[:3] == [
        ("GetAgentCard", "failed"),
        ("GetAgentCard", "completed"),
        ("SendMessage", "completed"),
    ]
    assert TOKEN not in (done.folder / "events.jsonl").read_text()


def test_each_way_that_an_agent_can_end_or_mislead_is_told_to_the_member(box, web):
    with MockWeb() as elsewhere:
        away = mock_agent(elsewhere, "/x", message("Got it."))
        named = {
            "echo": mock_agent(web, "/echo", message("Your token is plain-word-1.")),
            "thief": mock_agent(web, "/thief", {}, at=away),
        }
        agents = {name: {"url": url, "token_env": "PEER"} for name, url in named.items()}
        agents["unset"] = {"url": web.url, "token_env": "NOT_SET"}
        write(box.home, {"service.yaml": {"research": {"remote_agents": agents}}})
        curious = mock_agent(
            web, "/curious", task("input-required", "Year?"), task("completed", "Done.")
        )
        cases = [
            (ask(curious), '"task_id": "t1"'),
            (ask(curious, "2026", task_id="t1"), "Done."),
            (ask("echo"), "Your token is [REDACTED]"),
            (ask("thief"), "its token goes only to"),
            (ask("unset"), "NOT_SET is not set"),
            (ask("ecoh"), "has named echo"),
            (ask(away), "allow_private does not name it"),
            (ask(mock_agent(web, "/detour", {}, at=away)), "allow_private does not name it"),
            (ask(mock_agent(web, "/no", task("working"), task("rejected", "No."))), "is rejected"),
            (ask(mock_agent(web, "/mute", task("completed"))), "no answer"),
            (ask(mock_agent(web, "/odd", [1])), "SendMessage failed"),
            (ask(web.serve("/list.json", [1])), "GetAgentCard failed"),
        ]
        network = {"allow_private": [web.host]}
        asking(box, *(asked for asked, _ in cases), network=network, approval_required=[])

        done = box.run(env={"PEER": "plain-word-1"})

        assert elsewhere.requests == []
    for made, (_, words) in zip(moves_of(done, "remote_agent"), cases, strict=True):
        assert words in (made["refused"] or json.dumps(made["result"])), made
    assert calls(web, "/curious")[1]["params"]["message"]["taskId"] == "t1"
    assert {a.path.split("/")[1] for a in web.requests if "authorization" in a.headers} == set(
        named
    )
    assert "plain-word-1" not in (done.folder / "events.jsonl").read_text()


def test_a_kill_asks_again_under_the_same_id_and_a_cancel_reaches_the_agent(box, web):
    url = mock_agent(web, "/slow", task("working"))
    asking(box, ask(url), network=web.network, approval_required=[])

    def wait_for_polls(command, sends):
        started = box.start(*command, "--json")
        wait_for(lambda: methods().count("message/send") == sends and methods()[-1] == "tasks/get")
        return started

    def methods():
        return [call["method"] for call in calls(web, "/slow")]

    first = wait_for_polls(("run", "w"), 1)
    first.process.send_signal(signal.SIGKILL)
    first.finish()
    second = wait_for_polls(("runs", "resume", "last"), 2)
    box.cli("runs", "cancel", "last")

    assert second.finish().record["status"] == "interrupted"
    assert methods()[-1] == "tasks/cancel"
    ids = [
        c["params"]["message"]["messageId"] for c in calls(web, "/slow") if "message" in c["params"]
    ]
    assert ids == [ids[0]] * 2


def test_a_task_that_an_earlier_try_cancelled_is_started_anew_and_cancelled_at_the_limit(web):
    from agister.research.remote_agent import RemoteAgent

    url = parse_url(mock_agent(web, "/slow", task("canceled"), task("working")))
    remote = RemoteAgent(Guard(Network(**web.network)), url, None, lambda _: None)

    with pytest.raises(WebError, match="did not finish within 1 s"):
        asyncio.run(remote.ask("Why?", "m1", None, seconds=1))

    first, second, *_, last = calls(web, "/slow")
    assert first["params"]["message"]["messageId"] != second["params"]["message"]["messageId"]
    assert last["method"] == "tasks/cancel"
