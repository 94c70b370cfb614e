"""Agents that count each other, and that end when a test lets them."""

import sys

from support.box import events_in, wait_for

# Each holds a lock on a file of its own, so a dead one is never counted. It ignores every signal
# that it can, so it outlives a killed runner.
WITNESS = """
import fcntl, os, signal, sys, time
from pathlib import Path
for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
    signal.signal(number, signal.SIG_IGN)
notes = Path(os.environ["NOTES"])
run, step = os.environ["AGISTER_RUN_ID"], os.environ["AGISTER_STEP"]
own = open(notes / f"alive-{os.getpid()}", "w")
fcntl.flock(own, fcntl.LOCK_EX)
alive = 0
for path in notes.glob("alive-*"):
    with path.open() as other:
        try:
            fcntl.flock(other, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            alive += 1
with (notes / "starts").open("a") as starts:
    starts.write(f"{run} {step} {alive} {os.getpid()}\\n")
while not any((notes / name).exists() for name in ("go", f"go-{run}")):
    time.sleep(0.02)
print("done")
"""


def witness(box, name="a"):
    agent = {"runtime": "command", "command": [sys.executable, "-ISc", WITNESS]}
    box.settings({f"agents/{name}.yaml": agent})


def service(box, **fields):
    box.settings({"service.yaml": fields})


def starts(box, count=0):
    """Wait for so many agents to start. List each one's run, step, count of agents, and pid."""
    path = box.notes / "starts"
    wait_for(lambda: not count or (path.exists() and path.read_text().count("\n") >= count))
    lines = map(str.split, path.read_text().splitlines() if path.exists() else ())
    return [(run, step, int(alive), int(pid)) for run, step, alive, pid in lines]


def let_go(box, run_id=None):
    (box.notes / (f"go-{run_id}" if run_id else "go")).touch()


def launch(box, *args, workflow="w", until="TURN_QUEUED", **options):
    """Start a run and wait for that event. The result also has the run's `id` and `folder`."""
    before = set(box.home.glob("runs/2*"))
    started = box.start("run", workflow, "--json", *args, **options)
    (started.folder,) = wait_for(lambda: set(box.home.glob("runs/2*")) - before)
    started.id = started.folder.name
    wait_for(lambda: events_in(started.folder, until) or started.process.poll() is not None)
    assert events_in(started.folder, until), started.finish().err
    return started


def ps(box):
    return box.cli("ps", "--json").json
