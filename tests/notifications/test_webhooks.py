"""Webhooks, against a receiver on the loopback address."""

import base64
import hmac
import json
import signal
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread

import pytest

from agister.notifications.inbox import Inbox
from support.box import wait_for
from support.control import workflow
from support.delivery.goals import shell_goals
from support.web.event_streams import inbox, told
from support.web.server import Server, serving

pytestmark = pytest.mark.slow

KEY = b"a key of some length, for tests"
ENV = {"SIGNING": f"whsec_{base64.b64encode(KEY).decode()}"}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        self.server.got.setdefault(self.path, []).append((self.headers, body))
        answers = self.server.answers.get(self.path)
        if (status := answers.pop(0) if answers else 204) == "drip":
            while not self.server.over.wait(0.05):
                self.wfile.write(b"H")
            return
        self.send_response(status)
        self.send_header("Location", "/elsewhere")
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def receiver():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.got, server.answers, server.over = {}, {}, Event()
        server.handle_error = lambda *_: None  # the sender hangs up on a drip
        Thread(target=server.serve_forever, args=(0.02,)).start()
        yield server
        server.over.set()
        server.shutdown()


def hooks(receiver, **by_path):
    base = f"http://127.0.0.1:{receiver.server_port}"
    entries = [
        {"url": f"{base}/{path}", "secret_env": "SIGNING"} | v for path, v in by_path.items()
    ]
    return {"webhooks": entries}


def test_two_servers_deliver_once_signed_and_keep_the_secret_from_runs(box, receiver):
    box.settings({"webhooks.yaml": hooks(receiver, all={}, bad={"events": ["run.failed"]})})
    box.commit({".agister/webhooks.yaml": hooks(receiver, repository={})})
    workflow(box, {"run": 'env > "$NOTES/env"'})
    with serving(box, env=ENV) as one, serving(box, env=ENV) as two:
        asked = {"workflow": "w", "label": "Bearer abcdef0123456789"}
        run_id = one.api.post("/runs", json=asked).json()["run_id"]
        notification = told(two, run_id, "run.completed")
        wait_for(lambda: not Inbox(box.home).read().deliveries)
        assert inbox(one) == [notification]
    assert "SIGNING" not in box.note("env")
    assert list(receiver.got) == ["/all"]
    ((headers, body),) = receiver.got["/all"]
    signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.{body.decode()}".encode()
    expected = base64.b64encode(hmac.digest(KEY, signed, "sha256")).decode()
    assert headers["webhook-signature"] == f"v1,{expected}"
    data = {"id": notification["id"], "run_id": run_id, "workflow": "w", "step": None}
    assert json.loads(body) == {
        "type": "run.completed",
        "timestamp": notification["time"],
        "data": data | {"label": "Bearer [REDACTED]", "message": None},
    }


def test_retries_are_bounded_and_a_slow_receiver_holds_up_nothing(box, receiver):
    receiver.answers |= {
        "/stuck": ["drip"],
        "/slow": ["drip"],
        "/flaky": [500],
        "/moved": [307] * 9,
    }
    quick = {"retry_after": ["10ms", "20ms"]}
    slow = {"timeout": "300ms", "retry_after": []}
    document = hooks(receiver, stuck={"timeout": "5m"}, slow=slow, flaky=quick, moved=quick)
    box.settings({"webhooks.yaml": document})
    workflow(box, {"run": "true"})
    with serving(box, env=ENV) as server:
        told(server, box.run().id, "run.completed")
        wait_for(lambda: len(Inbox(box.home).read().deliveries) == 1)
        failures = [each["message"] for each in inbox(server) if each["type"] == "webhook.failed"]
        server.started.process.send_signal(signal.SIGINT)
        said = server.started.finish(0).err
    counts = {path: len(got) for path, got in receiver.got.items()}
    assert counts == {"/stuck": 1, "/slow": 1, "/flaky": 2, "/moved": 3}
    assert len({(headers["webhook-id"], body) for headers, body in receiver.got["/moved"]}) == 1
    assert sorted(failure.partition(" in ")[2] for failure in failures) == [
        "1 attempt (it did not answer in time)",
        "3 attempts (it answered 307)",
    ]
    assert all(failure in said for failure in failures)
    assert "/moved" not in said


def test_a_delivery_outlives_a_killed_server_with_its_id(box, receiver):
    receiver.answers["/a"] = ["drip"]
    box.settings({"webhooks.yaml": hooks(receiver, a={"timeout": "1s", "retry_after": ["3s"]})})
    workflow(box, {"run": "true"})
    first = Server(box, env=ENV)
    run_id = box.run().id
    wait_for(lambda: receiver.got)
    first.started.process.kill()
    first.started.finish()
    first.stop()
    with serving(box, env=ENV) as server:
        wait_for(lambda: not Inbox(box.home).read().deliveries)
        assert inbox(server) == [told(server, run_id, "run.completed")]
    (before, _), (after, _) = receiver.got["/a"]
    assert before["webhook-id"] == after["webhook-id"]


def test_a_goals_runs_reach_webhooks_as_before_and_the_goal_only_those_that_ask(box, receiver):
    box.settings({"webhooks.yaml": hooks(receiver, all={}, goals={"events": ["goal.waiting"]})})
    shell_goals(box)
    with serving(box, env=ENV) as server:
        goal = box.cli("goals", "add", "Do the work.").out.strip()
        box.cli("goals", "work")
        (rung,) = wait_for(lambda: inbox(server))
        wait_for(lambda: not Inbox(box.home).read().deliveries)
    sent = {path: [json.loads(body) for _, body in got] for path, got in receiver.got.items()}
    runs = sorted(folder.name for folder in box.home.glob("runs/2*"))
    assert sorted((e["data"]["run_id"], e["type"]) for e in sent["/all"]) == [
        (run_id, "run.completed") for run_id in runs
    ]
    assert [(e["type"], e["data"]["goal_id"]) for e in sent["/goals"]] == [("goal.waiting", goal)]
    assert (rung["goal_id"], rung["run_id"]) == (goal, runs[-1])
