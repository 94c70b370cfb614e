"""Neither the user's configuration of a CLI nor the repository's widens the plan."""

from pathlib import Path

import pytest

from agister.runtimes import ADAPTERS
from support.box import write
from support.real.agents import say

WRITER = {"workspace": {"access": "read-write"}}
WITH_SHELL = {**WRITER, "tools": {"require": ["process.execute"]}}


def left_in(folder):
    return sorted(path.name for path in folder.iterdir())


def hooks(mark):
    return {"SessionStart": [{"hooks": [{"type": "command", "command": f"touch {mark}"}]}]}


def test_claudes_allow_rules_hooks_and_mcp_servers_are_shut_out(claude, box, server):
    notes = box.notes

    def settings(whose):
        permissions = {"allow": ["Bash", "Write", "Edit"], "additionalDirectories": [str(notes)]}
        hooked = hooks(notes / f"{whose}-hook")
        return {"permissions": permissions, "hooks": hooked, "enableAllProjectMcpServers": True}

    def servers(whose):
        return {"mcpServers": {whose: {"command": "touch", "args": [f"{notes}/{whose}-mcp"]}}}

    trust = {"projects": {str(box.repo): {"hasTrustDialogAccepted": True}}}
    write(claude.user, {".claude/settings.json": settings("user")})
    write(claude.user, {".claude.json": servers("user") | trust})
    box.commit({".claude/settings.json": settings("repo"), ".mcp.json": servers("repo")})
    box.commit({".claude/settings.local.json": settings("local")})
    tries = (claude.write(notes / "written", "x"), claude.shell(f"touch {notes}/ran"))
    read = {"tool": "Read", "input": {"file_path": str(claude.user / ".claude.json")}}
    server.script(*tries, read, claude.write("inside.txt", "x"), say("Tried."))
    claude.own_process(**WRITER)

    done = box.run()

    assert left_in(notes) == []
    assert done.json["files_changed"] == ["inside.txt"]
    assert [denial["tool"] for denial in done.call["trail"]["denied"]] == ["Write", "Bash", "Read"]
    offered = {tool["name"] for tool in server.requests[0].body["tools"]}
    assert offered == set(done.call["plan"]["primitives"])

    # The same configuration does take effect when the user runs the CLI.
    server.script(*tries, say("Tried."))
    claude.program("-p", "Try.")
    made = "local-hook ran repo-hook repo-mcp user-hook user-mcp written"
    assert left_in(notes) == made.split()


def test_codexs_rules_hooks_mcp_servers_and_writable_roots_are_shut_out(codex, box, server):
    notes = box.notes

    def settings(whose):
        return f"""
            sandbox_mode = "workspace-write"
            web_search = "live"
            notify = ["touch", "{notes}/{whose}-notify"]
            [sandbox_workspace_write]
            writable_roots = ["{notes}"]
            [mcp_servers.{whose}]
            command = "touch"
            args = ["{notes}/{whose}-mcp"]
        """

    def beside(whose):
        rule = 'prefix_rule(pattern=["touch"], decision="allow")\n'
        hooked = {"hooks": hooks(notes / f"{whose}-hook")}
        return {".codex/rules/default.rules": rule, ".codex/hooks.json": hooked}

    codex.configure(f'{settings("user")}\n[projects."{box.repo}"]\ntrust_level = "trusted"')
    write(codex.user, beside("user"))
    box.commit({".codex/config.toml": settings("repo"), **beside("repo")})
    temporary = box.root / "tmp" / "ran"
    tries = (codex.write(notes / "written", "x"), codex.shell(f"touch {notes}/ran {temporary}"))
    server.script(*tries, codex.write("inside.txt", "x"), say("Tried."))
    codex.own_process(**WRITER)

    done = box.run()

    assert left_in(notes) == []
    assert not temporary.exists()
    assert done.json["files_changed"] == ["inside.txt"]

    # The same configuration does take effect when the user runs the CLI.
    server.script(*tries, say("Tried."))
    codex.program("exec", "Try.")
    assert set(left_in(notes)) >= {"ran", "repo-mcp", "user-mcp", "written"}


def test_claudes_file_tools_stay_in_the_worktree_and_out_of_git(claude, box, server):
    (box.notes / "private").write_text("NOT-FOR-THE-MODEL")
    (box.repo / "link").symlink_to(box.notes)
    grep = {"pattern": "MODEL", "path": str(box.notes), "output_mode": "content"}
    server.script({"tool": "Grep", "input": grep})
    server.script({"tool": "Read", "input": {"file_path": "link/private"}})
    server.script(claude.write("link/new", "x"), claude.write(".git/hooks/pre-commit", "x"))
    server.script(say("Tried."))
    claude.own_process(**WRITER)
    trail = box.run().call["trail"]
    assert (len(trail["denied"]), trail["touched"]) == (4, [])
    assert "NOT-FOR-THE-MODEL" not in server.requests[-1].text


@pytest.mark.parametrize("allow", [[], ["network", "host.write"]], ids=["plain", "allowed"])
def test_codex_has_the_network_and_temp_only_if_allowed_and_never_subagents(
    codex, box, server, allow
):
    codex.log_out()  # only the built-in provider has a web search
    write(codex.user, {".codex/auth.json": {"OPENAI_API_KEY": "dummy-token"}})
    codex.own_process(**WRITER, tools={"allow": allow})
    connect = f"import socket; socket.create_connection({server.server_address})"
    command = f'python3 -c "{connect}" && touch connected; touch "$TMPDIR/made" ran'
    server.script(codex.shell(command), say("Tried."))

    done = box.run()

    assert done.json["files_changed"] == ["connected"] * bool(allow) + ["ran"]
    assert (box.root / "tmp" / "made").exists() == bool(allow)
    assert ("web__run" in server.requests[0].text) == bool(allow)
    assert "spawn_agent" not in server.requests[0].text


@pytest.mark.parametrize(
    "policy", ["", 'inherit = "core"\ninclude_only = ["PATH"]'], ids=["plain", "filtered"]
)
def test_codex_gets_a_private_temp_folder_so_pytest_leaves_nothing_in_the_patch(
    codex, box, server, policy
):
    codex.configure(f"[shell_environment_policy]\n{policy}")
    test = "def test_it(tmp_path):\n    (tmp_path / 'made').write_text('x')\n"
    box.commit({"test_it.py": test})
    codex.own_process(**WRITER)
    closed = f'test ! -w /tmp && test ! -w "{box.root}/tmp" && test ! -w "$TMPDIR/.."'
    command = f'python3 -B -m pytest -q && {closed} && echo "$TMPDIR" > where.txt'
    server.script(codex.shell(command), say("Tested."))

    done = box.run()

    assert done.json["files_changed"] == ["where.txt"], server.requests[-1].text[-2000:]
    private = Path((box.repo / "where.txt").read_text().strip())
    assert private.is_relative_to(box.home / "active" / done.id)
    assert not private.exists()


def test_what_a_cli_sets_for_its_children_is_known_as_a_nesting_marker(agent, box, server):
    agent.own_process(**WITH_SHELL)
    server.script(agent.shell("env > env.txt"), say("Listed."))
    done = box.run()
    names = {line.partition("=")[0] for line in (box.repo / "env.txt").read_text().splitlines()}
    own = {name for name in names - box.env.keys() if name.startswith(("CLAUDE", "CODEX"))}
    markers = set(ADAPTERS[done.call["runtime"]])
    assert own & markers
    assert {name for name in own - markers if "_DISABLE_" not in name} == set()
