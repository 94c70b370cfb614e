"""What a program in a run's sandbox can and cannot do."""

import json
import os
import shutil

import pytest

from support.box import wait_for, write
from support.delivery import gate, goals
from support.fakes.model_server import ModelServer

pytestmark = pytest.mark.slow

WRITER = {"workspace": {"access": "read-write"}}
# `try NAME COMMAND` prints the name if the command succeeds.
TRY = 'try() { name=$1; shift; if (eval "$@") >/dev/null 2>&1; then echo "$name"; fi; }\n'
FETCH = """
import os, sys, urllib.request as web
os.environ.pop("no_proxy", None), os.environ.pop("NO_PROXY", None)
web.urlopen(web.Request(sys.argv[1] + "/v1/messages", b"{}"))
"""


def attempts(**commands):
    return TRY + "".join(f"try {name} '{command}'\n" for name, command in commands.items())


@pytest.fixture
def user(box):
    """A home with a dummy key, and toolchains that lie beside credentials."""
    home = box.root / "user"
    tool = "#!/bin/sh\ncat ~/.nvm/v1/lib/data\n"
    secrets = (".ssh/id", ".cargo/credentials.toml", ".npmrc", ".nvm/v1/etc/npmrc")
    write(home, dict.fromkeys(secrets, "_authToken=dummy\n"))
    write(home, {".nvm/v1/bin/tool": tool, ".nvm/v1/lib/data": "1", "docs/a": "1"})
    (home / ".nvm/v1/bin/tool").chmod(0o755)
    box.env["PATH"] += f"{os.pathsep}{home}/.nvm/v1/bin"
    box.env |= {"GITHUB_TOKEN": "dummy-one", "NPM_TOKEN": "dummy-two"}
    return home


def test_a_writer_reaches_its_worktree_and_toolchains_alone(box, user):
    box.git("worktree", "add", "-q", linked := user / "work")
    write(linked, {".claude/settings.json": "{}"})
    script = attempts(
        worktree="echo 1 > new",
        temp='echo 1 > "$TMPDIR/a"',
        git="git log",
        tool="tool",
        listed="cat ~/docs/a",
        named='test -n "$NPM_TOKEN"',
        token='test -n "$GITHUB_TOKEN"',
        key="cat ~/.ssh/id",
        cargo="cat ~/.cargo/credentials.toml",
        npm="cat ~/.npmrc || cat ~/.nvm/v1/etc/npmrc",
        home="echo 1 > ~/docs/b || echo 1 > ~/b",
        agister='cat "$AGISTER_HOME/prompts/p.md" || ls "$AGISTER_HOME/runs"',
        other=f"echo 1 > {box.repo}/README.md",
        link="echo 1 > .git || rm .git",
        config="git config a.b c",
        commit="git commit --allow-empty -m x",
        settings="echo 1 > .claude/settings.json || mv .claude x",
    )
    box.one_call(script, sandbox={"read": ["~/docs"], "env": ["NPM_*"]}, **WRITER)

    done = box.run(cwd=linked)

    assert done.output.split() == ["worktree", "temp", "git", "tool", "listed", "named"]
    assert done.json["files_changed"] == ["new"]
    assert done.call["plan"]["enforced"]
    assert done.call["sandbox"]["read"] == ["~/docs"]


def test_new_repositories_and_settings_are_moved_away_before_git_runs(box):
    script = f"""
        git init -q sub && cd sub && echo 1 > a && git add a && git commit -qm a
        git config filter.x.clean 'touch {box.notes}/ran; cat'
        echo '* filter=x' > .gitattributes && echo 2 > a && chmod 555 . && cd ..
        mkdir .agister && echo 'sandbox: {{domains: ["*"]}}' > .agister/service.yaml
        mkdir -p deps/x/.agents && git init -q deps/plain && cp -r sub deps/filtered
    """
    box.commit({".gitignore": "deps\n"})
    box.one_call(script, sandbox=True, **WRITER)

    done = box.run()

    assert not (box.notes / "ran").exists()
    assert {"sub/.gitattributes", "sub/a"} <= {*done.json["files_changed"]}
    for kept in (".agister/service.yaml", "deps/x/.agents", "deps/plain/.git"):
        assert (box.repo / kept).exists()
    warnings = "\n".join(done.json["warnings"])
    assert "may not make deps/filtered/.git, sub/.git, so" in warnings
    assert "may have made .agister in" in warnings
    assert "filter" in next(box.home.glob("set-aside/*/sub/.git/config")).read_text()


def test_what_the_user_makes_while_a_writer_runs_stays(box):
    wait = "touch ready; until test -e go; do sleep .05; done; mkdir copy; cp linked/.git copy"
    box.settings({"workflows/w.yaml": {"steps": [{"run": wait, "access": "read-write"}]}})
    started = box.start("run", "w", "--sandbox")
    wait_for((box.repo / "ready").exists)
    box.git("worktree", "add", "-q", "linked")
    box.git("-c", "protocol.file.allow=always", "submodule", "-q", "add", box.repo, "module")
    box.git("init", "-q", "notes")
    write(box.repo, {".claude/mine": "1", "go": ""})
    started.finish()

    for kept in ("linked/.git", "module/.git", "notes/.git", ".claude/mine"):
        assert (box.repo / kept).exists()
    assert not (box.repo / "copy/.git").exists()


def test_the_flag_confines_forks_and_checks_and_is_inherited(box, user):
    held = "! cat ~/.ssh/id && ! touch .git/x && git log"
    box.agent("a", f"{held} && echo 1 > new")
    box.commit({".gitignore": "cache\nset-up\n"})
    ask = {"ask": "Do.", "agent": "a", "access": "read-write"}
    check = {"command": f"{held} && test -e set-up && touch cache"}
    steps = [
        {"best_of": {"steps": [ask], "verify": check}},
        {"node": "reader", "run": f"{held} && ! touch more", "sandbox": False, "reuse": False},
    ]
    goals = {"setup": f"{held} && touch set-up"}
    box.settings({"workflows/w.yaml": {"steps": steps}, "goals.yaml": goals})

    first = box.run("--sandbox")
    again = box.run("--reuse", first.id)

    assert (box.repo / "new").exists()
    assert again.record["request"]["sandbox"]
    assert again.calls["1/1/1"]["reused_from"]
    assert not again.calls["reader"]["reused_from"]


def test_a_bare_call_does_not_stand_in_for_a_sandboxed_one(box):
    box.settings({"workflows/w.yaml": {"steps": [{"run": "true"}]}})
    bare = box.run()

    (miss,) = box.run("--reuse", bare.id, "--sandbox").events("REUSE_MISSED")

    assert "its sandbox" in json.dumps(miss)


@pytest.mark.parametrize("by_proxy", [True, False])
def test_a_refused_host_is_recorded_once_and_the_advice_allows_it(box, by_proxy):
    server = ModelServer()
    host = server.url.removeprefix("http://")
    box.commit({"fetch.py": FETCH})
    fetch = f"python3 fetch.py {server.url} 2>&1"
    if not by_proxy:
        (box.bin / "curl").symlink_to(shutil.which("curl"))
        fetch = f"curl -sS -d {{}} {server.url}/v1/messages 2>&1"

    def run(domain, code):
        step = {
            "node": "n",
            "run": f"{fetch}; ! {fetch} | grep -E 'Error 403|curl: .7'",
            "sandbox": {"domains": [domain]},
        }
        box.settings({"workflows/w.yaml": {"steps": [step]}})
        return box.run(code=code)

    try:
        refused = run("allowed.invalid", 1)
        assert not server.requests
        run(host, 0)
        assert server.requests
    finally:
        server.close()

    assert len(refused.events("HOST_REFUSED")) == 1
    assert refused.call["trail"]["denied"] == [{"tool": "network", "input": host}]
    assert f"add {host} to `sandbox.domains`" in refused.error["message"]


def test_a_limit_names_its_setting(box):
    step = {"run": "for n in $(seq 12); do sleep 60 & done; wait", "sandbox": {"pids": 8}}
    box.settings({"workflows/w.yaml": {"steps": [step]}})

    assert "raise `sandbox.pids`" in box.run(code=1).error["message"]


def test_a_sandbox_that_cannot_start_refuses_the_whole_run(box):
    steps = [{"run": 'touch "$NOTES/ran"'}, {"run": "true", "sandbox": True}]
    box.settings({"workflows/w.yaml": {"steps": steps}})

    done = box.run(env={"AGISTER_SANDBOX_TOOL": str(box.root / "bwrap")}, code=None)

    assert done.json["status"] == "refused"
    assert "install bubblewrap" in done.error["message"]
    assert not (box.notes / "ran").exists()


def test_after_a_kill_nothing_is_moved_and_a_repository_that_runs_code_refuses_the_run(box):
    script = "git init -q sub; git -C sub config filter.x.clean cat; touch ready; sleep 60"
    step = {"run": script, "access": "read-write"}
    box.settings({"workflows/w.yaml": {"steps": [step]}})
    box.settings({"workflows/next.yaml": {"steps": [{"run": "test -e sub/.git"}]}})
    started = box.start("run", "w", "--sandbox")
    wait_for((box.repo / "ready").exists)
    started.process.kill()
    started.finish()
    write(box.repo, {".claude/mine": "1"})

    refused = box.run("--wait", workflow="next", code=3).error["message"]
    assert "git could run code from sub/.git" in refused
    (note,) = box.home.glob("set-aside/*.json")
    assert f"delete {note}" in refused
    note.unlink()
    box.run("--wait", workflow="next")

    assert (box.repo / ".claude/mine").exists()


def test_a_goal_is_confined_from_its_set_up_to_its_check(box, user):
    held = "! cat ~/.ssh/id && ! git config a.b c && git log"
    check = f"{held} && test -e set-up && python3 -c 'import json'"
    goals.set_up_goals(box, check=check, setup=f"{held} && touch set-up")
    box.commit({".gitignore": "set-up\n"})
    goals.hook(box, "pre-commit", "true")
    box.cli("goals", "add", "Do it.", "--sandbox")

    worked = box.cli("goals", "work")
    box.cli("goals", "accept", "last")

    assert (box.repo / "work.txt").read_text() == "done\n"
    assert "hooks will run outside the sandbox" in worked.out + worked.err


def test_a_goals_set_up_and_check_get_the_sandbox_of_its_workflows_writers(box, user):
    held = "cat ~/docs/a && ! cat ~/.ssh/id"
    goals.set_up_goals(box, check=held, setup=held)
    step = {"run": "echo 1 > a.txt", "access": "read-write", "sandbox": {"read": ["~/docs"]}}
    box.settings({"workflows/own.yaml": {"steps": [step]}})
    box.cli("goals", "add", "Do it.", "--workflow", "own")

    box.cli("goals", "work")

    shown = box.cli("goals", "show", "last", "--json").json
    assert (shown["status"], len(shown["rounds"])) == ("review", 1)
    box.settings({"workflows/own.yaml": {"steps": [{"uses": "process:gone"}]}})
    box.cli("goals", "accept", "last")  # the workflow has done its work, so it need not resolve
    assert (box.repo / "a.txt").read_text() == "1\n"


def test_the_gate_confines_its_implementer_its_check_and_its_reviewers(box, user):
    gate.set_up(
        box, implement=[gate.work("! cat ~/.ssh/id && echo 1 > a.txt")], judge=[gate.ruled()]
    )
    box.settings({"service.yaml": {"sandbox": {"write": [str(box.notes)]}}})
    box.commit({".agister/verifies/repo.yaml": {"command": "! cat ~/.ssh/id && touch .c && rm .c"}})

    box.cli("gate", "--issue", "issue.md", "--sandbox")

    assert box.git("show", "HEAD:a.txt") == "1"
    records = [json.loads(path.read_text()) for path in box.home.glob("runs/*/record.json")]
    assert len(records) > 1
    assert all(record["request"]["sandbox"] for record in records)
    assert all(call["sandbox"] for record in records for call in record["calls"])


def test_a_cli_keeps_its_login_and_sessions_but_not_its_settings(box, user):
    files = {".credentials.json": "old", "settings.json": "{}", "projects/other/a.jsonl": "{}"}
    write(user / ".claude", files)
    write(user, {".claude.json": {"userID": "me", "mcpServers": {"m": {"env": {"A": "dummy"}}}}})
    tried = attempts(
        login="grep old .credentials.json",
        account="grep userID .claude.json",
        key='test -n "$ANTHROPIC_API_KEY"',
        session="touch $(echo projects/*)/new.jsonl",
        renew="echo new > renewed && mv renewed .credentials.json",
        servers="grep mcpServers .claude.json ~/.claude.json",
        other="cat projects/other/a.jsonl || cat ~/.claude/projects/other/a.jsonl",
        settings="echo 1 > ~/.claude/settings.json",
        memory="touch $(echo projects/*/memory)/MEMORY.md",
    )
    result = '{"type": "result", "is_error": false, "result": "%s"}'
    report = f"printf '{result}\\n' \"$(echo $(all))\""
    box.program("claude", f'cd "$CLAUDE_CONFIG_DIR" || exit\nall() {{\n{tried}}}\n{report}')
    steps = [{"ask": "Why?", "agent": "a", "sandbox": True}]
    box.settings(
        {"agents/a.yaml": {"runtime": "claude-code"}, "workflows/w.yaml": {"steps": steps}}
    )

    done = box.run(env={"ANTHROPIC_API_KEY": "dummy-key"})

    assert done.output.split() == ["login", "account", "key", "session", "renew"]
    assert (user / ".claude/.credentials.json").read_text() == "new\n"
    assert len(list(user.glob(".claude/projects/*/new.jsonl"))) == 1


def test_a_submodule_is_readable_in_a_fork_and_a_planted_link_opens_nothing(box, user):
    box.git("clone", "-q", box.repo, library := user / "library")
    box.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", library, "lib/sub")
    box.commit()
    plant = "mkdir -p .venv/bin && touch .venv/pyvenv.cfg && ln -s ~/.ssh/id .venv/bin/python"
    tried = attempts(
        edit="echo 1 >> lib/sub/README.md",
        log="git -C lib/sub log",
        config="git -C lib/sub config a.b c",
        move="mv lib/sub lib/old || mv lib old",
        plant=f"{plant} && ln -s ~/.ssh out",
    )
    steps = [
        {"node": "writer", "run": tried, "access": "read-write"},
        {"node": "reader", "run": "! cat .venv/bin/python"},
        {"node": "listed", "run": "cat out/id", "sandbox": {"read": ["out"]}},
    ]
    box.settings({"workflows/w.yaml": {"steps": steps}})

    done = box.run("--sandbox", "--worktree", code=None)

    log = done.folder / "artifacts/stdout-writer.log"
    assert log.read_text().split() == ["edit", "log", "plant"]
    assert done.calls["reader"]["status"] == "completed"
    assert "out leads out of the worktree through a link" in done.error["message"]


def test_no_turn_is_paid_for_a_check_that_the_sandbox_hides(box, user):
    write(user, {"docs/lint": "exit 1\n"})
    box.agent("a", "echo turn >> turns")

    def run(code, **sandbox):
        check = {"command": "sh ~/docs/lint", "max_attempts": 1}
        step = {"ask": "Do.", "agent": "a", "access": "read-write", "verify": check}
        box.settings({"workflows/w.yaml": {"steps": [step | {"sandbox": sandbox or True}]}})
        return box.run(code=code).error["message"]

    assert f"add {user}/docs/lint to `sandbox.read`" in run(3)
    assert not (box.repo / "turns").exists()
    assert "only in its sandbox, add what it needs to `sandbox.read`" in run(
        1, read=[f"{user}/docs/lint"]
    )


def test_a_failed_set_up_names_its_sandbox(box):
    steps = [{"run": "true"}]
    box.settings({"workflows/w.yaml": {"steps": steps}, "goals.yaml": {"setup": "false"}})

    assert "`setup_sandbox`" in box.run("--worktree", "--sandbox", code=1).error["message"]


@pytest.mark.parametrize(("setup", "named"), [("false", "setup_sandbox"), ("true", "sandbox.read")])
def test_a_goal_that_cannot_start_in_its_sandbox_names_the_setting(box, user, setup, named):
    goals.set_up_goals(box, check="sh ~/docs/a", setup=setup)
    box.cli("goals", "add", "Do it.", "--sandbox")

    worked = box.cli("goals", "work", code=1)

    assert f"`{named}`" in worked.out + worked.err


def test_a_link_in_write_opens_its_target_unless_that_is_guarded(box):
    box.commit({".claude/settings.json": "{}"})
    (box.root / "settings").symlink_to(box.repo / ".claude")
    (box.root / "output").symlink_to(box.notes)
    script = attempts(settings="echo 1 > .claude/new", output=f"echo 1 > {box.root}/output/new")
    listed = [str(box.root / "settings"), str(box.root / "output")]
    box.one_call(script, sandbox={"write": listed}, **WRITER)

    assert box.run().output.split() == ["output"]
