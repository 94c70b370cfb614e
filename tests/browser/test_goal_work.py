"""A goal's whole way on the pages: added, worked on, refused, published and checked."""

from playwright.sync_api import expect

from support.box import wait_for, write
from support.delivery.goals import shell_goals
from support.delivery.publishing import judged
from support.delivery.worker import held_until
from support.web.server import serving


def lose_one_answer(page, path):
    page.route(f"**/api/v1{path}", lambda route: (route.fetch(), route.abort()), times=1)


def test_a_goal_is_added_worked_on_published_and_checked(box, forge, visit):
    shell_goals(box, f"{held_until(box, 'go')}; echo x > AGENTS.md")
    box.commit({"local.txt": "Not pushed.\n"})
    with serving(box) as server:
        page = visit(server, "/goals")
        page.on("dialog", lambda dialog: dialog.accept())
        page.get_by_role("textbox", name="Request").fill("Write <b>rules</b>\nfor agents")
        lose_one_answer(page, "/goals")
        page.get_by_role("button", name="Add goal").click()
        expect(page.locator("#add-goal .problem")).not_to_be_empty()
        page.get_by_role("button", name="Add goal").click()
        expect(page.locator("#added")).to_contain_text("Write <b>rules</b> was already there")
        expect(page.locator(".board article")).to_have_count(1)

        page.get_by_label("Budget in dollars").fill("5")
        page.get_by_role("button", name="Start worker").dblclick()
        wait_for((box.notes / "started").exists)
        page.get_by_role("button", name="Stop worker").click()
        expect(page.locator(".worker")).to_contain_text("It was stopped.")
        (box.notes / "go").touch()
        page.get_by_role("button", name="Start worker").click()
        expect(page.locator(".worker .why")).to_contain_text("Nothing was left", timeout=120_000)
        workers = server.api.get("/workers").json()["workers"]
        assert [each["options"]["max_cost_usd"] for each in workers] == [5, 5]

        page.set_viewport_size({"width": 360, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        page.locator(".board article > a").click()
        page.get_by_role("button", name="Publish").click()
        expect(page.locator("#refusal")).to_contain_text("allow unpushed commits")
        page.get_by_label("Allow unpushed commits").check()
        page.get_by_role("button", name="Publish").click()
        expect(page.locator("#notices")).to_contain_text("AGENTS.md", timeout=120_000)
        expect(page.locator("#refusal")).to_have_count(0)
        wait_for(lambda: forge.pulls)
        forge.check(forge.pull, "unit <i>")
        page.get_by_role("button", name="Refresh").click()
        expect(page.locator("#checks li")).to_contain_text(["failed"])
        expect(page.locator("#checks")).to_contain_text(forge.pull.head[:10])
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        assert "agister goals" not in page.locator("main").inner_text()


def test_an_accept_that_is_refused_after_its_answer_says_so(box, visit):
    goal_id = judged(box)["goal_id"]
    box.commit({"other.txt": "The target moves.\n"})
    write(box.notes, {"governance.sh": held_until(box, "go")})
    with serving(box) as server:
        page = visit(server, f"/goals/{goal_id}")
        page.on("dialog", lambda dialog: dialog.accept())
        page.get_by_role("button", name="Accept").click()
        expect(page.locator("#accepted")).to_contain_text("without asking you again")
        wait_for((box.notes / "started").exists)
        write(box.repo, {"work.txt": "Mine.\n"})
        (box.notes / "go").touch()
        expect(page.locator("#refusal")).to_contain_text("would overwrite uncommitted work")
        expect(page.locator("#accepted")).to_have_count(0)
