"""`agister install GIT_URL@REV`, from local repositories and a loopback server."""

import base64
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from support.box import write

pytestmark = pytest.mark.slow

ENV = {"API_TOKEN": "hidden", "BASH_ENV": "start.sh"}
AGENT = {"runtime": "command", "command": ["sh", "-c", "echo one"], "env": ENV}


@pytest.fixture
def team(box):
    """A repository whose tag `v1` has settings in .agister/."""
    box.commit({".agister/agents/team.yaml": AGENT})
    box.git("tag", "-a", "-m", "One", "v1")
    return box.repo


def install(box, address, *words, **options):
    return box.cli("install", address, "--yes", *words, **{"cwd": box.root} | options)


def test_it_installs_that_commit_and_says_what_it_runs(box):
    inner = [
        {"node": "a", "run": "make lint\nmake \x1b[2Kdocs"},
        {"node": "b", "uses": "process:ask", "agent": "team", "with": {"question": "Why?"}},
    ]
    hooks = {"hooks": {"before": ["./guard"]}}
    files = {
        "agents/team.yaml": AGENT,
        "workflows/w.yaml": {"steps": [{"node": "r", "repeat": {"max": 2, "steps": inner}}]},
        "processes/implement.yaml": {"tools": hooks, "verify": {"command": "make check"}},
        "mcp/db.toml": 'grants = ["network"]\ncommand = "npx"\nargs = ["db server"]\n',
        "verifies/repo.yaml": {"command": "make test"},
        "goals.yaml": {"setup": "npm ci"},
        "exec.yaml": {"permission": {"level": "operator"}},
        "skills/s/SKILL.md": "Run it.\n",
    }
    box.files({f".agister/{name}": data for name, data in files.items()} | {"tool.sh": "true\n"})
    (box.repo / "tool.sh").chmod(0o755)
    (box.repo / ".agister/skills/s/go.sh").symlink_to("../../../tool.sh")
    (box.repo / "CLAUDE.md").symlink_to("README.md")
    commit = box.commit()
    box.commit({".agister/agents/team.yaml": {"runtime": "codex"}})

    asked = box.cli("install", f"{box.repo}@{commit[:9]}", stdin="no\n", code=64)
    assert not box.home.exists()
    assert all(text in asked.out for text in (commit, "make lint", "./guard"))
    assert not any(text in asked.out for text in ("\x1b", "hidden", "can move"))

    done = install(box, f"file://{box.repo}@{commit}", "--json").json
    source = {"url": f"file://{box.repo}", "revision": commit, "commit": commit, "path": ".agister"}
    assert done["source"] == source
    assert {tuple(each.values()) for each in done["runs"]} == {
        ("agents/team.yaml", "runtime", "command"),
        ("agents/team.yaml", "program", "sh -c 'echo one'"),
        ("agents/team.yaml", "env", "API_TOKEN"),
        ("agents/team.yaml", "env", "BASH_ENV=start.sh"),
        ("workflows/w.yaml", "command", inner[0]["run"]),
        ("processes/implement.yaml", "hook", "./guard"),
        ("processes/implement.yaml", "command", "make check"),
        ("mcp/db.toml", "mcp", "npx 'db server'"),
        ("verifies/repo.yaml", "command", "make test"),
        ("goals.yaml", "command", "npm ci"),
        ("exec.yaml", "exec", "permission.level is operator"),
        ("skills/s/go.sh", "script", "go.sh"),
    }
    assert "echo one" in (box.home / "agents/team.yaml").read_text()
    assert (box.home / "skills/s/go.sh").read_text() == "true\n"
    assert not list((box.root / "tmp").iterdir())
    box.cli("install", "--restore", done["backup"], "--yes")
    assert not (box.home / "agents/team.yaml").exists()


def test_an_at_sign_may_be_in_the_user_the_path_or_the_revision(box, team):
    box.git("branch", "release/1")
    box.git("tag", "settings@2")
    bare = box.root / "@team/s.git"
    box.git("clone", "-q", "--bare", team, bare)
    box.program("ssh", 'for last; do :; done; echo "$*" > $NOTES/ssh; eval "git ${last#git-}"')
    for url, revision in [
        (f"git@team.invalid:{bare}", "release/1"),
        (f"ssh://git@team.invalid{bare}", "settings@2"),
        ("@team/s.git", "v1"),
    ]:
        source = install(box, f"{url}@{revision}", "--json").json["source"]
        assert (source["url"], source["commit"]) == (url, box.git("rev-parse", "HEAD"))
    assert "git@team.invalid" in box.note("ssh")
    for url in ("git@team.invalid:team/s.git", "ssh://git@team.invalid/s.git", f"{team}@"):
        assert "names no revision" in install(box, url, code=64).err
    assert "one revision" in install(box, f"{team}@--upload-pack=x", code=64).err
    assert "no commit, tag or branch 'v9'" in install(box, f"{team}@v9", code=64).err

    write(box.root / "folder@v1", {"prompts/a.md": "A.\n"})
    assert install(box, "folder@v1", "--json").json["source"] is None


def test_nothing_of_the_repository_acts_and_links_and_submodules_are_refused(box, team):
    hook = '#!/bin/sh\ntouch "$NOTES/ran"\n'
    for name in ("post-checkout", "reference-transaction"):
        write(box.root, {f"hooks/{name}": hook})
        (box.root / "hooks" / name).chmod(0o755)
    head = box.git("rev-parse", "HEAD")
    box.commit({"ops/prompts/a.md": "$Id$\n", ".gitattributes": "* filter=f ident export-ignore\n"})

    def add(mode, name, path):
        box.git("update-index", "--add", "--cacheinfo", f"{mode},{name},{path}")
        box.git("commit", "-qm", "Add")
        return f"{team}@{box.git('rev-parse', 'HEAD')}"

    elsewhere = add(160000, head, "vendor")
    in_settings = add(160000, head, "ops/skills/s")
    write(box.root, {"private": "Private.\n", "target": str(box.root / "private")})
    link = box.git("hash-object", "-w", box.root / "target")
    box.files({".agister/skills/s/SKILL.md": "S.\n"})
    box.git("add", ".agister")
    add(120000, link, ".agister/skills/s/notes.md")
    linked = add(120000, link, ".agister/prompts/a.md")
    box.git("config", "--global", "core.hooksPath", box.root / "hooks")
    box.git("config", "--global", "filter.f.smudge", 'touch "$NOTES/ran"')

    assert "skills/s is a submodule" in install(box, in_settings, "--path", "ops", code=64).err
    assert "prompts/a.md, skills/s/notes.md: a symbolic link" in install(box, linked, code=64).err
    assert "holds no settings" in install(box, elsewhere, "--path", ".", code=64).err
    assert "has no folder '..'" in install(box, elsewhere, "--path", "..", code=64).err
    assert not box.home.exists()
    install(box, elsewhere, "--path", "ops/")
    assert (box.home / "prompts/a.md").read_text() == "$Id$\n"
    assert not (box.notes / "ran").exists()


class _WithPassword(SimpleHTTPRequestHandler):
    def do_GET(self):
        if self.headers["Authorization"] == f"Basic {base64.b64encode(b'me:s3cr@t').decode()}":
            return super().do_GET()
        self.send_response(401)
        self.send_header("WWW-Authenticate", 'Basic realm="team"')
        return self.end_headers()


def test_credentials_in_the_url_are_neither_printed_nor_stored(box, team):
    box.git("update-server-info")
    box.git("config", "--global", "credential.helper", "store")
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(_WithPassword, directory=team))
    threading.Thread(target=server.serve_forever).start()
    place = f"127.0.0.1:{server.server_port}/.git"
    try:
        for user, revision, code in [
            ("me:s3cr%40t", "@v1", 0),
            ("me:s3cr@t", "@v9", 64),
            ("me:s3cr%40t", "", 64),
            ("me:s3cr-wrong", "@v1", 1),
            ("me:s3cr/t", "@v1", 64),
            ("me:s3cr/t", "", 64),
            ("s3cr-token", "@v1", 1),
        ]:
            done = install(box, f"http://{user}@{place}{revision}", "--json", code=code)
            assert "s3cr" not in done.out + done.err
    finally:
        server.shutdown()
        server.server_close()
    assert (box.home / "agents/team.yaml").exists()
    assert not [p for p in box.root.rglob("*") if p.is_file() and b"s3cr" in p.read_bytes()]


def test_it_shows_what_reaches_a_command_and_what_home_would_lose(box):
    params = {"test": {"default": "make all"}, "task": {"default": "Say hello"}}
    steps = [{"run": 'sh -c "$T"', "env": {"T": "${param.test}"}, "stdin": "make more"}]
    files = {
        "workflows/w.yaml": {"input": {"params": params}, "steps": steps},
        "service.yaml": {"max_timeout": "9h"},
        "skills/s/SKILL.md": "Run go.py.\n",
        "skills/s/go.py": "print()\n",
    }
    commit = box.commit({f".agister/{name}": data for name, data in files.items()})
    box.settings({"service.toml": "max_cost_per_day_usd = 5\n"})

    done = install(box, f"{box.repo}@{commit}", "--json")

    assert "-max_cost_per_day_usd = 5" in done.err
    assert [(each["kind"], each["text"]) for each in done.json["runs"]] == [
        ("command", 'sh -c "$T"'),
        ("stdin", "make more"),
        ("env", "T=${param.test}"),
        ("param", "test=make all"),
        ("script", "go.py"),
    ]


def test_the_plan_keeps_secrets_and_a_restore_shows_only_what_was_edited(box):
    key, model = "8c1f0e7a55d94b2c9a3e", "claude-sonnet-4-5-20250929"
    env = {"CORP": key, "DSN": f"https://{key}@example.com/1?sig={key}", "MODEL": model}
    files = {
        "agents/a.yaml": AGENT | {"env": env},
        "agents/b.yaml": AGENT | {"env": env},
        "workflows/w.yaml": {"steps": [{"node": "n", "run": "make", "sandbox": False}]},
    }
    commit = box.commit({f".agister/{name}": data for name, data in files.items()})
    own = "runtime: codex\nenv: {API_TOKEN: mysecret, MODE: a}\n"
    box.settings({"agents/a.yml": own, "agents/b.yaml": own})

    done = install(box, f"{box.repo}@{commit}", "--json")
    (box.home / "agents/a.yaml").write_text("runtime: codex # my edit\n")
    undone = box.cli("install", "--restore", done.json["backup"], "--yes")

    for shown in (done.out + done.err, undone.out + undone.err):
        assert [word for word in (key, "mysecret", model) if word in shown] == [model]
    assert "DSN=https://8c1f[REDACTED]@example.com/1?sig=8c1f[REDACTED]" in done.err
    assert "sandbox  sandbox is false in n" in done.err
    assert "-runtime: codex # my edit" in undone.out
    assert "remove  workflows/w.yaml" in undone.out
    assert "make" not in undone.out
