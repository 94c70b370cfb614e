"""The form that starts a run, and templates made with it."""

import re

import pytest
from playwright.sync_api import expect

from support.box import Box
from support.web.buttons import button
from support.web.server import serving
from support.web.workflows import MARKUP, install_flows


@pytest.fixture(scope="module")
def server(tmp_path_factory, tools, template):
    box = Box(tmp_path_factory.mktemp("starting").resolve(), tools, template)
    install_flows(box)
    with serving(box) as running:
        yield running


def request_shown(server, page):
    page.wait_for_url(re.compile("/runs/"))
    return server.wait_for_status(page.url.rpartition("/")[2], "completed")["request"]


def test_a_refusal_shows_at_its_field_and_a_double_click_starts_one_run(server, visit):
    page = visit(server, "/workflows/say")
    button(page, "Path").click()
    (path := page.get_by_label("words as a path")).fill("missing.md")
    button(page, "Start run").click()
    expect(page.locator(".field", has=path)).to_contain_text("there is no file 'missing.md'")
    expect(path).to_be_focused()

    path.fill("README.md")
    page.get_by_text("Agent, limits and labels").click()
    page.get_by_label("Time limit").fill("soon")
    page.get_by_label("Tags").fill("twice, over")
    page.get_by_text("Agent, limits and labels").click()
    button(page, "Start run").click()
    problem = page.locator(".field", has_text="Time limit").get_by_role("alert")
    expect(problem).to_contain_text("'soon' is not a duration")

    page.get_by_label("Time limit").fill("5m")
    page.get_by_label("also").fill("[1,")
    assert "Write JSON" in page.get_by_label("also").evaluate("field => field.validationMessage")
    page.get_by_label("also").fill('[1, {"b": 2}]')
    posts = []
    page.on("request", lambda asked: asked.url.endswith("/v1/runs") and posts.append(asked))
    button(page, "Start run").dblclick()
    request = request_shown(server, page)
    assert request["params"] == {"words": "README.md", "also": [1, {"b": 2}]}
    assert (request["timeout"], request["tags"], len(posts)) == (300, ["twice", "over"], 1)

    run_id = page.url.rpartition("/")[2]
    page.goto(f"{server.address}/workflows/say")
    expect(page.locator("#recent")).to_contain_text(run_id[-6:])


def test_a_form_is_saved_as_a_template_then_edited_run_and_deleted(server, visit):
    page = visit(server, "/workflows/say")
    expect(page.get_by_text(f"Say some words. {MARKUP}").first).to_be_visible()
    expect(page.locator("#start")).to_contain_text(f"what to say {MARKUP}")
    expect(page.get_by_label("tone")).to_have_attribute("placeholder", MARKUP)
    expect(page.locator("main img, main b")).to_have_count(0)

    page.get_by_label("words as text").fill(f"</textarea>{MARKUP} {{{{who}}}}")
    page.get_by_text("Save as a template").click()
    page.get_by_label("Name", exact=True).fill(MARKUP)
    page.keyboard.press("Enter")
    card = page.get_by_role("article").filter(has_text=f"</textarea>{MARKUP}")
    expect(card.get_by_role("heading")).to_have_text(MARKUP)
    expect(page.locator("main img, main b")).to_have_count(0)

    card.get_by_role("link", name="Edit").click()
    page.get_by_label("tone").fill("{{mood}}")
    button(page, "Save template").click()
    card.get_by_label("who").fill("{{mood}}")
    card.get_by_label("mood").fill("glad")
    button(card, "Run").click()
    said = f"</textarea>{MARKUP} {{{{mood}}}}"
    assert request_shown(server, page)["params"] == {"tone": "glad", "words": said}

    page.goto(f"{server.address}/templates")
    page.on("dialog", lambda dialog: dialog.accept())
    button(card, "Delete").click()
    expect(card).to_have_count(0)


def test_a_param_without_a_default_can_be_given_as_json(server, visit):
    steps = [{"node": "n", "run": "true", "access": "read-only"}]
    server.box.settings({"workflows/any.yaml": {"input": {"params": {"x": {}}}, "steps": steps}})
    page = visit(server, "/workflows/any")
    button(page, "JSON").click()
    page.keyboard.type("[1]")
    page.keyboard.press("Control+Enter")
    assert request_shown(server, page)["params"] == {"x": [1]}


def test_editing_keeps_whatever_was_not_touched(server, visit):
    body = {
        "name": "Everything",
        "description": "two\nlines",
        "workflow": "say",
        "params": {"tone": "", "also": "plain", "gone.now": {"deep": [1, None]}},
        "text": {"words": "\n  indented\n"},
        "agents": {"*": "{{agent}}", "say": "a"},
        "timeout": "90s",
        "max_cost_usd": 0.5,
        "allow_dirty": True,
        "label": "x",
        "tags": ["a,b", "c"],
        "metadata": {"team": "core"},
        "reuse": "last",
        "rewind": True,
    }
    saved = server.api.post("/templates", json=body).json()
    page = visit(server, path := f"/templates/{saved['id']}")
    page.get_by_label("Name", exact=True).fill("All")
    button(page, "Save template").click()
    page.wait_for_url(re.compile("#template-"))
    after = server.api.get(path).json()
    assert after == saved | {"name": "All", "revision": after["revision"]}


def test_no_page_scrolls_sideways_on_a_phone(server, visit):
    long = "w" * 120
    body = {"name": long, "workflow": "say", "params": {long: f"{{{{{long}}}}}"}}
    template_id = server.api.post("/templates", json=body).json()["id"]
    page = visit(server, "/workflows", viewport={"width": 390, "height": 800})
    for path in ("workflows", "workflows/shapes", "templates", f"templates/{template_id}"):
        assert page.goto(f"{server.address}/{path}").ok
        page.evaluate("() => document.querySelectorAll('details').forEach(d => d.open = true)")
        assert page.evaluate("() => document.documentElement.scrollWidth") == 390, path
