"""What waits for the user, in the list and in the bell."""

import json
import shutil
from pathlib import Path

import msgspec
import pytest

from agister.delivery.goals.store import GoalStore
from agister.notifications.inbox import Inbox
from agister.notifications.watcher import Watcher
from agister.operations.live.needs import goal_news, list_needs
from agister.record.store import Store
from support.box import wait_for
from support.capacity import launch
from support.control import workflow
from support.delivery import gate
from support.delivery.goals import shell_goals
from support.delivery.syncing import published, synced
from support.waiting_calls import HOSTILE, SECRET, asking, request_id
from support.web.event_streams import GATE, inbox, told
from support.web.server import serving

pytestmark = pytest.mark.slow

SAMPLE = Path(__file__).parents[1] / "fixtures/inbox-1-goals.json"


def bell(box):
    """Poll as a server that starts now, and list each notification's type and read mark."""
    watcher = Watcher(Store(box.home), [], lambda: goal_news(box.home))
    watcher.begin()
    watcher.poll()
    return [(each.type, each.read) for each in Inbox(box.home).read().notifications]


def test_the_list_is_in_the_order_of_asking_and_the_bell_follows_each_answer(box):
    shell_goals(box)
    asking(box, {"one": HOSTILE})
    again = {"node": "again", "approve": "Again, with ${param.token}?"}
    workflow(box, GATE, again, name="gates", input={"params": {"token": {"default": ""}}})
    goal = box.cli("goals", "add", f"Use {SECRET}").out.strip()
    box.cli("goals", "work")
    with serving(box) as server:

        def listed(**query):
            return server.api.get("/needs-you", params=query).json()

        def unread():
            return [each["step"] for each in inbox(server, unread=True) if "goal_id" not in each]

        secret = "only-the-run-knows-this"
        flags = ("--param", f"token={secret}")
        older = launch(box, *flags, workflow="gates", until="APPROVAL_REQUESTED")
        newer = launch(box, "--worktree", until="TOOL_APPROVAL_REQUESTED")
        told(server, older.id, "run.waiting")
        box.cli("runs", "approve", older.id)
        wait_for(lambda: unread() == ["again", "fix"])

        needs = listed()["needs"]
        assert [(n["kind"], n["goal_id"] or n["run_id"], n["approval_id"]) for n in needs] == [
            ("goal", goal, None),
            ("tool_call", newer.id, request_id(box)),
            ("approval", older.id, "again"),
        ]
        assert listed(limit=1, offset=1) == {"needs": needs[1:2], "count": 3}
        assert listed(limit=0) == {"needs": [], "count": 3}
        shown = json.dumps(needs) + "".join(server.pages.get(p).text for p in ("/", "/needs-you"))
        assert not [raw for raw in (SECRET, secret, "<b>hi</b>\r") if raw in shown]
        assert f'href="/goals/{goal}#changes"' in shown

        newer.process.kill()
        box.cli("runs", "cancel", older.id)
        told(server, newer.id, "run.lost")
        told(server, older.id, "run.interrupted")
        assert [e["read"] for e in inbox(server) if e["type"] == "run.waiting"] == [True] * 3
        assert listed(limit=0)["count"] == 1


def test_a_goal_rings_once_when_it_waits_or_ends_and_its_runs_never(box):
    shell_goals(box, 'test ! -e "$NOTES/broken" && echo "$$" > work.txt')
    box.cli("goals", "cancel", box.cli("goals", "add", "Before any server.").out.strip())
    assert bell(box) == []
    goal = box.cli("goals", "add", "Do the work.").out.strip()
    box.cli("goals", "work")
    with GoalStore(box.home).claim(goal):  # as a worker that may yet accept it
        assert bell(box) == []
    assert bell(box) == bell(box) == [("goal.waiting", False)]
    box.cli("goals", "decline", goal, "--reason", "Again.")
    assert bell(box) == [("goal.waiting", True)]
    (box.notes / "broken").touch()
    box.cli("goals", "work", code=1)
    assert bell(box)[1:] == [("goal.failed", False)]
    (box.notes / "broken").unlink()
    box.cli("goals", "retry", goal)
    box.cli("goals", "work", "--auto-accept")
    assert bell(box)[1:] == [("goal.failed", True), ("goal.done", False)]

    with Inbox(box.home).changing() as state:  # as an earlier release's server rewrites it
        state.goals = msgspec.UNSET
    assert len(bell(box)) == 3
    box.cli("goals", "cancel", never_ran := box.cli("goals", "add", "Never runs.").out.strip())
    assert bell(box)[3:] == bell(box)[3:] == [("goal.cancelled", False)]
    shutil.rmtree(box.home / "goals" / never_ran)
    assert len(bell(box)) == 3


def test_an_inbox_with_goals_stays_readable(box):
    box.settings({"notifications/inbox-1.json": SAMPLE.read_bytes()})
    assert msgspec.to_builtins(Inbox(box.home).read()) == json.loads(SAMPLE.read_text())


def test_the_runs_of_a_gate_do_not_ring(box):
    gate.set_up(box, implement=[gate.work()], judge=[gate.ruled()])
    assert bell(box) == []
    gate.gate(box)
    assert len(Store(box.home).ids()) > 1
    assert bell(box) == []


def test_a_published_goal_is_listed_only_while_it_waits_for_the_user(box, forge):
    goal = published(box)
    synced(box, goal)
    assert (list_needs(box.home, 9).count, bell(box)) == (0, [])
    with GoalStore(box.home).change(goal) as stored:
        stored.publication.max_rounds = 0
    forge.comment(forge.pull, "Rename it.")
    synced(box, goal)
    (need,) = list_needs(box.home, 9).needs
    assert "its cap of 0 rounds is spent" in need.reason
    assert bell(box) == [("goal.waiting", False)]
    synced(box, goal, "--more-rounds", 1)
    assert (list_needs(box.home, 9).count, bell(box)) == (0, [("goal.waiting", True)])
