"""Streams have no gap and no repeat: over restarts, by the hundred, and beside a stalled one."""

import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx
import pytest

from support.box import events_in
from support.control import await_event, workflow
from support.web.event_streams import GATE, events_of, seqs, until
from support.web.server import Server, serving

pytestmark = pytest.mark.slow

LOUD = Path(__file__).parents[2] / "bench/programs/busy_claude.py"


def gated_run(box, tool_calls):
    """It waits for an approval, is loud, and waits for another."""
    command = [sys.executable, str(LOUD), str(tool_calls), "0"]
    box.settings({"agents/a.yaml": {"runtime": "claude-code", "command": command}})
    workflow(box, GATE, {"node": "work", "ask": "Work.", "agent": "a"}, GATE | {"node": "again"})
    box.start("run", "w", "--quiet")
    return await_event(box, "APPROVAL_REQUESTED")


def finish(box):
    box.cli("runs", "approve", "last")
    await_event(box, "APPROVAL_REQUESTED", 2)
    box.cli("runs", "approve", "last")


def test_a_stream_resumes_with_its_ticket_after_a_kill_and_after_a_stop(box):
    folder, server, seen = gated_run(box, 500), Server(box), []
    ticket = server.api.post(f"/runs/{folder.name}/stream-ticket").json()["ticket"]

    def resumed():
        url = f"{server.address}/api/v1/runs/{folder.name}/events/stream?ticket={ticket}"
        return httpx.stream("GET", url, headers={"Last-Event-ID": str(len(seen))}, trust_env=False)

    with resumed() as response, suppress(httpx.TransportError):
        seen += until(events := events_of(response), "APPROVAL_REQUESTED")
        server.started.process.kill()
        server.started.finish(-9)
        seen.extend(events)
    server.stop()
    box.cli("runs", "approve", "last")
    server = Server(box)
    with resumed() as response:
        seen += until(events := events_of(response), "APPROVAL_REQUESTED")
        server.stop()
        seen += events  # a stream that was cut off, and not ended, would raise
    with serving(box) as server, resumed() as response:
        box.cli("runs", "approve", "last")
        seen += events_of(response)
    assert seen == events_in(folder)
    assert (len(seen) > 1_000, seen[-1]["type"]) == (True, "RUN_FINISHED")


def test_a_hundred_streams_each_get_every_event_once(box):
    folder = gated_run(box, 400)
    with serving(box) as server, ExitStack() as stack, ThreadPoolExecutor(100) as pool:
        path, starts = f"/runs/{folder.name}/events/stream", range(0, 700, 7)
        opened = [
            stack.enter_context(server.api.stream("GET", path, params={"after_seq": start}))
            for start in starts
        ]
        heard = pool.map(lambda response: seqs(events_of(response)), opened)
        finish(box)
        for start, numbers in zip(starts, list(heard), strict=True):
            assert numbers == list(range(start + 1, len(events_in(folder)) + 1))


def test_a_client_that_does_not_read_stalls_no_other_and_loses_nothing(box):
    folder = gated_run(box, 25_000)  # more than the sockets and the shared batches hold
    path = f"/runs/{folder.name}/events/stream"
    with (
        serving(box) as server,
        server.api.stream("GET", path) as stalled,
        server.api.stream("GET", path) as eager,
    ):
        finish(box)
        heard = seqs(events_of(eager))
        assert heard == seqs(events_of(stalled)) == seqs(events_in(folder))
        assert len(heard) > 50_000
