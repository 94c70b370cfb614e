"""Harmless workflows to start over HTTP, and a server that has them."""

from contextlib import contextmanager

from agister.record.store import Store
from support.box import Box
from support.control import WRITER, ask, command, workflow
from support.web.server import serving

SECRET = "ghp_" + "a1" * 18
GATE = {"node": "gate", "approve": "Go on?"}


def install(box):
    box.agent("a", "cat")
    box.agent("leaky", f"echo {SECRET}")
    brief = {
        "params": {"brief": {}},
        "values": {"task": {"source": "file", "path": "${param.brief}"}},
    }
    workflow(box, ask("say"))
    workflow(box, ask("say", "leaky"), name="leak")
    workflow(box, {**ask("say"), "ask": "${value.task}"}, name="read", input=brief)
    workflow(box, command("edit", "echo made > made.txt; seq 200000", **WRITER), name="write")
    workflow(box, command("flaky", '[ -e "$NOTES/mended" ]'), name="flaky")
    loop = {"node": "loop", "repeat": {"max": 1, "until": "true", "steps": [GATE]}}
    workflow(box, loop, ask("say"), command("env", 'env > "$NOTES/env"'), name="gated")


@contextmanager
def shared_server(folder, tools, template):
    box = Box(folder.resolve(), tools, template)
    install(box)
    with ending_runs(box), serving(box) as server:
        yield server


@contextmanager
def ending_runs(box):
    """Cancel all unfinished runs when the block ends, since a run outlives its server."""
    try:
        yield
    finally:
        for run_id in Store(box.home).unfinished():
            box.cli("runs", "cancel", run_id, code=None)


def start(server, name, **fields):
    answer = server.api.post("/runs", json={"workflow": name, **fields})
    assert answer.status_code == 201, answer.text
    return answer.json()["run_id"]


def finished(server, name, **fields):
    return server.wait_for_status(start(server, name, **fields), "completed", "failed")


def at_gate(server):
    return server.wait_for_status(start(server, "gated"), "paused")["run_id"]


def fault(response):
    """Return an error response's status and the field that it blames."""
    return response.status_code, response.json()["error"]["field"]
