"""The live programs, and stopping one."""

import shlex
import sys

import psutil
import pytest

from agister.web.tokens import Tokens
from support.box import is_alive, wait_for
from support.capacity import launch, starts, witness
from support.control import ask, command, workflow
from support.web.api_runs import fault
from support.web.server import serving

pytestmark = pytest.mark.slow


def programs(server):
    return server.api.get("/processes").json()["programs"]


def stop(server, program, *scopes):
    token = scopes and Tokens(server.box.home).create("test", scopes, None)[1]
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    path = f"/runs/{program['run_id']}/programs/{program['id']}/stop"
    return server.api.post(path, headers=headers)


def test_stop_cancels_the_run_of_the_program_that_was_seen_and_nothing_else(box):
    sleeper = shlex.join([sys.executable, "-ISc", "import time; time.sleep(600)", "<b>"])
    workflow(box, command("nap", f'exec {sleeper} "$DEPLOY_TOKEN"'))
    secret = "the-server-does-not-know-this"
    of_goal = ("--metadata", "goal=g7", "--metadata", "invocation=one")
    with serving(box) as server:
        env = {"DEPLOY_TOKEN": secret}
        runs = [launch(box, *flags, until="CALL_STARTED", env=env) for flags in ((), of_goal)]
        wait_for(
            lambda: sum(p["command"].endswith("<b> [REDACTED]") for p in programs(server)) == 2
        )
        plain, goals = programs(server)
        page = server.pages.get("/processes").text
        assert not [raw for raw in (secret, "<b>") if raw in page]
        assert page.count("stop its worker") == 1

        reused, foreign = f"{plain['pid']}-1", str(server.started.process.pid)
        for other in (reused, foreign, goals["id"]):
            assert fault(stop(server, plain | {"id": other})) == (409, "program_id")
        assert stop(server, plain, "approvals:write").status_code == 403
        assert "goals:write" in stop(server, goals, "runs:write").json()["error"]["message"]
        assert len(programs(server)) == 2

        stopped = stop(server, plain, "runs:write").json()
        assert stopped == {"run_id": runs[0].id, "status": "interrupted"}
        assert [is_alive(each["pid"]) for each in (plain, goals)] == [False, True]
        assert fault(stop(server, plain)) == (409, "program_id")
        assert stop(server, goals, "runs:write", "goals:write").json()["status"] == "interrupted"


def test_of_what_a_dead_runner_left_only_that_program_is_ended(box):
    witness(box)
    workflow(box, {"node": "both", "parallel": {"steps": [ask("one"), ask("two")]}})
    run = launch(box, until="TURN_STARTED")
    pids = [pid for *_, pid in starts(box, 2)]
    runner = psutil.Process(run.process.pid)
    for process in (*(child for child in runner.children() if child.pid not in pids), runner):
        process.kill()  # its guardian too
    run.process.wait()
    with serving(box) as server:
        first, second = programs(server)
        assert stop(server, first).json() == {"run_id": run.id, "status": "lost"}
        assert [each["id"] for each in programs(server)] == [second["id"]]
        stop(server, second)
    assert not any(map(is_alive, pids))
