"""Runs for the page of one run: one that uses every kind of step, and huge ones."""

import fcntl
import re
from contextlib import contextmanager
from html import unescape

from agister.record import events as e
from agister.record.journal import record_json
from agister.record.log.codec import encode, line_hash, now
from agister.record.log.reader import LogReader
from agister.record.model import Binding, Cost
from agister.record.request import Request
from support.control import WRITER, ask, command, workflow

MARKUP = "<img src=x onerror=alert(1)>"


def words(html):
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", html)).split())


def lanes(html):
    """Map each step of the timeline to its row's words, and its bar's start and width."""
    rows = re.findall(r'id="step-([^"]*)" data-swap[^>]*>(.*?)</a>', html, re.DOTALL)
    bars = (re.search(r'class="bar.*?x="(.*?)%" width="(.*?)%"', row) for _, row in rows)
    return {
        step: (words(row), float(bar[1]), float(bar[2]))
        for (step, row), bar in zip(rows, bars, strict=True)
    }


def varied(box):
    """Define workflow `varied`: a writing loop, a parallel, items, a skip and a failure."""
    box.agent("writer", f"echo \"$AGISTER_STEP\" >> '{MARKUP}.txt'; echo '{MARKUP}'")
    meet = 'touch "$NOTES/{}"; until [ -e "$NOTES/{}" ]; do sleep 0.01; done'
    both = [command("left", meet.format("l", "r")), command("right", meet.format("r", "l"))]
    workflow(
        box,
        {"node": "fix", "repeat": {"max": 2, "steps": [ask("edit", "writer", **WRITER)]}},
        {"node": "both", "parallel": {"steps": both}},
        {"node": "each", "for_each": {"in": "['north', 'south']", "steps": [command("visit")]}},
        command("never", **{"if": "false"}),
        command("flaky", "seq 20000; exit 3", on_failure="continue"),
        name="varied",
        input={"params": {"topic": {"default": "none"}}},
    )


@contextmanager
def huge_run(box, run_id, *, steps, tools, is_live):
    """Write a run's log directly, with `steps` steps that each make `tools` tool calls."""
    folder = box.home / "runs" / run_id
    folder.mkdir(parents=True)
    events = [e.RunStarted(run_id, Request(workflow="w"), "1")]
    for number in range(steps):
        step = f"s{number}"
        started = e.CallStarted("p", Binding(agent="a"), [], None, False, None, False, {})
        own = [e.StepStarted("call"), started, e.TurnStarted(1, "first", None, [], None)]
        for call in range(tools):
            own += [
                e.ToolCalled("read", str(call), f"file{call}.py"),
                e.ToolEnded(str(call), False),
            ]
        own += [e.TurnEnded("completed", None, 0, Cost(0.01, 0.01))] * bool(tools)
        for event in (*own, e.StepEnded("completed", None, "done")):
            event.step = step
            events.append(event)
    events += [] if is_live else [e.RunFinished("completed", None)]
    with (folder / "events.jsonl").open("wb") as file:
        head = None
        for seq, event in enumerate(events, 1):
            event.seq, event.time, event.prev = seq, now(), head
            head = line_hash(line := encode(event))
            file.write(line + b"\n")
        file.flush()
        if is_live:
            fcntl.flock(file, fcntl.LOCK_EX)  # as its runner would
        else:
            (folder / "record.json").write_bytes(record_json(LogReader(folder).record()))
        yield folder
