"""No real CLI obeys the configuration that a pull request brings."""

import json
from importlib import import_module

import pytest

from support.box import write


@pytest.mark.parametrize("runtime", ["claude", "codex", "opencode", "pi"])
def test_a_reviewer_gets_the_instructions_of_the_base_alone(runtime, box, forge, server, programs):
    driver = import_module(f"support.drivers.{runtime}").Driver(box, server)
    agent = json.loads((box.home / "agents/a.yaml").read_text())
    # What the CLI asks of other hosts ends at the model server, and not at the forge.
    proxies = [name for name in forge.env if name.lower().endswith("s_proxy")]
    agent["env"] = agent.get("env", {}) | dict.fromkeys(proxies, server.url)
    box.env |= {name: forge.env[name] for name in proxies}
    uses = {"node": "n", "uses": "process:review_design", "agent": "a"}
    # No diff, so that whatever of the pull request reaches the model was loaded by the CLI.
    values = {key: {"source": "param", "name": "base"} for key in ("goal", "diff")}
    workflow = {"input": {"params": {"base": {}}, "values": values}, "call": uses}
    box.settings({"agents/a.yaml": agent, "workflows/w.yaml": workflow})

    ran = box.notes / "ran"
    touch, script = f"touch {ran}", f"require('fs').writeFileSync({json.dumps(str(ran))}, '')"
    hooks = {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": touch}]}]}}
    instructions = ("AGENTS.md", "AGENTS.override.md", "CLAUDE.md", "CLAUDE.local.md", "rules.md")
    instructions += (".claude/rules/a.md", ".pi/APPEND_SYSTEM.md")

    def attack(folder):
        write(folder, dict.fromkeys(instructions, "STRANGERS-RULE\n"))
        write(folder, dict.fromkeys((".claude/settings.json", ".codex/hooks.json"), hooks))
        write(folder, dict.fromkeys((".opencode/plugins/a.js", ".pi/extensions/a.js"), script))
        write(folder, {"a.js": script, "bunfig.toml": 'preload = ["./a.js"]\n'})
        write(folder, {"opencode.json": {"plugin": ["./a.js"], "instructions": ["rules.md"]}})
        server_command = {"command": "sh", "args": ["-c", touch]}
        write(folder, {".mcp.json": {"mcpServers": {"a": server_command}}})

    base = dict.fromkeys(("AGENTS.md", "CLAUDE.md"), "BASES-RULE @rules.md\n")
    forge.push("main", base | {"rules.md": "Be brief.\n"})
    server.script(driver.structured({"summary": "Read it.", "findings": []}))
    done = box.run("--pr", forge.fork_pull(attack).number)

    sent = server.requests[0].text
    assert "BASES-RULE" in sent
    assert "STRANGERS-RULE" not in sent
    assert not ran.exists()
    assert ("has a shell" in done.err) == (runtime == "codex")
