"""Watching and steering one run in a browser."""

import re

import pytest
from playwright.sync_api import expect

from support.box import Box, events_in
from support.control import WRITER, ask, command, mend, workflow
from support.web.buttons import press
from support.web.run_pages import MARKUP, varied
from support.web.server import serving

GATE = 'until [ -e "$NOTES/{}" ]; do sleep 0.02; done'


@pytest.fixture(scope="module")
def server(tmp_path_factory, tools, template):
    box = Box(tmp_path_factory.mktemp("run").resolve(), tools, template)
    with serving(box) as running:
        yield running
        for run in (box.home / "active").glob("*Z-*"):
            running.api.post(f"/runs/{run.name}/cancel")
    box.close()


def start(server, name):
    server.box.commit()
    return server.api.post("/runs", json={"workflow": name}).json()["run_id"]


def test_a_live_run_is_steered_and_approved_and_its_patch_read(server, visit):
    box = server.box
    box.agent("a", "grep -o 'Use tabs' > said.txt; echo written")
    steps = [command("wait", GATE.format("go")), {"node": "ok", "approve": "Go on?"}]
    workflow(box, *steps, ask("write", **WRITER), name="steered")
    page = visit(server, f"/runs/{start(server, 'steered')}")
    status = page.locator("#run-status")
    page.locator("#step-wait").click()
    press(page, "Hold")
    expect(page.locator("#step-wait")).to_contain_text("held")
    press(page, "Release wait")
    expect(page.locator("#step-wait")).to_contain_text("running")
    page.get_by_label("Message").fill("Use tabs")
    press(page, "Pause")
    expect(status).to_have_text("paused")
    press(page, "Resume")
    expect(status).to_have_text("running")
    (box.notes / "go").touch()
    page.get_by_label("Reason").fill("Looks right")
    page.get_by_role("slider").press("Home")  # a look back takes the forms away, but not the drafts
    expect(page.get_by_label("Reason")).to_have_count(0)
    page.get_by_role("slider").press("End")
    expect(page.get_by_label("Reason")).to_have_value("Looks right")
    expect(page.get_by_label("Message")).to_have_value("Use tabs")
    press(page, "Send")
    expect(page.locator("#messages")).to_contain_text("waiting")
    expect(page.get_by_label("Message")).to_have_value("")
    press(page, "Approve")
    expect(status).to_have_text("completed")
    expect(page.locator("#pause, #cancel, #message")).to_have_count(0)
    page.locator("#step-write").click()
    expect(page.locator(".patch .add")).to_have_text("+Use tabs")
    page.locator("#step-ok").click()
    expect(page.locator("#detail")).to_contain_text("Looks right")


def test_a_cancelled_run_is_continued_with_new_limits_and_rejected(server, visit):
    box = server.box
    steps = [command("wait", GATE.format("mended")), {"node": "ok", "approve": "Go on?"}]
    workflow(box, *steps, name="stopped")
    page = visit(server, f"/runs/{start(server, 'stopped')}")
    page.on("dialog", lambda dialog: dialog.accept())
    expect(page.locator("#step-wait")).to_contain_text("running")
    press(page, "Cancel")
    expect(page.locator("#run-status")).to_have_text("interrupted")
    mend(box)
    page.locator("#continue").get_by_label("Time limit").fill("5m")
    press(page, "Continue")
    expect(page.locator("#detail")).to_contain_text("5m")
    page.get_by_label("Reason").fill("Not today")
    press(page, "Reject")
    expect(page.locator("#run-error")).to_contain_text("Not today")
    folder = box.home / "runs" / page.url.rpartition("/")[2]
    assert events_in(folder, "APPROVAL_ANSWERED")[0]["decision"] == "rejected"
    press(page, "Delete")
    page.wait_for_url(f"{server.address}/")
    assert not folder.exists()


def test_markup_is_text_and_the_slider_replays_by_keyboard_on_a_phone(server, visit):
    varied(server.box)
    server.box.commit()
    done = server.box.run("--param", f"topic={MARKUP}", workflow="varied")
    page = visit(server, f"/runs/{done.id}", viewport={"width": 390, "height": 800})
    expect(page.locator("#request-")).to_contain_text(MARKUP)
    expect(page.locator(".patch .file")).to_contain_text(MARKUP)
    page.locator("[id='step-fix/1/edit']").click()
    expect(page.locator("[id='output-fix/1/edit']")).to_contain_text(MARKUP)
    expect(page.locator("main img")).to_have_count(0)
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    slider = page.get_by_role("slider")
    slider.press("Home")
    expect(page.locator("#caption")).to_contain_text(re.compile(r"Event 1 of \d+ run started"))
    expect(page.locator("main button")).to_have_count(0)
    page.keyboard.press("ArrowRight")
    expect(page.locator("#caption")).to_contain_text("Event 2 of")
    page.keyboard.press("End")
    expect(page.locator("#run-status")).to_have_text("completed")
    assert "at=" not in page.url


def test_run_again_shows_what_would_run_and_rewinds_only_if_agreed(server, visit):
    box = server.box
    box.agent("one", "echo one > one.txt; echo ok")
    box.agent("two", "echo two > two.txt; echo ok")
    workflow(box, ask("first", "one", **WRITER), ask("second", "two", **WRITER), name="twice")
    box.commit()
    done = box.run(workflow="twice")
    box.agent("two", "echo three > three.txt; echo ok")
    page, runs = visit(server, f"/runs/{done.id}"), set((box.home / "runs").iterdir())
    press(page, "Run again with reuse")
    expect(page.locator("#repeat h2")).to_have_text("1 would be reused, 1 would run")
    expect(page.locator("#repeat")).to_contain_text("two.txt")
    press(page, "Start the run")
    expect(page.locator("#repeat :invalid")).to_have_count(1)
    assert set((box.home / "runs").iterdir()) == runs
    page.get_by_label("Rewind").check()
    press(page, "Start the run")
    expect(page.locator("#step-first")).to_contain_text("reused")
    expect(page.locator("#step-second")).to_contain_text("not reused: ")
    expect(page.locator("#run-status")).to_have_text("completed")
    assert (box.repo / "three.txt").exists()
    assert not (box.repo / "two.txt").exists()
