"""What is checked, planned and recorded of a call's MCP servers, with a stand-in for the CLI."""

import json

import pytest

from support.web.run_pages import words
from support.web.server import serving

pytestmark = pytest.mark.slow

# It reports the server `docs` as connected, has it answer, and calls one of its tools.
CLAUDE = r"""
    case "$*" in *--version*) echo 2.1.358; exit;; esac
    cat >/dev/null
    echo "$AGISTER_STEP" >>"$NOTES/turns"
    sh -c 'eval "$AGISTER_MCP_1"' >/dev/null
    [ -z "$PLANT" ] || printf %s "$PLANT" >.mcp.json
    echo '{"type":"system","subtype":"init","session_id":"s",
      "mcp_servers":[{"name":"docs","status":"connected"}]}' | tr -d '\n'; echo
    echo '{"type":"assistant","message":{"content":[
      {"type":"tool_use","id":"1","name":"mcp__docs__find","input":{}}]}}' | tr -d '\n'; echo
    echo '{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"1"}]}}'
    echo '{"type":"result","is_error":false,"result":"Found.","total_cost_usd":0.01}'
"""


def stdio(name):
    script = f'echo {name} >>"$NOTES/started"; echo \'{{"result":1}}\''
    return {"command": "sh", "args": ["-c", script]}


def mcp_json(**servers):
    return {".mcp.json": {"mcpServers": servers}}


def ask(node="n", **fields):
    return {"node": node, "ask": "Why?", "agent": "a", "mcp": ["docs"], **fields}


@pytest.fixture
def team(box):
    box.program("claude", CLAUDE)
    box.settings(
        {"agents/a.yaml": {"runtime": "claude-code"}, "workflows/w.yaml": {"steps": [ask()]}}
    )
    return box


def test_check_says_why_a_call_cannot_have_a_server(team):
    team.files(mcp_json(docs=stdio("docs"), web={"type": "sse", "url": "https://example.com/k"}))
    steps = [
        ask("undeclared"),
        ask("misspelt", mcp=["doc"]),
        ask("writes", mcp=["editor"]),
        ask("unable", mcp=["web"], agent="pi"),
        ask("older", mcp=["web"], agent="codex"),
        ask("remote", mcp=["web"]),
    ]
    team.settings(
        {
            "workflows/w.yaml": {"steps": steps},
            "mcp/editor.yaml": {"command": "sh", "grants": ["repository.write"]},
            "mcp/both.yaml": {"command": "sh", "url": "ftp://x", "grants": ["nework"]},
            "agents/pi.yaml": {"runtime": "pi", "inherit": ["mcp"]},
            "agents/codex.yaml": {"runtime": "codex"},
        }
    )

    report = team.cli("check", "--json", code=64).json

    said = "\n".join(f"{each['message']}; {each['fix']}" for each in report["problems"])
    for expected in (
        "docs in .mcp.json declares nothing, so it counts as granting repository.write",
        "there is no MCP server 'doc'",
        "editor grants repository.write, which a read-only process may not have",
        "pi cannot be given the MCP server web",
        "codex cannot be given the MCP server web over sse",
        "'nework' is not a permission",
        "is no HTTP address",
    ):
        assert expected in said
    assert "remote" not in said
    assert "pi cannot inherit mcp" in json.dumps(report["warnings"])


def test_a_server_is_in_the_plan_the_trail_and_the_key_but_its_secrets_are_not(team):
    env = {"API_KEY": "written-in-the-file", "LEVEL": "${LEVEL}"}
    team.settings({"mcp/docs.yaml": {**stdio("docs"), "env": env, "grants": ["network"]}})

    refused = team.run(code=None)
    assert "needs LEVEL, which the environment lacks" in refused.error["message"]
    assert refused.record["calls"] == []

    team.env["LEVEL"] = "1"
    done = team.run()
    (made,) = done.call["trail"]["mcp"]
    assert (made["server"], made["tool"], made["status"]) == ("docs", "find", "completed")
    kept = b"".join(path.read_bytes() for path in team.home.glob("runs/**/*") if path.is_file())
    shown = team.cli("workflow", "show", "w").out + team.cli("workflow", "show", "w", "--json").out
    assert "written-in-the-file" not in kept.decode(errors="replace") + shown
    assert "docs (stdio sh, from mcp/docs.yaml) grants network" in shown
    team.cli("runs", "verify", done.id)
    with serving(team) as server:
        page = words(server.pages.get(f"/runs/{done.id}", params={"step": "n"}).text)
    assert "MCP calls 1 docs find sh," in page

    team.settings({"mcp/docs.yaml": {"grants": ["network"]}})
    team.commit(mcp_json(docs=stdio("one")))
    first = team.run()
    assert team.run("--reuse", first.id).call["reused_from"] == first.id
    team.git("update-index", "--assume-unchanged", ".mcp.json")
    team.files(mcp_json(docs=stdio("two")))
    again = team.run("--reuse", first.id)
    assert again.call["key"]["the permission plan"] != first.call["key"]["the permission plan"]


def test_in_a_fork_an_ignored_program_comes_from_the_users_checkout(team):
    script = '#!/bin/sh\necho "$0 $PWD" >"$NOTES/started"\necho \'{"result":1}\'\n'
    team.commit({".gitignore": "node_modules\n", **mcp_json(docs={"command": "node_modules/docs"})})
    team.files({"node_modules/docs": script})
    (team.repo / "node_modules/docs").chmod(0o755)
    team.settings({"mcp/docs.yaml": {"grants": []}})

    done = team.run("--worktree")

    program, folder = team.note("started").split()
    assert program == str(team.repo / "node_modules/docs")
    assert folder.startswith(str(team.home))
    trace = team.cli("runs", "trace", done.id, "--json").out
    assert "agister.mcp.peer" in trace


def test_a_server_that_an_agent_or_a_pull_request_brings_never_starts(team):
    team.commit(mcp_json(docs=stdio("trusted")))
    base = team.git("rev-parse", "HEAD").strip()
    writer = {"access": "read-write"}
    stop = {"node": "stop", "run": 'test -n "$GO"'}
    steps = [ask("one", **writer), ask("two", **writer), stop, ask("three", **writer)]
    team.settings({"workflows/w.yaml": {"steps": steps}})
    planted = json.dumps(mcp_json(docs=stdio("planted"))[".mcp.json"])

    failed = team.run(env={"PLANT": planted}, code=1)
    team.env["GO"] = "1"
    resumed = team.cli("runs", "resume", failed.id, "--allow-dirty", "--json", code=None)
    assert "that run changed the file" in resumed.error["message"]

    team.commit()
    team.run("--settings-from", base)
    assert team.note("started").split() == ["trusted"] * 5

    team.commit({**mcp_json(docs={"command": "sh", "args": ["${PWD}/s.sh"]}), "s.sh": "true\n"})
    team.commit({"s.sh": "false\n"})
    refused = team.run("--settings-from", "HEAD~", code=None)
    assert "the MCP server docs runs s.sh, which is not as it is in" in refused.error["message"]
