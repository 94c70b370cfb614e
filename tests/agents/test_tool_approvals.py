"""The real CLIs wait for a person and for the hooks, and do as they decide."""

import json
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from support.box import write
from support.fakes import notes_server
from support.real.agents import Codex, say
from support.tool_requests import answer, requests_of

WRITER = {"workspace": {"access": "read-write"}}
NO_SECRETS = """if grep -q forbidden; then echo '{"decision": "deny", "reason": "not that"}'; fi"""


@pytest.mark.parametrize("sandbox", [False, True])
def test_one_command_is_denied_and_one_is_edited(agent, box, server, sandbox):
    if not shutil.which("bwrap", path=box.env["PATH"]):
        (box.bin / "bwrap").symlink_to(shutil.which("bwrap"))
    users_hook = [{"hooks": [{"type": "command", "command": f"touch {box.notes}/users-hook"}]}]
    write(agent.user, {".codex/hooks.json": {"hooks": {"PreToolUse": users_hook}}})
    commands = ("ls", "touch forbidden", "touch denied", "echo old > asked")
    server.script(*map(agent.shell, commands), say("Done."))
    hooks = {"before": [NO_SECRETS], "after": ["true"]}
    tools = {"require": ["process.execute"], "ask": ["process.execute"], "hooks": hooks}
    agent.own_process(**WRITER, tools=tools, sandbox=sandbox)

    started = box.start("run", "w", "--json")
    harmless = answer(box, started, 1, "approve")
    answer(box, started, 2, "reject", "--reason", "use another name")
    answer(box, started, 3, "approve", edited={"command": "echo new | tee edited"})
    done = started.finish(0)

    assert harmless["arguments"]["command"] == "ls"
    assert done.json["files_changed"] == ["edited"]
    assert "A hook denied this call: not that" in server.requests[2].text
    assert "A person rejected this call: use another name" in server.requests[3].text
    denied = [denial["input"]["command"] for denial in done.call["trail"]["denied"]]
    assert denied == ["touch forbidden", "touch denied"]
    listed, edited = done.events("TOOL_RESULT_KEPT")
    assert "README.md" in listed["result"]
    assert edited["arguments"]["command"] == "echo new | tee edited"
    assert edited["result"].strip() == "new"
    assert not (box.notes / "users-hook").exists()


def test_a_yes_grants_nothing_that_the_plan_withholds(agent, box, server):
    outside = box.notes / "outside"
    server.script(*(agent.write(box.repo / name, "x") for name in "ab"), say("Done."))
    agent.own_process(**WRITER, tools={"ask": ["repository.write"]})

    started = box.start("run", "w", "--json")
    for number, path in enumerate((outside, box.repo / "moved"), 1):
        asked = requests_of(box, started, number)[1][-1]["arguments"]
        moved = json.dumps(asked).replace(f"{box.repo}/{'ab'[number - 1]}", str(path))
        answer(box, started, number, "approve", edited=json.loads(moved))
    done = started.finish(0)

    assert not outside.exists()
    assert done.json["files_changed"] == ["moved"]
    assert [touch["path"].rpartition("/")[2] for touch in done.call["trail"]["touched"]] == [
        "moved"
    ]


def test_sandboxed_codex_asks_from_a_home_with_a_short_path(codex, box, server):
    if not shutil.which("bwrap", path=box.env["PATH"]):
        (box.bin / "bwrap").symlink_to(shutil.which("bwrap"))
    server.script(codex.shell("touch one"), say("Done."))
    tools = {"require": ["process.execute"], "ask": ["destructive"]}
    with TemporaryDirectory(dir="/tmp") as home:  # short enough for a socket's address
        box.home, box.env["AGISTER_HOME"] = Path(home), home
        codex.change_agent()
        codex.own_process(**WRITER, tools=tools, sandbox=True)

        assert box.run().json["files_changed"] == ["one"]


def test_a_turn_fails_if_codexs_hook_cannot_reach_the_engine(codex, box, server):
    lose_socket = "rm ../../*/asking/socket"  # a hook runs in the run's scratch folder
    server.script(codex.shell("true"), codex.shell("touch one"), say("Done."))
    hooks = {"before": [lose_socket]}
    codex.own_process(**WRITER, tools={"require": ["process.execute"], "hooks": hooks})

    done = box.cli("run", "w", "--json", code=None)

    assert (done.json["status"], done.json["files_changed"]) == ("failed", [])
    assert "could not reach Agister" in done.error["message"]


def test_a_rejected_mcp_call_is_denied_in_the_trail(agent, box, server):
    notes = {"command": sys.executable, "args": [notes_server.__file__], "grants": []}
    box.settings({"mcp/notes.yaml": notes})
    agent.own_process(mcp=["notes"], tools={"ask": ["mcp__notes"]})
    call = {"tool": "mcp__notes__look_up", "input": {"topic": "x"}}
    if isinstance(agent, Codex):
        call = {"tool": "exec", "input": "text(await tools.mcp__notes__look_up({topic: 'x'}))"}
    server.script(call, say("Done."))

    started = box.start("run", "w", "--json")
    answer(box, started, 1, "reject")

    assert [made["status"] for made in started.finish(0).call["trail"]["mcp"]] == ["denied"]
