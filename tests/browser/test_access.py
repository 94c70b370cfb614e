"""Every page passes axe-core, fits a phone, and works by keyboard alone."""

import re
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from agister.web import pages
from agister.web.app import routes_in
from support.box import wait_for
from support.control import command, ran, workflow
from support.delivery.goals import shell_goals
from support.delivery.publishing import judged, publish
from support.delivery.worker import held_until
from support.web.access import add_checks, faults_of
from support.web.api_runs import ending_runs, start
from support.web.event_streams import GATE
from support.web.every_page import LONG, every_page
from support.web.server import TOKEN, serving

pytestmark = [pytest.mark.slow, pytest.mark.timeout(600)]  # for a busy machine

DOWNLOADS = {
    "/goals/{goal_id:str}/diff",
    "/runs/{run_id:str}/deliverable",
    "/runs/{run_id:str}/file",
}
FAULTY = """
    <html lang="en"><title>Faults</title>
    <style>
      :root { color-scheme: light dark; background: light-dark(white, black) }
      :focus { outline: 2px solid }
    </style>
    <p style="color: light-dark(#eee, white)" id="pale">Pale</p>
    <p style="color: light-dark(black, #111)" id="dim">Dim</p>
    <details><summary>Fold</summary><input id="unnamed"></details>
    <p style="width: 400px">Wide</p>
    <p><button id="ringless" style="outline: none">One</button></p>
    <p><button id="skipped" tabindex="-1">Two</button></p>
    <p style="overflow: clip; width: 20px"><button id="clipped">Three</button></p>
    <p><button id="under">Four</button><b style="position: absolute; left: 0; padding: 20px 50px">
"""
TRAP = '<button id="trap" onkeydown="return false">Five</button>'


def routes_without(paths):
    routes = {path for route in routes_in(pages) for path in route.paths} - DOWNLOADS
    shown = [urlsplit(path).path for path in paths]
    return {
        route
        for route in routes
        if not any(re.fullmatch(re.sub("{.*?}", "[^/]+", route), path) for path in shown)
    }


def test_every_page_passes_axe_fits_a_phone_and_is_walked_by_tab(box, visit):
    faults = []
    with every_page(box) as (server, texts):
        assert not routes_without(texts), "add these to support/web/every_page.py"
        assert routes_without(texts.keys() - {"/charts"}) == {"/charts"}
        page = visit(server)
        add_checks(page)
        for path, text in texts.items():
            page.goto(server.address + path)
            if path.endswith("?again"):
                page.get_by_role("button", name="Run again with reuse").press("Enter")
                expect(page.locator(".forecast")).to_be_visible()
            expect(page.locator("main")).to_contain_text(text)
            faults += [f"{path}: {fault}" for fault in faults_of(page)]
    assert not faults, "\n".join(faults)


def test_so_do_checks_a_worker_a_comment_and_leftover_text(box, forge, visit):
    published = judged(box)["goal_id"]
    publish(box)
    forge.check(forge.pull, LONG)
    in_review = judged(box, request="Do more.")["goal_id"]
    shell_goals(box, held_until(box, "go"))
    box.cli("goals", "add", "Keep the cents")
    workflow(box, GATE)
    faults = {}
    with ending_runs(box), serving(box) as server:
        page = visit(server, f"/runs/{start(server, 'w')}")
        add_checks(page)
        page.reload()
        page.get_by_label("Reason").fill(LONG)
        server.api.post("/runs/last/cancel")
        expect(page.locator("#leftovers")).to_be_visible()
        faults["leftovers"] = faults_of(page)

        page.goto(f"{server.address}/goals/{published}")
        page.get_by_role("button", name="Refresh").click()
        expect(page.locator("#checks")).to_contain_text(LONG)
        faults["checks"] = faults_of(page)

        page.goto(f"{server.address}/goals/{in_review}")
        page.locator('[data-new="1"]').press("Enter")
        page.get_by_label("Comment on work.txt").fill(LONG)
        faults["comment"] = faults_of(page)

        page.goto(f"{server.address}/goals")
        page.get_by_label("Budget in dollars").fill("5")
        page.get_by_role("button", name="Start worker").click()
        wait_for((box.notes / "started").exists)
        expect(page.locator(".worker")).to_contain_text("Its last lines")
        faults["worker"] = faults_of(page)
        page.get_by_role("button", name="Stop worker").click()
        expect(page.locator(".worker")).to_contain_text("It was stopped.")
    assert not any(faults.values()), faults


def test_each_check_can_fail(browser, tmp_path):
    def faults_in(html):
        (tmp_path / "page.html").write_text(html)
        page.goto((tmp_path / "page.html").as_uri())
        return "\n".join(faults_of(page))

    with browser.new_page() as page:
        add_checks(page)
        faults, trapped = faults_in(FAULTY), faults_in(TRAP)
    for fault in (
        "light: axe color-contrast: #pale",
        "dark: axe color-contrast: #dim",
        "axe label: #unnamed",
        "360 px, dark: scrolls sideways",
        'no visible focus: <button id="ringless"',
        'not reached by Tab: <button id="skipped"',
        'cut off: <button id="clipped"',
        'covered: <button id="under"',
    ):
        assert fault in faults
    assert 'trapped: <button id="trap"' in trapped


def tab_to(page, control):
    expect(control).to_be_enabled()
    for _ in range(100):
        if control.evaluate("(control) => control === document.activeElement"):
            return
        page.keyboard.press("Tab")
    raise AssertionError(f"Tab does not reach {control}")


def press(page, role, name):
    tab_to(page, page.get_by_role(role, name=name).first)
    page.keyboard.press("Enter")


def test_a_run_is_started_and_approved_and_a_goal_accepted_by_keyboard_alone(box, visit):
    shell_goals(box)
    box.cli("goals", "add", "Mend the paging")
    box.cli("goals", "work")
    workflow(box, GATE, command("ship"), name="release", input={"params": {"note": {}}})
    with ending_runs(box), serving(box) as server:
        page = visit(server)
        page.on("dialog", lambda dialog: dialog.accept())
        press(page, "button", "Sign out")
        expect(page.get_by_label("Token")).to_be_focused()
        page.keyboard.type(f"{TOKEN}\n")

        press(page, "link", "Workflows")
        press(page, "link", "release")
        note = page.get_by_label("note", exact=True)
        tab_to(page, note)
        page.keyboard.type("j/k")  # each is a shortcut outside a field
        expect(note).to_have_value("j/k")
        press(page, "button", "Start run")
        press(page, "button", "Approve")
        expect(page.locator("#run-status")).to_have_text("completed")
        assert ran(box) == ["ship"]

        press(page, "link", "Runs")
        page.wait_for_url(f"{server.address}/")
        page.keyboard.press("j")
        expect(page.locator("[data-row]").first).to_be_focused()
        page.reload()
        tab_to(page, page.get_by_label("Use the keys"))
        page.keyboard.press("Space")
        page.reload()
        page.keyboard.type("jk/")
        expect(page.locator(":focus")).to_have_count(0)

        press(page, "link", "Needs you")
        press(page, "link", "Review the changes")
        press(page, "button", "Accept")
        expect(page.locator("#standing")).to_have_text("done")
        assert (box.repo / "work.txt").exists()
