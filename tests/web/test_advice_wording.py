"""Advice names what the front end that shows it has: a flag, a field, or neither."""

import html
import re

import pytest

from support.mcp_client import connected
from support.replay.reuse import ask, workflow
from support.web.api_runs import ending_runs, install
from support.web.server import serving

pytestmark = pytest.mark.slow


def flags_in(text):
    """Return the flags outside whole commands, which work from any front end."""
    outside = re.sub(r"`(agister|git) [^`]*`|<code>.*?</code>", "", html.unescape(text))
    return re.findall(r"(?<![\w-])--[a-z][a-z-]+", outside)


@pytest.fixture(autouse=True)
def _dirty_worktree(box):
    install(box)
    box.one_call(workspace={"clean": True})
    (box.repo / "README.md").write_text("Edited.")
    with ending_runs(box):
        yield


def test_http_and_pages_name_fields_and_the_record_stays_as_stored(box):
    bodies = [
        {"workflow": "read"},
        {"workflow": "w", "agents": {"nowhere": "a"}},
        {"workflow": "w", "rewind": True},
        {"workflow": "w", "max_cost_usd": -1},
        {"workflow": "w", "tags": [""]},
        {"workflow": "w", "dir": "/"},
        {"workflow": "w"},
    ]
    with serving(box) as server:
        errors = [server.api.post("/runs", json=body).json()["error"] for body in bodies]
        assert [flags_in(error["message"]) for error in errors] == [[]] * len(bodies)
        dirty = errors[-1]
        assert "`allow_dirty`" in dirty["message"]
        assert "`max_cost_usd`" in errors[3]["message"]

        run_id = dirty["run_id"]
        for path in ("/", f"/runs/{run_id}", f"/compare?a={run_id}&b={errors[0]['run_id']}"):
            page = server.pages.get(path).text
            assert ("`allow_dirty`" in page, flags_in(page)) == (True, []), path
        assert flags_in(server.pages.get("/?since=soon").text) == []
        forecast = server.api.post("/forecasts", json={"workflow": "w"})
        assert "`allow_dirty`" in forecast.json()["error"]["message"]
        assert flags_in(forecast.text) == []
        stored = server.api.get(f"/runs/{run_id}").json()["result"]["error"]
        assert "--allow-dirty" in stored["message"]

        followed = server.api.post("/runs", json={"workflow": "w", dirty["field"]: True})
        assert followed.status_code == 201


def test_a_forecast_advises_the_rewind_field(box):
    workflow(box, ask("write", "one", access="read-write"))
    script = {"write": [{"write": {"new": "text"}}]}
    box.settings({"agents/a.yaml": {"runtime": "scripted", "script": script}})
    run_id = box.run().id
    file = box.home / "workflows/w.yaml"
    file.write_text(file.read_text().replace('"one"', '"two"'))
    with serving(box) as server:
        advice = server.api.post("/forecasts", json={"reuse": run_id}).json()["rewind"]
        assert ("pass `rewind`" in advice, flags_in(advice)) == (True, [])
        followed = server.api.post("/runs", json={"reuse": run_id, "rewind": True})
        assert followed.status_code == 201


def test_a_tool_leaves_out_the_advice_that_it_cannot_follow(box):
    with connected(box, "--allow-run", "w") as mcp:
        refused = mcp("start_run", workflow="w")["run"]
        assert refused["error"]["class"] == "worktree"
        for error in (refused["error"], mcp("list_runs")["runs"][0]["error"]):
            assert "commit" in error["message"]
            assert ("`allow_dirty`" in error["message"], flags_in(error["message"])) == (True, [])
        followed = mcp("start_run", workflow="w", allow_dirty=True)["run"]
        assert followed["error"] is None
        message = mcp.error("start_run", workflow="w", max_cost_usd=-1)
        assert (flags_in(message), "`max_cost_usd`" in message) == ([], True)
        assert flags_in(mcp.error("list_runs", since="soon")) == []
    with connected(box) as mcp:
        error = mcp("list_runs")["runs"][-1]["error"]
        assert "commit" in error["message"]
        assert not re.search("allow.dirty", str(error))
