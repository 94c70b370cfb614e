"""A run's events: in pages, as a snapshot, and as a stream."""

import asyncio
import fcntl
import json
import shutil
from pathlib import Path
from threading import Event

import httpx
import pytest

from agister.record.log.pages import EventBatches
from agister.record.log.reader import Position
from agister.record.store import Store
from agister.web import auth, sse
from agister.web.site import Site
from support.box import Box
from support.control import workflow
from support.web.event_streams import events_of, seqs, until
from support.web.server import TOKEN, serving

SECRET = "known-only-to-the-server"


@pytest.fixture(scope="module")
def served(tmp_path_factory, tools, template):
    box = Box(tmp_path_factory.mktemp("events").resolve(), tools, template)
    workflow(box, {"node": "say", "run": f"printf 'one\\r\\n\\ndata: {SECRET}'"})
    run = box.run()
    with serving(box, env={"SOME_TOKEN": SECRET}) as server:
        yield server, run
    box.close()


def cut_copy(run, mark, whole_lines, rest=b""):
    """The run under another id, as it stood after that many events."""
    folder = run.folder.with_name(f"20200101T000000Z-{mark:06x}")
    shutil.copytree(run.folder, folder, ignore=shutil.ignore_patterns("record.json"))
    lines = (folder / "events.jsonl").read_bytes().splitlines(keepends=True)
    (folder / "events.jsonl").write_bytes(b"".join(lines[:whole_lines]) + rest)
    return folder, lines


def test_pages_of_events_are_the_log_redacted(served):
    server, run = served
    logged = json.loads(json.dumps(run.events()).replace(SECRET, "[REDACTED]"))
    assert logged != run.events()

    def ask(**query):
        return server.api.get(f"/runs/{run.id}/events", params=query).json()

    assert ask() == ask(limit=len(logged)) == {"events": logged, "has_more": False}
    assert ask(after_seq=2, limit=3) == {"events": logged[2:5], "has_more": True}
    assert ask(after_seq=10**30) == {"events": [], "has_more": False}
    assert ask(after_seq=-1)["error"]["field"] == "after_seq"
    assert list(events_of(server.api.get(f"/runs/{run.id}/events/stream"))) == logged


def test_a_snapshot_is_the_record_as_it_stood(served):
    server, run = served

    def at(**query):
        return server.api.get(f"/runs/{run.id}/snapshot", params=query).json()

    during, last = at(at_seq=run.events("CALL_STARTED")[0]["seq"]), len(run.events())
    assert (during["status"], during["calls"], len(during["running"])) == ("running", [], 1)
    assert at() == at(at_seq=last)
    assert at() == json.loads(json.dumps(run.record).replace(SECRET, "[REDACTED]"))
    assert [at(at_seq=seq)["error"]["field"] for seq in (0, last + 1)] == ["at_seq"] * 2


def test_a_ticket_opens_one_runs_stream_for_a_while(served, monkeypatch):
    server, run = served
    other, _ = cut_copy(run, 1, 3)
    ticket = server.api.post(f"/runs/{run.id[-6:]}/stream-ticket").json()["ticket"]
    site = Site(Store(Path()), (), TOKEN, 0)
    elsewhere = auth.ticket_for(site, run.id)
    monkeypatch.setattr(auth, "TICKET_LIFETIME", -1)
    expired = auth.ticket_for(site, run.id)
    prolonged = f"9{expired}"

    with httpx.Client(base_url=server.api.base_url, trust_env=False, verify=False) as tokenless:

        def status(ticket, path=f"/runs/{run.id}/events/stream"):
            return tokenless.get(path, params={"ticket": ticket}).status_code

        assert (status(ticket), status(elsewhere)) == (200, 200)
        for wrong in ("", ".", "é.é", ticket[:-1], expired, prolonged, TOKEN):
            assert status(wrong) == 401, wrong
        for name in (other.name, "last", "no-such-run"):
            assert status(ticket, f"/runs/{name}/events/stream") == 401
        assert status(ticket, f"/runs/{run.id}/events") == 401
        assert tokenless.get(f"/runs/{run.id}/events/stream?no_ticket=1").status_code == 401


def test_last_event_id_wins_and_the_end_tells_a_browser_to_stop(served):
    server, run = served
    last = len(run.events())

    def after(seen):
        path = f"/runs/{run.id}/events/stream?after_seq=1"
        return server.api.get(path, headers={"Last-Event-ID": str(seen)})

    assert after(0).headers["content-type"].startswith("text/event-stream")
    assert seqs(events_of(after(0)))[0] == 1
    assert seqs(events_of(after(last - 2))) == [last - 1, last]
    assert (after(last).status_code, after(last).content) == (204, b"")
    assert after("soon").json()["error"]["field"] == "Last-Event-ID"


def test_a_torn_line_waits_for_its_end_and_a_lost_run_ends_its_stream(served):
    server, run = served
    folder, lines = cut_copy(run, 2, 1)
    path = f"/runs/{folder.name}/events/stream"
    with (folder / "events.jsonl").open("ab", buffering=0) as log:
        fcntl.flock(log, fcntl.LOCK_EX)
        log.write(lines[1][:20])
        with server.api.stream("GET", path) as response:
            events = events_of(response)
            assert seqs(until(events, "RUN_STARTED")) == [1]
            log.write(lines[1][20:] + lines[2][:-1])
            assert next(events)["seq"] == 2
            fcntl.flock(log, fcntl.LOCK_UN)
            assert list(events) == []
    assert server.api.get(path, params={"after_seq": 2}).status_code == 204
    assert server.api.get(f"/runs/{folder.name}/snapshot").json()["status"] == "lost"


def test_damaged_and_newer_runs_are_refused_by_name(served):
    server, run = served
    damaged, _ = cut_copy(run, 3, 2, b"{not json\n")
    newer, _ = cut_copy(run, 4, 0, b'{"schema": "agister.run/v9"}\n')
    assert seqs(events_of(server.api.get(f"/runs/{damaged.name}/events/stream"))) == [1, 2]
    for folder, words in ((damaged, "events.jsonl:3 is damaged"), (newer, "upgrade")):
        for path in ("events", "snapshot", "events/stream?after_seq=2"):
            answer = server.api.get(f"/runs/{folder.name}/{path}")
            assert (answer.status_code, words in answer.text) == (409, True), path


def test_a_quiet_stream_has_a_heartbeat_and_ends_with_the_server(served, monkeypatch):
    folder, _ = cut_copy(served[1], 5, 1)
    monkeypatch.setattr(sse, "HEARTBEAT", 0.01)

    async def listen():
        chunks = sse.stream(EventBatches(folder), Position(0, 0), 1, closing := Event())
        heard = [await anext(chunks) for _ in range(3)]
        closing.set()
        return heard[1:], [chunk async for chunk in chunks]

    with (folder / "events.jsonl").open("ab") as log:
        fcntl.flock(log, fcntl.LOCK_EX)
        assert asyncio.run(listen()) == ([b": waiting\n\n"] * 2, [])
