"""`agister mcp --tasks`, over real stdio."""

import json

import pytest

from support.experiments import CHECK, VARIANTS, layer, tiny_experiment
from support.mcp_client import connected
from support.tasks import HELD, ask, tallies, tasks

pytestmark = pytest.mark.slow

ARGUMENTS = {
    "list_task_actions": {"offset"},
    "submit_agent_task": {"action", "idempotency_key"},
    "read_agent_task": {"task_id", "wait_seconds"},
    "start_agent_task": {"task_id", "attempt"},
    "cancel_agent_task": {"task_id", "attempt"},
}


def test_the_flag_adds_five_tools_beside_the_others(box):
    box.one_call()
    flags = "mcp", "--json", "--allow-run", "w", "--allow-goals"
    without, tools = (box.cli(*flags, *more).json["tools"] for more in ((), ("--tasks",)))
    added = {tool["name"]: tool for tool in tools if tool not in without}
    assert len(tools) == len(without) + 5
    assert {name: {*tool["inputSchema"]["properties"]} for name, tool in added.items()} == ARGUMENTS
    reading = [name for name, tool in added.items() if tool["annotations"]["readOnlyHint"]]
    assert reading == ["list_task_actions", "read_agent_task"]
    assert "give only one" in box.cli("mcp", "--tasks", "--from", box.notes, code=64).err


def test_a_client_runs_only_what_a_person_approved_and_learns_nothing_of_the_grader(box):
    tiny_experiment(box, {"idle": VARIANTS["idle"], "held": HELD})
    layer(box, {"graders/check.sh": (grader := f"echo it-must-say-42; {CHECK}")})
    tasks(box, "register", "nightly", "trial", "--max-cost", 3)
    with connected(box, "--tasks") as mcp:
        start = mcp("agent_quickstart")
        assert (start["can_submit_tasks"], start["can_start"]) == (True, [])
        assert not [name for name in ARGUMENTS if name not in " ".join(start["steps"])]
        (action,) = (actions := mcp("list_task_actions"))["actions"]
        assert (action["action_id"], action["runs"], action["max_cost_usd"]) == ("nightly", 2, 3)
        request = {"action": "nightly", "idempotency_key": "key"}
        task = mcp("submit_agent_task", **request)
        one = {"task_id": task["task_id"], "attempt": 1}
        errors = {
            "no action": mcp.error("submit_agent_task", action="../x", idempotency_key="x"),
            "unknown field": mcp.error("submit_agent_task", **request, command="true"),
            "no task": mcp.error("read_agent_task", task_id="../actions"),
            "awaiting approval": mcp.error("start_agent_task", **one),
            "not 2": mcp.error("cancel_agent_task", **one | {"attempt": 2}),
        }
        ask(box, "approve", task)
        layer(box, {"graders/check.sh": "false\n"})
        errors["has changed"] = mcp.error("start_agent_task", **one)
        assert not [error for words, error in errors.items() if words not in error]
        layer(box, {"graders/check.sh": grader})
        assert mcp("start_agent_task", **one)["status"] == "running"
    box.note("held")
    (box.notes / "go").touch()  # the worker has outlived its server
    with connected(box, "--tasks", cwd=box.notes) as mcp:
        done = mcp("read_agent_task", task_id=task["task_id"], wait_seconds=50)
        assert (done["status"], tallies(done)) == ("completed", {"idle": (0, 1), "held": (1, 1)})
        assert (done["spent"]["usd"], done["spent"]["known_usd"]) == (None, 0.1)
        assert mcp("submit_agent_task", **request) == mcp("start_agent_task", **one) == done
        other = mcp("submit_agent_task", action="nightly", idempotency_key="other")["task_id"]
        assert mcp("cancel_agent_task", task_id=other, attempt=1)["status"] == "cancelled"
        runs = [run["run_id"] for run in mcp("list_runs")["runs"]]
        assert len(runs) == 2
        read = [mcp(tool, run=run) for run in runs for tool in ("show_run", "list_events")]
    own = json.dumps([actions, task, done, errors])
    assert "check.sh" not in own  # a run's events do list it, among the paths to hide
    seen = own + json.dumps(read)
    assert not [text for text in ("sh check.sh", "it-must-say", "grep -qx") if text in seen]
