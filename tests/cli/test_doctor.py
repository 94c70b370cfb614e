import shutil


def findings(done):
    return {checks["name"]: checks for checks in done.json["checks"]}


def test_a_bare_machine_gets_a_fix_for_each_lack(box):
    bare = {"PATH": str(box.bin), "AGISTER_SANDBOX_TOOL": str(box.bin / "bwrap")}
    done = box.cli("doctor", "--json", env=bare, code=1)
    checks = findings(done)
    assert done.json["ok"] is False
    assert checks["git"]["status"] == checks["agents"]["status"] == "problem"
    assert (checks["home"]["status"], checks["settings"]["status"]) == ("ok", "ok")  # with no init
    assert "@anthropic-ai/claude-code" in checks["claude"]["fix"]
    assert "@openai/codex" in checks["codex"]["fix"]
    assert "install bubblewrap" in checks["sandbox"]["fix"]
    assert [name for name, finding in checks.items() if not finding["fix"]] == ["home", "settings"]
    assert not box.home.exists()


def test_versions_are_held_against_the_verified_ones(box):
    box.one_call()
    box.settings({"runtimes/claude-code.yaml": "description: Mine\n"})
    box.files({".agister/verifies/repo.yaml": "command: ls\n"})
    box.program("claude", "echo '2.1.7 (Claude Code)'")
    box.program("codex", "echo codex-cli 9.0.1")
    done = box.cli("doctor", "--json", "--dir", box.repo, cwd=box.root)
    checks = findings(done)
    assert [name for name, finding in checks.items() if finding["status"] != "ok"] == ["codex"]
    assert checks["claude"]["detail"] == f"2.1.7 (verified) at {box.bin / 'claude'}"
    assert "9.0.1 is unverified" in checks["codex"]["detail"]
    assert "@openai/codex@0." in checks["codex"]["fix"]


def test_an_old_git_broken_settings_and_a_mute_cli_are_each_named(box):
    box.settings({"agents/a.yaml": "["})
    real = shutil.which("git")
    box.program("git", f'case "$*" in *version) echo git version 2.9.5;; *) {real} "$@";; esac')
    box.program("claude", "exit 1")
    out = box.cli("doctor", code=1).out
    for message in ("upgrade to git", "agister check", "init --repo", "gave no version"):
        assert message in out


def test_each_program_is_named_once_and_the_login_is_said_to_be_unchecked(box):
    box.program("claude", "echo 2.1.7")
    box.agent("one", "echo 1")
    box.agent("two", "echo 2")
    for name, command in {"a": [str(box.bin / "claude")], "b": ["claude", "--debug"]}.items():
        box.settings({f"agents/{name}.yaml": {"runtime": "claude-code", "command": command}})
    box.settings({"agents/c.yaml": {"runtime": "codex", "command": ["codex", "--oss"]}})
    lines = box.cli("doctor").out.splitlines()
    named = [line.split()[1] for line in lines if line.startswith(("ok", "warning"))]
    assert [named.count(name) for name in ("claude", "codex", "sh")] == [1, 1, 1]
    assert "not checked: whether an agent CLI is logged in" in lines[-1]


def test_a_home_that_is_a_file_is_a_problem(box):
    box.home.write_text("")
    checks = findings(box.cli("doctor", "--json", cwd=box.notes, code=1))
    assert checks["home"]["status"] == "problem"
    assert "no git worktree" in checks["repository"]["detail"]


def test_check_starts_no_program_unless_it_probes_and_a_probe_only_warns(box):
    for name, script in {"good": "echo 2.1.7", "newer": "echo 3.0.0", "mute": "exit 1"}.items():
        box.program(name, f'echo {name} "$@" >> "$NOTES/asked"; {script}')
    for name in ("good", "newer", "mute", "absent"):
        box.settings({f"agents/{name}.yaml": {"runtime": "claude-code", "command": name}})
    box.settings({"agents/twin.yaml": {"runtime": "claude-code", "command": "good"}})
    box.agent("script", 'echo script >> "$NOTES/asked"')
    assert box.cli("check", "--json").json["warnings"] == []
    assert not (box.notes / "asked").exists()

    warnings = box.cli("check", "--probe", "--json").json["warnings"]
    messages = {warning["file"].rpartition("/")[2]: warning["message"] for warning in warnings}
    assert messages.keys() == {"newer.yaml", "mute.yaml", "absent.yaml"}
    assert "3.0.0 is unverified" in messages["newer.yaml"]
    assert "not installed" in messages["absent.yaml"]
    asked = sorted(box.note("asked").splitlines())
    assert asked == ["good --version", "mute --version", "newer --version"]
