"""Needs you and Processes, on a phone."""

import pytest
from playwright.sync_api import expect

from support.capacity import launch
from support.control import command, workflow
from support.delivery.goals import shell_goals
from support.waiting_calls import asking, heard
from support.web.event_streams import GATE
from support.web.server import serving

pytestmark = pytest.mark.slow

PHONE = {"width": 360, "height": 740}


def assert_fits(page):
    """Assert that the page does not scroll sideways, and that each link of its header shows."""
    edges = page.locator(".top a").evaluate_all(
        "(a) => a.map((e) => e.getBoundingClientRect().right)"
    )
    assert max(*edges, page.evaluate("document.documentElement.scrollWidth")) <= PHONE["width"]


def press(button):
    expect(button).to_be_enabled()  # one that has just appeared or moved takes no press
    button.press("Enter")


def test_all_that_waits_is_answered_in_one_list_and_a_program_is_stopped(box, visit):
    shell_goals(box)
    asking(box, {"one": {"command": "rm -r build"}})
    workflow(box, GATE, command("nap", "sleep 600"), name="gate")
    with serving(box) as server:
        goal = box.cli("goals", "add", "Mend the paging").out.strip()
        box.cli("goals", "work")
        gated = launch(box, workflow="gate", until="APPROVAL_REQUESTED")
        calling = launch(box, "--worktree", until="TOOL_APPROVAL_REQUESTED")
        page = visit(server, "/processes", viewport=PHONE)
        count, unread = page.locator("#needs-count"), page.locator("#unread")
        expect(count).to_have_text("3")
        expect(unread).to_have_text("3")
        assert_fits(page)
        page.get_by_role("link", name="Needs you").press("Enter")
        expect(page.locator("[data-row]")).to_have_text(["Mend the paging", "gate", "w"])

        page.get_by_text("Change the arguments").press("Enter")
        page.get_by_label("Arguments as JSON").fill('{"command": "ls"}')
        assert_fits(page)
        box.cli("runs", "approve", gated.id)  # the list moves under what was typed
        expect(page.locator("form.approval")).to_have_count(1)
        expect(unread).to_have_text("2")
        press(page.get_by_role("button", name="Approve"))
        calling.finish(0)
        assert heard(box) == {"one": {"command": "ls"}}
        expect(count).to_have_text("1")
        page.get_by_role("link", name="Review the changes").press("Enter")
        page.wait_for_url(f"**/goals/{goal}#changes")
        expect(page.locator("#changes")).to_contain_text("work.txt")

        page.get_by_role("link", name="Processes").press("Enter")
        expect(page.locator("#programs li")).to_contain_text("sleep 600")
        with page.expect_event("dialog") as asked:
            page.once("dialog", lambda dialog: dialog.accept())
            press(page.get_by_role("button", name="Stop"))
        assert "Stop cancels the run" in asked.value.message
        expect(page.get_by_text("No program is running")).to_be_visible()
        assert server.api.get(f"/runs/{gated.id}").json()["status"] == "interrupted"
