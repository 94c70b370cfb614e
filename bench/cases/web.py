"""The server: a long run opened, and a live one followed by many."""

import json
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import datetime
from http.client import HTTPResponse

from bench.lab import Lab, User
from bench.measuring import PROGRAMS, Unmeasured, Usage, middle
from bench.report import Row, Target
from bench.serving import Server, serving

_PAUSE = 0.004  # between two tool calls of the run that is followed


def web(lab: Lab) -> Iterator[Row]:
    user = lab.user()
    with serving(user) as server:
        with _waiting(server, user, lab.sizes.run_events // 2, 0) as run_id:
            _approve(server, run_id, "before", until="APPROVAL_REQUESTED")
            yield _opening(server, lab, run_id, "live")
            _approve(server, run_id, "after", until="RUN_FINISHED")
        yield _opening(server, lab, run_id, "finished")
        with _waiting(server, user, lab.sizes.followed_events // 2, _PAUSE) as run_id:
            yield _following(server, run_id, lab.sizes.streams)


@contextmanager
def _waiting(server: Server, user: User, calls: int, pause: float) -> Iterator[str]:
    """A run that waits for an approval before its tool calls, and for another after them."""
    command = [str(user.lab.python), str(PROGRAMS / "busy_claude.py"), str(calls), str(pause)]
    before, after = ({"node": node, "approve": "Go on?"} for node in ("before", "after"))
    steps = [before, {"node": "work", "ask": "Work.", "agent": "a"}, after]
    agent = {"runtime": "claude-code", "command": command}
    user.settings({"agents/a.yaml": agent, "workflows/w.yaml": {"steps": steps}})
    run_id = server.api("/runs", {"workflow": "w"})["run_id"]
    try:
        _read_until(_stream(server, run_id, 0), "APPROVAL_REQUESTED")
        yield run_id
    finally:
        with suppress(Unmeasured):  # it has ended
            server.api(f"/runs/{run_id}/cancel", {})


def _count(server: Server, run_id: str) -> int:
    return int(server.api(f"/runs/{run_id}")["events"]["count"])


def _stream(server: Server, run_id: str, after: int) -> HTTPResponse:
    return server.open(f"/api/v1/runs/{run_id}/events/stream?after_seq={after}")


def _read_until(stream: HTTPResponse, kind: str) -> None:
    with stream:
        if not any(f'"type":"{kind}"'.encode() in line for line in stream):
            raise Unmeasured(f"the run ended with no {kind}")


def _approve(server: Server, run_id: str, step: str, until: str) -> None:
    stream = _stream(server, run_id, _count(server, run_id))
    server.api(f"/runs/{run_id}/approvals/{step}", {"decision": "approve"})
    _read_until(stream, until)


def _opening(server: Server, lab: Lab, run_id: str, state: str) -> Row:
    first_visit: list[Usage] = []
    with server.measured(first_visit):
        count = _count(server, run_id)
    if count < lab.sizes.run_events:
        raise Unmeasured(f"the run has only {count} events")
    api = f"/api/v1/runs/{run_id}"
    paths = {
        "page": f"/runs/{run_id}",
        "record": api,
        "last snapshot": f"{api}/snapshot?at_seq={count}",
        "first events": f"{api}/events",
        "last events": f"{api}/events?after_seq={count - 10}",
    }
    used: dict[str, list[Usage]] = {name: [] for name in paths} | {"record": first_visit}
    for name, path in [*paths.items()] * lab.times(3):
        with server.measured(used[name]):
            server.open(path).read()
    # The slowest, so that a cache cannot hide the first visit.
    targets = [
        Target(f"{k}, slowest s", max(u.wall for u in v), "under", 1) for k, v in used.items()
    ]
    figures = {name: middle(samples) for name, samples in used.items()}
    return Row(f"Open a {state} run of {lab.sizes.run_events:,} events", figures, targets)


def _following(server: Server, run_id: str, streams: int) -> Row:
    first = _count(server, run_id)
    opened = [_stream(server, run_id, first) for _ in range(streams)]
    used: list[Usage] = []
    with ThreadPoolExecutor(streams) as pool, server.measured(used):
        listening = pool.map(_arrivals, opened)
        try:
            _approve(server, run_id, "before", until="APPROVAL_REQUESTED")
        finally:
            server.api(f"/runs/{run_id}/cancel", {})
        heard = list(listening)
    wanted = range(first + 1, _count(server, run_id) + 1)
    lag = max(_worst_lag(arrivals, wanted) for arrivals in heard)
    target = Target("worst lag, seconds", lag, "under", 1)
    note = f"{len(wanted):,} events to each"
    return Row(f"{streams} streams on one live run", {"server": used[0]}, [target], note)


def _arrivals(stream: HTTPResponse) -> list[tuple[float, bytes]]:
    return [(time.time(), chunk) for chunk in iter(lambda: stream.read1(1 << 20), b"")]


def _worst_lag(arrivals: list[tuple[float, bytes]], wanted: range) -> float:
    """From the time in an event to its arrival."""
    pending, lags = b"", []
    for arrived, chunk in arrivals:
        *lines, pending = (pending + chunk).split(b"\n")
        for event in (json.loads(line[6:]) for line in lines if line.startswith(b"data: ")):
            lags.append((event["seq"], arrived - datetime.fromisoformat(event["time"]).timestamp()))
    if [seq for seq, _ in lags] != list(wanted):
        raise Unmeasured("a stream had a gap or a repeat")
    return max(lag for _, lag in lags)
