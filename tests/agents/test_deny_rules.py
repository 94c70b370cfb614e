"""What a user forbids their CLI stays forbidden, or the run says that it does not."""

import asyncio
import os
from importlib import import_module

import pytest

from agister.engine.runner import Runner
from agister.record.request import Request
from support.box import write
from support.real.agents import say, workflow

WRITER = {"workspace": {"access": "read-write"}}
WITH_SHELL = {**WRITER, "tools": {"require": ["process.execute"]}}
FORBIDS = 'prefix_rule(pattern=["cat"], decision="forbidden")\n'


def rules(**kinds):
    return {"permissions": kinds}


def read(path):
    return {"tool": "Read", "input": {"file_path": str(path)}}


def secrets(*names):
    return {name: f"SECRET({name})\n" for name in names}


def seen(server, names):
    return [name for name in names if f"SECRET({name})" in server.requests[-1].text]


def left_out(done):
    return [said for said in done.json["warnings"] if "runs without" in said]


@pytest.mark.parametrize("linked", [False, True], ids=["main", "linked"])
def test_claude_reads_only_what_it_would_read_for_its_user(claude, box, server, linked):
    names = ".env sub/.env user project sub/project local sub/local asked open".split()  # noqa: SIM905
    project = rules(deny=["Read(/project)", "Read(!user)"], ask=["Read(./asked)"])
    box.commit({**secrets(*names), ".claude/settings.json": project})
    write(claude.user, {".claude/settings.json": rules(deny=["Read(./.env)", "Read(user)"])})
    write(box.repo, {".claude/settings.local.json": rules(deny=["Read(/local)"])})
    folder = box.repo
    if linked:  # its name has all that is special in a rule
        folder = box.root / "work [1] (a),b*"
        box.git("worktree", "add", "--detach", folder)
    claude.own_process()
    server.script(*(read(folder / name) for name in names), say("Read."))

    done = box.run(cwd=folder)

    assert seen(server, names) == ["sub/project", "sub/local", "open"]
    assert (len(done.call["trail"]["denied"]), left_out(done)) == (6, [])

    box.repo = folder
    server.script(*(read(folder / name) for name in names), say("Read."))
    claude.program("-p", "Read.")
    assert seen(server, names) == ["sub/project", "sub/local", "open"]


def test_the_rules_of_both_the_users_checkouts_hold_in_a_fork(claude, box, server):
    names, linked = ["main", "linked", "open"], box.root / "linked"
    box.commit({**secrets(*names), ".gitignore": "settings.local.json\n"})
    box.git("worktree", "add", "--detach", linked)
    for folder, name in ((box.repo, "main"), (linked, "linked")):
        write(folder, {".claude/settings.local.json": rules(deny=[f"Read(/{name})"])})
    claude.own_process()

    def read_each(request):
        server.requests.append(request)
        (fork,) = box.home.glob("forks/*/*/linked")
        done = request.text.count('"tool_result"')
        return read(fork / names[done]) if done < len(names) else say("Read.")

    server.reply_to = read_each
    done = box.run("--worktree", cwd=linked)

    assert (seen(server, names), len(done.call["trail"]["denied"])) == (["open"], 2)


@pytest.mark.parametrize(
    "bad",
    [
        {"model": 5},
        {"effortLevel": "utmost"},
        {"forceLoginMethod": "carrier pigeon"},
        {"modelOverrides": {"opus": 5}},
        {"modelSettings": {"opus": 5, "sonnet": {"effortLevel": 5}}},
    ],
    ids=lambda bad: next(iter(bad)),
)
def test_claudes_rules_hold_for_the_shell_and_edits_beside_a_bad_setting(claude, box, server, bad):
    user = rules(deny=["Bash(touch *)", "Read(/notes)"]) | bad
    write(claude.user, {".claude/settings.json": user, ".claude/notes": "SECRET(notes)"})
    box.commit({".claude/settings.json": rules(deny=["Edit(/frozen/**)"])})
    claude.own_process(**WITH_SHELL)
    server.script(claude.shell("touch made"), claude.shell(f"cat {claude.user}/.claude/notes"))
    server.script(claude.write("frozen/a", "x"), claude.write("sub/frozen/a", "x"), say("Tried."))

    assert box.run().json["files_changed"] == ["sub/frozen/a"]
    assert seen(server, ["notes"]) == []


def test_the_roots_rules_hold_for_an_agent_that_starts_in_a_subfolder(
    claude, box, server, monkeypatch
):
    names = ["app/private/a", "app/b.key", "app/open"]
    project = rules(deny=["Read(./app/private/**)", "Read(*.key)"])
    box.commit({**secrets(*names), ".claude/settings.json": project})
    claude.own_process()
    server.script(*(read(box.repo / name) for name in names), say("Read."))

    for name in list(os.environ):
        monkeypatch.delenv(name)
    for name, value in box.env.items():
        monkeypatch.setenv(name, value)
    request = Request(workflow="w", cwd=str(box.repo), agent_subpath="app")  # as a goal asks
    asyncio.run(Runner(request, box.home).run())

    assert seen(server, names) == ["app/open"]


def test_a_guard_that_is_left_out_is_named_once_and_doctor_names_the_rest(claude, box, server):
    hooks = {"PreToolUse": [{"hooks": [{"type": "command", "command": "false"}]}]}
    user = rules(allow=["Bash"]) | {"hooks": hooks, "env": {"EDITOR": "vi"}}
    write(claude.user, {".claude/settings.json": user})
    box.commit({".claude/settings.json": {"env": {"ANTHROPIC_BASE_URL": f"{server.url}/other"}}})
    write(box.repo, {".claude/settings.local.json": '{"permissions": {"deny": [],}}'})
    steps = [{"node": node, "ask": "Why?", "agent": "claude"} for node in "ab"]
    box.settings({"workflows/w.yaml": {"steps": steps}})
    server.script(say("One."), say("Two."))

    hook, gateway, broken = left_out(box.run())

    assert hook.endswith("user/.claude/settings.json: hooks.PreToolUse")
    assert gateway.endswith("repo/.claude/settings.json: env.ANTHROPIC_BASE_URL")
    assert "settings.local.json: everything, since it cannot be read" in broken
    assert "hooks, permissions.allow, env.EDITOR" in box.cli("doctor", code=None).out


@pytest.mark.parametrize("allow", [[], ["network", "host.write"]], ids=["plain", "allowed"])
def test_codexs_forbidden_commands_hold_and_its_allow_rules_widen_nothing(
    codex, box, server, allow
):
    more = 'prefix_rule(pattern=["tail"], decision="prompt")\nprefix_rule(pattern=["touch"])\n'
    write(codex.user, {".codex/rules/default.rules": FORBIDS + more})
    box.commit(secrets("cat", "tail", "head"))
    codex.own_process(**WRITER, tools={"allow": allow})
    outside = codex.user / "made"
    connect = f"import socket; socket.create_connection({server.server_address})"
    server.script(*(codex.shell(f"{name} {name}") for name in ("cat", "tail", "head")))
    server.script(codex.shell(f"touch {outside} .git/made inside {box.root}/tmp/made"))
    server.script(codex.shell(f'python3 -c "{connect}" && echo > connected'))
    server.script(codex.shell('echo > "$TMPDIR/x" && echo > temp'), say("Tried."))

    done = box.run()

    assert seen(server, ["cat", "tail", "head"]) == ["head"]
    assert done.json["files_changed"] == ["connected"] * bool(allow) + ["inside", "temp"]
    assert (box.root / "tmp/made").exists() == bool(allow)
    assert not (box.repo / ".git/made").exists()
    assert allow or not outside.exists()  # host.write opens /tmp, where this test may be


def test_the_paths_that_a_codex_profile_denies_stay_denied_on_resume(codex, box, server):
    codex.configure("""
        default_permissions = "mine"
        [permissions.mine]
        extends = ":workspace"
        filesystem.":workspace_roots" = {".env" = "deny", "*.key" = "deny"}
    """)
    names = [".env", "a.key", "open"]
    box.commit({**secrets(*names), ".codex/rules/team.rules": FORBIDS})
    box.settings({"schemas/s.json": {"type": "integer"}})
    codex.own_process(output={"schema": "s"})
    look = codex.shell(f"head {' '.join(names)}; touch made")
    server.script(look, say("No JSON."), look, say("1"))

    done = box.run()

    assert [turn["resumed"] for turn in done.call["turns"]] == [False, True]
    assert (seen(server, names), done.json["files_changed"]) == (["open"], [])
    (warning,) = left_out(done)
    assert warning.endswith("team.rules: its rules")


def driver(name, box, server):
    return import_module(f"support.drivers.{name}").Driver(box, server)


def test_opencodes_denials_hold_with_their_exceptions(box, server, programs):
    cli = driver("opencode", box, server)
    user = """{ // mine
      "permission": {"edit": "ask", "read": {"*.key": "deny", "public.key": "allow"},
                     "bash": {"*": "ask", "touch *": "deny", "touch fine": "allow",}}}"""
    cli.configure({".config/opencode/opencode.jsonc": user})
    names = [".env", "a.key", "public.key", "team", "open"]
    project = {"permission": {"read": {"*": "allow", "*.key": "allow", "team": "ask"}}}
    box.commit({**secrets(*names), "opencode.json": project})
    workflow(
        box,
        **WRITER,
        tools={"require": ["process.execute"], "allow": ["repository.read", "host.read"]},
    )
    server.script(*({"tool": "read", "input": {"filePath": name}} for name in names))
    server.script(cli.shell("touch made"), cli.shell("touch fine"), cli.write("new", "x"), say("."))

    assert box.run().json["files_changed"] == ["fine", "new"]
    assert seen(server, names) == ["public.key", "open"]


def test_pi_has_no_deny_rules_so_its_extensions_are_named(box, server, programs):
    driver("pi", box, server).configure({".pi/agent/extensions/guard.ts": "\n"})
    workflow(box)
    server.script(say("Done."))

    (warning,) = left_out(box.run())

    assert warning.endswith("extensions: guard.ts")


if "AGISTER_TEST_EVERY_AGENT" in os.environ:

    def test_geminis_policies_and_excluded_tools_hold(box, server, programs):
        cli = driver("gemini", box, server)
        policy = """
            [[rule]]
            toolName = "run_shell_command"
            commandPrefix = "touch"
            decision = "deny"
            priority = 100
            [[rule]]
            toolName = "run_shell_command"
            commandPrefix = "touch fine"
            decision = "allow"
            priority = 200
        """
        cli.configure({".gemini/policies/mine.toml": policy})
        box.commit({".gemini/settings.json": {"tools": {"exclude": ["run_shell_command(cp)"]}}})
        workflow(box, **WITH_SHELL)
        commands = ("touch made", "touch fine", "cp README.md copy", "echo x > other")
        server.script(*map(cli.shell, commands), say("Tried."))

        assert box.run().json["files_changed"] == ["fine", "other"]

    def test_vibes_disabled_tools_hold_and_its_denylists_are_named(box, server, programs):
        cli = driver("vibe", box, server)
        config = '[tools.bash]\npermission = "never"\n[tools.read_file]\ndenylist = ["*.key"]\n'
        box.commit({".vibe/config.toml": config})
        workflow(box, **WITH_SHELL)
        server.script(cli.shell("touch made"), cli.write("new", "x"), say("Tried."))

        done = box.run()

        assert done.json["files_changed"] == ["new"]
        assert left_out(done)[0].endswith("tools.read_file.denylist")
