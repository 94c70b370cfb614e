"""A seat's tools: which it has, how its CLI reaches them over MCP, and who must approve them."""

import json
import shlex
import sys
from pathlib import Path

import pytest

from agister.plan.council_tools import NAMES, NETWORK, seat_tools
from support import fakes
from support.box import wait_for
from support.councils import council_of, move, moves_of, result, said, seat, step
from support.tool_requests import answer, requests_of
from support.web.server import serving

NO_DEBATE = {"debate": {"enabled": False}}


def call(id, tool, **arguments):
    return {"id": id, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}


def test_a_seat_has_its_roles_tools_unless_it_names_its_own():
    def of(role, mode="general", own=None, chairs=False):
        return set(seat_tools(role, mode, own, chairs=chairs))

    assert of("chair", "research") == set(NAMES)
    assert of("chair", "research") - of("chair") == set(NETWORK)
    assert of("designer", chairs=True) - of("designer") == {"add_step", "subcouncil"}
    assert of("coder", own=["web_*"], chairs=True) == {"web_fetch", "web_search"}
    assert of("critic", own=["spawn_agents"]) == {"spawn_agents", "await_agents"}
    assert set(NAMES) - of("scribe", own=["*"]) == {"claim", "challenge", "answer"}
    assert of("chair", own=[], chairs=True) == set()


@pytest.mark.slow
def test_tools_are_checked_before_a_run_and_listed_by_role(box):
    members = [
        {"name": "ana", "agent": "a", "tools": ["web_fech", "memory_*"]},
        {"name": "ben", "agent": "a", "role": "scribe", "tools": ["claim"]},
    ]
    seat(box, members=members, guardrails={"approval_required": ["shell"]})

    problems = box.cli("check", "--json", code=64).json["problems"]

    told = "\n".join(f"{each['message']}; {each['fix']}" for each in problems)
    assert "no tool 'web_fech'; did you mean web_fetch?" in told
    assert "the scribe does not debate, so it cannot use claim" in told
    assert "no tool 'shell'" in told
    assert "memory_*" not in told
    with serving(box) as server:
        roles = {role["name"]: role for role in server.api.get("/roles").json()["roles"]}
    assert "web_fetch" in roles["researcher"]["tools"]
    assert "web_fetch" not in roles["researcher"]["tools_by_mode"]["general"]
    assert roles["overseer"]["debates"] is False


@pytest.mark.slow
def test_a_cli_uses_its_seats_tools_over_mcp_and_a_person_decides_those_listed(box):
    fake = Path(fakes.__file__).with_name("mcp_claude.py")
    members = [
        {"name": "ana", "role": "chair", "agent": "a"},
        {"name": "ben", "agent": "cli", "tools": ["post_note", "read_board"]},
    ]
    scenes = {"*/plan/*": said(steps=[step("look", "ben")])}
    guardrails = NO_DEBATE | {"approval_required": ["post_*"]}
    seat(box, scenes, members=members, guardrails=guardrails)
    box.settings({"agents/cli.yaml": {"runtime": "claude-code"}})
    batches = [
        [{"id": "list", "method": "tools/list"}, "not JSON"],
        [call("other", "add_step"), call("wrong", "post_note", txt="No.")],
        [call("edited", "post_note", text="Déjà vu."), call("beside", "read_board")],
        [call("rejected", "post_note", text="Rude.")],
        [call("abandoned", "post_note", text="Late.")],
        [call("again", "read_board")],
    ]
    notes = box.notes
    (notes / "batches").write_text(json.dumps(batches))
    (notes / "answer").write_text(json.dumps(result()["answer"]))
    box.program(
        "claude",
        f"""case $AGISTER_STEP in */vote/*) echo [] >"$NOTES/batches"
            echo '{json.dumps(said(vote="sign", reason="")["answer"])}' >"$NOTES/answer";; esac
        exec {shlex.join([sys.executable, "-IS", str(fake)])} "$@" """,
    )

    started = box.start("run", "w", "--json")
    requests_of(box, started, 1)
    wait_for(lambda: '"beside"' in box.note("replies"))  # one call's wait holds up no other
    asked = answer(box, started, 1, "approve", edited={"text": "Seen before."})
    answer(box, started, 2, "reject", "--reason", "Be kind.")
    done = started.finish(0)

    assert (asked["step"], asked["arguments"]) == ("c/execute/look/ben", {"text": "Déjà vu."})
    replies = {each["id"]: each for each in map(json.loads, box.note("replies").splitlines())}
    offered = {tool["name"]: tool for tool in replies["list"]["result"]["tools"]}
    assert offered.keys() == {"post_note", "read_board"}
    assert offered["post_note"]["inputSchema"]["required"] == ["text"]
    assert replies[None]["error"]["code"] == -32700
    for id, words in {"other": "no tool", "wrong": "do not fit", "rejected": "Be kind."}.items():
        assert replies[id]["result"]["isError"] is True
        assert words in replies[id]["result"]["content"][0]["text"]
    assert "Seen before." in replies["again"]["result"]["content"][0]["text"]
    assert [note["text"] for note in council_of(done)["notes"]] == ["Seen before."]
    assert all(not member["absences"] for member in council_of(done)["members"])
    decisions = [each["decision"] for each in done.record["tool_approvals"]]
    assert decisions == ["approved", "rejected", "expired"]
    entries = box.cli("runs", "ledger", done.id, "--json").json["entries"]
    posted = [each["status"] for each in entries if each["method"] == "post_note"]
    assert posted == ["failed", "completed", "failed", "interrupted"]
    assert len(entries) == 7
    assert all(each["request_digest"] for each in entries)


@pytest.mark.slow
def test_a_run_can_add_to_the_approvals_but_remove_none_and_a_reuse_asks_nobody(box):
    moves = move("post_note", text="Mine."), move("read_board")
    scenes = {"*/execute/*": [result(*moves), result()]}
    seat(box, scenes, names=("ana",), guardrails={"approval_required": ["post_note"]})

    with serving(box) as server:
        body = {"topic": "Why?", "council_id": "c"}
        refused = server.api.post("/runs", json=body | {"guardrails": {"approval_required": ["x"]}})
        server.api.post("/runs", json=body | {"guardrails": {"approval_required": ["read_board"]}})
        asked = [
            answer(box, server.started, 1, "approve"),
            answer(box, server.started, 2, "reject"),
        ]
        box.cli("runs", "watch", "last")

    assert refused.json()["error"]["field"] == "guardrails.approval_required"
    assert [each["tool"] for each in asked] == ["post_note", "read_board"]
    again = box.cli("run", "--reuse", "last", "--json")
    assert again.events("TOOL_APPROVAL_REQUESTED") == []
    assert [bool(each["refused"]) for each in moves_of(again)] == [False, True]
    assert [note["text"] for note in council_of(again)["notes"]] == ["Mine."]


@pytest.mark.slow
def test_spawn_agents_can_wait_and_no_argument_is_ignored(box):
    fake = Path(fakes.__file__).with_name("mcp_claude.py")
    members = [{"name": "ana", "role": "chair", "agent": "a"}, {"name": "ben", "agent": "cli"}]
    seat(
        box, {"*/plan/*": said(steps=[step("look", "ben")])}, members=members, guardrails=NO_DEBATE
    )
    box.settings({"agents/cli.yaml": {"runtime": "claude-code"}})
    helper = {"role": "scout", "instructions": "Look."}
    batches = [
        [call("spawned", "spawn_agents", agents=[helper], wait=True)],
        [call("awaited", "await_agents", task_ids=["nobody"])],
        [call("many", "knowledge_search", query="x", k=51)],
        [call("unknown", "knowledge_search", query="x", top=1)],
    ]
    (box.notes / "batches").write_text(json.dumps(batches))
    (box.notes / "answer").write_text(json.dumps(result()["answer"]))
    box.program(
        "claude",
        f"""test "$AGISTER_STEP" = "${{AGISTER_STEP%/helper1}}" || exit 1
        test -e "$NOTES/replies" && echo [] >"$NOTES/batches"
        exec {shlex.join([sys.executable, "-IS", str(fake)])} "$@" """,
    )

    box.run()

    replies = map(json.loads, box.note("replies").splitlines())
    told = {
        each["id"]: each["result"]["content"][0]["text"]
        for each in replies
        if each["id"] in ("spawned", "awaited", "many", "unknown")
    }
    assert [each["name"] for each in json.loads(told["spawned"])["results"]] == ["helper1"]
    assert "did not start nobody" in told["awaited"]
    assert "<= 50" in told["many"]
    assert "no 'top', and takes query, base, limit" in told["unknown"]
