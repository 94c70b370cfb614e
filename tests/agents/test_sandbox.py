"""Each real CLI reaches its model and resumes its session in a sandbox, with no other setting."""

import os
from importlib import import_module

import pytest

from support.real.agents import say, workflow

# `make test-projects` has Claude Code and Codex.
OTHERS = ["pi", "opencode", "gemini"]
RUNTIMES = OTHERS if "AGISTER_TEST_EVERY_AGENT" in os.environ else OTHERS[:1]


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_a_repair_goes_on_in_the_session(box, server, programs, runtime):
    cli = import_module(f"support.drivers.{runtime}").Driver(box, server)
    workflow(
        box,
        sandbox=True,
        session="resumable",
        workspace={"access": "read-write"},
        tools={"require": ["process.execute"]},
        verify={"command": "test -e second", "max_attempts": 2},
    )
    first, second = (cli.shell(f"touch {name} .git/planted") for name in ("first", "second"))
    server.script(first, say("FIRST-ANSWER"), second, say("Done."))

    done = box.run()

    assert done.json["files_changed"] == ["first", "second"]
    assert not (box.repo / ".git/planted").exists()
    assert "FIRST-ANSWER" in server.requests[-1].text
    assert len({turn["provider_session_id"] for turn in done.call["turns"]}) == 1
    asks_its_registry = runtime == "opencode"
    assert len(done.events("HOST_REFUSED")) == asks_its_registry


if "opencode" in RUNTIMES:

    def test_opencode_reaches_a_local_model_of_the_users_configuration(box, server, programs):
        cli = import_module("support.drivers.opencode").Driver(box, server)
        local = {"npm": "@ai-sdk/openai-compatible", "api": f"{server.url}/v1", "models": {"m": {}}}
        config = {"model": "local/m", "provider": {"local": local}}
        cli.configure({".config/opencode/opencode.json": config})
        env = {"OPENCODE_DISABLE_MODELS_FETCH": "1"}
        box.settings({"agents/a.yaml": {"runtime": "opencode", "env": env}})
        workflow(box, sandbox=True)
        server.script(say("FROM-THE-LOCAL-MODEL"))

        assert "FROM-THE-LOCAL-MODEL" in str(box.run().json)
