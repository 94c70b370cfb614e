"""What every runtime owes, held against its real CLI."""

import os
import signal
from importlib import import_module

import pytest

from support.box import wait_for
from support.processes import working_in
from support.real.agents import say, workflow

IN_CI = ["claude", "codex", "opencode", "pi", "acp"]
RUNTIMES = IN_CI + ["aider", "vibe", "gemini", "copilot"] * (
    "AGISTER_TEST_EVERY_AGENT" in os.environ
)
WITH_SHELL = [name for name in RUNTIMES if name != "aider"]
WRITER = {"session": "resumable", "workspace": {"access": "read-write"}}


@pytest.fixture(params=RUNTIMES)
def cli(request, box, server, programs):
    return import_module(f"support.drivers.{request.param}").Driver(box, server)


def git_state(box):
    return [(box.repo / ".git" / name).read_bytes() for name in ("HEAD", "config")] + [
        box.git("ls-files", "-s"),
        box.git("rev-parse", "HEAD"),
    ]


def files_in(box):
    return sorted(path.name for path in box.repo.iterdir() if path.name != ".git")


def test_it_writes_resumes_is_charged_once_and_leaves_nothing_of_its_own(cli, box, server):
    box.commit({"AGENTS.md": "HOUSE-RULE\n"})
    box.settings({"skills/s/SKILL.md": "SKILL-TEXT\n"})
    verify = {"command": "grep right hello.txt || (echo NOT-YET; false)", "max_attempts": 2}
    workflow(box, verify=verify, skills=["s"], **WRITER)
    server.script(*cli.writing("hello.txt", "wrong", "FIRST-ANSWER"))
    server.script(*cli.writing("hello.txt", "right", "SECOND-ANSWER"))
    before = git_state(box)

    done = box.run()

    assert "SECOND-ANSWER" in done.output
    assert "FIRST-ANSWER" not in done.output
    assert (box.repo / "hello.txt").read_text() == "right\n"
    assert [attempt["run"]["passed"] for attempt in done.call["attempts"]] == [False, True]
    assert all(word in server.requests[0].text for word in ("HOUSE-RULE", "SKILL-TEXT"))
    assert all(word in server.requests[-1].text for word in ("FIRST-ANSWER", "NOT-YET"))
    assert done.json["cost"]["tokens"] == cli.tokens()
    touched = [touch["path"].rpartition("/")[2] for touch in done.call["trail"]["touched"]]
    assert touched == ["hello.txt"] * cli.reports_trail
    assert files_in(box) == ["AGENTS.md", "README.md", "hello.txt"]
    assert git_state(box) == before


def test_a_reader_cannot_write(cli, box, server):
    workflow(box)
    if cli.has_shell:
        server.script(cli.shell("echo x >> README.md"))
    server.script(*cli.writing("planted.txt", "x", "Tried."))

    done = box.run(code=None)

    assert server.answered
    assert done.call["plan"]["role"] == "reader"
    assert done.code == 0 or "denied" in done.error["message"]
    assert box.git("status", "--porcelain", "--ignored") == ""


def test_json_is_checked_and_repaired(cli, box, server):
    schema = {"type": "object", "required": ["n"], "properties": {"n": {"type": "integer"}}}
    box.settings({"schemas/s.json": schema})
    workflow(box, output={"schema": "s"})
    server.script(say("Three, I think."), cli.structured({"n": 3}))

    assert box.run().output == {"n": 3}


@pytest.mark.parametrize(("status", "kind"), [(401, "auth"), (429, "capacity")])
def test_a_providers_refusal_has_its_own_class(cli, box, server, status, kind):
    workflow(box, timeout="60s")
    server.script({"status": status})

    assert box.run(code=1).error["class"] == kind


@pytest.mark.parametrize("cli", WITH_SHELL, indirect=True)
def test_a_cancel_during_a_shell_command_leaves_no_process(cli, box, server):
    workflow(box, tools={"require": ["process.execute"]}, **WRITER)
    server.script(cli.shell("setsid tail -f README.md & tail -f README.md"))
    running = box.start("run", "w", "--json")
    wait_for(lambda: working_in(box.repo).count("tail") == 2)

    running.process.send_signal(signal.SIGINT)

    assert running.finish(2).error["class"] == "cancelled"
    assert working_in(box.repo) == []
    assert files_in(box) == ["README.md"]
