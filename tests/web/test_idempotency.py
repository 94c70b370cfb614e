"""A request that is sent again under its Idempotency-Key acts once."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from support.control import workflow
from support.web.server import serving

pytestmark = pytest.mark.slow


def test_a_template_a_message_a_hold_and_a_continuation_are_each_made_once(box):
    box.one_call()
    later = {"node": "later", "uses": "process:p", "agent": "a"}
    workflow(box, {"node": "gate", "approve": "Go?"}, later)

    with serving(box) as server:

        def post(path, key, body):
            return server.api.post(path, json=body, headers={"Idempotency-Key": key})

        def once(path, key, body, other):
            with ThreadPoolExecutor() as pool:
                answers = list(pool.map(lambda _: post(path, key, body), range(3)))
            made = [each.raise_for_status().json() | {"status": None} for each in answers]
            assert made == made[:1] * 3
            refused = post(path, key, other)
            assert (refused.status_code, refused.json()["error"]["field"]) == (
                409,
                "Idempotency-Key",
            )
            return made[0]

        saved = {"name": "n", "workflow": "w"}
        once("/templates", "t", saved, saved | {"label": "x"})
        post("/templates", "t2", saved).raise_for_status()
        assert len(server.api.get("/templates").json()["templates"]) == 2

        first = post("/runs", "s", {"workflow": "w"}).json()["run_id"]
        server.wait_for_status(first, "paused")
        path, message = f"/runs/{first}/interventions", {"kind": "message", "text": "hi"}
        once(path, "m", message, message | {"text": "ho"})
        post(path, "m2", message).raise_for_status()
        assert once(path, "h", {"kind": "hold", "target": "later"}, message)["intercept_id"]
        server.api.post(f"/runs/{first}/cancel").raise_for_status()
        assert post(path, "m", message).status_code == 200
        assert len(server.wait_for_status(first, "interrupted")["messages"]) == 2

        second = once(f"/runs/{first}/continue", "c", {}, {"timeout": "5m"})["run_id"]
        server.api.post(f"/runs/{second}/cancel").raise_for_status()
        third = server.api.post(f"/runs/{second}/continue").json()["run_id"]
        server.api.post(f"/runs/{third}/cancel").raise_for_status()
        assert post(f"/runs/{first}/continue", "c", {}).json()["run_id"] == second
        assert post("/runs", "s", {"workflow": "w"}).json()["run_id"] == first
        assert len(server.api.get("/runs").json()["runs"]) == 3
