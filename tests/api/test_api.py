import asyncio
import os
import shutil
import subprocess
import sys
from datetime import date
from pathlib import Path

import msgspec
import pytest

import agister
from support.box import is_alive, write

BRIEF = {"params": {"brief": {}}, "values": {"brief": {"source": "file", "path": "${param.brief}"}}}


@pytest.fixture
def box(box, monkeypatch):
    """This process sees what a command of the box would."""
    for name in os.environ.keys() - {"PYTEST_CURRENT_TEST"}:
        monkeypatch.delenv(name)
    for name, value in box.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(box.repo)
    return box


def test_list_runs_gives_what_the_command_lists_and_names_a_bad_option(box):
    assert agister.list_runs() == []
    flags = "--agent codex --provider p --model m --capability a --capability b --tag long-tag"
    first = box.cli("exec", "--json", *flags.split(), "--", "true").id
    second = box.cli("exec", "--json", "--", "false", code=1).id
    entries = agister.list_runs()
    assert all(isinstance(entry, agister.RunEntry) for entry in entries)
    assert msgspec.to_builtins(entries) == box.cli("runs", "list", "--json").json
    for query, expected in (
        ({"agent": "codex", "limit": 5, "tags": "long-tag", "model": None}, [first]),
        ({"provider": ("p", "q"), "model": "m", "capability": ["a", "b"]}, [first]),
        ({"status": "failed", "repository": box.repo, "since": date(2020, 1, 1)}, [second]),
        ({"limit": 1}, [second]),
        ({"offset": 1}, [first]),
        ({"before": "last", "workflow": "exec"}, [first]),
        ({"protocol_adapter": "mcp"}, []),
        ({"include_raw_output": True}, []),
        ({"home": box.notes}, []),
    ):
        assert [entry.run_id for entry in agister.list_runs(**query)] == expected, query
    for name, value in {"agnet": "a", "limit": 0, "agent": 3, "status": "done"}.items():
        with pytest.raises(agister.AgisterError) as refused:
            agister.list_runs(**{name: value})
        assert refused.value.field == name


def test_run_returns_the_record_that_the_command_line_shows_and_prints_nothing(box, capfd):
    box.one_call("cat", input=BRIEF)
    box.files({"task.md": "Say héllo."})
    record = agister.run("w", {"brief": Path("task.md")}, timeout="1m", max_cost_usd=2)
    assert isinstance(record, agister.Record)
    assert "Say héllo." in record.result.output
    assert (record.status, record.request.timeout) == ("completed", 60)
    assert capfd.readouterr() == ("", "")
    assert box.cli("runs", "show", "last").json["events"]["head"] == record.events.head
    exported = shutil.copytree(box.home / "runs" / record.run_id, box.notes / "copy")
    for name in ("last", record.run_id[-6:], exported, str(exported)):
        assert agister.open_record(name) == record


def test_options_mean_what_the_flags_mean(box, monkeypatch):
    box.one_call("exit 1", input=BRIEF)
    box.agent("b", "echo other")
    home = box.home.rename(box.root / "moved")
    monkeypatch.chdir(box.notes)
    options = {"text": {"brief": "x"}, "home": home, "dir": "../repo"}
    failed = agister.run("w", **options)
    assert (failed.status, failed.result.error.kind) == ("failed", "provider")
    assert failed.in_place.path == str(box.repo)
    rejected = agister.run("w", agent={"n": "b"}, fail_if="'other' in output", **options)
    assert rejected.result.error.kind == "rejected"
    assert agister.run("w", home=home).status == "refused"
    assert agister.open_record(failed.run_id, home=home) == failed


@pytest.mark.parametrize(
    ("call", "said"),
    [
        (lambda: agister.run("nope"), "no workflow 'nope'"),
        (lambda: agister.run("w", {"a": object()}), "JSON value"),
        (lambda: agister.run("w", {"a": "x"}, text={"a": "x"}), "give it once"),
        (lambda: agister.run("w", timeout="soon"), "timeout"),
        (lambda: agister.run("w", max_cost_usd=float("nan")), "above zero"),
        (lambda: agister.run("w", wait="yes"), "wait"),
        (lambda: agister.run("w", dir="nowhere"), "not a directory"),
        (lambda: agister.check(dir="nowhere"), "not a directory"),
        (lambda: agister.open_record("last"), "no run"),
        (lambda: agister.open_record(Path()), "not a run's folder"),
    ],
)
def test_a_usage_error_raises_and_records_no_run(box, call, said):
    box.one_call()
    with pytest.raises(agister.AgisterError, match=said) as raised:
        call()
    assert raised.value.exit_code == 64
    assert not list(box.home.glob("runs/2*"))


def test_runs_go_on_together_in_one_event_loop(box):
    meet = (
        'touch "$NOTES/$AGISTER_RUN_ID"; until [ $(ls "$NOTES" | wc -l) = 2 ]; do sleep 0.01; done'
    )
    box.one_call(f"{meet}; echo met")

    async def both():
        with pytest.raises(agister.AgisterError, match="run_async"):
            agister.run("w")
        return await asyncio.gather(agister.run_async("w"), agister.run_async("w"))

    assert [record.result.output.strip() for record in asyncio.run(both())] == ["met", "met"]


def test_cancelling_ends_the_agent_records_the_run_and_frees_the_worktree(box):
    script = 'echo kept > work; sleep 600 & echo $! > "$NOTES/pid"; wait'
    box.one_call(script, workspace={"access": "read-write"})

    async def cancel():
        task = asyncio.create_task(agister.run_async("w"))
        pid = int(await asyncio.to_thread(box.note, "pid"))
        task.cancel()
        await asyncio.sleep(0)
        task.cancel()  # a second one must not cut the cleaning up short
        with pytest.raises(asyncio.CancelledError):
            await task
        assert not is_alive(pid)
        assert agister.open_record("last").result.error.kind == "cancelled"

    asyncio.run(cancel())
    assert (box.repo / "work").read_text() == "kept\n"
    box.agent("a", "echo again")
    assert agister.run("w").status == "completed"


def test_check_reports_problems_without_raising(box):
    box.one_call()
    assert agister.check().ok
    box.files({".agister/agents/a.yaml": "modle: x\n"})
    report = agister.check()
    assert isinstance(report, agister.Report)
    (problem,) = report.problems
    assert (report.ok, problem.line, problem.field) == (False, 1, "modle")
    assert "workflow:w" in problem.refuses
    assert agister.check(dir=box.notes, home=box.home).ok


def test_only_the_names_in_all_are_offered_and_they_load_on_first_use(box):
    assert sorted(agister.__all__) == dir(agister)
    assert all(getattr(agister, name) for name in agister.__all__)
    assert not hasattr(agister, "Runner")
    script = "import sys, agister.cli.main; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"agister.api", "asyncio", "msgspec", "yaml", "rich", "psutil"} & {*loaded}


def test_a_caller_type_checks_and_its_mistakes_do_not(tmp_path):
    caller = """
        from pathlib import Path
        from typing import assert_type

        import agister

        record = agister.run("w", {"brief": Path("a")}, timeout="5m", dir=Path(), agent="a")
        assert_type(record.result.cost.usd, float | None)
        assert_type(agister.open_record(Path()), agister.Record)
        assert_type(agister.check().problems[0].line, int | None)
        assert_type(agister.AgisterError().exit_code, int)

        async def later() -> agister.Record:
            return await agister.run_async("w", wait=True)

        agister.run("w", wiat=True)  # type: ignore[call-arg]
        agister.run("w", wait="yes")  # type: ignore[arg-type]
        agister.Runner  # type: ignore[attr-defined]
    """
    write(tmp_path, {"caller.py": caller})
    cache = Path(__file__).parents[2] / ".mypy_cache/caller"  # a cold start takes many seconds
    command = [sys.executable, "-m", "mypy", "--strict", "--cache-dir", cache, "caller.py"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
