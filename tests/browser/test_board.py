from playwright.sync_api import expect

from support.web.goals_in_review import two_in_review
from support.web.server import serving


def test_one_goal_is_accepted_and_another_declined_from_the_board(box, visit):
    alpha, beta = two_in_review(box)
    with serving(box) as server:
        board, page = visit(server, "/goals"), visit(server, "/goals")
        page.on("dialog", lambda dialog: dialog.accept())
        expect(board.locator("#column-review article")).to_have_count(2)

        page.get_by_role("link", name="Write alpha").click()
        expect(page.locator(".patch .add")).to_contain_text("<script>alpha</script>")
        page.get_by_role("button", name="Accept").click()
        expect(page.locator("#standing")).to_have_text("done")
        assert (box.repo / "alpha.txt").exists()

        page.set_viewport_size({"width": 390, "height": 800})
        page.goto(f"{server.address}/goals/{beta}")
        page.locator("#round-1 summary").click()
        expect(page.locator("#round-1 .finding")).to_contain_text("It is <b>loud</b>")
        expect(page.locator("#round-1")).to_contain_text("an earlier commit")
        expect(page.locator("#accept")).to_contain_text("has moved")
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        page.get_by_label("Reason").fill("Spell it out")
        page.get_by_role("button", name="Decline").click()
        expect(page.locator("#round-3 .request")).to_have_text("Spell it out")
        assert not (box.repo / "beta.txt").exists()

        expect(board.locator(f"#column-finished #goal-{alpha}")).to_be_visible()
        expect(board.locator(f"#column-working #goal-{beta}")).to_contain_text("Waits for a worker")
