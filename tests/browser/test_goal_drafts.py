"""What a person typed or chose on the goal pages is kept until it has acted, and no longer."""

from playwright.sync_api import expect

from support.box import wait_for
from support.delivery.goals import shell_goals
from support.delivery.publishing import judged, plain_remote, publish
from support.delivery.worker import held_until
from support.web.diffs import goal_on_prices
from support.web.server import serving


def test_a_decline_is_kept_until_a_round_has_it(box, visit):
    goal_id = goal_on_prices(box)
    with serving(box) as server:
        page, questions = visit(server, f"/goals/{goal_id}"), []
        page.on("dialog", lambda dialog: (questions.append(dialog.message), dialog.dismiss()))
        for line in (4, 6):
            page.locator(f'[data-new="{line}"]').click(position={"x": 10, "y": 8})
            page.keyboard.type(f"On {line}, drop DB_PASSWORD=Tr0ub4dor99")
        page.get_by_label("Reason").fill("Too\nloose")
        page.reload()
        expect(page.get_by_label("Reason")).to_have_value("Too\nloose")
        page.get_by_role("button", name="Accept").click()
        assert "your reason and 2 comments" in questions[0]

        held = []
        page.route("**/decline", lambda route: held.append(route))
        with page.expect_request("**/decline"):
            page.get_by_role("button", name="Decline").click()
        page.get_by_label("größe.py, line 6").fill("An afterthought")
        held[0].fetch()
        held[0].abort()
        expect(page.locator("#round-2 .request")).to_contain_text("drop DB_PASSWORD=[REDACTED]")
        box.cli("goals", "work")
        expect(page.get_by_role("button", name="Decline with 1 comment")).to_be_visible()
        expect(page.locator(".line-comment textarea")).to_have_value("An afterthought")
        expect(page.get_by_label("Reason")).to_have_value("")

        with page.expect_request("**/decline"):  # it never arrives, and another's does
            page.get_by_role("button", name="Decline").click()
        box.cli("goals", "decline", goal_id, "--reason", "An afterthought of mine")
        expect(page.locator("#round-3")).to_be_visible()
        expect(page.locator(".line-comment textarea")).to_have_value("An afterthought")
        held[1].abort()


def test_the_board_keeps_the_repository_and_tells_of_a_worker_that_came_first(box, visit):
    shell_goals(box, held_until(box, "go"))
    box.git("clone", "-q", box.repo, other := box.root / "other")
    with serving(box, "--dir", other) as server:
        page = visit(server, "/goals")
        page.get_by_role("textbox", name="Request").fill("Do it")
        page.get_by_label("Repository").select_option(str(other))
        page.get_by_role("button", name="Add goal").click()
        expect(page.locator(".board article")).to_have_count(1)
        expect(page.get_by_label("Repository")).to_have_value(str(other))

        def let_another_come_first(route):
            server.api.post("/workers", json={"dir": str(other), "max_cost_usd": 9})
            route.continue_()

        page.route("**/api/v1/workers", let_another_come_first)
        page.get_by_role("button", name="Start worker").last.click()
        expect(page.locator(".worker")).to_contain_text("a budget of $9")
        expect(page.get_by_text("Yours was not started")).to_be_visible()
        wait_for((box.notes / "started").exists)
        expect(page.locator(".worker")).to_contain_text("the budget does not count them")
        page.get_by_role("button", name="Stop worker").click()
        expect(page.locator(".worker")).to_contain_text("It was stopped.")
        expect(page.locator("#workers")).not_to_contain_text("already at work")


def test_a_token_that_may_not_push_starts_a_published_goals_worker(box, visit):
    plain_remote(box)
    goal_id = judged(box)["goal_id"]
    publish(box)
    token = box.cli("tokens", "create", "--scope", "goals:work").out.strip()
    with serving(box) as server:
        server.link = f"{server.address}/login?token={token}"
        page = visit(server, f"/goals/{goal_id}")
        page.get_by_role("button", name="Start worker").click()
        expect(page.locator(".worker")).to_contain_text("Nothing was left")
