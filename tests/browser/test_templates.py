"""Templates in two tabs, edits that keep the rest, and links within a page."""

import re

import pytest
from playwright.sync_api import expect

from agister.operations.start_body import RunBody
from support.box import Box
from support.web.buttons import button
from support.web.server import serving
from support.web.workflows import install_flows

SAY = {"name": "Say", "workflow": "say", "text": {"words": "{{who}}"}}
# Each value is one that a form's field would change, if there is such a value.
EVERY_FIELD = {
    "workflow": "say",
    "params": {"tone": "", "also": {"id": 1234567890123456789, "ver": 1.0}, "password": "hunter22"},
    "text": {"words": "one\r\ntwo\x1b[0m", "empty": ""},
    "dir": " ",
    "agents": {"*": "{{agent}}", "say": ""},
    "timeout": 90.0,
    "max_cost_usd": 0.5,
    "allow_dirty": True,
    "worktree": True,
    "sandbox": True,
    "label": "two\nlines",
    "tags": [" spaced ", "x"],
    "metadata": {"team": "core"},
    "reuse": "last",
    "rewind": True,
    "wait": False,
    "forecast": "a-digest",
    "topic": "Why?\nAnd how?",
    "description": "\r\nMore",
    "mode": "",
    "council_id": "board",
    "size": 0,
    "report": False,
    "depth": "",
    "provider": " ",
    "model": "two\nlines",
    "knowledge": [" spaced ", "x"],
    "follow_up": "last",
    "outputs": ["html", "pdf"],
    "guardrails": {"max_cost_usd": 2.0, "debate": {"enabled": False}},
}


@pytest.fixture(scope="module")
def server(tmp_path_factory, tools, template):
    box = Box(tmp_path_factory.mktemp("templates").resolve(), tools, template)
    install_flows(box)
    with serving(box) as running:
        yield running


def save(server, body):
    return f"/templates/{server.api.post('/templates', json=body).json()['id']}"


def rename(page, name, press="Save template"):
    page.get_by_label("Name", exact=True).fill(name)
    button(page, press).click()


def test_a_rename_changes_no_other_field(server, visit):
    assert set(EVERY_FIELD) >= set(RunBody.__struct_fields__)
    page = visit(server, "/templates")
    for left_out in ((), ("topic", "mode", "council_id", "size"), ("workflow", "params", "text")):
        fields = {name: value for name, value in EVERY_FIELD.items() if name not in left_out}
        path = save(server, fields | {"name": "Before"})
        file = server.box.home / f"{path[1:]}.json"
        before = file.read_text()
        page.goto(server.address + path)
        assert "hunter22" not in page.content()
        rename(page, "After")
        page.wait_for_url(re.compile("#template-"))
        assert file.read_text() == before.replace('"Before"', '"After"')


def test_a_problem_is_mended_on_the_page_and_typed_numbers_stay_exact(server, visit):
    path = save(server, SAY | {"name": "Typo", "workflow": "sya", "label": "x", "sandbox": True})
    slip = save(server, SAY | {"text": {"words": "{{topic}} and {{topik}}"}})
    page = visit(server, "/templates")
    expect(page.locator(f"#template-{slip[-12:]} .template-problem")).to_contain_text("topik")
    card = page.locator(f"#template-{path[-12:]}")
    expect(card).to_contain_text("there is no workflow 'sya'")
    card.get_by_role("link", name="Edit").click()
    page.wait_for_url(f"**{path}")
    page.get_by_label("Workflow", exact=True).fill("say")
    page.get_by_label("Label").fill("")
    page.get_by_label("in a sandbox").uncheck()
    button(page, "Save template").click()
    page.wait_for_url(re.compile("#template-"))
    card.get_by_role("link", name="Edit").click()
    page.wait_for_url(f"**{path}")
    expect(page.locator(".template-problem")).to_have_count(0)

    page.get_by_label("also").fill(exact := '{"id": 1234567890123456789, "ver": 1.0}')
    button(page, "Save template").click()
    page.wait_for_url(re.compile("#template-"))
    card.get_by_label("who").fill("you")
    button(card, "Run").click()
    page.wait_for_url(re.compile("/runs/"))
    request = server.wait_for_status(page.url.rpartition("/")[2], "completed")["request"]
    assert repr(request["params"]["also"]) == exact.replace('"', "'")
    assert (request["label"], request.get("sandbox", False)) == (None, False)


def test_a_stale_tab_is_refused_keeps_its_text_and_can_go_on(server, visit):
    path = save(server, SAY)
    first = visit(server, path)
    second, listed = first.context.new_page(), first.context.new_page()
    second.goto(server.address + path)
    listed.goto(f"{server.address}/templates")
    first.get_by_label("tone").fill("dry")
    button(first, "Save template").click()
    first.wait_for_url(re.compile("#template-"))

    rename(second, "Mine")
    expect(second.locator("#changed")).to_contain_text(re.compile(r"params.tone\s*is now: dry"))
    assert server.api.get(path).json()["name"] == "Say"
    button(second, "Save my changes too").click()
    second.wait_for_url(re.compile("#template-"))
    both = server.api.get(path).json()
    assert (both["name"], both["params"]) == ("Mine", {"tone": "dry"})

    card = listed.locator(f"#template-{path[-12:]}")
    listed.on("dialog", lambda dialog: dialog.accept())
    card.get_by_label("who").fill("typed")
    for label, name in enumerate(("Run", "Delete")):
        server.api.patch(path, json={"set": {"params.tone": f"tone {label}"}})
        button(card, name).click()
        button(card, "Show it as it is now").click()
        expect(card).to_contain_text(f"tone {label}")
        expect(card.get_by_label("who")).to_have_value("typed")

    second.goto(server.address + path)
    button(card, "Delete").click()
    expect(card).to_have_count(0)
    rename(second, "Kept")
    button(second, "Save as a new template").click()
    second.wait_for_url(re.compile("#template-"))
    kept = server.api.get(f"/templates/{second.url[-12:]}").json()
    assert (kept["name"], kept["text"]) == ("Kept", SAY["text"])


def test_a_link_within_a_page_opens_its_definition_and_keeps_the_form(server, visit):
    page = visit(server, "/workflows/shapes")
    page.get_by_text("Agent, limits and labels").click()
    page.get_by_label("Label").fill("typed")
    fetched = []
    page.on("request", lambda asked: "/workflows/" in asked.url and fetched.append(asked.url))
    links = page.locator("#steps a").all()
    assert len(links) == 6
    for link in links:
        fold = page.locator(f'[id="{link.get_attribute("href")[1:]}"]')
        for _ in range(2):  # the second time, the address does not change
            link.click()
            expect(fold.locator("table")).to_be_visible()
            fold.locator("summary").click()
    page.go_back()
    page.get_by_role("link", name="Skip to the content").press("Enter")
    expect(page.get_by_label("Label")).to_have_value("typed")
    assert not fetched

    lines = next(server.box.home.rglob("workflows/shapes.yaml")).read_text().splitlines()
    line = next(number for number, text in enumerate(lines, 1) if "max: 3" in text)
    expect(page.locator("tr", has_text="repeat.max")).to_contain_text(f"shapes.yaml:{line}")


def test_a_link_to_a_step_keeps_what_was_typed_in_a_form(server, visit):
    steps = [{"node": "fails", "run": "false", "access": "read-only"}]
    server.box.settings({"workflows/fails.yaml": {"steps": steps}})
    run_id = server.api.post("/runs", json={"workflow": "fails"}).json()["run_id"]
    server.wait_for_status(run_id, "failed")
    page = visit(server, f"/runs/{run_id}")
    (limit := page.locator("#continue [name=timeout]")).fill("7m")
    page.evaluate("() => addEventListener('morphed', () => (document.body.dataset.moved = 'yes'))")
    page.locator('a[data-swap][href*="step=fails"]').first.click()
    expect(page.locator("body")).to_have_attribute("data-moved", "yes")
    expect(limit).to_have_value("7m")
