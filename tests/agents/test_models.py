"""The model and effort that a step or a run chooses are those that reach the provider."""

import json
from importlib import import_module

import pytest

MODELS = {
    "claude": ("claude-opus-5-6", "claude-sonnet-5-6"),
    "codex": ("gpt-5.5", "gpt-6.3-astra"),
    "opencode": ("local/one", "local/two"),
    "pi": ("local/one", "local/two"),
}


def offer_local_models(name, cli, box):
    if name == "pi":
        path = cli.user / ".pi/agent/models.json"
        config = json.loads(path.read_text())
        config["providers"]["local"]["models"] += [
            {"id": model, "reasoning": True} for model in ("one", "two")
        ]
        path.write_text(json.dumps(config))
    elif name == "opencode":
        agent = json.loads((box.home / "agents/a.yaml").read_text())
        config = json.loads(agent["env"]["OPENCODE_CONFIG_CONTENT"])
        model = {"reasoning": True, "variants": {"low": {"reasoningEffort": "low"}}}
        config["provider"]["local"]["models"] |= {"one": model, "two": model}
        agent["env"]["OPENCODE_CONFIG_CONTENT"] = json.dumps(config)
        box.settings({"agents/a.yaml": agent})


def chosen(body):
    nested = body.get("output_config") or body.get("reasoning") or {}
    return body["model"], nested.get("effort") or body.get("reasoning_effort")


@pytest.mark.parametrize("name", MODELS)
def test_a_steps_choice_and_then_a_runs_reach_the_provider(name, box, server, programs):
    cli = import_module(f"support.drivers.{name}").Driver(box, server)
    offer_local_models(name, cli, box)
    own, other = MODELS[name]
    schema = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
    step = {"node": "n", "ask": "How many?", "agent": "a", "output": {"schema": schema}}
    box.settings({"workflows/w.yaml": {"steps": [step | {"model": own, "effort": "low"}]}})
    server.script(cli.structured({"n": 1}), cli.structured({"n": 2}))

    assert box.run().output == {"n": 1}
    assert box.run("--reuse", "last", "--model", f"n={other}").output == {"n": 2}
    assert box.run("--reuse", "last").output == {"n": 2}

    wanted = [(model.removeprefix("local/"), "low") for model in (own, other)]
    assert [chosen(request.body) for request in server.requests] == wanted
