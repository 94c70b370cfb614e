"""Workflows to stop, steer and resume."""

import json

from agister.record.journal import record_json
from agister.record.log.reader import LogReader
from agister.record.store import Store
from support.box import events_in, wait_for
from support.faults.kill_at_event import killed_at

LOG = 'echo "$AGISTER_STEP" >> "$NOTES/ran"'
WRITER = {"access": "read-write"}
MENDED = '[ -e "$NOTES/mended" ]'


def workflow(box, *steps, name="w", **fields):
    box.settings({f"workflows/{name}.yaml": {"steps": steps, **fields}})


def command(node, script="true", **fields):
    """Return a `run` step that logs its name for `ran`, and then runs `script`."""
    return {"node": node, "run": f"{LOG}; {script}", **fields}


def ask(node, agent="a", **fields):
    return {"node": node, "ask": f"Do {node}.", "agent": agent, **fields}


def ran(box):
    """Return the steps whose programs started since the last call, and clear the log."""
    path = box.notes / "ran"
    steps = path.read_text().split() if path.exists() else []
    path.write_text("")
    return steps


def mend(box):
    """Make the shell test `MENDED` pass from now on."""
    (box.notes / "mended").touch()


def resume(box, *args, run="last", **options):
    return box.cli("runs", "resume", run, "--json", *args, **options)


def kill(box, event, *args):
    """Kill the command, by default `run w`, at that event. Return the run's folder."""
    box.cli(*args or ("run", "w"), env=killed_at(box, event), code=-9)
    return last_folder(box)


def last_folder(box):
    store = Store(box.home)
    return store.folder(wait_for(lambda: store.ids(1))[0])


def await_event(box, kind, count=1):
    folder = last_folder(box)
    wait_for(lambda: len(events_in(folder, kind)) >= count)
    return folder


def status(folder):
    return json.loads((folder / "record.json").read_text())["status"]


def assert_folds(folder):
    """Assert that record.json is exactly what the event log adds up to."""
    assert (folder / "record.json").read_bytes() == record_json(LogReader(folder).record())


def composed(box):
    """Define workflow `w`: a writing loop with a child in it, a reverted step, and a parallel."""
    box.agent("a", f'{LOG}; echo "$AGISTER_STEP" > "$(echo "$AGISTER_STEP" | tr / -).txt"; echo ok')
    box.agent("reader", f"{LOG}; cat *.txt")
    workflow(box, command("count", "ls *.txt | wc -l", format="json"), name="child")
    steps = [ask("edit", **WRITER), {"node": "check", "uses": "workflow:child"}]
    workflow(
        box,
        {
            "node": "fix",
            "repeat": {"max": 3, "until": "steps.check.output.json == 2", "steps": steps},
        },
        command("bad", "echo bad > bad.txt; exit 1", on_failure="revert", **WRITER),
        {"node": "both", "parallel": {"steps": [ask("read", "reader"), command("list", "ls")]}},
        output={"passes": "${steps.fix.output.passes}", "both": "${steps.both.output}"},
    )


def essence(done):
    """Return the parts of a run that must be the same whether or not it was resumed."""
    calls = {
        step: (call["status"], call["content"], call["patch"], call["result"]["output"])
        for step, call in done.calls.items()
    }
    patch = (done.folder / "artifacts/changes.patch").read_text()
    return done.output, done.record["in_place"]["content"], patch, calls


def completed_in(folder):
    ended = (e["step"] for e in events_in(folder, "STEP_ENDED") if e["status"] == "completed")
    return {*ended, *(event["step"] for event in events_in(folder, "STEP_REUSED"))}


def assert_resumes(box, whole, *events):
    """Kill a run of `composed` at the first event, each resume at the next, and then finish."""
    box.git("clean", "-fdq")
    completed = set()
    for number, event in enumerate(events):
        ran(box)
        folder = kill(box, event, *(("runs", "resume", "last") if number else ()))
        assert not completed & set(ran(box)), event
        completed |= completed_in(folder)
    done = resume(box)
    assert not completed & set(ran(box)), events
    assert essence(done) == essence(whole), events
    assert box.git("status", "--porcelain") == "?? fix-1-edit.txt\n?? fix-2-edit.txt"
    assert_folds(done.folder)
    assert_folds(folder)
