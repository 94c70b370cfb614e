"""Messages and holds for coming steps, and following a refusal's advice on the page."""

import pytest
from playwright.sync_api import expect

from support.control import WRITER, ask, command, workflow
from support.councils import agent
from support.web.api_runs import GATE, ending_runs, install, start
from support.web.buttons import press
from support.web.server import serving

PHONE = {"viewport": {"width": 360, "height": 800}}
BUSY = command("busy", 'until [ -e "$NOTES/go" ]; do sleep 0.02; done', **WRITER)


@pytest.fixture
def server(box):
    install(box)
    with ending_runs(box), serving(box) as running:
        yield running


def test_a_coming_node_is_held_and_told_in_every_pass(box, server, visit):
    box.agent("slow", 'cat > /dev/null; until [ -e "$NOTES/go" ]; do sleep 0.02; done; echo ok')
    loop = {"node": "loop", "repeat": {"max": 2, "steps": [ask("edit")]}}
    workflow(box, ask("first", "slow"), loop, GATE)
    page = visit(server, f"/runs/{start(server, 'w')}?step=first", **PHONE)
    expect(page.locator("#step-first .turn")).to_be_attached()
    page.get_by_label("Message").fill("Too <b>late</b>")
    press(page, "Send to this call, if it goes on")
    expect(page.locator("#message-1")).to_contain_text("Too <b>late</b> waiting")
    page.locator("#hold-which").select_option(label="edit (each time from now on)")
    press(page, "Hold it")
    expect(page.locator("#holds")).to_contain_text("Release edit")
    page.locator("#message-to").select_option("edit")
    page.get_by_label("Message").fill("Use tabs")
    (box.notes / "go").touch()
    expect(page.locator("#message-1")).to_contain_text("never delivered")
    press(page, "Send")
    expect(page.locator("#message-2")).to_contain_text("To edit: Use tabs waiting")
    press(page, "Release edit")
    expect(page.locator("#message-2")).to_contain_text("delivered to loop/1/edit, loop/2/edit")
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_reuse_shows_a_new_forecast_in_place_of_paying_and_its_advice_is_followed(
    box, server, visit
):
    brief = box.root / "brief.md"
    brief.write_text("One.")
    done = box.run("--param", f"brief={brief}", "--label", "Mine", workflow="read")
    workflow(box, BUSY, name="busy")
    page = visit(server, f"/runs/{done.id}")
    form = page.locator("#repeat")
    busy = start(server, "busy")
    press(page, "Run again with reuse")
    expect(form).to_contain_text("wait for it with “Wait if the worktree is in use”")
    form.get_by_label("Wait if").check()
    expect(form.locator("h2")).to_contain_text("Waiting")
    (box.notes / "go").touch()
    expect(form.locator("h2")).to_have_text("1 would be reused, 0 would run")
    brief.write_text("Two.")
    press(page, "Start the run")
    expect(form.locator("h2")).to_have_text("0 would be reused, 1 would run")
    expect(form.locator("[data-changed]")).to_be_visible()
    assert server.api.get("/runs/last").json()["run_id"] == busy
    form.get_by_label("brief, as text").fill("Three.")
    press(page, "Start the run")
    expect(page.locator("#run-facts")).to_contain_text("Reused from")
    expect(page.locator("h1")).to_have_text("read Mine")
    record = server.wait_for_status(page.url.rpartition("/")[2], "completed")
    assert "Three." in record["calls"][0]["result"]["output"]


def test_a_council_waits_for_its_worktree_and_goes_on_past_its_limit_of_calls(box, server, visit):
    members = [{"name": name, "agent": "s"} for name in ("ada", "ben")]
    box.settings({"agents/s.yaml": agent("ben", {}), "councils/duo.yaml": {"members": members}})
    workflow(box, BUSY, name="busy")
    start(server, "busy")
    page = visit(server, "/council", **PHONE)
    page.get_by_label("Topic").fill("Queue or cron?")
    page.locator("[name=council_id]").select_option("duo")
    press(page, "Start the council")
    expect(page.locator("#start .problem")).to_contain_text("“Wait if the worktree is in use”")
    page.get_by_label("Wait if").check()
    page.get_by_label("Calls, at most").fill("2")
    press(page, "Start the council")
    expect(page.locator("#queued")).to_be_visible()
    (box.notes / "go").touch()
    expect(page.locator("#limit-hit")).to_contain_text("The council reached its limit of 2 calls.")
    calls = page.get_by_label("Calls of a council, in all")
    expect(calls).to_have_value("4")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    calls.fill("60")
    press(page, "Continue")
    expect(page.locator(".delivered")).to_contain_text("Use a queue.")
