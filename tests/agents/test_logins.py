"""A user's normal login works, and a provider's refusal gets its own class."""

import json
import re

import pytest

from agister.runtimes.config import codex as codex_config
from support.box import write
from support.real.agents import say


def test_claude_signs_in_with_its_credentials_file(claude, server):
    claude.log_out()
    token = {"accessToken": "dummy-token", "refreshToken": "dummy", "expiresAt": 2**42}
    token |= {"scopes": ["user:inference"], "subscriptionType": "pro"}
    write(claude.user, {".claude/.credentials.json": {"claudeAiOauth": token}})
    server.script(say("In."))
    assert claude.ask().output == "In."
    assert server.requests[0].headers["authorization"] == "Bearer dummy-token"


@pytest.mark.parametrize("way", ["apiKeyHelper", "env"])
def test_claude_signs_in_through_its_settings(claude, server, way):
    claude.log_out()
    settings = {"model": "claude-haiku-4-5", "env": {"ANTHROPIC_CUSTOM_HEADERS": "X-Team: blue"}}
    if way == "env":
        settings["env"]["ANTHROPIC_API_KEY"] = "dummy-from-settings"
    else:
        settings["apiKeyHelper"] = "echo dummy-from-settings"
    write(claude.user, {".claude/settings.json": settings})
    server.script(say("In."))

    done = claude.ask()

    headers, body = server.requests[0]
    assert (headers["x-api-key"], headers["x-team"]) == ("dummy-from-settings", "blue")
    assert body["model"] == "claude-haiku-4-5"
    assert "dummy-from-settings" not in json.dumps(done.events())


def test_codex_signs_in_with_its_auth_file(codex, server):
    codex.log_out()
    write(codex.user, {".codex/auth.json": {"OPENAI_API_KEY": "dummy-token"}})
    server.script(say("In."))
    assert codex.ask().output == "In."
    assert server.requests[0].headers["authorization"] == "Bearer dummy-token"


def test_codex_uses_a_custom_provider_whose_secrets_stay_out_of_argv(codex, server):
    provider = 'experimental_bearer_token = "dummy-bearer"\nhttp_headers = {X-Team = "dummy-team"}'
    codex.configure('model = "gpt-5.5"\nmodel_reasoning_effort = "high"', provider)
    server.script(say("In."))

    done = codex.ask()

    headers, body = server.requests[0]
    assert (headers["authorization"], headers["x-team"]) == ("Bearer dummy-bearer", "dummy-team")
    assert (body["model"], body["reasoning"]["effort"]) == ("gpt-5.5", "high")
    assert "dummy-" not in json.dumps(done.events())
    argv = " ".join(done.call["turns"][0]["argv"])
    assert all(key in argv for key in ('"env_key"=', '"X-Team"="AGISTER_CODEX_SECRET_2"'))
    assert "experimental_bearer_token" not in argv


def test_codex_accepts_every_setting_that_is_carried_over(codex, box, server):
    catalog = box.notes / "models.json"
    catalog.write_text(codex.program("debug", "models", "--bundled"))
    codex.configure(f"""
        model = "gpt-5.5"
        model_reasoning_effort = "low"
        service_tier = "flex"
        model_context_window = 100000
        model_catalog_json = "../../notes/models.json"
        openai_base_url = "{server.url}/v1"
        cli_auth_credentials_store = "file"
        forced_login_method = "api"
        forced_chatgpt_workspace_id = "dummy"
        [shell_environment_policy]
        inherit = "all"
        exclude = ["HIDDEN_*"]
        include_only = ["PATH", "*_COLOUR"]
        ignore_default_excludes = false
    """)
    server.script(codex.classic_shell("env"), say("Seen."))
    colours = {"HIDDEN_COLOUR": "mauve", "SHOWN_COLOUR": "teal", "OTHER": "ochre"}

    done = codex.ask(env=colours)

    passed = {word.partition("=")[0] for word in done.call["turns"][0]["argv"]}
    assert passed >= set(codex_config.CARRIED)
    assert re.findall("=(mauve|teal|ochre)", server.requests[1].text) == ["teal"]


def test_a_cli_that_is_not_logged_in_says_so_in_one_line(agent, server):
    agent.log_out()
    server.script({"status": 401})
    done = agent.ask(code=1)
    assert done.error["class"] == "auth"
    assert re.fullmatch(
        r"[\w ]+ is not logged in, .+; run [^.\n]+login[^.\n]+", done.error["message"]
    )


def test_a_refused_key_is_not_retried_at_length(agent, server):
    server.script({"status": 401})
    assert agent.ask(code=1).error["class"] == "auth"
    assert len(server.requests) <= 3


def test_codex_names_the_variable_that_its_provider_lacks(codex):
    done = codex.ask(code=1, env={"MOCK_API_KEY": None})
    assert done.error["class"] == "auth"
    assert "set MOCK_API_KEY" in done.error["message"]


def test_a_rate_limit_is_capacity(agent, server):
    agent.change_agent(capacity_waits=[], env={"CLAUDE_CODE_MAX_RETRIES": "1"})
    server.script({"status": 429})
    done = agent.ask(code=1)
    assert done.error["class"] == "capacity"
    assert "rate limited" in done.error["message"]
