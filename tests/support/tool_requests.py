"""Answer the tool calls that a live run asks about."""

import json

from support.box import events_in, wait_for


def requests_of(box, started, count):
    """Wait until the newest run has asked about `count` calls. Return its id and all requests."""

    def asked():
        assert started.process.poll() is None, started.finish().err
        logs = sorted(box.home.glob("runs/*/events.jsonl"), key=lambda log: log.stat().st_mtime)
        found = events_in(logs[-1].parent, "TOOL_APPROVAL_REQUESTED") if logs else []
        return len(found) >= count and (logs[-1].parent.name, found)

    return wait_for(asked)


def answer(box, started, number, verb, *options, edited=None):
    """Approve or reject the request with this number, from 1, and return that request."""
    run, requests = requests_of(box, started, number)
    edit = ("--args", json.dumps(edited)) if edited is not None else ()
    box.cli("runs", verb, run, "--id", requests[number - 1]["id"], *options, *edit)
    return requests[number - 1]
