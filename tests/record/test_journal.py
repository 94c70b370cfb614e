"""Every end of a step is on disk before the next step starts, and the event loop never waits."""

import json
from itertools import accumulate

from support.box import write
from support.control import command, workflow

WATCH_FSYNC = """
import os, threading

def fsync(descriptor, real=os.fsync):
    status = os.fstat(descriptor)
    on_the_loop = threading.current_thread() is threading.main_thread()
    real(descriptor)
    with open(os.environ["NOTES"] + "/syncs", "a") as file:
        print(status.st_ino, status.st_size, int(on_the_loop), file=file)

os.fsync = fsync
"""


def test_each_end_is_synced_off_the_loop_before_anything_else_starts(box):
    write(box.root / "site", {"sitecustomize.py": WATCH_FSYNC})
    loop = {"node": "loop", "repeat": {"max": 2, "steps": [command("inner")]}}
    workflow(box, command("one"), loop, command("skipped", **{"if": "False"}), command("last"))
    log = box.run(env={"PYTHONPATH": str(box.root / "site")}).folder / "events.jsonl"
    notes = [map(int, note.split()) for note in box.note("syncs").split("\n")]
    syncs = {size: on_the_loop for inode, size, on_the_loop in notes if inode == log.stat().st_ino}
    assert not any(syncs.values())

    lines = log.read_bytes().splitlines(keepends=True)
    unsynced = []
    for line, size in zip(lines, accumulate(map(len, lines)), strict=True):
        event = json.loads(line)
        if event["type"] == "STEP_STARTED":
            assert unsynced == []
        if event["type"] in ("STEP_ENDED", "RUN_FINISHED"):
            unsynced.append(event["step"])
        if size in syncs:
            unsynced = []
    assert (unsynced, event["type"]) == ([], "RUN_FINISHED")
