"""`runs ledger` lists a run's exchanges, and tells when its log was changed."""

import hashlib
import json

import pytest

from agister.record.log.codec import decode, encode
from support.box import write

pytestmark = pytest.mark.slow

# It has the server `docs` answer, and reports one good call and one that failed.
CLAUDE = r"""
    case "$*" in *--version*) echo 2.1.358; exit;; esac
    cat >/dev/null; sh -c 'eval "$AGISTER_MCP_1"' >/dev/null; cat "$NOTES/events"
"""


def reported():
    servers = [{"name": "docs", "status": "connected"}]
    yield {"type": "system", "subtype": "init", "session_id": "s", "mcp_servers": servers}
    for tool in ("find", "erase\x1b[2J"):
        use = {"type": "tool_use", "id": tool, "name": f"mcp__docs__{tool}", "input": {}}
        result = {"type": "tool_result", "tool_use_id": tool, "is_error": tool != "find"}
        yield {"type": "assistant", "message": {"content": [use]}}
        yield {"type": "user", "message": {"content": [result]}}
    yield {"type": "result", "is_error": False, "result": "Found.", "total_cost_usd": 0.01}


def facts(ledger):
    return [(e["protocol"], e["peer"], e["method"][:5], e["status"]) for e in ledger["entries"]]


def test_it_lists_each_exchange_with_its_hash_and_notices_an_edit(box):
    box.program("claude", CLAUDE)
    events = "".join(f"{json.dumps(event)}\n" for event in reported())
    write(box.root, {f"{box.env['NOTES']}/events": events})
    docs = {"command": "sh", "args": ["-c", "echo '{\"result\":1}'"], "grants": []}
    process = {"prompt": "p", "skills": ["forms"], "mcp": ["docs"]}
    box.settings(
        {
            "agents/a.yaml": {"runtime": "claude-code"},
            "mcp/docs.yaml": docs,
            "skills/forms/SKILL.md": "---\nname: forms\ndescription: Forms.\n---\nFill them.\n",
            "prompts/p.md": "Why?\n",
            "processes/p.yaml": process,
            "workflows/w.yaml": {"call": {"node": "n", "uses": "process:p", "agent": "a"}},
        }
    )
    log = box.run().folder / "events.jsonl"
    lines = log.read_bytes().splitlines()

    ledger = box.cli("runs", "ledger", "last", "--json").json

    expected = [
        ("skill", "forms", "load", "completed"),
        ("mcp", "docs", "find", "completed"),
        ("mcp", "docs", "erase", "failed"),
    ]
    assert facts(ledger) == expected
    for entry in ledger["entries"]:
        line, following = lines[entry["seq"] - 1 : entry["seq"] + 1]
        assert json.loads(line)["type"] == "protocol.call"
        assert entry["hash"] == hashlib.sha256(line).hexdigest() == json.loads(following)["prev"]
    shown = box.cli("runs", "ledger", "last", "--protocol", "mcp", "--step", "n").out
    assert [row.split()[5][:5] for row in shown.splitlines()[1:]] == ["find", "erase"]
    assert "\x1b" not in shown

    # As a release wrote it: without the entries, and chained anew.
    earlier, previous = [], None
    for event in map(decode, (line for line in lines if b'"protocol.call"' not in line)):
        event.seq, event.prev = len(earlier) + 1, previous
        earlier.append(encode(event).rstrip(b"\n"))
        previous = hashlib.sha256(earlier[-1]).hexdigest()
    write(box.root, {f"old/{log.parent.name}/events.jsonl": b"\n".join([*earlier, b""])})
    old = box.cli("runs", "ledger", box.root / "old" / log.parent.name, "--json", code=None)
    assert facts(old.json) == expected

    log.write_bytes(log.read_bytes().replace(b'"method":"find"', b'"method":"read"'))
    edited = box.cli("runs", "ledger", "last", "--json", code=1)
    assert "does not follow from the line before it" in edited.json["problem"]
    assert "agister runs verify" in edited.err
