"""Answering tool calls on the run's page."""

import pytest
from playwright.sync_api import expect

from agister.web.tokens import Tokens
from support.waiting_calls import HOSTILE, asking, assert_shown_safely, heard, request_id
from support.web.server import serving

pytestmark = pytest.mark.slow


def test_a_call_is_edited_on_the_page_by_a_token_that_may(box, visit):
    asking(box, {"one": HOSTILE}, {"two": HOSTILE})
    started = box.start("run", "w")
    request_id(box)
    with serving(box) as server:
        page = visit(server, "/runs/last")

        def sign_in(*scopes):
            token = Tokens(box.home).create("test", scopes, None)[1]
            page.goto(f"{server.address}/login?token={token}&next=/runs/last")
            expect(page.locator("#lacks")).to_contain_text("goals:write")

        approve, form = (
            page.get_by_role("button", name="Approve"),
            page.locator("form[id^=approval]"),
        )
        sign_in("runs:write")
        assert_shown_safely(form.locator("pre").inner_text())
        expect(approve).to_be_hidden()
        expect(page.locator("#cancel")).to_be_visible()
        sign_in("approvals:write")
        expect(page.locator("#cancel")).to_be_hidden()

        page.get_by_text("Change the arguments").click()
        for bad in ("{", "", "null"):
            page.get_by_label("Arguments as JSON").fill(bad)
            form.locator(".problem").evaluate("(line) => (line.textContent = '')")
            approve.click()
            expect(form.locator(".problem")).to_contain_text("not valid JSON")
        page.get_by_label("Arguments as JSON").fill('{"command": "ls"}')
        approve.click()
        expect(page.locator(f"form[id$='{request_id(box, 2)[-8:]}']")).to_be_visible()
        approve.click()  # the box has redacted text, and must not be sent as it is untouched
        started.finish(0)
    assert heard(box) == {"one": {"command": "ls"}, "two": "allow"}
