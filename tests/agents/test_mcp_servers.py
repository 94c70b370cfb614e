"""Real agent CLIs call real MCP servers."""

import os
import sys
from pathlib import Path

import pytest

from support.box import write
from support.fakes import notes_server
from support.real.agents import say, workflow
from support.real.mcp import set_up

pytestmark = pytest.mark.slow

TOKEN = "s3cr3t-of-the-$erver's"
EVERY = bool(os.environ.get("AGISTER_TEST_EVERY_AGENT"))
RUNTIMES = ["claude-code", "codex", *(["opencode", "acp"] if EVERY else [])]
# With every agent it also starts slowly, and no CLI may begin without it.
START = f'#!/bin/sh\nsleep {8 * EVERY}\nexec "{sys.executable}" "{notes_server.__file__}"\n'


def trail(done):
    return [(c["server"], c["tool"], c["peer"], c["status"]) for c in done.call["trail"]["mcp"]]


def everything_in(folder):
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_it_calls_a_stdio_and_an_http_server(box, server, programs, runtime):
    call = set_up(runtime, box, server, programs)
    local = {"command": "./tools/my notes", "env": {"NOTES_TOKEN": "${PLAIN}-${UNSET:-end}"}}
    box.files({"tools/my notes": START, ".mcp.json": {"mcpServers": {"team-notes": local}}})
    (box.repo / "tools/my notes").chmod(0o755)
    box.commit()
    workflow(box, mcp=["team-notes", "wiki"])
    server.script(
        call("team-notes", "look_up", topic="cats"),
        call("wiki", "look_up", topic="dogs"),
        call("wiki", "erase"),
        say(f"The token is {TOKEN}."),
    )
    with notes_server.serving(TOKEN) as url:
        wiki = {"url": url, "headers": {"Authorization": "Bearer ${PLAIN}"}, "grants": ["network"]}
        box.settings({"mcp/wiki.yaml": wiki, "mcp/team-notes.yaml": {"grants": []}})
        done = box.run(env={"PLAIN": TOKEN})

    told = server.requests[-1].text
    assert f"note on cats from {box.repo.name} with token {f'{TOKEN}-end'[::-1]}" in told
    assert "note on dogs" in told
    assert runtime == "codex" or "Return the note on a topic" in server.requests[0].text
    peer = url.removesuffix("/mcp")
    assert trail(done) == [
        ("team-notes", "look_up", "./tools/my notes", "completed"),
        ("wiki", "look_up", peer, "completed"),
        ("wiki", "erase", peer, "failed"),
    ]
    assert done.call["trail"]["mcp"][0]["seconds"] >= 0.03
    assert done.events("TOOL_CALLED")[0]["tool"] == "mcp__team-notes__look_up"
    assert "network" in done.call["plan"]["granted"]
    assert 'web_search="live"' not in done.call["turns"][0]["argv"]
    assert b"s3cr3t" not in everything_in(done.folder)
    assert "Argv is clean" in told


@pytest.mark.parametrize("runtime", RUNTIMES)
@pytest.mark.parametrize("transport", ["stdio", "http"] if EVERY else ["stdio"])
def test_a_server_that_does_not_start_fails_the_call(box, server, programs, runtime, transport):
    set_up(runtime, box, server, programs)
    workflow(box, mcp=["notes"])
    server.script(say("Done without it."))
    with notes_server.serving(TOKEN) as url:
        broken = {"command": "sh", "args": ["-c", "echo no database >&2"]}
        broken = broken if transport == "stdio" else {"url": url}
        box.settings({"mcp/notes.yaml": {**broken, "grants": []}})
        done = box.run(code=3 if (runtime, transport) == ("acp", "http") else 1)

    assert done.error["class"] == "runtime"
    assert "the MCP server notes" in done.error["message"]
    assert ("no database" in done.error["message"]) == (transport == "stdio")


@pytest.mark.parametrize("runtime", ["codex", *(["claude-code", "opencode"] if EVERY else [])])
def test_it_inherits_its_own_servers_in_a_sandbox(box, server, programs, runtime):
    call = set_up(runtime, box, server, programs, inherit=["mcp"])
    home = Path(box.env["HOME"])
    write(home, {"tools/notes.py": Path(notes_server.__file__).read_bytes()})
    command = [sys.executable, str(home / "tools/notes.py")]
    box.env |= {"NOTES_TOKEN": TOKEN}
    (box.bin / "bwrap").symlink_to("/usr/bin/bwrap")
    workflow(box, sandbox=True)
    box.settings({"mcp/wiki.yaml": {"grants": ["network"]}})
    server.script(
        call("mine", "look_up", topic="a"),
        call("wiki", "look_up", topic="b"),
        call("wiki", "erase"),
        say("."),
    )
    with notes_server.serving(TOKEN) as url:
        if runtime == "codex":
            with (home / ".codex/config.toml").open("a") as config:
                config.write(f'\n[mcp_servers.mine]\ncommand = "{command[0]}"\n')
                config.write(f'args = ["{command[1]}"]\nenv_vars = ["NOTES_TOKEN"]\n')
            wiki = f'[mcp_servers.wiki]\nurl = "{url}"\nbearer_token_env_var = "NOTES_TOKEN"\n'
            wiki += 'disabled_tools = ["erase"]'
            box.commit({".codex/config.toml": wiki.encode()})
        elif runtime == "claude-code":
            env = {"NOTES_TOKEN": "${NOTES_TOKEN}"}
            mine = {"command": command[0], "args": command[1:], "env": env}
            write(home, {".claude.json": {"mcpServers": {"mine": mine}}})
            wiki = {"type": "http", "url": url, "headers": {"Authorization": f"Bearer {TOKEN}"}}
            box.files({".claude/settings.json": {"permissions": {"deny": ["mcp__wiki__erase"]}}})
            box.commit({".mcp.json": {"mcpServers": {"wiki": wiki}}})
        else:
            env = {"NOTES_TOKEN": "{env:NOTES_TOKEN}"}
            mine = {"type": "local", "command": command, "environment": env}
            write(home, {".config/opencode/opencode.json": {"mcp": {"mine": mine}}})
            wiki = {"type": "remote", "url": url, "headers": {"Authorization": f"Bearer {TOKEN}"}}
            box.commit({"opencode.json": {"mcp": {"wiki": wiki}, "tools": {"wiki_erase": False}}})
        done = box.run()

    assert [(name, status) for name, *_, status in trail(done) if status != "denied"] == [
        ("mine", "completed"),
        ("wiki", "completed"),
    ]
    assert TOKEN[::-1] in server.requests[-1].text
    mine, wiki = done.call["plan"]["mcp"]
    assert mine["inherited"]
    assert mine["source"].startswith("~/")
    assert "repository.write" not in mine["grants"]
    assert wiki["digest"].startswith("sha256:")
    assert b"s3cr3t" not in everything_in(done.folder)
