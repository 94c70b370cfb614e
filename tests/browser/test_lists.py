import re
from datetime import datetime

import pytest
from playwright.sync_api import expect

from support.web.listed_runs import MARKUP, listed


@pytest.fixture(scope="module")
def server(tmp_path_factory, tools, template):
    with listed(tmp_path_factory.mktemp("listed"), tools, template) as server:
        yield server


def ask(server):
    run_id = server.api.post("/runs", json={"workflow": "ask"}).json()["run_id"]
    server.wait_for_status(run_id, "paused")
    return run_id


def test_search_and_filters_apply_as_you_type_and_live_in_the_url(server, visit):
    page = visit(server)
    rows = page.locator("#run-list tbody tr")

    page.keyboard.press("/")
    page.keyboard.type("walr")
    page.get_by_label("Period").select_option("7d")
    expect(rows).to_have_count(3)
    expect(page).to_have_url(f"{server.address}/?search=walr&since=7d")
    page.reload()
    expect(rows).to_have_count(3)

    page.get_by_label("Search").fill("++")
    expect(page.locator("#filters .problem")).to_contain_text("no letter or digit")
    page.get_by_role("link", name="Clear").click()
    expect(page.get_by_label("Search")).to_have_value("")
    page.get_by_label("Status").select_option("failed")
    expect(rows).to_have_text([re.compile("Broken")])
    expect(page).to_have_url(f"{server.address}/?status=failed")


def test_a_new_run_appears_and_its_status_follows_an_approval_from_the_list(server, visit):
    page = visit(server)
    run_id = ask(server)
    status = page.locator(f"#run-{run_id} .status")

    expect(status).to_have_text("waiting for approval")
    expect(page.locator("#waiting .question")).to_have_text(f"Ship {MARKUP}?")
    page.get_by_role("button", name="Approve").click()

    expect(status).to_have_text("completed")
    expect(page.locator("#waiting")).to_have_count(0)


def test_an_approval_stands_over_any_filter_and_keeps_a_reason_through_a_refresh(server, visit):
    run_id = ask(server)
    page = visit(server, "/?tag=nightly", viewport={"width": 390, "height": 800})

    page.get_by_label("Reason").fill("not on a Friday")
    page.keyboard.press("Enter")  # decides nothing
    page.get_by_label("Search").focus()
    page.evaluate("new Promise((done) => addEventListener('morphed', () => done()))")
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    page.get_by_role("button", name="Reject").click()

    (approval,) = server.wait_for_status(run_id, "failed", "completed")["approvals"]
    assert (approval["decision"], approval["reason"]) == ("rejected", "not on a Friday")
    server.api.delete(f"/runs/{run_id}").raise_for_status()


def test_two_runs_chosen_under_different_filters_are_compared(server, visit):
    page = visit(server, "/?agent=marked")
    page.locator(f"#run-{server.second} [data-pick]").check()
    page.get_by_label("Agent").select_option("plain")
    page.locator(f"#run-{server.first} [data-pick]").check()
    page.get_by_role("link", name="Compare", exact=True).click()

    expect(page.locator("#parting")).to_contain_text("The runs part at step n")
    expect(page.locator("#definitions .add", has_text="+Do the work well.")).to_be_visible()
    expect(page.locator("#step-n pre.text")).to_contain_text(["a walrus", MARKUP])
    expect(page.locator("#step-n summary")).to_contain_text(re.compile(r"\$0\.50.*\$0\.25", re.S))
    page.get_by_role("link", name="Swap A and B").click()
    expect(page.locator("#step-n pre.text")).to_contain_text([MARKUP, "a walrus"])
    expect(page.get_by_label("Run A")).to_have_value(server.second)


def test_charts_follow_the_grouping_and_the_period(server, visit):
    page = visit(server, "/charts?workflow=w")
    bars = page.locator("#by-group .cost g > title")

    page.get_by_role("link", name="agent", exact=True).click()
    expect(bars).to_have_text(["plain: $1.50", "marked: $0.25", "a: unknown"])
    page.get_by_label("Period").select_option("all")
    expect(bars.first).to_have_text("plain: $29.00")
    expect(page.locator("#by-group tbody tr").first).to_contain_text("$29.00")

    page.get_by_role("link", name="prompt", exact=True).click()
    record = server.api.get(f"/runs/{server.first}").json()
    started = datetime.fromisoformat(record["calls"][0]["result"]["timing"]["started"])
    when = f"{started.astimezone():%Y-%m-%d %H:%M}"
    used = page.locator("#by-group tbody tr", has_text="$29.00").locator(".used")
    expect(used).to_have_text([when, when])
    expect(page.locator("#by-group .cost")).to_contain_text(f"{when} to {when}")


def test_markup_stays_text_and_nothing_scrolls_sideways_on_a_phone(server, visit):
    page = visit(server, viewport={"width": 390, "height": 800})
    expect(page.locator(f"#run-{server.second} [data-row]")).to_contain_text(MARKUP)
    expect(page.locator(f"#run-{server.second} .tag").first).to_have_text(MARKUP)

    for path in ("/", f"/compare?a={server.first}&b={server.second}", "/charts?by=prompt"):
        page.goto(server.address + path)
        assert page.locator("main img, #injected").count() == 0, path
        assert page.evaluate("document.documentElement.scrollWidth") == 390, path
