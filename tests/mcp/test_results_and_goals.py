"""MCP's report, patch, resume and goals. None of them approves or accepts."""

import json

import pytest

from support.control import MENDED, WRITER, ask, await_event, command, mend, ran, workflow
from support.delivery.goals import set_up_goals, shell_goals
from support.fakes import claude_turns
from support.mcp_client import connected

pytestmark = pytest.mark.slow

TOKEN = "ghp_" + "a1" * 18
CLEAN = {"access": "read-write", "clean": True}


def ended(mcp, started):
    return mcp("run_status", run=started["run"]["run_id"], wait_seconds=50)


def test_a_client_works_over_uncommitted_changes_resumes_and_reads_the_result(box):
    finding = {"title": "Off by one", "severity": "major", "file": "long.txt", "line": 2}
    box.agent("a", f"echo '{json.dumps({'verdict': 'revise', 'findings': [finding]})}'")
    box.settings({"schemas/any.json": {"type": "object"}})
    edit = command("edit", "seq 20000 > long.txt", **WRITER)
    judge = ask("judge", output={"schema": "any"})
    box.settings({"prompts/p.md": "Work.", "processes/p.yaml": {"prompt": "p", "workspace": CLEAN}})
    box.agent("idle", "echo done")
    first = {"node": "first", "uses": "process:p", "agent": "idle"}
    workflow(box, first, edit, command("test", MENDED), judge)
    box.files({"mine.txt": "Not committed."})
    with connected(box, "--allow-run", "w") as mcp:
        start = mcp("agent_quickstart")
        assert (start["can_start"], start["can_add_goals"]) == (["w"], False)
        named = {word.strip(".,;:") for step in start["steps"] for word in step.split()}
        assert {"resume_run", "show_report"} <= named & set(mcp.tools)
        assert "add_goal" not in named | set(mcp.tools)

        assert "`allow_dirty`" in mcp("start_run", workflow="w")["run"]["error"]["message"]
        failed = ended(mcp, mcp("start_run", workflow="w", allow_dirty=True))["run"]["run_id"]
        assert (ran(box), mcp("show_report", run=failed)["verdict"]) == (["edit", "test"], None)
        mend(box)
        box.files({"mine.txt": "Changed since."})
        assert "`allow_dirty`" in mcp("resume_run", run=failed)["run"]["error"]["message"]
        done = ended(mcp, mcp("resume_run", run=failed, allow_dirty=True))
        assert (done["exit_code"], ran(box)) == (0, ["test"])
        assert "nothing to resume" in mcp.error("resume_run", run="last")

        report = mcp("show_report", run="last", format="sarif")
        assert (report["verdict"], report["findings"][0]["line"]) == ("revise", 2)
        assert report["text"] + "\n" == box.cli("runs", "report", "last", "--format", "sarif").out
        patch, offset = "", 0
        while offset is not None:
            part = mcp("show_patch", run=failed, offset=offset)
            patch, offset = patch + part["text"], part["next_offset"]
            assert part["is_exact"]
        assert len(patch) > 100_000
        assert patch == box.cli("runs", "patch", failed).out
        assert mcp("show_patch", run=failed, step="test")["text"] == ""

        workflow(box, command("leak", f"echo {TOKEN} > key.txt", **WRITER), name="leak")
        part = mcp("show_patch", run=box.run("--allow-dirty", workflow="leak").id)
        assert (TOKEN in part["text"], part["is_exact"]) == (False, False)


def test_a_resume_neither_answers_an_approval_nor_stretches_one(box):
    workflow(box, {"node": "ship", "approve": "Ship it?"}, command("deploy", MENDED))
    with connected(box, "--allow-run", "w") as mcp:
        first = ended(mcp, mcp("start_run", workflow="w"))["run"]["run_id"]
        assert "only a person" in mcp.error("resume_run", run=first)
        assert box.run("--param", "unknown=1", code=3).id != first
        assert mcp("run_status", run="last")["run"]["run_id"] == first
        assert mcp("cancel_run", run="last")["run"]["run_id"] == first
        again = ended(mcp, mcp("resume_run", run=first))
        assert (again["run"]["status"], ran(box)) == ("paused", [])

        await_event(box, "APPROVAL_REQUESTED")
        box.cli("runs", "approve", "last")
        box.cli("runs", "watch", "last", code=1)
        assert ran(box) == ["deploy"]
        box.cli("runs", "delete", first, "--yes")
        box.files({"unseen.txt": "Nobody approved this."})
        assert "a person approved" in mcp.error("resume_run", run="last", allow_dirty=True)
        assert mcp("resume_run", run="last")["run"]["status"] == "refused"
        assert "a person approved" in mcp.error("resume_run", run="last", allow_dirty=True)
        box.files({"unseen.txt": None})
        mend(box)
        assert (ended(mcp, mcp("resume_run", run="last"))["exit_code"], ran(box)) == (0, ["deploy"])


def test_a_resume_over_changes_needs_no_earlier_run_of_its_chain(box):
    workflow(box, command("build", "true"), command("test", MENDED))
    with connected(box, "--allow-run", "w") as mcp:
        first = ended(mcp, mcp("start_run", workflow="w"))["run"]["run_id"]
        ended(mcp, mcp("resume_run", run=first))
        box.cli("runs", "delete", first, "--yes")
        assert ran(box) == ["build", "test", "test"]
        mend(box)
        box.files({"mine.txt": "Changed since."})
        box.run("--param", "unknown=1", code=3)
        done = ended(mcp, mcp("resume_run", run="last", allow_dirty=True))
        assert (done["exit_code"], ran(box)) == (0, ["test"])


def test_a_resume_raises_the_callers_limit_and_never_the_workflows(box):
    claude_turns.scripted(box, {"answer": "Done.", "cost_usd": 1})
    workflow(box, ask("one"), ask("two"), ask("three"), max_cost_usd=1.5)
    with connected(box, "--allow-run", "w") as mcp:
        stopped = ended(mcp, mcp("start_run", workflow="w", max_cost_usd=0.5))
        for steps in (["one"], ["one", "two"]):
            assert stopped["run"]["error"]["class"] == "budget"
            assert [c["step"] for c in stopped["calls"] if c["status"] == "completed"] == steps
            stopped = ended(mcp, mcp("resume_run", run="last", max_cost_usd=100))
        assert stopped["run"]["error"]["class"] == "budget"


def test_a_goal_that_a_client_added_is_merged_only_by_a_person(box):
    set_up_goals(box)
    head = box.git("rev-parse", "HEAD")
    with connected(box, "--allow-goals") as mcp:
        assert [n for n, t in mcp.tools.items() if not t.annotations.read_only_hint] == ["add_goal"]
        assert "the request is empty" in mcp.error("add_goal", request=" ")
        first = mcp("add_goal", request=f"Write it\n\nwith {TOKEN}")
        second = mcp("add_goal", request="Then this", after=[first["goal_id"]])
        assert (first["title"], TOKEN in first["request"]) == ("Write it", False)
        assert first["goal_id"] in second["waits_for"]

        box.cli("goals", "work", "--auto-accept")
        goal = mcp("show_goal", goal=first["goal_id"])
        assert (goal["status"], goal["waits_for"]) == ("review", "your decision")
        assert box.git("rev-parse", "HEAD") == head
        assert {verdict["commit"] for verdict in goal["verdicts"]} == {goal["candidate"]}
        assert mcp("show_report", run=goal["runs"][-1])["verdict"] == "pass"

        newest = mcp("list_goals", limit=1, this_repository=True)
        older = mcp("list_goals", offset=newest["next_offset"])
        assert [g["title"] for g in newest["goals"] + older["goals"]] == ["Then this", "Write it"]
        assert [g["title"] for g in mcp("list_goals", statuses=["review"])["goals"]] == ["Write it"]
        assert "did you mean review?" in mcp.error("list_goals", statuses=["reviw"])
        box.cli("goals", "accept", goal["goal_id"])
        assert mcp("show_goal", goal=goal["goal_id"])["merged"] == box.git("rev-parse", "HEAD")
    with connected(box, "--from", box.home / "runs") as mcp:
        assert not [name for name in mcp.tools if "goal" in name]


def test_a_client_gives_the_params_that_bindings_read(box):
    binding = {"skill": "quality", "agent": "player", "params": {"ticket": "${param.ticket}"}}
    shell_goals(box, bindings={"quality": {"enter": [binding]}})
    with connected(box, "--allow-goals") as mcp:
        for params, advice in (
            ({}, "add the goal with `params` ticket="),
            ({"ticket": " "}, "a value in `params` that is not empty"),
            ({"tickt": "7"}, "did you mean ticket?"),
        ):
            refusal = mcp.error("add_goal", request="Do it.", params=params)
            assert advice in refusal
            assert "--" not in refusal
        mcp("add_goal", request="Do it.", params={"ticket": "SHOP-7"})
    box.cli("goals", "work")
    assert "SHOP-7" in box.note("quality-1")


def test_runs_are_found_by_the_labels_of_an_exec(box):
    flags = "--provider p --model m --protocol-adapter a --capability c --include-raw-output"
    labelled = box.cli("exec", "--json", *flags.split(), "--", "true").id
    box.cli("exec", "--", "true")
    wanted = {"providers": ["p"], "models": ["m"], "protocol_adapters": ["a"]}
    with connected(box) as mcp:
        for name, value in (wanted | {"capabilities": ["c"], "raw_output": True}).items():
            assert [run["run_id"] for run in mcp("list_runs", **{name: value})["runs"]] == [
                labelled
            ]
