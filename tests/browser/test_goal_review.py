"""What a person sees who comes to decide a goal: the bell, the diff, and an accept that waits."""

import pytest
from playwright.sync_api import expect

from support.box import wait_for, write
from support.delivery.publishing import judged
from support.delivery.worker import held_until
from support.web.diffs import goal_on_prices
from support.web.server import serving

pytestmark = pytest.mark.slow
COLOURS = (
    "line => new Set([...line.querySelectorAll('*')].map((e) => getComputedStyle(e).color)).size"
)


def test_a_goal_rings_once_and_its_diff_has_colour_folds_and_findings(box, visit):
    finding = {"title": "Rounds too soon", "file": "größe.py", "line": 7, "evidence": "Seen."}
    answer = {"summary": "Not yet.", "verdict": "fail", "findings": [finding]}
    with serving(box) as server:
        goal_id = goal_on_prices(box, [{"answer": answer}])
        page = visit(server, "/notifications")
        expect(page.locator("[data-row]")).to_contain_text(["Round the total"])
        expect(page.locator("#unread")).to_have_text("1")
        page.locator("[data-row]").click()
        page.wait_for_url(f"**/goals/{goal_id}*")

        code = page.locator(".patch details", has_text="größe.py")
        line = code.locator('[data-new="7"]')
        expect(line).to_contain_text("round(sum(prices), 2)")
        assert line.evaluate(COLOURS) > 2
        expect(code.locator('[data-new="7"] + .at-line')).to_contain_text("Rounds too soon")
        code.locator("summary").first.click()
        page.evaluate("new Promise((done) => addEventListener('morphed', () => done()))")
        expect(line).to_be_hidden()
        expect(page.locator(".patch .add", has_text="+two")).to_be_visible()


def test_an_accepted_goal_that_is_paused_says_that_it_will_merge(box, visit):
    goal_id = judged(box)["goal_id"]
    box.commit({"other.txt": "The target moves.\n"})
    write(box.notes, {"governance.sh": held_until(box, "go")})
    with serving(box) as server:
        page = visit(server, f"/goals/{goal_id}")
        page.on("dialog", lambda dialog: dialog.accept())
        page.get_by_role("button", name="Accept").click()
        wait_for((box.notes / "started").exists)
        page.get_by_role("button", name="Pause").click()
        expect(page.get_by_role("button", name="Go on")).to_be_visible()
        (box.notes / "go").touch()
        expect(page.locator("#accepted")).to_contain_text("without asking you again")
