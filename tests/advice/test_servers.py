"""Advice to start a server differently, which `user.follows` would wait on for ever."""

import shlex

import pytest

from support.advice import command_in
from support.delivery.goals import set_up_goals
from support.mcp_client import connected
from support.web.api_runs import ending_runs
from support.web.server import serving

pytestmark = pytest.mark.slow


def flags_of(text, command, **fill):
    return [fill.get(word, word) for word in shlex.split(command_in(text, command))[2:]]


def test_a_place_is_served_as_advised(box):
    set_up_goals(box)
    box.one_call()
    box.git("clone", "-q", box.repo, other := box.root / "other")
    goal = box.cli("goals", "add", "Elsewhere", cwd=other).out.strip()
    requests = {"/runs": {"workflow": "w", "dir": str(other)}, f"/goals/{goal}/cancel": None}
    for path, body in requests.items():
        with serving(box) as server:
            refusal = server.api.post(path, json=body).json()["error"]["message"]
        flags = flags_of(refusal, "agister serve", DIR=other)
        with serving(box, *flags) as server, ending_runs(box):
            server.api.post(path, json=body).raise_for_status()


def test_a_workflow_is_allowed_as_advised(box):
    box.one_call()
    box.settings({"workflows/other.yaml": {"steps": [{"node": "n", "run": "true"}]}})
    with connected(box, "--allow-run", "w") as mcp:
        refusal = mcp.error("start_run", workflow="other")
    with connected(box, *flags_of(refusal, "agister mcp", NAME="other")) as mcp:
        mcp("start_run", workflow="other")
    assert "completed" in box.cli("runs", "watch", "last").out
