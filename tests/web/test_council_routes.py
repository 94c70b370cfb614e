"""Starting, continuing and reading a council through the server."""

import pytest

from support.box import Box
from support.councils import agent, said
from support.web.server import serving

pytestmark = pytest.mark.slow

SECRET = "sk-ant-api03-" + "x7Kq" * 12
DRAFT = f"<script>alert(1)</script> [go](javascript:alert(1)) ![i](https://a.test/i) {SECRET}"


@pytest.fixture(scope="module")
def server(tmp_path_factory, tools, template):
    box = Box(tmp_path_factory.mktemp("councils").resolve(), tools, template)
    members = [{"name": name, "role": "analyst", "agent": "default"} for name in ("chair", "ben")]
    step = {"node": "decide", "uses": "council:pair", "with": {"topic": "Why?"}}
    box.settings(
        {
            "agents/default.yaml": agent("chair", {"*/synthesise/*": said(text=DRAFT, sources=[])}),
            "councils/pair.yaml": {"members": members},
            "workflows/w.yaml": {"steps": [step]},
        }
    )
    with serving(box) as running:
        yield running
    box.close()


@pytest.mark.parametrize(
    ("body", "field", "words"),
    [
        ({"topic": " "}, "topic", "500"),
        ({"topic": "x" * 501}, "topic", "500"),
        ({"description": "x" * 20_001}, "description", "20,000"),
        ({"mode": "loud"}, "mode", "loud"),
        ({"council_id": "nobody"}, "council_id", "nobody"),
        ({"depth": "deep"}, "depth", "brief, standard, extensive"),
        ({"network": {}}, "network", "move it under guardrails"),
        ({"guardrails": {"network": {"allow_domains": "a"}}}, "guardrails.network", "array"),
        ({"guardrails": {"max_depth": 6}}, "guardrails.max_depth", "from 0 to 5"),
        ({"size": 0}, "size", "from 1"),
        ({"size": 2, "council_id": "pair"}, "size", "not both"),
        ({"outputs": ["rtf"]}, "outputs", "rtf"),
        ({"guardrails": {"max_calls": 0}}, "guardrails.max_calls", "at least 1"),
        ({"agents": {"*": "nobody"}}, "agents", "nobody"),
        ({"workflow": "w"}, "workflow", "leave out"),
        ({"topic": None, "workflow": "w", "size": 2}, "topic", "size is for a council"),
    ],
)
def test_a_bad_council_is_refused_with_its_field(server, body, field, words):
    answer = server.api.post("/runs", json={"topic": "Why?"} | body)

    assert (answer.status_code, answer.json()["error"]["field"]) == (422, field)
    assert words in answer.json()["error"]["message"]


@pytest.mark.parametrize("report", [None, False])
def test_a_depth_among_the_guardrails_asks_for_a_report_unless_that_is_off(server, report):
    limits = {"report": report, "depth": "brief", "max_calls": 1}
    run_id = server.api.post("/runs", json={"topic": "Why?", "guardrails": limits}).json()["run_id"]

    request = server.box.cli("runs", "show", run_id, "--json").json["request"]
    assert request["guardrails"]["report"] is (report is None)


def test_a_council_starts_only_in_a_served_repository(server):
    body = {"topic": "Why?", "dir": str(server.box.notes)}

    assert server.api.post("/runs", json=body).status_code == 403


def test_a_templates_council_stops_at_a_guardrail_goes_on_and_is_shown_safely(server):
    api, pages = server.api, server.pages
    template = {"name": "Ask", "topic": "Why {{x}}?", "description": "On {{x}}.", "mode": "chat"}
    template |= {"tags": ["asked"], "outputs": ["txt"], "guardrails": {"max_calls": 1}}
    saved = api.post("/templates", json=template).json()["id"]
    asking = {"json": {"variables": {"x": "queues"}}, "headers": {"Idempotency-Key": "k"}}
    first, again = (api.post(f"/templates/{saved}/run", **asking).json()["run_id"] for _ in "12")
    stopped = server.wait_for_status(first, "interrupted", "failed", "completed")
    assert (again, stopped["status"], stopped["tags"]) == (first, "interrupted", ["asked"])
    assert stopped["request"]["params"]["description"] == "On queues."
    assert "guardrails.max_calls" in pages.get(f"/runs/{first}").text
    assert pages.get(f"/runs/{first}/deliverable").text.startswith("# Unfinished draft: Why")
    assert pages.get(f"/runs/{first}/deliverable?step=other").status_code == 404

    more = {"guardrails": {"max_calls": 9}}
    run = api.post(f"/runs/{first}/continue", json=more).json()["run_id"]
    (council,) = server.wait_for_status(run, "interrupted", "failed", "completed")["councils"]
    assert (council["topic"], council["signed"]) == ("Why queues?", True)

    page, file = pages.get(f"/runs/{run}").text, pages.get(f"/runs/{run}/deliverable?format=txt")
    assert "&lt;script&gt;alert(1)" in page.partition('class="delivered"')[2].partition("</art")[0]
    for unsafe in ("<script>alert", 'href="javascript', 'src="https://a.test', SECRET):
        assert unsafe not in page
    assert "<b>synthesise 1</b>" in page
    assert "alert(1)" in file.text
    assert SECRET not in file.text
    assert pages.get(f"/runs/{run}/deliverable?format=rtf").status_code == 422
    forecast = api.post("/forecasts", json={"reuse": run}).json()
    assert forecast["error"] is None
    assert "Why {{x}}?</textarea>" in pages.get(f"/templates/{saved}").text


def test_the_graph_of_a_workflow_shows_a_councils_members(server):
    page = server.pages.get("/workflows/w").text

    assert "council, in general mode" in page
    assert "<strong>ben</strong>" in page


def test_a_target_is_a_step_or_a_member_and_not_both(server):
    body = {"kind": "hold", "target": {"step": "a", "member_id": "b"}}
    answer = server.api.post("/runs/last/interventions", json=body)

    assert (answer.status_code, answer.json()["error"]["field"]) == (422, "target")
