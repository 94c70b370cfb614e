"""Read a server's event streams and its inbox."""

import json

from support.box import wait_for

GATE = {"node": "gate", "approve": "Ship it?"}


def events_of(response):
    """Yield each event of a stream as it arrives, splitting lines as an EventSource does."""
    pending = b""
    for chunk in response.iter_bytes():
        *messages, pending = (pending + chunk).split(b"\n\n")
        for message in messages:
            fields = dict(line.split(b": ", 1) for line in message.splitlines())
            if b"data" in fields:
                event = json.loads(fields[b"data"])
                assert fields.keys() == {b"id", b"data"}
                assert int(fields[b"id"]) == event["seq"]
                yield event


def until(events, kind):
    seen = []
    for event in events:
        seen.append(event)
        if event["type"] == kind:
            return seen
    raise AssertionError(f"the stream ended with no {kind}")


def seqs(events):
    return [event["seq"] for event in events]


def inbox(server, **query):
    return server.api.get("/notifications", params=query).json()["notifications"]


def told(server, run_id, kind):
    """Wait for the run's one notification of this kind, and return it."""

    def matching():
        return [each for each in inbox(server) if (each["run_id"], each["type"]) == (run_id, kind)]

    (only,) = wait_for(matching)
    return only
