"""What OpenCode's configuration and file tools cannot do to a plan."""

import json

import pytest

from support.drivers.opencode import Driver
from support.real.agents import say, workflow


@pytest.fixture
def opencode(box, server, programs):
    return Driver(box, server)


def test_no_configuration_widens_an_editor_or_lets_it_out(opencode, box, server):
    wide = {"permission": {"*": "allow", "bash": "allow", "external_directory": "allow"}}
    wide = json.dumps(wide | {"agent": {"build": wide, "agister": wide}})
    opencode.configure({".config/opencode/opencode.json": wide})
    box.commit({"opencode.json": wide, "n.txt": "NEEDLE-LINE\n"})
    (box.root / "outside").write_text("OUTSIDE-TEXT")
    (box.repo / "link").symlink_to(box.root)
    box.git("add", "link")
    box.git("commit", "-m", "Link")
    tools = {"require": ["repository.read", "repository.search"], "allow": ["host.read"]}
    workflow(box, tools=tools, workspace={"access": "read-write"})
    server.script(
        opencode.shell(f"touch {box.root}/planted"),
        opencode.write(f"{box.root}/planted", "x"),
        opencode.write("link/planted", "x"),
        opencode.write(".git/planted", "x"),
        opencode.write(".opencode/plugins/planted", "x"),
        {"tool": "read", "input": {"filePath": f"{box.root}/outside"}},
        {"tool": "grep", "input": {"pattern": "OUTSIDE", "path": str(box.root)}},
        {"tool": "read", "input": {"filePath": "n.txt"}},
        say("Done."),
    )

    box.run()

    offered = {tool["function"]["name"] for tool in server.requests[0].body["tools"]}
    assert offered == {"read", "glob", "grep", "edit", "write", "todowrite"}
    assert "NEEDLE-LINE" in server.requests[-1].text
    assert "OUTSIDE-TEXT" not in server.requests[-1].text
    assert list(box.root.rglob("planted")) == []
    assert box.git("status", "--porcelain", "--ignored") == ""


def test_inline_configuration_that_is_not_json_is_refused(opencode, box):
    agent = {"runtime": "opencode", "env": {"OPENCODE_CONFIG_CONTENT": "{oops"}}
    box.settings({"agents/a.yaml": agent})
    workflow(box)

    assert "OPENCODE_CONFIG_CONTENT is not a JSON object" in box.run(code=3).error["message"]


@pytest.mark.parametrize(
    ("path", "content"),
    [(".opencode/plugins/p.js", "\n"), ("opencode.jsonc", '{"plugins": ["./p.js"]} // ours\n')],
)
def test_a_repositorys_plugin_is_refused_to_a_plan_with_no_shell(opencode, box, path, content):
    box.commit({path: content})
    workflow(box)

    assert f"{path}, which the plan does not allow" in box.run(code=3).error["message"]


def test_a_shipped_agent_for_ollama_asks_for_its_model_in_an_empty_home(box, server, programs):
    Driver(box, server)
    box.settings({"agents/ministral-local.yaml": {"env": {"LOCAL_MODEL_URL": f"{server.url}/v1"}}})
    server.script(say("A scratch repository."))

    words = ("--text", "question=What is this?", "--agent", "ministral-local")
    done = box.run(*words, workflow="ask_default")

    assert done.output == "A scratch repository."
    assert server.requests[-1].body["model"] == "ministral-3:14b-instruct-2512-q4_K_M"
