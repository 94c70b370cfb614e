"""The bell and its page."""

from playwright.sync_api import expect

from support.control import await_event, workflow
from support.web.event_streams import GATE, inbox
from support.web.server import serving


def test_the_bell_counts_and_following_a_notification_reads_it(box, visit):
    workflow(box, GATE | {"approve": "Ship <img src=x>?"})
    with serving(box) as server:
        page = visit(server, "/notifications", viewport={"width": 390, "height": 700})
        expect(page.get_by_text("Nothing yet")).to_be_visible()
        box.start("run", "w")
        run_id = await_event(box, "APPROVAL_REQUESTED").name
        expect(page.locator("#unread")).to_have_text("1")
        expect(page.get_by_text("Ship <img src=x>?")).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= 390

        page.locator("[data-row]").last.click()
        page.wait_for_url(f"**/runs/{run_id}?step=gate")
        assert [each["read"] for each in inbox(server)] == [True]
        box.cli("runs", "approve", run_id)
        page.locator("#bell").click()
        page.get_by_role("button", name="Mark all read").click()
        expect(page.locator("#unread")).to_be_hidden()
        expect(page.locator(".inbox .new")).to_have_count(0)
