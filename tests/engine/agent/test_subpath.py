"""Agents start in `agent_subpath`, which must stay a folder of the same checkout."""

import asyncio

import pytest

from agister.common.errors import RunError
from agister.engine.agent.repository_instructions import instruction_files
from agister.engine.agent.subpath import agent_directory
from agister.engine.runner import Runner
from agister.engine.workspace.workspace import Workspace
from agister.record.request import Request
from agister.runtimes.adapters import codex


@pytest.fixture
def run(box, monkeypatch):
    for name, value in box.env.items():
        monkeypatch.setenv(name, value)
    box.commit({"app/AGENTS.md": "Inner rule", "AGENTS.md": "Outer rule", "lib/f": ""})

    def run(subpath, **fields):
        request = Request(workflow="w", cwd=str(box.repo), agent_subpath=subpath, **fields)
        return asyncio.run(Runner(request, box.home).run())

    return run


def test_the_agent_starts_there_and_another_folder_is_not_reused(box, run):
    box.commit({"agent.sh": 'pwd -P >> "$NOTES/where"; echo done'})
    box.one_call()
    box.settings({"agents/a.yaml": {"runtime": "command", "command": ["sh", "agent.sh"]}})
    first = run("app")
    assert first.status == "completed"
    assert run(None, reuse=first.run_id).calls[0].reused_from
    run(".", reuse=run("lib").run_id)
    assert box.note("where").split() == [str(box.repo / name) for name in ("app", "lib", ".")]


def test_instruction_files_are_taken_from_the_root_down(box, run):
    found = instruction_files(Workspace(box.repo, None), codex.CAPABILITIES, "app")
    assert [value.text for value in found] == ["Outer rule", "Inner rule"]


def test_a_result_is_refused_once_the_folder_is_another_repository(box, run):
    box.one_call("git init -q .; echo done")
    error = run("app").result.error
    assert (error.kind, "nested repository" in error.message) == ("worktree", True)


def test_only_a_folder_of_the_same_checkout_will_do(box):
    head = box.commit({"app/f": ""})
    (box.repo / "out").symlink_to(box.notes)
    (box.repo / "module").mkdir()
    box.git("update-index", "--add", "--cacheinfo", f"160000,{head},module")
    faults = {
        str(box.repo / "app"): "absolute",
        "app/..": "has `..`",
        "app/f": "not a directory",
        "out": "leads out",
        ".git/refs": "inside .git",
        "module": "in a submodule",
    }
    for subpath, words in faults.items():
        with pytest.raises(RunError, match=words):
            agent_directory(box.repo, subpath)
