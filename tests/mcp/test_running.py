"""`agister mcp --allow-run`."""

from pathlib import Path

import pytest

from support.box import wait_for, write
from support.fakes import claude_turns
from support.mcp_client import connected

pytestmark = pytest.mark.slow

SAMPLE = Path(__file__).parents[1] / "fixtures/runs/20261225T141013Z-b12ce3"
BRIEF = {"params": {"brief": {}}, "values": {"brief": {"source": "file", "path": "${param.brief}"}}}


def test_only_the_allowed_workflow_is_started_followed_and_cancelled(box):
    box.one_call(f'cat > "$NOTES/message"; {claude_turns.gate("go")}; echo answered', input=BRIEF)
    box.settings({"workflows/other.yaml": {"steps": [{"node": "n", "run": "true"}]}})
    write(box.root, {"outside.md": "Private.", "elsewhere/file": ""})
    (box.repo / "link.md").symlink_to(box.root / "outside.md")
    other = box.run(workflow="other").id
    elsewhere = box.run("--dir", box.root / "elsewhere", code=3).id
    with connected(box, "--allow-run", "w", "--dir", box.repo, cwd=box.root) as mcp:
        changing = [name for name, t in mcp.tools.items() if not t.annotations.read_only_hint]
        assert changing == ["start_run", "cancel_run", "resume_run"]
        assert mcp.tools["start_run"].input_schema["properties"]["workflow"]["enum"] == ["w"]
        assert [w["can_start"] for w in mcp("list_workflows")["workflows"]] == [False, True]

        assert "controls only w" in mcp.error("start_run", workflow="other")
        for tool in ("run_status", "cancel_run", "resume_run"):
            assert "controls only w" in mcp.error(tool, run=other)
            assert f"is not in {box.repo}" in mcp.error(tool, run=elsewhere)
        for name in ("dir", "agent", "settings_from", "reuse"):
            assert "unknown field" in mcp.error("start_run", workflow="w", **{name: "x"})
        marks = {"goal": "6c030267", "invocation": "1-quality"}
        assert "runs of a goal" in mcp.error("start_run", workflow="w", metadata=marks)
        for path in ("../outside.md", "link.md"):
            refused = mcp("start_run", workflow="w", params={"brief": path})
            assert (refused["exit_code"], refused["run"]["error"]["class"]) == (3, "input")
        assert not (box.notes / "message").exists()

        first = mcp("start_run", workflow="w", params={"brief": "README.md"}, tags=["mcp"])["run"]
        assert (first["status"], first["tags"]) == ("running", ["mcp"])
        assert "A repository." in box.note("message")
        assert mcp("run_status", run=first["run_id"], wait_seconds=0.2)["exit_code"] is None
        assert mcp("cancel_run", run=first["run_id"])["run"]["error"]["class"] == "cancelled"
        assert "takes no cancel" in mcp.error("cancel_run", run=first["run_id"])

        write(box.notes, {"go": ""})
        apart = mcp("start_run", workflow="w", params={"brief": "README.md"}, worktree=True)
        ended = mcp("run_status", run=apart["run"]["run_id"], wait_seconds=50)
        assert (ended["exit_code"], ended["worktree"]) == (0, True)
        mcp("start_run", workflow="w", text={"brief": "Quickly."})
        assert mcp("run_status", run="last", wait_seconds=50)["output"].strip() == "answered"

        write(box.notes, {"go": None, "message": None})
        last = mcp("start_run", workflow="w", text={"brief": "Outlive the server."})["run"]
    wait_for(lambda: "Outlive" in box.note("message"))
    write(box.notes, {"go": ""})
    assert "completed" in box.cli("runs", "watch", last["run_id"]).out


def test_flags_that_cannot_be_served_are_refused_at_start(box):
    box.settings({"workflows/broken.yaml": {"call": {"uses": "process:none", "agent": "a"}}})
    for args, said in [
        (("--allow-run", "brokn"), "did you mean broken?"),
        (("--allow-run", "broken"), "it cannot run"),
        (("--allow-run", "broken", "--from", SAMPLE.parent), "give only one"),
        (("--allow-goals", "--from", SAMPLE.parent), "give only one"),
        (("--from", SAMPLE), "is one run"),
    ]:
        done = box.cli("mcp", *args, code=64)
        assert (said in done.err, done.out) == (True, ""), done.err
