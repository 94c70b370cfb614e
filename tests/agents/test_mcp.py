"""The real Claude Code as a client of `agister mcp`."""

import json

from support.box import AGISTER, write
from support.fakes import claude_turns
from support.real.agents import say


def call(tool, **arguments):
    return {"tool": f"mcp__agister__{tool}", "input": arguments}


def results(request):
    blocks = (b for m in request.body["messages"] for b in m["content"] if isinstance(b, dict))
    return [block for block in blocks if block["type"] == "tool_result"]


def test_claude_code_finds_the_skill_starts_a_run_and_reads_it(box, server, claude):
    box.one_call()
    claude_turns.scripted(box, {"answer": "The answer of the inner run."})
    agister = {"command": AGISTER[0], "args": [*AGISTER[1:], "mcp", "--allow-run", "w"]}
    write(box.root, {"mcp.json": {"mcpServers": {"agister": agister}}})
    skill = box.cli("mcp", "--skill").out.encode()
    write(claude.user, {".claude/skills/agister/SKILL.md": skill})
    calls = [
        call("show_run", run="nothing"),
        call("start_run", workflow="w", label="from Claude"),
        call("run_status", run="last", wait_seconds=50),
        call("list_workflows"),
        call("show_workflow", workflow="w"),
        call("list_runs"),
        call("handoff_card", run="last"),
        call("next_card", run="last"),
        call("context_card"),
        call("diff_runs", a="last", b="last"),
        call("list_events", run="last"),
    ]
    server.script(*calls, say("Finished."))
    said = claude.program(
        *("-p", "Use Agister.", "--mcp-config", str(box.root / "mcp.json"), "--strict-mcp-config"),
        *("--allowedTools", "mcp__agister", "--permission-mode", "default"),
    )

    assert said.strip() == "Finished."
    assert "Run declared coding-agent workflows" in server.requests[0].text
    got = results(server.requests[-1])
    assert [bool(result.get("is_error")) for result in got] == [True] + [False] * 10, got
    assert "there is no run" in json.dumps(got[0])
    assert "The answer of the inner run." in json.dumps(got[2])
    assert "RUN_FINISHED" in json.dumps(got[-1])
    (run,) = box.cli("runs", "list", "--json").json
    assert (run["label"], run["status"]) == ("from Claude", "completed")
