"""What was typed, and a refusal, outlast a reload, Back and the form itself."""

import pytest
from playwright.sync_api import expect

from support.control import workflow
from support.web.api_runs import GATE, ending_runs, install, start
from support.web.buttons import press
from support.web.server import serving

pytestmark = pytest.mark.slow


@pytest.fixture
def server(box):
    install(box)
    with ending_runs(box), serving(box) as running:
        yield running


def test_a_start_form_is_whole_after_a_reload_and_after_back(box, server, visit):
    box.files({"brief.md": "One."})
    page = visit(server, "/workflows/read")
    path, limit = page.get_by_label("brief as a path"), page.get_by_label("Cost limit")
    press(page, "Path")
    path.fill("brief.md")
    page.get_by_text("Agent, limits and labels").click()
    limit.fill("2")
    page.locator("[name='agents.*']").select_option("leaky")
    page.get_by_label("Start even with").check()
    page.route("**/api/v1/runs", lambda route: (route.fetch(), route.abort()), times=1)
    press(page, "Start run")
    expect(page.locator("#start .problem")).not_to_be_empty()
    [first] = (folder.name for folder in box.home.glob("runs/2*"))
    page.reload()
    expect(path).to_have_value("brief.md")
    press(page, "Start run")
    page.wait_for_url(f"**/runs/{first}")
    page.go_back()
    expect(limit).to_be_visible()
    expect(limit).to_have_value("2")
    page.goto(server.address)
    page.goto(f"{server.address}/workflows/read")
    expect(limit).to_have_value("")
    page.go_back()
    page.go_back()
    expect(limit).to_have_value("2")


def test_back_never_brings_a_prompt_without_its_limit(server, visit):
    saved = {"name": "Read", "workflow": "read", "text": {"brief": "Old."}}
    page = visit(server, f"/templates/{server.api.post('/templates', json=saved).json()['id']}")
    brief, limit = page.get_by_label("brief as text"), page.get_by_label("Cost limit")
    page.get_by_text("Agent, limits and labels").click()
    for typed, comes_back in (("New.", ["New.", "2"]), ("x" * 200_000, ["Old.", ""])):
        brief.fill(typed)
        limit.fill("2")
        page.goto(server.address)
        page.go_back()
        assert [brief.input_value(), limit.input_value()] == comes_back


def test_text_and_refusals_stay_when_their_forms_go(box, server, visit):
    workflow(box, GATE, {"node": "say", "ask": "Hi.", "agent": "a"}, {**GATE, "node": "last"})
    run_id = start(server, "w")
    page = visit(server, f"/runs/{run_id}")
    page.get_by_label("Reason").fill("Wrong <b>database</b>")
    page.get_by_label("Message").fill("Use tabs")
    held = []
    page.route("**/approvals/*", lambda route: held.append(route), times=1)
    press(page, "Reject")
    box.cli("runs", "approve", run_id)
    expect(page.locator(".approval")).to_contain_text("last asks")
    held[0].continue_()
    kept = page.locator("#leftovers")
    expect(kept).to_contain_text("Your last press was refused")
    expect(kept.get_by_label("What you typed")).to_have_value("Wrong <b>database</b>")
    press(page, "Dismiss")
    server.api.post(f"/runs/{run_id}/cancel")
    expect(kept.get_by_label("What you typed")).to_have_value("Use tabs")

    expect(page.locator("#continue")).to_be_visible()
    later = server.api.post(f"/runs/{run_id}/continue", json={}).json()["run_id"]
    press(page, "Continue")
    expect(kept).to_contain_text("was resumed already")
    expect(page.locator(f"#run-facts a[href='/runs/{later}']")).to_be_visible()
