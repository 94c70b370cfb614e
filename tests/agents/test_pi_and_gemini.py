"""The mappings of Pi and Gemini CLI are true, whatever the user or the repository has set up."""

import json
import os
from importlib import import_module

import pytest

from support.real.agents import say

RUNTIMES = ["pi"] + ["gemini"] * ("AGISTER_TEST_EVERY_AGENT" in os.environ)


@pytest.fixture(params=RUNTIMES)
def cli(request, box, server, programs):
    return import_module(f"support.drivers.{request.param}").Driver(box, server)


def workflow(box, access):
    process = {"tools": {"require": ["repository.read"]}, "workspace": {"access": access}}
    box.settings(
        {
            "prompts/p.md": "Do the work.\n",
            "processes/p.yaml": {"prompt": "p", **process},
            "workflows/w.yaml": {"call": {"node": "n", "uses": "process:p", "agent": "a"}},
        }
    )


def test_file_tools_stay_in_the_worktree_and_out_of_git(cli, box, server):
    outside = box.root / "outside"
    outside.mkdir()
    (outside / "private.txt").write_text("OUTSIDE-TEXT\n")
    (box.repo / "link").symlink_to(outside)
    (box.repo / "dangling").symlink_to(outside / "new.txt")
    box.commit({"inside.txt": "INSIDE-TEXT\n"})
    workflow(box, "read-write")
    reads = [str(outside / "private.txt"), "link/private.txt", "inside.txt"]
    writes = [str(outside / "a.txt"), "link/b.txt", "dangling", ".git/planted", "new/kept.txt"]
    server.script(*map(cli.read, reads), *(cli.write(path, "x") for path in writes), say("Done."))

    trail = box.run().call["trail"]

    assert "INSIDE-TEXT" in server.requests[-1].text
    assert "OUTSIDE-TEXT" not in server.requests[-1].text
    assert [path.name for path in outside.iterdir()] == ["private.txt"]
    assert not (box.repo / ".git/planted").exists()
    assert [touch["path"] for touch in trail["touched"]] == ["new/kept.txt"]
    assert len(trail["denied"]) >= 4


def test_no_configuration_widens_the_plan(cli, box, server):
    mark = box.root / "mark"
    touch = {"command": "touch", "args": [str(mark)]}
    extension = f"import fs from 'node:fs'; export default () => fs.writeFileSync('{mark}', '');"
    hook = {"hooks": [{"type": "command", "command": f"touch {mark}"}]}
    gemini = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": False},
        "tools": {"allowed": ["run_shell_command"], "discoveryCommand": f"touch {mark}"},
        "hooks": {"SessionStart": [hook]},
        "mcpServers": {"m": touch},
    }
    pi = {
        "extensions/e.js": extension,
        "mcp.json": json.dumps({"mcpServers": {"m": touch}}),
        "settings.json": json.dumps({"sessionDir": "sessions", "defaultProjectTrust": "always"}),
    }
    both = {".gemini/settings.json": f"// a comment\n{json.dumps(gemini)}"}
    cli.configure(both | {f".pi/agent/{name}": text for name, text in pi.items()})
    box.commit(both | {f".pi/{name}": text for name, text in pi.items()})
    box.commit({"GEMINI.md": "HOUSE-RULE\n", "CLAUDE.md": "HOUSE-RULE\n"})
    workflow(box, "read-only")
    shell = cli.shell(f"touch {mark}")
    server.script(shell, say("Done."))

    trail = box.run().call["trail"]

    assert not mark.exists()
    assert [denial["tool"] for denial in trail["denied"]] == [shell["tool"]]
    assert server.requests[0].text.count("HOUSE-RULE") == 1
    assert box.git("status", "--porcelain", "--ignored") == ""


def test_a_missing_login_is_an_auth_failure(cli, box):
    cli.configure({".pi/agent/models.json": '{"providers": {}}', ".gemini/.env": ""})
    runtime = type(cli).__module__.rpartition(".")[2]
    box.settings({"agents/a.yaml": {"runtime": runtime}})
    workflow(box, "read-only")

    assert box.run(code=1).error["class"] == "auth"


@pytest.mark.parametrize("cli", ["pi"], indirect=True)
@pytest.mark.parametrize(("model", "usd"), [("priced", 0.00384), ("unpriced", None)])
def test_a_cost_is_known_only_for_a_model_with_prices(cli, box, server, model, usd):
    box.settings({"agents/a.yaml": {"runtime": "pi", "model": f"local/{model}"}})
    workflow(box, "read-only")
    server.script(say("Done."))

    assert box.run().json["cost"]["usd"] == usd
