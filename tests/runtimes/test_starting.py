"""How a CLI is found and started: its flags, its environment and its instruction files."""

import pytest

from support.box import write
from support.fakes.captured_cli import argv, replay, values

WRITER = {"workspace": {"access": "read-write"}}
WRITING = "Read,Glob,Grep,Edit,Write,NotebookEdit"


@pytest.mark.parametrize(
    ("process", "offered", "rules"),
    [
        ({}, "Read,Glob,Grep", []),
        ({"tools": {"allow": []}}, "", []),
        (WRITER, WRITING, ["Edit(/**)"]),
        ({"tools": {"allow": ["network"]}}, "WebFetch,WebSearch", ["WebFetch,WebSearch"]),
        (
            WRITER | {"tools": {"require": ["process.execute"], "allow": []}},
            "Edit,Write,NotebookEdit,Bash",
            ["Edit(/**),Bash"],
        ),
    ],
)
def test_claude_gets_the_plans_tools_and_no_settings_files(box, process, offered, rules):
    replay(box, "claude", "resume-first", agent={"model": "m", "effort": "max"}, **process)
    box.run("--max-cost", "0.5")
    words = argv(box)
    assert values(words, "--allowedTools") == rules
    expected = {"--tools": offered, "--permission-mode": "dontAsk", "--setting-sources": ""}
    expected |= {"--model": "m", "--effort": "max", "--max-budget-usd": "0.5"}
    assert {flag: values(words, flag)[0] for flag in expected} == expected
    assert "--strict-mcp-config" in words


@pytest.mark.parametrize(
    ("process", "mode", "network", "temp"),
    [
        ({}, "read-only", False, False),
        (WRITER, "workspace-write", False, False),
        (WRITER | {"tools": {"allow": ["network", "host.write"]}}, "workspace-write", True, True),
        (
            WRITER | {"tools": {"require": ["repository.history.write"]}},
            "danger-full-access",
            True,
            True,
        ),
    ],
)
def test_codex_gets_the_plans_sandbox(box, process, mode, network, temp):
    replay(box, "codex", "resume-first", **process)
    box.run()
    words = argv(box)
    assert (values(words, "-s"), values(words, "-C")) == ([mode], [str(box.repo)])
    assert set(values(words, "-c")) >= {
        'approval_policy="never"',
        f'web_search="{"live" if network else "disabled"}"',
        f"sandbox_workspace_write.network_access={network}".lower(),
        f"sandbox_workspace_write.exclude_slash_tmp={not temp}".lower(),
    }
    settings = dict(word.split("=", 1) for word in values(words, "-c"))
    private = settings.get("shell_environment_policy.set.TMPDIR", "")
    assert settings["sandbox_workspace_write.writable_roots"] == f"[{private}]"
    assert (f"{box.home}/active/" in private) == (mode == "workspace-write" and not temp)


def test_only_the_empty_folders_that_codexs_sandbox_made_are_removed(box):
    (box.repo / ".agents").mkdir()
    replay(box, "codex", "resume-first", then="mkdir .aws .codex; touch .codex/a", **WRITER)
    assert box.run().json["files_changed"] == [".codex/a"]
    assert ((box.repo / ".agents").is_dir(), (box.repo / ".aws").exists()) == (True, False)


def test_a_parents_nesting_markers_are_dropped_and_only_login_variables_are_carried(box):
    carried = {"ANTHROPIC_MODEL": "settings", "AWS_REGION": "settings", "BASH_ENV": "settings"}
    write(box.root / "user", {".claude/settings.json": {"env": carried}})
    replay(box, "claude", "resume-first")
    done = box.run(env={"CLAUDECODE": "1", "CODEX_THREAD_ID": "t", "AWS_REGION": "shell"})
    env = dict(line.partition("=")[::2] for line in box.note("env-1").splitlines())
    assert not env.keys() & {"CLAUDECODE", "CODEX_THREAD_ID", "BASH_ENV"}
    assert (env["ANTHROPIC_MODEL"], env["AWS_REGION"]) == ("settings", "settings")
    assert (env["AGISTER_RUN_ID"], env["AGISTER_STEP"]) == (done.id, "n")


def test_imports_are_followed_but_not_in_code_in_circles_or_out_of_the_worktree(box):
    (box.notes / "outside.md").write_text("OUTSIDE")
    (box.repo / "link.md").symlink_to(box.notes / "outside.md")
    imports = "See @docs/a.md, @link.md, @../notes/outside.md, @nobody and `cat @code.md`.\n"
    box.commit({"CLAUDE.md": imports, "docs/a.md": "INSIDE @../CLAUDE.md", "code.md": "CODE"})
    replay(box, "claude", "resume-first")
    done = box.run()
    recorded = [i["name"] for i in done.call["inputs"] if i["source"] == "instructions"]
    assert recorded == ["CLAUDE.md", "docs/a.md"]
    assert [w for w in ("INSIDE", "OUTSIDE", "CODE") if w in box.note("message-1")] == ["INSIDE"]


@pytest.mark.parametrize(
    ("cli", "version", "recorded", "warning"),
    [
        ("claude", "2.10.0 (Claude Code)", "2.10.0", "claude-code 2.10.0 is unverified for Read"),
        ("codex", "no idea", None, "`codex --version` gave no version"),
    ],
)
def test_an_unverified_version_warns_and_runs(box, cli, version, recorded, warning):
    replay(box, cli, "resume-first", version=version)
    done = box.run()
    assert (done.output, done.call["runtime_version"]) == ("first", recorded)
    assert any(warning in said for said in done.json["warnings"])


@pytest.mark.parametrize(
    ("cli", "package"), [("claude", "@anthropic-ai/claude-code"), ("codex", "@openai/codex")]
)
def test_a_cli_that_is_not_installed_is_refused_with_the_way_to_get_it(box, cli, package):
    replay(box, cli)
    (box.bin / cli).unlink()
    done = box.run(code=3)
    assert done.error["class"] == "runtime"
    assert f"npm install -g {package}" in done.error["message"]


@pytest.mark.parametrize(
    ("cli", "limit", "said"),
    [("claude", 10_000_000, "10,000,000"), ("codex", 2**20, "1,048,576")],
)
def test_a_message_over_the_clis_limit_is_refused_before_the_turn(box, cli, limit, said):
    (box.notes / "big").write_text("x " * (limit // 2))
    value = {"source": "file", "path": str(box.notes / "big")}
    replay(box, cli, input={"values": {"big": value}})
    done = box.run(code=3)
    assert done.error["class"] == "input"
    assert said in done.error["message"]
    assert not (box.notes / "message-1").exists()
