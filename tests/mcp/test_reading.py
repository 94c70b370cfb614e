"""The read-only tools of `agister mcp`, through the SDK's client."""

import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from support.box import Box, write
from support.fakes import claude_turns
from support.mcp_client import connected

SAMPLE = Path(__file__).parents[1] / "fixtures/runs/20261225T141013Z-b12ce3"
DAMAGED, NEWER, TORN = (f"20200101T00000{n}Z-00000{n}" for n in range(3))
TOKEN, SECRET = "ghp_" + "a1" * 18, "only-the-server-knows"
LONG = f"{TOKEN} {SECRET} " + "é\n" * 40_000


@pytest.fixture(scope="module")
def served(tmp_path_factory, tools, template):
    box = Box(tmp_path_factory.mktemp("mcp").resolve(), tools, template)
    box.one_call(input={"params": {"topic": {"default": "all"}}})
    claude_turns.scripted(box, {"answer": LONG, "cost_usd": 0.25})
    long = box.run("--tag", "long")
    busy = [claude_turns.tool(f"t{n}", "Read", file_path=f"{n}.txt") for n in range(60)]
    claude_turns.claude(box, [*busy, "exit 1"])
    metadata = [f"--metadata=k{n}={'v' * 1000}" for n in range(80)]
    failed = box.run(*metadata, code=1)
    log = (SAMPLE / "events.jsonl").read_bytes()
    logs = {
        DAMAGED: b"nonsense\n",
        NEWER: log.replace(b"agister.run/v1", b"agister.run/v9"),
        TORN: b"".join(log.splitlines(keepends=True)[:3]) + b'{"seq":4,',
    }
    write(box.home / "runs", {f"{name}/events.jsonl": data for name, data in logs.items()})
    box.files({".agister/workflows/own.yaml": {"call": {"uses": "process:none", "agent": "a"}}})
    with connected(box, "--dir", box.repo, cwd=box.root, env={"MY_TOKEN": SECRET}) as mcp:
        yield SimpleNamespace(box=box, mcp=mcp, long=long, failed=failed)
    box.close()


def test_by_default_every_tool_is_read_only_and_has_schemas(served):
    assert set(served.mcp.tools) == {
        *("list_workflows", "show_workflow", "list_runs", "show_run", "diff_runs", "list_events"),
        *("handoff_card", "next_card", "context_card", "agent_quickstart"),
        *("show_report", "show_patch", "list_goals", "show_goal"),
    }
    for tool in served.mcp.tools.values():
        assert tool.annotations.read_only_hint
        assert tool.input_schema["additionalProperties"] is False
        assert len(tool.output_schema["properties"]) > 1
    assert "no tool 'start_run'" in served.mcp.error("start_run", workflow="w")


def test_workflows_are_those_of_the_served_directory(served):
    own, w = served.mcp("list_workflows")["workflows"]
    assert (own["name"], own["status"], w["status"]) == ("own", "broken", "ok")
    assert served.mcp("show_workflow", workflow="own")["reason"] == own["reason"]
    shown = served.mcp("show_workflow", workflow="w")
    assert (shown["params"]["topic"]["default"], shown["can_start"]) == ("all", False)
    assert [step["agent"] for step in shown["steps"]] == ["a"]


def test_pages_of_runs_miss_none_though_one_is_huge_and_some_are_damaged(served):
    pages = [served.mcp("list_runs", limit=3)]
    while before := pages[-1]["next_before"]:
        pages.append(served.mcp("list_runs", limit=3, before=before))
    assert [[run["status"] for run in page["runs"]] for page in pages] == [
        ["failed"],
        ["completed", "lost", "newer"],
        ["unreadable"],
    ]
    assert [page["shortened"] for page in pages] == [True, False, False]
    (only,) = served.mcp("list_runs", tags=["long"], this_repository=True, since="1d")["runs"]
    assert only["run_id"] == served.long.id


@pytest.mark.parametrize("step", [None, "n"])
def test_a_long_output_comes_whole_in_redacted_pages(served, step):
    text, offset = "", 0
    while offset is not None:
        page = served.mcp("show_run", run=served.long.id[-6:], step=step, offset=offset)
        text, offset = text + page["output"], page["next_offset"]
    assert text == served.long.output.replace(TOKEN, "[REDACTED]").replace(SECRET, "[REDACTED]")
    assert len(text) > 70_000
    assert (page["exit_code"], page["calls"][0]["cost"]["usd"]) == (0, 0.25)


def test_cards_and_diffs_are_about_the_run_and_hold_no_secret(served):
    long, failed = served.long.id, served.failed.id
    for tool, arguments, expected in [
        ("handoff_card", {"run": long}, "[REDACTED]"),
        ("next_card", {"run": "last"}, f"runs show {failed}"),
        ("context_card", {}, DAMAGED),
        ("diff_runs", {"a": long, "b": failed}, "claude-code"),
    ]:
        said = json.dumps(served.mcp(tool, **arguments))
        assert expected in said, tool
        assert TOKEN not in said
        assert SECRET not in said


def test_events_come_in_pages_and_a_torn_tail_ends_them(served):
    first = served.mcp("list_events", run="last")
    rest = served.mcp("list_events", run="last", cursor=first["next_cursor"], limit=100)
    assert (len(first["events"]), rest["next_cursor"]) == (50, None)
    numbers = [event["seq"] for event in first["events"] + rest["events"]]
    assert numbers == [event["seq"] for event in served.failed.events()]
    small = served.mcp("list_events", run="last", after=3, max_bytes=2048)
    assert small["events"][0]["seq"] == 4
    assert len(json.dumps(small, separators=(",", ":"))) <= 2048
    torn = served.mcp("list_events", run=TORN)
    assert (len(torn["events"]), torn["next_cursor"]) == (3, None)
    assert served.mcp("list_events", run=TORN, cursor=torn["resume_cursor"])["events"] == []


@pytest.mark.parametrize(
    ("tool", "arguments", "said"),
    [
        ("show_run", {}, "missing required field `run`"),
        ("show_run", {"run": "nothing"}, "there is no run"),
        ("show_run", {"run": f"../runs/{TORN}"}, "not named by a path"),
        ("show_run", {"run": "last", "step": "x" * 5000}, "has no step"),
        ("show_run", {"run": DAMAGED}, "is damaged"),
        ("handoff_card", {"run": NEWER}, "upgrade Agister"),
        ("list_events", {"run": "last", "cursor": "nonsense"}, "cursor"),
        ("list_runs", {"limit": 101}, "<= 100"),
        ("list_runs", {"statuses": ["faild"]}, "did you mean failed?"),
        ("show_workflow", {"workflow": TOKEN}, "no workflow '[REDACTED]'"),
    ],
)
def test_a_bad_call_is_a_tool_error_and_the_server_goes_on(served, tool, arguments, said):
    assert said in served.mcp.error(tool, **arguments)
    assert served.mcp("show_run", run=TORN)["exit_code"] == 4


def test_an_older_client_reads_exports_and_stdout_holds_only_protocol(box):
    shutil.copytree(SAMPLE, box.root / "exports" / SAMPLE.name)
    server = box.start("mcp", "--from", box.root / "exports")

    def send(line):
        server.process.stdin.write(line.encode() + b"\n")
        server.process.stdin.flush()

    def ask(number, method, **params):
        send(json.dumps({"jsonrpc": "2.0", "id": number, "method": method, "params": params}))
        return json.loads(server.process.stdout.readline())["result"]

    who = {"name": "test", "version": "1"}
    hello = ask(1, "initialize", protocolVersion="2024-11-05", capabilities={}, clientInfo=who)
    assert hello["serverInfo"]["name"] == "agister"
    send('{"jsonrpc": "2.0", "method": "notifications/initialized"}')
    (text,) = ask(2, "tools/call", name="show_run", arguments={"run": "last"})["content"]
    assert json.loads(text["text"])["run"]["run_id"] == SAMPLE.name
    assert server.finish(0).out == ""
    assert not box.home.exists()
