"""An empty brief is refused before anything is paid, however it is handed in."""

import pytest

import agister
from support.box import Box, write
from support.control import ask, command, workflow
from support.mcp_client import connected
from support.web.server import serving

pytestmark = pytest.mark.slow

PAID = 'cat >"$NOTES/paid"; echo done'
BLANK = "\ufeff \u200b\u00a0\r\n\t"


@pytest.fixture(scope="module")
def ready(tmp_path_factory, tools, template):
    box = Box(tmp_path_factory.mktemp("empty").resolve(), tools, template)
    box.cli("init", "--yes")
    box.agent("default", PAID)
    box.agent("a", PAID)
    box.settings({"verifies/repo.yaml": {"command": "true"}})
    write(box.root, {"blank.md": BLANK.encode(), "wide.md": " \r\n".encode("utf-16"), "none": b""})
    question = ask("last", ask="${param.q}\n")
    workflow(box, question, input={"params": {"q": {}}})
    steps = command("first"), ask("paid"), question
    workflow(box, *steps, name="late", input={"params": {"q": {}}})
    return box


@pytest.fixture(autouse=True)
def _nothing_is_paid(ready):
    yield
    paid = list(ready.notes.iterdir())
    for path in paid:
        path.unlink()
    assert paid == []


WAYS = {
    "a file of nothing": ["run", "implement_default", "--param", "brief=../none"],
    "a file of marks": ["run", "implement_default", "--param", "brief=../blank.md"],
    "a UTF-16 file": ["run", "implement_reviewed", "--param", "brief=../wide.md"],
    "text": ["run", "implement_default", "--text", f"brief={BLANK}"],
    "stdin": ["run", "implement_default", "--param", "brief=-"],
    "a migration": ["run", "migrate", "--text", "brief=", "--param", "files=ls"],
    "a question": ["run", "ask_default", "--param", "question="],
    "an advisor's question": ["run", "advisor_default", "--text", f"question={BLANK}"],
    "a debate's topic": ["run", "debate", "--param", f"topic={BLANK}"],
    "an ask step": ["run", "w", "--param", "q="],
    "an ask step after others": ["run", "late", "--param", f"q={BLANK}"],
    "a council's topic": ["council", BLANK],
    "a goal": ["goals", "add", BLANK],
    "a goal's file": ["goals", "add", "--file", "../blank.md"],
    "a goal's stdin": ["goals", "add", "--file", "-"],
    "the gate's issue": ["gate", "--issue", "../blank.md"],
}


@pytest.mark.parametrize("way", WAYS)
def test_the_command_line_refuses_it(ready, way):
    done = ready.cli(*WAYS[way], stdin=BLANK, code={"run": 3, "gate": 1}.get(WAYS[way][0], 64))
    assert "is empty" in done.out + done.err


def test_http_refuses_it(ready):
    bodies = [
        {"workflow": "implement_default", "text": {"brief": BLANK}},
        {"workflow": "ask_default", "params": {"question": None}},
        {"topic": BLANK},
    ]
    with serving(ready) as server:
        answers = [server.api.post("/runs", json=body) for body in bodies]
    assert [(a.status_code, "is empty" in a.text) for a in answers] == [(422, True)] * 3


def test_mcp_refuses_it(ready):
    with connected(ready, "--allow-run", "ask_default") as mcp:
        refused = mcp("start_run", workflow="ask_default", params={"question": BLANK})
    assert (refused["exit_code"], "is empty" in refused["run"]["error"]["message"]) == (3, True)


def test_the_python_api_refuses_it(ready, monkeypatch):
    for name, value in ready.env.items():
        monkeypatch.setenv(name, value)
    record = agister.run("implement_default", text={"brief": BLANK}, dir=ready.repo)
    assert (record.status, "is empty" in record.result.error.message) == ("refused", True)


def test_allow_empty_is_no_part_of_a_reuse_key_and_is_the_default(box):
    def process(**fields):
        values = {"notes": {"source": "param", **fields}}
        box.one_call(PAID, input={"params": {"notes": {}}, "values": values})

    process()
    box.run("--param", "notes=")
    first = box.run("--param", "notes=Some.")
    (box.notes / "paid").unlink()
    process(allow_empty=False)
    box.run("--reuse", first.id)
    box.run("--param", "notes=", code=3)
    assert not (box.notes / "paid").exists()
