"""Finished, crashed and live runs, for the tests of commands that read runs."""

import json
import os
import shutil

from support.box import Box, write

LONG = "A long brief.\n" * 400


def finished_run(root, tools, template):
    """Make a verified, scripted run that has every kind of file, and return its folder."""
    box = Box(root, tools, template)
    box.one_call(
        session="resumable",
        verify={"command": "echo tested"},
        input={
            "params": {"brief": {}},
            "values": {
                "revision": {"source": "git.revision", "rev": "HEAD"},
                "brief": {"source": "file", "path": "${param.brief}"},
            },
        },
        workspace={"access": "read-write", "revision": "revision", "clean": True},
    )
    scene = {"write": {"new.txt": "x", "../outside": "x"}, "answer": "Done.", "cost_usd": 0.25}
    box.settings({"agents/a.yaml": {"runtime": "scripted", "script": {"n": [scene]}}})
    return box.run("--text", f"brief={LONG}").folder


def copy_run(box, folder, run_id):
    """Copy a run's folder into this box's store, under another id."""
    return shutil.copytree(folder, box.home / "runs" / run_id)


def cut_short(folder, before="TURN_ENDED"):
    """Make a run look crashed: remove its record, and tear the line of the first `before` event.

    Returns how many whole events are left.
    """
    lines = (folder / "events.jsonl").read_bytes().splitlines(keepends=True)
    whole = [json.loads(line)["type"] for line in lines].index(before)
    write(
        folder, {"events.jsonl": b"".join(lines[:whole]) + lines[whole][:30], "record.json": None}
    )
    return whole


def live_run(box):
    """Start a run whose agent waits until `release` is called. Return the command and run id."""
    box.one_call('echo $AGISTER_RUN_ID > "$NOTES/id"; cat "$NOTES/gate"')
    os.mkfifo(box.notes / "gate")
    started = box.start("run", "w", "--json")
    return started, box.note("id")


def release(box):
    (box.notes / "gate").write_text("released")
