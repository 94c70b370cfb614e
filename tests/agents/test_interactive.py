"""`runs open` and `chat` on a real terminal, with each CLI's own terminal program."""

import json
import os
import shutil
from importlib import import_module

import pytest

from support.box import write
from support.delivery.goals import set_up_goals
from support.interactive import at_terminal
from support.processes import working_in
from support.real.agents import say, workflow

# OpenCode takes long to draw its first screen.
RUNTIMES = ["claude", "codex", "pi"] + ["opencode"] * ("AGISTER_TEST_EVERY_AGENT" in os.environ)
WRITER = {"session": "resumable", "workspace": {"access": "read-write"}}
# What each program shows once it takes a message, and how it is left.
READY = {"claude": "❯", "codex": "›", "opencode": "ctrl+p", "pi": "priced"}  # noqa: RUF001
PLANNING = {"claude": "plan mode", "codex": "GPT-", "opencode": "Plan", "pi": "priced"}
TRUST = {"claude": ("I trust this folder", b"\x1b[B\r"), "codex": ("Folder access", b"\r")}
LEAVE = {"claude": "/exit", "codex": "/quit", "opencode": "/exit", "pi": "/quit"}


@pytest.fixture(params=RUNTIMES)
def cli(request, box, server, programs):
    """A CLI whose user has been through its first start, and lets it edit this repository."""
    driver = import_module(f"support.drivers.{request.param}").Driver(box, server)
    driver.name = request.param
    if driver.name == "claude":
        state = {
            "hasCompletedOnboarding": True,
            "customApiKeyResponses": {"approved": ["dummy-key"]},
            "projects": {str(box.repo): {"hasTrustDialogAccepted": True}},
        }
        settings = {"permissions": {"defaultMode": "acceptEdits", "disableAutoMode": "disable"}}
        write(driver.user, {".claude.json": state, ".claude/settings.json": settings})
    if driver.name == "codex":
        config = driver.user / ".codex/config.toml"
        trusted = f'[projects.{json.dumps(str(box.repo))}]\ntrust_level = "trusted"'
        config.write_text(f'sandbox_mode = "workspace-write"\n{config.read_text()}\n{trusted}\n')
    return driver


def leave(person, cli):
    person.says(LEAVE[cli.name])
    return person.done()


def asked_with(server, *words):
    return [r for r in server.requests if all(word in r.text for word in words)]


def test_a_person_goes_on_in_a_calls_session_and_a_resume_goes_on_after_them(cli, box, server):
    workflow(box, verify={"command": "grep right hello.txt && test -e by-hand.txt"}, **WRITER)
    server.script(*cli.writing("hello.txt", "right", "FIRST-ANSWER"))
    failed = box.run(code=1)
    session = failed.call["provider_session_id"]
    # By the earlier answer, which a CLI's request for a title does not have.
    server.script(*cli.writing("by-hand.txt", "mine", "SECOND-ANSWER"), when="FIRST-ANSWER")

    with at_terminal(box, "runs", "open", "last") as person:
        person.sees("FIRST-ANSWER")
        person.sees(READY[cli.name])
        person.says("PERSONS-WORDS")
        person.sees("SECOND-ANSWER")
        opened = leave(person, cli)

    assert asked_with(server, "Do the work.", "FIRST-ANSWER", "PERSONS-WORDS")
    assert opened.json["files_changed"] == ["by-hand.txt"]
    assert opened.json["cost"]["usd"] is None
    assert opened.record["links"] == {"opened_from": {"run": failed.id}}
    assert "+mine" in box.cli("runs", "patch", opened.id).out
    assert not working_in(box.repo)

    server.script(say("THIRD-ANSWER"), when="Your work on it was cut short")
    resumed = box.cli("runs", "resume", "last", "--json")

    assert "THIRD-ANSWER" in resumed.output
    assert resumed.call["provider_session_id"] == session
    assert resumed.call["opened_by"] == opened.id
    assert asked_with(server, "FIRST-ANSWER", "PERSONS-WORDS", "SECOND-ANSWER", "was cut short")
    assert resumed.json["files_changed"] == ["by-hand.txt", "hello.txt"]


def test_a_chat_in_plan_mode_is_told_of_its_goal(cli, box, server):
    set_up_goals(box)
    box.cli("goals", "add", "PAINT-THE-SHED")
    server.script(*[say("CHAT-ANSWER")] * 3)  # a CLI may ask for a title too

    with at_terminal(box, "chat", "--agent", "a", "--goal", "last", "--plan") as person:
        if cli.name in TRUST:
            question, keys = TRUST[cli.name]
            person.sees(question)
            person.answers(keys, until=PLANNING[cli.name])
        person.sees(PLANNING[cli.name])
        person.says("PERSONS-WORDS")
        person.waits(lambda: asked_with(server, "PAINT-THE-SHED", "PERSONS-WORDS"))
        person.sees("CHAT-ANSWER")
        chat = leave(person, cli)

    if cli.name in ("claude", "pi"):
        assert list(cli.user.rglob(f"*{chat.call['provider_session_id']}.jsonl"))


@pytest.mark.parametrize("cli", ["claude", "codex"], indirect=True)
def test_a_sandboxed_call_is_opened_only_when_that_is_meant(cli, box, server):
    (box.bin / "bwrap").symlink_to(shutil.which("bwrap"))
    workflow(box)
    server.script(say("FIRST-ANSWER"))
    box.run("--sandbox")

    assert "pass --no-sandbox" in box.cli("runs", "open", "last", code=3).err
    with at_terminal(box, "runs", "open", "last", "--no-sandbox") as person:
        person.sees("FIRST-ANSWER")
