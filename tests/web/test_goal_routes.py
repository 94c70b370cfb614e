import pytest

from support.box import wait_for
from support.delivery.goals import set_up_goals
from support.web.api_runs import fault
from support.web.goals_in_review import SECRET, two_in_review
from support.web.server import serving

pytestmark = pytest.mark.slow


def test_an_accept_merges_only_the_commit_that_was_seen_and_outlives_the_server(box):
    alpha, beta = two_in_review(box)
    start = box.git("rev-parse", "HEAD")
    with serving(box) as server:
        api = server.api
        first, second = (goal["candidate"] for goal in api.get("/goals").json()["goals"])
        page = server.pages.get(f"/goals/{alpha}").text
        assert "&lt;script&gt;alpha" in page
        assert SECRET not in page

        assert fault(api.post(f"/goals/{alpha}/accept", json={})) == (422, "commit")
        assert fault(api.post(f"/goals/{alpha}/accept", json={"commit": second})) == (
            409,
            "commit",
        )
        box.files({"alpha.txt": "mine\n"})
        blocked = api.post(f"/goals/{alpha}/accept", json={"commit": first})
        assert blocked.status_code == 409
        assert "alpha.txt" in blocked.json()["error"]["message"]
        assert box.git("rev-parse", "HEAD") == start

        box.files({"alpha.txt": None})
        assert api.post(f"/goals/{alpha}/accept", json={"commit": first}).json()["status"] == "done"
        assert box.git("rev-parse", "HEAD") == first
        assert "&lt;script&gt;alpha" in server.pages.get(f"/goals/{alpha}").text

        held = 'until test -e "$NOTES/go" || ! test -d "$NOTES"; do sleep 0.05; done'
        box.settings({"verifies/repo.yaml": {"command": held.replace("$NOTES", str(box.notes))}})
        body = {"commit": second, "verify_only": True}
        rebasing = api.post(f"/goals/{beta}/accept", json=body).json()
        assert rebasing["rounds"][-1]["verify_only"]
    assert box.git("rev-parse", "HEAD") == first
    (box.notes / "go").touch()
    wait_for(lambda: box.cli("goals", "show", beta, "--json").json["status"] == "done")
    assert (box.repo / "beta.txt").read_text() == "beta\n"


def test_only_a_readable_goal_of_a_served_repository_is_steered(box):
    set_up_goals(box)
    box.git("clone", "-q", box.repo, other := box.root / "other")
    mine = box.cli("goals", "add", f"Use {SECRET}").out.strip()
    foreign = box.cli("goals", "add", "Elsewhere", cwd=other).out.strip()
    box.settings({"goals/00000000/goal.json": "{"})
    with serving(box) as server:
        api = server.api
        listed = api.get("/goals")
        assert SECRET not in listed.text + server.pages.get("/goals").text
        assert [goal["status"] for goal in listed.json()["unreadable"]] == ["damaged"]
        assert fault(api.get("/goals/00000000")) == (409, "goal_id")
        assert fault(api.get("/goals/none")) == (404, "goal_id")
        assert fault(api.post(f"/goals/{foreign}/cancel")) == (403, "goal_id")
        assert "is not served" in server.pages.get(f"/goals/{foreign}").text
        assert fault(api.post(f"/goals/{mine}/accept", json={"commit": "x"})) == (409, "goal_id")
        assert fault(api.post(f"/goals/{mine}/decline", json={"reason": " "})) == (422, "reason")

        assert api.post(f"/goals/{mine}/pause").json()["paused"]
        assert api.post(f"/goals/{mine}/retry").json()["waits_for"] == "a worker"
        assert api.post(f"/goals/{mine}/cancel").json()["status"] == "cancelled"
        assert api.get(f"/goals/{foreign}").json()["status"] == "todo"
