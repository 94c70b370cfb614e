"""Adding goals, workers, publishing and checks, through the API and on the pages."""

import html
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from agister.web.pages.goal_advice import with_buttons
from agister.web.tokens import Tokens
from support.box import wait_for, write
from support.delivery.goals import fail, hook, in_round, set_up_goals, shell_goals, work
from support.delivery.publishing import candidate, judged, plain_remote
from support.delivery.syncing import EACH_ROUND
from support.delivery.worker import add, held_until, kinds, stored, turns
from support.web.server import serving

pytestmark = pytest.mark.slow


def post(server, path, key=None, token=None, **body):
    headers = {"Idempotency-Key": key} if key else {}
    headers |= {"Authorization": f"Bearer {token}"} if token else {}
    return server.api.post(path, json=body, headers=headers)


def fault(response):
    return response.status_code, response.json()["error"]["field"]


def text_of(server, path):
    response = server.pages.get(path)
    assert response.status_code == 200, response.text
    return html.unescape(response.text)


def workers(server):
    return server.api.get("/workers").json()["workers"]


def last_ended(server):
    return wait_for(lambda: (last := workers(server)[0])["status"] == "ended" and last)


def test_a_goal_is_added_once_and_only_from_what_the_server_may_read(box):
    shell_goals(box)
    step = {"node": "edit", "run": "touch x", "access": "read-write"}
    given = {
        "params": {"notes": {}},
        "values": {"notes": {"source": "file", "path": "${param.notes}"}},
    }
    box.settings({"workflows/own.yaml": {"input": given, "steps": [step]}})
    box.commit({"notes.txt": "Mine.\n"})
    write(box.root, {"outside.txt": "Not for the server.\n"})
    with serving(box) as server, ThreadPoolExecutor(2) as pool:
        both = list(pool.map(lambda _: post(server, "/goals", "k", request="Do it").json(), "ab"))
        assert sorted(each["is_new"] for each in both) == [False, True]
        assert fault(post(server, "/goals", "k", request="Other")) == (409, "Idempotency-Key")
        outside = {"workflow": "own", "params": {"notes": str(box.root / "outside.txt")}}
        for body, expected in [
            ({}, (422, "request")),
            ({"request": " "}, (422, "request")),
            ({"request": "x", "issue": 1}, (422, "request")),
            ({"request": "x", "after": ["nothing"]}, (422, "after")),
            ({"request": "x", "dir": str(box.root)}, (403, "dir")),
        ]:
            assert fault(post(server, "/goals", **body)) == expected
        assert (
            "outside" in post(server, "/goals", request="x", **outside).json()["error"]["message"]
        )
        assert len(server.api.get("/goals").json()["goals"]) == 1
        own = post(server, "/goals", request="x", workflow="own", params={"notes": "notes.txt"})
        assert own.json()["goal"]["confined"]

        token = Tokens(box.home).create("worker", ["goals:work"], None)[1]
        assert post(server, "/goals", token=token, request="x").json()["goal"]["manual_accept"]
        assert not both[0]["goal"]["manual_accept"]
        for choice in ("publish", "watch", "auto_accept"):
            assert post(server, "/workers", token=token, **{choice: True}).status_code == 403
        for body in [{"verify_only": True}, {"interval": "5s"}, {"max_cost_usd": 0}]:
            assert fault(post(server, "/workers", **body)) == (422, *body)
        box.settings({"goals.yaml": "bindings: 3\n"})
        assert "goals.yaml" in post(server, "/workers").json()["error"]["message"]
        assert workers(server) == []


def test_one_worker_outlives_the_server_and_a_stop_or_a_kill_loses_nothing(box):
    shell_goals(box, f"{held_until(box, 'go')}; echo done > work.txt")
    goal_id, started = add(box), box.notes / "started"
    with serving(box) as server, ThreadPoolExecutor(2) as pool:
        both = list(pool.map(lambda key: post(server, "/workers", key), "ab"))
        assert sorted(each.status_code for each in both) == [201, 409]
        key, (worker,) = "ab"[both[1].is_success], workers(server)
        wait_for(started.exists)
        assert b"AGISTER_TOKEN" not in Path(f"/proc/{worker['pid']}/environ").read_bytes()
    with serving(box) as server:
        assert "Stop worker" in text_of(server, f"/goals/{goal_id}")
        assert post(server, f"/workers/{worker['worker_id']}/stop").json()["status"] != "running"
        assert last_ended(server)["ending"] == "interrupted"
        assert post(server, "/workers", key).json()["status"] == "ended"  # and spends no more
        assert fault(post(server, "/workers", key, parallel=2)) == (409, "Idempotency-Key")
        assert "It was stopped." in text_of(server, "/goals")

        for ending, code in (("interrupted", 2), ("lost", -signal.SIGKILL)):
            started.unlink()
            typed = box.start("goals", "work")
            wait_for(started.exists)
            assert "in a terminal" in text_of(server, "/goals")
            assert fault(post(server, "/workers")) == (409, "dir")
            if ending == "lost":
                os.kill(workers(server)[0]["pid"], signal.SIGKILL)
            else:
                post(server, f"/workers/{workers(server)[0]['worker_id']}/stop")
            typed.finish(code)
            assert last_ended(server)["ending"] == ending

        (box.notes / "go").touch()
        assert post(server, "/workers").status_code == 201
        assert last_ended(server)["ending"] == "finished"
        assert "cost unknown, with no budget" in text_of(server, "/goals")
    assert (stored(box, goal_id)["status"], turns(box).count("plan")) == ("review", 1)


def test_the_board_says_that_a_budget_ended_the_worker(box):
    set_up_goals(box, {"implement": [work({"work.txt": "done\n"}, cost_usd=1)]})
    add(box)
    with serving(box) as server:
        post(server, "/workers", max_cost_usd=1)
        assert last_ended(server)["ending"] == "budget"
        assert "$1.00, with a budget of $1" in text_of(server, "/goals")


def test_a_refusal_to_merge_comes_before_a_rebase_is_paid_for_or_is_shown_after_it(box):
    goal = judged(box)
    goal_id, page = goal["goal_id"], f"/goals/{goal['goal_id']}"
    box.commit({"other.txt": "The target moves.\n"})
    write(box.repo, {"work.txt": "Mine.\n"})
    with serving(box) as server:
        refused = post(server, f"{page}/accept", commit=candidate(goal))
        assert (refused.status_code, "uncommitted work" in refused.text) == (409, True)
        assert kinds(stored(box, goal_id)) == ["request"]

        (box.repo / "work.txt").unlink()
        write(box.notes, {"governance.sh": held_until(box, "go")})
        assert post(server, f"{page}/accept", commit=candidate(goal)).json()["refusal"] is None
        wait_for((box.notes / "started").exists)
        post(server, f"{page}/pause")
        write(box.repo, {"work.txt": "Mine.\n"})
        (box.notes / "go").touch()

        def views():
            return (
                text_of(server, page),
                text_of(server, "/goals"),
                box.cli("goals", "show", goal_id).out,
            )

        assert all("once it goes on and passes, without asking" in view for view in views())
        post(server, f"{page}/retry")
        post(server, "/workers")
        wait_for(lambda: stored(box, goal_id)["refusal"])
        last_ended(server)
        for view in views():
            assert "the merge would overwrite uncommitted work" in view.split('id="history"')[0]
            assert "without asking" not in view
    assert (box.repo / "work.txt").read_text() == "Mine.\n"


def test_publishing_takes_the_commit_that_was_seen_and_keeps_its_refusal_and_notes(box):
    refs = plain_remote(box)
    box.commit({"local.txt": "Not pushed.\n"})
    goal = judged(box, implement="echo x > AGENTS.md")
    page, commit = f"/goals/{goal['goal_id']}", candidate(goal)
    with serving(box) as server:
        assert fault(post(server, f"{page}/publish", commit="0" * 40)) == (409, "commit")
        assert fault(post(server, f"{page}/publish", commit=commit)) == (409, "allow_unpushed")
        assert "allow unpushed commits, to publish them too" in text_of(server, page)
        hook(box, "pre-push", "echo Not on a Friday >&2; exit 1")
        refused = post(server, f"{page}/publish", commit=commit, allow_unpushed=True)
        assert "Not on a Friday" in refused.text
        assert "Not on a Friday" in box.cli("goals", "show", "last").out
        assert commit not in refs().values()

        hook(box, "pre-push", "true")
        done = post(server, f"{page}/publish", commit=commit, allow_unpushed=True).json()
        assert (done["refusal"], refs()[f"refs/heads/{goal['branch']}"]) == (None, commit)
        assert "changes agent instructions: AGENTS.md" in text_of(server, page)


def test_an_issue_goes_to_a_pull_request_whose_checks_are_shown_as_they_were_seen(box, any_forge):
    forge = any_forge
    shell_goals(box, EACH_ROUND, max_sync_rounds=0)
    issue = forge.issue("Mend paging", author="stranger")
    with serving(box) as server:
        added, again = (post(server, "/goals", issue=issue.number).json() for _ in "ab")
        assert (added["is_new"], again["is_new"], bool(added["notes"])) == (True, False, True)
        goal_id = added["goal"]["goal_id"]
        page = f"/goals/{goal_id}"
        box.cli("goals", "work")
        commit = candidate(stored(box, goal_id))
        assert post(server, f"{page}/publish", commit=commit).is_success
        forge.check(forge.pull, "unit")
        paid = turns(box)
        seen = post(server, f"{page}/refresh").json()["checks"]
        assert (seen["commit"], [each["state"] for each in seen["checks"]]) == (commit, ["failed"])
        assert turns(box) == paid

        asked = len(forge.requests)
        assert "1 failed" in text_of(server, "/goals")
        assert "Allow another round" in text_of(server, page)
        assert "an earlier commit" not in text_of(server, page)
        assert len(forge.requests) == asked

        for _ in "ab":
            raised = post(server, f"{page}/max-rounds", max_rounds=1).json()
        assert raised["publication"]["max_rounds"] == 1
        post(server, f"{page}/decline", reason="Once more.")
        assert post(server, f"{page}/refresh").json()["checks"]["time"] > seen["time"]
        assert "1 failed, on an earlier commit" in text_of(server, "/goals")
        assert "which is not the candidate" in box.cli("goals", "show", goal_id).out

        post(server, "/workers", watch=True, interval="1s")
        wait_for(lambda: server.api.get(page).json()["checks"]["commit"] != commit)
        forge.merge(forge.pull)
        assert last_ended(server)["ending"] == "finished"
    assert stored(box, goal_id)["status"] == "done"


def test_advice_names_the_button_that_follows_it(box):
    tries = [work({"work.txt": "1\n"}, when=[in_round(1)]), work({"work.txt": "2\n"})]
    set_up_goals(box, {"quality": [fail("Still wrong")], "implement": tries})
    goal_id = add(box)
    box.cli("goals", "work", code=None)
    with serving(box) as server:
        for page in ("/goals", f"/goals/{goal_id}"):
            assert "Still wrong; “Retry” gives it more rounds" in text_of(server, page)
        assert "goals retry" in server.api.get(f"/goals/{goal_id}").json()["error"]["message"]


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("run `agister --home '/a b' goals publish ab`", "press “Publish”"),
        ("`agister goals decline ab --reason 'Do it.'`", "“Decline” with the reason 'Do it.'"),
        ("`agister goals sync ab --more-rounds 1`", "“Allow another round”"),
        ("`agister goals sync ab`, `agister goals cancel cd`", None),
    ],
)
def test_only_a_command_that_a_button_does_is_replaced(text, shown):
    assert with_buttons(text, "ab") == (shown or text)
