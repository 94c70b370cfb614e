"""A press acts once and on what was seen, and the page knows the state of its session."""

import json
import re

import pytest
from playwright.sync_api import expect

from support.box import Box
from support.waiting_calls import asking, heard, request_id
from support.web.buttons import button
from support.web.server import Server, serving
from support.web.workflows import install_flows

pytestmark = pytest.mark.slow
EXACT = '{"id": 1234567890123456789, "ver": 1.0, "long": 123456789012345678901234567890}'
GATES = 7


@pytest.fixture(scope="module")
def server(tmp_path_factory, tools, template):
    box = Box(tmp_path_factory.mktemp("once").resolve(), tools, template)
    install_flows(box)
    gates = [{"node": f"gate{number}", "approve": "Go?"} for number in range(GATES)]
    box.settings({"workflows/gates.yaml": {"steps": gates}})
    with serving(box) as running:
        yield running


def posts_of(page):
    posts = []
    page.on("request", lambda r: r.method == "POST" and "ticket" not in r.url and posts.append(r))
    return posts


def test_a_press_that_was_meant_for_one_request_never_answers_the_next(server, visit):
    run_id = server.api.post("/runs", json={"workflow": "gates"}).json()["run_id"]
    page = visit(server, has_touch=True)
    approve, posts = button(page, "Approve"), posts_of(page)
    # The page's clock is stepped by hand, so a busy machine cannot stretch a gap.
    page.evaluate("() => { window.now = Date.now(); Date.now = () => window.now; }")

    def after(milliseconds):
        page.evaluate("(more) => (window.now += more)", milliseconds)

    def showing(number):
        expect(page.locator("form.approval")).to_contain_text(f"gate{number} asks")
        box = approve.bounding_box()
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    def assert_refused(count):
        expect(page.locator("#toast")).to_contain_text("that press did nothing")
        page.evaluate("document.getElementById('toast').textContent = ''")
        assert len(posts) == count

    pairs = [(page.mouse.click, 200), (page.mouse.click, 900), (page.touchscreen.tap, 350)]
    for number, (press, gap) in enumerate(pairs):
        spot = showing(number)
        after(2000)
        press(*spot)
        assert showing(number + 1) == spot
        after(gap)
        press(*spot)
        assert_refused(number + 1)

    for number, key in enumerate(("Enter", "Space"), 3):
        after(2000)
        approve.focus()
        page.keyboard.press("Shift")
        page.keyboard.press(key)
        showing(number + 1)
        approve.focus()
        after(300)
        page.keyboard.press(key)
        assert_refused(number + 1)

    after(2000)
    page.keyboard.down("Enter")
    showing(6)
    approve.focus()
    after(5000)
    page.keyboard.down("Enter")  # it is still held
    page.keyboard.up("Enter")
    assert_refused(6)

    after(2000)
    page.evaluate(
        "Object.assign(document.getElementById('lacks'), {hidden: false, textContent: 'a'})"
    )
    spot = showing(6)
    page.mouse.click(spot[0], spot[1] + 8)
    assert_refused(6)
    after(700)
    page.mouse.click(*spot)
    assert len(server.wait_for_status(run_id, "completed")["approvals"]) == GATES


def test_enter_starts_nothing_json_is_exact_and_a_lost_answer_starts_one_run(server, visit):
    page = visit(server, "/council")
    posts = posts_of(page)
    page.get_by_label("Topic").fill("half a")
    page.keyboard.press("Enter")
    page.get_by_label("Topic").dispatch_event(
        "keydown", {"key": "Enter", "ctrlKey": True, "isComposing": True}
    )

    def fill_in():
        page.goto(f"{server.address}/workflows/say")
        page.get_by_label("words as text").fill("hello")
        page.get_by_label("also").fill(EXACT)
        page.get_by_label("tone").focus()
        for key in ("a", "Enter", "b", "Shift+Enter", "c"):
            page.keyboard.press(key)

    def started():
        button(page, "Start run").click()
        page.wait_for_url(re.compile("/runs/"))
        return server.wait_for_status(page.url.rpartition("/")[2], "completed")

    fill_in()
    assert not posts
    page.route("**/v1/runs", lambda route: (route.fetch(), route.abort()), times=1)
    button(page, "Start run").click()
    expect(page.locator("#start")).to_contain_text("Press again")
    expect(page.locator("#notice")).to_be_hidden()
    (lost,) = server.api.get("/runs", params={"workflow": "say"}).json()["runs"]

    fill_in()
    record = started()
    assert record["run_id"] == lost["run_id"]
    expect(page.locator("#toast")).to_contain_text("It counts once")
    params = record["request"]["params"]
    assert (json.dumps(params["also"]), params["tone"]) == (EXACT, "a\nb\nc")
    expect(page.locator("main")).to_contain_text("123456789012345678901234567890")
    fill_in()
    assert started()["run_id"] != lost["run_id"]


def test_json_that_is_saved_in_a_template_comes_back_exactly(server, visit):
    page = visit(server, "/workflows/say")
    page.get_by_label("words as text").fill("hello")
    page.get_by_label("also").fill(EXACT)
    page.get_by_text("Save as a template").click()
    page.get_by_label("Name", exact=True).fill("Exact")
    page.keyboard.press("Enter")
    page.get_by_role("link", name="Edit").click()
    expect(page.get_by_label("also")).to_have_value(EXACT)


def test_edited_arguments_reach_the_agent_exactly(box, visit):
    asking(box, {"one": {"command": "ls", "id": 1234567890123456789}})
    started = box.start("run", "w")
    request_id(box)
    with serving(box) as server:
        page = visit(server, "/runs/last")
        page.get_by_text("Change the arguments").click()
        expect(area := page.get_by_label("Arguments as JSON")).to_have_value(re.compile("456789\n"))
        area.fill(EXACT)
        button(page, "Approve").click()
        started.finish(0)
    assert json.dumps(heard(box)["one"]) == EXACT


def test_a_page_outlives_its_server_and_a_sign_out_ends_every_tab(box, visit):
    install_flows(box)
    with serving(box) as first:
        page = visit(first, "/workflows/say")
        page.get_by_label("words as text").fill("kept")
    notice = page.locator("#notice")
    expect(notice).to_contain_text("does not answer")
    button(page, "Start run").click()
    expect(page.locator("#start")).to_contain_text("does not answer")

    second = Server(box, port=first.port, env={"AGISTER_TOKEN": "another-token-for-tests"})
    try:
        expect(notice).to_contain_text("new token")
        other = page.context.new_page()
        other.goto(second.link, wait_until="commit")
        expect(notice).to_be_hidden()
        expect(page.locator("#start")).to_contain_text("Press again")
        expect(page.get_by_label("words as text")).to_have_value("kept")

        other.get_by_role("link", name="Workflows", exact=True).click()
        button(other, "Sign out").click()
        for tab in (other, page):
            expect(button(tab, "Sign in")).to_be_visible()
        assert page.context.cookies() == []
        assert page.evaluate("localStorage.getItem('token')") is None
        other.go_back()
        expect(button(other, "Sign in")).to_be_visible()

        other.goto(second.link, wait_until="commit")
        expect(button(page, "Sign out")).to_be_visible()
    finally:
        second.stop()

    button(page, "Sign out").click()  # with no server to remove the cookie
    with serving(box, port=first.port, env={"AGISTER_TOKEN": "another-token-for-tests"}):
        last = page.context.new_page()
        last.goto(f"{first.address}/workflows")
        expect(button(last, "Sign in")).to_be_visible()
        assert page.context.cookies() == []
