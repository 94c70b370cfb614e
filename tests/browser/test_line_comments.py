from playwright.sync_api import expect

from support.web.diffs import goal_on_prices
from support.web.server import serving


def test_comments_on_lines_outlast_the_page_and_go_only_with_their_commit(box, visit):
    goal_id = goal_on_prices(box)
    with serving(box) as server:
        phone = {"viewport": {"width": 360, "height": 800}, "has_touch": True}
        page = visit(server, f"/goals/{goal_id}", **phone)
        code, notes = page.locator(".patch details").all()
        expect(code.locator(".path")).to_have_text("größe.py")
        expect(page.locator('.patch [tabindex="0"]')).to_have_count(2)

        code.locator("summary").focus()
        for key in ("Tab", "End", "Enter"):
            page.keyboard.press(key)
        page.keyboard.type("Use ")
        page.evaluate("new Promise((done) => addEventListener('morphed', () => done()))")
        page.keyboard.type("Decimal")
        for key in ("Escape", "ArrowUp", "Enter"):
            page.keyboard.press(key)
        page.keyboard.type("Why <b>1</b>?")
        code.locator('[data-new="4"]').click(position={"x": 10, "y": 8})
        page.keyboard.type("Never mind")
        notes.locator(".add").tap()
        page.keyboard.type("Say more")
        assert page.evaluate("document.documentElement.scrollWidth") <= 360

        page.reload()
        expect(page.get_by_label("größe.py, line 6")).to_have_value("Use Decimal")
        page.get_by_label("removed line 6").fill("Why?")
        code.get_by_role("button", name="Remove").first.click()
        decline = page.get_by_role("button", name="Decline with 3 comments")
        expect(decline).to_be_visible()

        box.cli("goals", "decline", goal_id, "--reason", "From elsewhere")
        box.cli("goals", "work")
        expect(notes.locator(".add")).to_have_text("+two")
        decline.click()
        expect(page.locator("#decline .problem")).to_contain_text("is now")
        expect(page.locator("#other-comments textarea")).to_have_count(3)
        for _ in range(3):
            page.get_by_role("button", name="Keep for this commit").first.click()
        expect(page.locator("#other-comments")).to_be_hidden()
        page.get_by_role("button", name="Decline with 2 comments").click()

        request = page.locator("#round-3 .request")
        expect(request).to_contain_text("größe.py, line 7 (added): ```text return round(")
        expect(request).to_contain_text("return sum(prices) + 1 ``` Why?")
        expect(request).to_contain_text("(one): Say more")
        expect(request).not_to_contain_text("Never mind")
        expect(page.locator(".line-comment")).to_have_count(0)
