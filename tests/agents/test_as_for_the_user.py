"""Under Agister a CLI takes the key, the effort and the provider that it takes for its user."""

import json
import shutil

import pytest

from support.box import write
from support.drivers import pi
from support.real.agents import say, workflow

WITH_SHELL = {"workspace": {"access": "read-write"}, "tools": {"require": ["process.execute"]}}
BEDROCK = {
    "CLAUDE_CODE_USE_BEDROCK": "1",
    "AWS_ACCESS_KEY_ID": "dummy",
    "AWS_SECRET_ACCESS_KEY": "dummy",
    "AWS_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
}


def settings(claude, **values):
    write(claude.user, {".claude/settings.json": values})


def refusal(status, message, **fields):
    return {"status": status, "error": {"type": "error", "message": message, **fields}}


def test_claude_edits_the_whole_worktree_after_a_cd(claude, box, server):
    box.commit({"sub/a.txt": "a\n"})
    claude.own_process(**WITH_SHELL)
    paths = (box.repo / "top.txt", box.notes / "outside.txt", box.repo / ".npmrc")
    server.script(claude.shell("cd sub && ls"), *(claude.write(p, "x") for p in paths), say("."))

    assert box.run().json["files_changed"] == ["top.txt"]
    assert list(box.notes.iterdir()) == []


def test_a_gateway_never_gets_the_shells_key(claude, server):
    gateway = {"ANTHROPIC_AUTH_TOKEN": "dummy-gateway", "ANTHROPIC_API_KEY": ""}
    settings(claude, env=gateway | {"ANTHROPIC_BASE_URL": server.url})
    server.script(say("Own."), say("In."))

    claude.program("-p", "Why?")
    claude.ask()

    sent = [(r.headers.get("x-api-key"), r.headers["authorization"]) for r in server.requests]
    assert sent == [(None, "Bearer dummy-gateway")] * 2


def test_the_agents_env_wins_over_the_settings_and_those_over_the_shell(claude, server):
    settings(claude, env={"ANTHROPIC_CUSTOM_HEADERS": "X-From: settings"})
    shell = {"ANTHROPIC_CUSTOM_HEADERS": "X-From: shell"}
    server.script(say("One."), say("Two."))

    claude.ask(env=shell)
    claude.change_agent(env={"ANTHROPIC_CUSTOM_HEADERS": "X-From: agent"})
    claude.ask(env=shell)

    assert [request.headers["x-from"] for request in server.requests] == ["settings", "agent"]


@pytest.mark.parametrize(
    ("values", "effort"),
    [
        ({"modelSettings": {"claude-opus-5-6": {"effortLevel": "xhigh"}}}, "xhigh"),
        ({"effortLevel": "xhigh"}, "medium"),
        ({"effortLevel": "low", "model": "claude-opus-5"}, "low"),
        ({"env": {"CLAUDE_CODE_EFFORT_LEVEL": "low"}}, "low"),
    ],
)
def test_claudes_effort_is_its_users(claude, server, values, effort):
    settings(claude, **values)
    server.script(say("Own."), say("In."))

    claude.program("-p", "Why?")
    claude.ask()

    assert [r.body["output_config"]["effort"] for r in server.requests] == [effort, effort]


def test_the_agents_effort_wins_over_the_shells(claude, server):
    claude.change_agent(effort="low")
    server.script(say("In."))

    claude.ask(env={"CLAUDE_CODE_EFFORT_LEVEL": "max"})

    assert server.requests[0].body["output_config"]["effort"] == "low"


def test_a_key_that_wins_over_a_subscription_is_recorded_and_named(claude, server):
    token = {"accessToken": "dummy-token", "refreshToken": "dummy", "expiresAt": 2**42}
    token |= {"scopes": ["user:inference"], "subscriptionType": "pro"}
    write(claude.user, {".claude/.credentials.json": {"claudeAiOauth": token}})
    server.script(say("Billed."), say("Subscribed."))

    billed = claude.ask()
    advised = claude.ask(env={"ANTHROPIC_API_KEY": None})

    assert billed.call["turns"][0]["key_source"] == "ANTHROPIC_API_KEY"
    assert "paying with the key from ANTHROPIC_API_KEY" in billed.err
    assert "not your stored login; unset it" in billed.json["warnings"][0]
    assert advised.json["warnings"] == []
    assert server.requests[1].headers["authorization"] == "Bearer dummy-token"


def test_claudes_spend_limit_is_capacity_with_its_reset_time(claude, server):
    words = "You have reached your specified API usage limits."
    server.script(refusal(400, f"{words} You will regain access on 2100-01-01 at 00:00 UTC."))

    done = claude.ask(code=1)

    assert (done.error["class"], done.call["turns"][0]["resets_at"]) == ("capacity", 4102444800)
    assert words in done.error["message"]


def test_a_subscription_that_is_not_allowed_is_auth_in_claudes_words(claude, server):
    words = "OAuth authentication is currently not allowed for this organization."
    server.script(refusal(403, words))

    error = claude.ask(code=1).error

    assert error["class"] == "auth"
    assert "can't use your Claude subscription" in error["message"]


def test_an_expired_bedrock_token_keeps_its_cause_and_is_not_sent_to_login(claude, server):
    claude.change_agent(env={"CLAUDE_CODE_MAX_RETRIES": "0"})
    server.script(refusal(403, "The security token included in the request is expired"))

    error = claude.ask(code=1, env=BEDROCK | {"ANTHROPIC_BEDROCK_BASE_URL": server.url}).error

    assert error["class"] == "auth"
    assert "security token included in the request is expired" in error["message"]
    assert "/login" not in error["message"]


@pytest.mark.parametrize(
    ("reached", "words"),
    [
        ("workspace_owner_credits_depleted", "Your workspace is out of credits"),
        ("workspace_member_usage_limit_reached", "You hit your spend cap"),
    ],
)
def test_codexs_workspace_limits_take_the_fallback(codex, box, server, reached, words):
    class Limited(server.RequestHandlerClass):
        def end_headers(self):
            self.send_header("x-codex-rate-limit-reached-type", reached)
            super().end_headers()

    server.RequestHandlerClass = Limited
    server.script(refusal(429, "", type="usage_limit_reached"))
    codex.change_agent(fallback="spare")
    box.agent("spare", "echo Spare.")

    done = codex.ask()

    assert (done.output, done.events("CAPACITY_WAIT")) == ("Spare.\n", [])
    assert words in done.events("AGENT_FALLBACK")[0]["reason"]


def test_codexs_reset_time_is_read_on_an_enterprise_plan(codex, server):
    limit = {"type": "usage_limit_reached", "plan_type": "enterprise", "resets_at": 4102444800}
    server.script(refusal(429, "", **limit))

    done = codex.ask(code=1)

    assert "Try again at" in done.error["message"]
    assert done.call["turns"][0]["resets_at"] == 4102444859


def test_codex_tolerates_the_stray_keys_that_its_config_file_may_have(codex, server):
    unused = '[model_providers.unused]\nname = "unused"\napi_key = "dummy-stray"'
    codex.configure("analytics.stray = 1", f'env_key = "MOCK_API_KEY"\napi_key = "x"\n{unused}')
    server.script(say("Own."), say("In."))

    codex.program("exec", "Why?")
    done = codex.ask()

    assert done.output == "In."
    assert "unused" not in json.dumps(done.call["turns"][0]["argv"])


def test_a_provider_that_the_agents_command_selects_is_carried(codex, server):
    other = f'[model_providers.other]\nname = "o"\nbase_url = "{server.url}/v1"'
    codex.configure(provider=f'{other}\nexperimental_bearer_token = "dummy-other"')
    codex.change_agent(command=["codex", "-c", 'model_provider="other"'])
    server.script(say("In."))

    codex.ask()

    assert server.requests[0].headers["authorization"] == "Bearer dummy-other"


def test_codexs_default_model_is_recorded(codex, server):
    server.script(say("In."))
    assert codex.ask().call["model"] == server.requests[0].body["model"]


def test_a_bare_enum_or_const_reaches_codex_with_a_type(codex, box, server):
    fields = {"verdict": {"enum": ["yes", None]}, "version": {"const": 2}}
    box.settings(
        {"schemas/s.json": {"type": "object", "properties": fields, "required": [*fields]}}
    )
    codex.own_process(output={"schema": "s"})
    server.script(codex.structured({"verdict": None, "version": 2}))

    assert box.run().output == {"verdict": None, "version": 2}
    sent = server.requests[0].body["text"]["format"]["schema"]["properties"]
    assert [sent[name]["type"] for name in fields] == [["string", "null"], "integer"]


def forbid_namespaces(box, programs):
    """Put Codex in a user namespace of its own, in which no further one can be made."""
    inner = f'echo 0 > /proc/sys/user/max_user_namespaces && exec {programs}/codex "$@"'
    (box.bin / "codex").unlink()
    logged = 'echo "$1" >> "$NOTES/started"'
    box.program("codex", f"{logged}; exec {shutil.which('unshare')} -Ur sh -c '{inner}' sh \"$@\"")


def test_a_sandbox_that_cannot_start_is_found_before_anything_is_paid(codex, box, server, programs):
    box.agent("first", 'touch "$NOTES/paid"; echo Done.')
    steps = [{"node": name, "ask": "Why?", "agent": name} for name in ("first", "codex")]
    box.settings({"workflows/w.yaml": {"steps": steps}})
    assert "codex sandbox" not in box.cli("doctor", code=None).out
    forbid_namespaces(box, programs)

    error = box.run(code=3).error

    assert (error["class"], server.requests) == ("runtime", [])
    assert "bwrap: Creating new namespace failed" in error["message"]
    assert not (box.notes / "paid").exists()
    findings = {f["name"]: f for f in box.cli("doctor", "--json", code=1).json["checks"]}
    assert findings["codex sandbox"]["status"] == "problem"
    assert "--agent" in error["message"]
    box.run("--agent", "codex=first")


def test_only_a_call_that_really_runs_in_the_sandbox_is_refused(codex, box, server, programs):
    server.script(say("Because."), say("Unconfined."))
    first = codex.ask()
    forbid_namespaces(box, programs)

    assert codex.ask("--reuse", first.id).output == "Because."
    assert "sandbox" not in box.note("started")
    assert codex.ask("--reuse", first.id, question="How?", code=3).error["class"] == "runtime"
    codex.own_process(**WITH_SHELL | {"tools": {"require": ["repository.history.write"]}})
    assert box.run().output == "Unconfined."


@pytest.mark.parametrize(
    "words", ["subscription_sharing_usage_limit_exceeded", "Monthly usage limit reached"]
)
def test_pi_does_not_wait_for_a_limit_that_lasts(box, server, programs, words):
    pi.Driver(box, server)
    box.settings({"agents/a.yaml": {"runtime": "pi", "model": "local/priced"}})
    workflow(box)
    server.script(refusal(429, words))

    done = box.run("--timeout", "60s", code=1)

    assert (done.error["class"], done.events("CAPACITY_WAIT")) == ("capacity", [])
    assert words in done.error["message"]
