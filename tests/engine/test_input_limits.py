"""Each file and text that a user hands in is refused past its limit, and taken up to it."""

import os
import resource
import subprocess
import threading
from pathlib import Path

import pytest

import agister
from agister.common.files import MIB
from support.box import AGISTER, Box, wait_for, write
from support.control import await_event, workflow
from support.delivery.goals import shell_goals
from support.delivery.worker import retried, stored, turns, worked
from support.web.server import serving

pytestmark = pytest.mark.slow

BRIEF = {"params": {"brief": {}}, "values": {"brief": {"source": "file", "path": "${param.brief}"}}}
PAID = 'wc -c >"$NOTES/paid"; echo done'
LONG = "x" * 100_000
LIMITS = (Path(__file__).parents[2] / "docs/reference/limits.md").read_text()


def set_up(box):
    box.cli("init", "--yes")
    box.agent("default", PAID)
    box.one_call(PAID, input=BRIEF)
    box.settings({"verifies/repo.yaml": {"command": "true"}})
    write(box.root, {"brief.md": "Do it.\n"})
    huge(box.root / "huge")
    os.mkfifo(box.root / "pipe")


@pytest.fixture(scope="module")
def ready(tmp_path_factory, tools, template):
    box = Box(tmp_path_factory.mktemp("limits").resolve(), tools, template)
    set_up(box)
    return box


def huge(path, size=8 * 1024 * MIB):
    """It takes no room on disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    os.truncate(path, size)


def refusal(box, *args):
    """What the command says with endless stdin, and too little memory to read a huge file."""
    with Path("/dev/zero").open("rb") as endless:
        done = subprocess.run(
            [*AGISTER, *map(str, args)],
            cwd=box.repo,
            env=box.env,
            stdin=endless,
            capture_output=True,
            text=True,
            timeout=120,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (1024 * MIB, 1024 * MIB)),
            check=False,
        )
    assert done.returncode in (1, 3, 64), done.stderr
    assert "Traceback" not in done.stderr
    assert not (box.notes / "paid").exists()
    assert len(done.stdout + done.stderr) < 20_000
    return done.stdout + done.stderr


def assert_over(limit, message):
    assert limit in message
    assert limit.removeprefix("limit of ") in LIMITS


FILES = {
    "a brief": ("run w --param brief={}", "limit of 16 MiB"),
    "a council's document": ("council Why --file {}", "limit of 16 MiB"),
    "a goal's request": ("goals add --file {}", "limit of 4 MiB"),
    "the gate's issue": ("gate --issue {}", "limit of 4 MiB"),
    "the gate's constraints": ("gate --issue ../brief.md --constraints {}", "limit of 4 MiB"),
}


@pytest.mark.parametrize("source", ["../huge", "/dev/zero", "/dev/stdin"])
@pytest.mark.parametrize("name", FILES)
def test_a_huge_or_endless_file_is_refused(ready, name, source):
    command, limit = FILES[name]
    assert_over(limit, refusal(ready, *command.format(source).split()))


@pytest.mark.parametrize("name", ["a brief", "a goal's request", "the gate's issue"])
def test_a_pipe_that_nothing_writes_to_is_refused(ready, name):
    assert "nothing opened this pipe" in refusal(ready, *FILES[name][0].format("../pipe").split())


MANY_TAGS = [word for number in range(1001) for word in ("--tag", f"t{number}")]
GATE = ["gate", "--issue", "../brief.md"]
RUN = ["run", "w", "--text", "brief=Do it."]
TEXTS = {
    "a param from stdin": (["run", "w", "--param", "brief=-"], "limit of 16 MiB"),
    "a request from stdin": (["goals", "add", "--file", "-"], "limit of 4 MiB"),
    "an MCP message": (["mcp"], "limit of 64 MiB"),
    "a label": ([*RUN, "--label", LONG], "1,000 characters"),
    "a tag": ([*RUN, "--tag", LONG], "1,000 characters"),
    "metadata": ([*RUN, "--metadata", f"a={LONG}"], "1,000 characters"),
    "many tags": ([*RUN, *MANY_TAGS], "limit of 1,000"),
    "a rule": ([*RUN, "--fail-if", "1+" * 6000 + "1"], "limit of 10,000 characters"),
    "a revision": ([*RUN, "--settings-from", LONG], "limit of 64 KiB"),
    "a workflow's name": (["run", LONG], "limit of 64 KiB"),
    "a topic": (["council", LONG], "limit of 500"),
    "a description": (["council", "Why", "--description", LONG], "limit of 20,000"),
    "the gate's message": ([*GATE, "--message", LONG], "limit of 64 KiB"),
    "the gate's title": ([*GATE, "--title", LONG], "limit of 64 KiB"),
}


@pytest.mark.parametrize("name", TEXTS)
def test_a_text_past_its_limit_is_refused(ready, name):
    arguments, limit = TEXTS[name]
    assert_over(limit, refusal(ready, *arguments))


SETTINGS = ["agents/x.yaml", "workflows/x.toml", "prompts/x.md", "schemas/x.json"]
SETTINGS += ["skills/x/SKILL.md", "briefs/x.yaml", "tests/x.yaml", "service.yaml", "goals.yaml"]


def test_every_kind_of_settings_file_is_limited(box):
    for name in SETTINGS:
        huge(box.home / name)
    (box.home / "prompts/zero.md").symlink_to("/dev/zero")
    os.mkfifo(box.home / "prompts/pipe.md")
    lines = refusal(box, "check").splitlines()
    for name in SETTINGS:
        assert_over("limit of 1 MiB", next(line for line in lines if name in line))
    assert sum("is not a regular file" in line for line in lines) == 2


def test_a_settings_file_in_a_commit_or_an_install_source_is_limited(box):
    box.commit({".agister/workflows/w.yaml": "#" * MIB + "\nsteps: [{run: 'true'}]"})
    assert_over("limit of 1 MiB", refusal(box, "run", "w", "--settings-from", "HEAD"))
    huge(box.root / "source/prompts/p.md")
    assert_over("limit of 1 MiB", refusal(box, "install", box.root / "source", "--yes"))


def test_an_install_source_with_too_many_files_is_refused(box):
    write(source := box.root / "source", {"prompts/p.md": "Go."})
    for number in range(100_000):  # links to a few files are quicker to make than files
        if number % 1000 == 0:
            (first := source / str(number)).touch()
        else:
            os.link(first, source / str(number))
    assert_over("limit of 100,000 files", refusal(box, "install", source, "--yes"))
    assert not (box.home / "prompts/p.md").exists()


def test_a_goals_worktreeinclude_and_the_reason_for_a_decline_are_limited(box):
    shell_goals(box)
    huge(box.repo / ".worktreeinclude", MIB + 1)
    message = worked(box, code=1)["error"]["message"]
    assert ".worktreeinclude" in message
    assert_over("limit of 1 MiB", message)
    assert turns(box) == []

    box.files({".worktreeinclude": "#" * MIB})
    goal = retried(box)
    with serving(box) as server:  # no command line holds a word of this size
        route = f"/goals/{goal['goal_id']}/decline"
        refused = server.api.post(route, json={"reason": "x" * (MIB + 1)})
        assert refused.is_client_error
        assert_over("limit of 1 MiB", refused.text)
        assert stored(box, goal["goal_id"]) == goal
        assert server.api.post(route, json={"reason": "x" * MIB}).status_code == 200


def test_the_files_of_a_repository_that_are_handed_to_an_agent_are_limited(box):
    set_up(box)
    box.commit({"DECISIONS.md": "x" * (4 * MIB + 1)})
    assert_over("limit of 4 MiB", refusal(box, *GATE))
    box.program("claude", "exit 1")  # only a runtime like this one is handed instruction files
    box.settings({"agents/a.yaml": {"runtime": "claude-code"}})
    box.commit({"AGENTS.md": "x" * (16 * MIB + 1)})
    assert_over("limit of 16 MiB", refusal(box, *RUN))
    assert_over("limit of 16 MiB", refusal(box, "run", "code_review", "--param", "base=HEAD~2"))
    box.commit({"AGENTS.md": None, "CLAUDE.md": " ".join(f"@f{n}" for n in range(10_001))})
    assert_over("limit of 10,000", refusal(box, *RUN))


def test_a_councils_documents_share_one_limit(ready):
    write(ready.root, {"one.md": "x" * (9 * MIB), "two.md": "y" * (9 * MIB)})
    files = ("--file", "../one.md", "--file", "../two.md")
    assert_over("limit of 16 MiB", refusal(ready, "council", "Why", *files))


def test_what_is_at_its_limit_is_taken(box):
    set_up(box)
    box.run("--param", "brief=-", stdin="x" * (16 * MIB))
    assert int(box.note("paid")) > 16 * MIB
    box.cli("goals", "add", "--file", "-", stdin="x" * (4 * MIB))


def test_a_file_that_a_brief_refers_to_is_never_read(box):
    part = {"heading": "## Goal", "reference": "file"}
    box.settings({"briefs/f.yaml": {"parts": [part]}})
    value = BRIEF["values"]["brief"] | {"form": ["f"]}
    box.one_call(PAID, input=BRIEF | {"values": {"brief": value}})
    box.run("--text", "brief=## Goal\n`/dev/zero`")
    assert int(box.note("paid")) < 1000


def test_a_pipe_is_read_when_its_writer_comes_late_and_obeys_the_runs_timeout(box):
    box.one_call('cat >"$NOTES/paid"; echo done', input=BRIEF)
    os.mkfifo(pipe := box.root / "pipe")
    started = box.start("run", "w", "--param", f"brief={pipe}")
    pipe.write_text("Late words.")  # opening waits for the reader
    started.finish(0)
    assert "Late words." in box.note("paid")

    ended = threading.Event()

    def hold_open():
        with pipe.open("w"):
            ended.wait(120)

    threading.Thread(target=hold_open, daemon=True).start()
    done = box.run("--param", f"brief={pipe}", "--timeout", "2s", code=3)
    ended.set()
    assert "did not end within 2 s" in done.error["message"]


def test_the_server_limits_bodies_messages_reasons_and_templates(box):
    workflow(box, {"node": "ok", "approve": "Go on?"})
    box.start("run", "w")
    wait_for(lambda: list(box.home.glob("runs/2*/events.jsonl")))
    run = await_event(box, "APPROVAL_REQUESTED").name
    huge(box.home / "templates/0123456789ab.json")
    with serving(box) as server:
        post, text = server.api.post, "x" * (MIB + 1)
        whole = post("/runs", json={"workflow": "w", "params": {"a": text * 2}})
        assert whole.status_code == 413
        assert_over("limit of 2 MiB", whole.text)
        assert (
            post("/runs", content=iter([b'{"workflow": "', text.encode() * 2])).status_code == 413
        )
        message = post(f"/runs/{run}/interventions", json={"kind": "message", "text": text})
        assert message.status_code == 422
        assert_over("limit of 1 MiB", message.text)
        assert_over("limit of 16 MiB", server.api.get("/templates").text)


def nested(depth, kind=list):
    value = []
    for _ in range(depth):
        value = kind([value])
    return value


ITSELF = []
ITSELF.append(ITSELF)
CALLS = {
    "long text": ({"brief": "x" * (64 * MIB + 1)}, "limit of 64 MiB"),
    "shared text": ({"brief": ["x" * MIB] * 100_000}, "limit of 64 MiB"),
    "shared lists": ({"brief": [[[0] * 1000] * 1000] * 1000}, "limit of 2,000,000 items"),
    "a list in itself": ({"brief": ITSELF}, "limit of 2,000,000 items"),
    "deep lists": ({"brief": nested(100_000)}, "limit of 250 levels"),
    "deep tuples": ({"brief": nested(100_000, tuple)}, "limit of 250 levels"),
    "lists that JSON can still hold": ({"brief": nested(600)}, "limit of 250 levels"),
}


@pytest.mark.parametrize("name", CALLS)
def test_the_python_api_refuses_params_past_their_limits_and_records_nothing(box, name):
    params, limit = CALLS[name]
    with pytest.raises(agister.AgisterError) as raised:
        agister.run("w", params, home=box.home, dir=box.repo)
    assert_over(limit, str(raised.value))
    assert not box.home.exists()
