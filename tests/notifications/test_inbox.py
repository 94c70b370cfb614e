"""Each end and each wait of a run is told once, and read marks last."""

import json
import shutil
from pathlib import Path

import msgspec

from agister.notifications.inbox import MAX_KEPT, Inbox
from agister.notifications.watcher import Watcher
from agister.record.store import Store
from support.control import await_event, kill, workflow
from support.web.event_streams import GATE, inbox, told
from support.web.server import serving

SAMPLE = Path(__file__).parents[1] / "fixtures/inbox-1.json"


def test_runs_from_the_command_line_are_told_and_can_be_marked(box):
    workflow(box, GATE | {"approve": "Ship <b>it</b> with Bearer abcdef0123456789?"})
    with serving(box) as server:
        assert "Nothing yet" in server.pages.get("/notifications").text
        started = box.start("run", "w", "--label", "Release")
        run_id = await_event(box, "APPROVAL_REQUESTED").name
        asked = told(server, run_id, "run.waiting")
        assert (asked["workflow"], asked["label"], asked["step"]) == ("w", "Release", "gate")
        assert asked["message"] == "Ship <b>it</b> with Bearer [REDACTED]?"
        assert "Ship &lt;b&gt;it" in server.pages.get("/notifications").text
        started.process.terminate()
        ended = told(server, run_id, "run.interrupted")
        assert inbox(server) == [ended, asked | {"read": True}]
        assert server.api.get("/notifications?limit=1").json()["has_more"]

        assert inbox(server, unread=True) == [ended]
        assert server.api.get("/notifications/unread-count").json() == {"count": 1}
        assert server.api.post(f"/notifications/{ended['id']}/read").json()["read"]
        assert inbox(server, unread=True) == []
        assert server.api.post("/notifications/nothing/read").status_code == 404
        assert server.api.post("/notifications/read-all").json() == {"count": 0}
        assert [each.read for each in Inbox(box.home).read().notifications] == [True, True]


def news(box):
    """What a server that starts now has in its inbox."""
    watcher = Watcher(Store(box.home), [])
    watcher.begin()
    watcher.poll()
    return [(each.run_id, each.type) for each in Inbox(box.home).read().notifications]


def test_what_ended_between_servers_is_told_once_but_history_is_not(box):
    workflow(box, {"run": "true"})
    workflow(box, {"run": "false"}, name="bad")
    box.run()
    assert news(box) == []
    failed = box.run(workflow="bad", code=1)
    box.run("--param", "unknown=1", code=3)
    lost = kill(box, "STEP_STARTED")
    expected = [(failed.id, "run.failed"), (lost.name, "run.lost")]
    assert news(box) == news(box) == expected
    expected.append((box.run().id, "run.completed"))  # it also writes the lost run's end
    assert news(box) == expected
    shutil.rmtree(failed.folder)
    assert news(box) == expected[1:]


def test_a_damaged_inbox_is_set_aside(box, caplog):
    box.settings({"notifications/inbox-1.json": "{torn"})
    assert news(box) == []
    assert (box.home / "notifications/inbox-1.damaged").read_text() == "{torn"
    assert "the inbox is damaged" in caplog.text


def test_the_stored_format_stays_readable_and_bounded(box):
    box.settings({"notifications/inbox-1.json": SAMPLE.read_bytes()})
    kept = Inbox(box.home)
    assert msgspec.to_builtins(kept.read()) == json.loads(SAMPLE.read_text())
    with kept.changing() as state:
        state.notifications += [state.notifications[-1]] * MAX_KEPT
    assert kept.read().notifications == [state.notifications[-1]] * MAX_KEPT
