"""A real agent CLI uses a council's tools over MCP, in a sandbox too."""

import json
import os

import pytest

from support.councils import agent, council_of, result, said, seat, step, vote
from support.real.agents import say
from support.real.mcp import set_up

pytestmark = pytest.mark.slow

EVERY = bool(os.environ.get("AGISTER_TEST_EVERY_AGENT"))
RUNTIMES = ["codex", *(["claude-code", "opencode", "acp"] if EVERY else [])]


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_a_member_in_a_sandbox_posts_a_note_as_it_works(box, server, programs, runtime):
    members = [
        {"name": "ana", "role": "chair", "agent": "scripted"},
        {"name": "ben", "agent": "a", "tools": ["post_note"]},
    ]
    no_debate = {"debate": {"enabled": False}}
    # A sandbox hides an ACP agent's configuration, as Agister does not know where it is.
    seat(box, members=members, sandbox=runtime != "acp", guardrails=no_debate)
    scenes = {"*/plan/*": said(steps=[step("look", "ben")])}
    box.settings({"agents/scripted.yaml": agent("ana", scenes)})
    call = set_up(runtime, box, server, programs)
    (box.bin / "bwrap").symlink_to("/usr/bin/bwrap")

    def answer(scene):
        value = scene["answer"] | {"moves": [], "citations": []}
        is_tool = runtime == "claude-code"
        return {"tool": "StructuredOutput", "input": value} if is_tool else say(json.dumps(value))

    server.script(
        call("council", "post_note", text=" "),
        call("council", "post_note", text="Queues scale."),
        answer(result()),
        answer(vote("sign")),
    )

    done = box.run()

    assert "the note is empty" in server.requests[1].text
    assert [note["text"] for note in council_of(done)["notes"]] == ["Queues scale."]
    assert [member["absences"] for member in council_of(done)["members"]] == [[], []]
    assert runtime == "acp" or done.calls["c/execute/look/ben"]["sandbox"]
    entries = box.cli("runs", "ledger", "last", "--json").json["entries"]
    made = [(each["peer"], each["method"], each["status"]) for each in entries]
    assert made == [("council", "post_note", "failed"), ("council", "post_note", "completed")]
    assert not [warning for warning in done.record["result"]["warnings"] if "MCP" in warning]
