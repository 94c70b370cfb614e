"""`agister ps`."""

import shlex
import sys

import psutil
import pytest

from support.box import AGISTER, wait_for
from support.capacity import launch, let_go, ps, service, starts, witness
from support.control import ask, command, workflow

pytestmark = pytest.mark.slow

LARGE = (
    "import os, time; b = b'x' * 80_000_000; open(os.environ['NOTES'] + '/large', 'w').write('1')"
)


def test_programs_and_waits_are_listed_with_their_runs(box):
    assert box.cli("ps").out == "no program is running\n"
    assert ps(box) == {"programs": [], "waiting": [], "capacity": [], "today": None, "problems": []}
    assert not box.home.exists()
    witness(box)
    service(box, capacity={"a": 1})
    large = shlex.join([sys.executable, "-c", f"{LARGE}; time.sleep(600)"])
    nested = shlex.join([*AGISTER, "run", "w", "--metadata", "goal=g7"])
    workflow(box, ask("n"))
    workflow(box, command("build", f"{large} & {nested} # \x1b[2J"), name="outer")
    workflow(box, command("edit", access="read-write"), name="writer")
    outer = launch(box, workflow="outer", until="CALL_STARTED")
    ((inner, _, _, pid),) = starts(box, 1)
    box.note("large")
    queued, writer = launch(box), launch(box, "--wait", workflow="writer", until="RUN_WAITING")

    listed, text = ps(box), box.cli("ps").out

    build, agent = listed["programs"]
    facts = ("run_id", "step", "agent", "goal")
    assert [build[name] for name in facts] == [outer.id, "build", None, None]
    assert [agent[name] for name in (*facts, "pid", "processes")] == [inner, "n", "a", "g7", pid, 1]
    assert 1e6 < agent["memory_bytes"] < 80e6 < build["memory_bytes"]
    assert 0 <= agent["seconds"] < build["seconds"] < 600
    assert [p["last_event"]["type"] for p in (build, agent)] == ["CALL_STARTED", "TURN_STARTED"]
    waits = [(wait["run_id"], wait["kind"]) for wait in listed["waiting"]]
    assert waits == [(queued.id, "capacity"), (writer.id, "worktree")]
    assert text.splitlines()[2].split()[2:6] == [inner, "n", "a", "g7"]
    assert text.endswith("a: 1 of 1 live\n")
    assert "\x1b" not in text
    let_go(box)
    writer.finish(0)
    wait_for(lambda: not any(ps(box)[part] for part in ("programs", "waiting")))


def test_what_a_dead_runner_left_is_listed_and_keeps_its_place(box):
    witness(box)
    service(box, capacity={"a": 1})
    workflow(box, ask("n"))
    run = launch(box, until="TURN_STARTED")
    ((_, _, _, pid),) = starts(box, 1)
    runner = psutil.Process(run.process.pid)
    for process in (*(child for child in runner.children() if child.pid != pid), runner):
        process.kill()  # its guardian too
    run.process.wait()

    listed = ps(box)
    let_go(box)

    assert [(program["pid"], program["status"]) for program in listed["programs"]] == [
        (pid, "lost")
    ]
    assert listed["capacity"] == [{"name": "a", "limit": 1, "live": 1}]
    wait_for(lambda: ps(box)["capacity"][0]["live"] == 0)
