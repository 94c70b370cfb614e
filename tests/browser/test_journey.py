"""From a workflow's form to a comparison of two runs, by the pages' own links."""

import re

from playwright.sync_api import expect

from support.web.server import serving
from support.web.workflows import MARKUP

AGENT = """
    name=$(grep -o '<img.*2">' | head -n 1)
    until [ -e "$NOTES/go" ]; do sleep 0.02; done
    echo "${name:-plain}" > "${name:-plain}.txt"
    echo "I wrote ${name:-plain}"
"""
NAME = '<img src=x onerror="document.title=2">'
PROCESS = {
    "workspace": {"access": "read-write"},
    "input": {"params": {"task": {}}, "values": {"task": {"source": "param"}}},
}
WORKFLOW = {
    "input": {"params": {"task": {"description": "what to write"}}},
    "steps": [
        {"node": "ok", "approve": "Write it?"},
        {"node": "write", "uses": "process:p", "agent": "a", "with": {"task": "${param.task}"}},
    ],
}


def press(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).click()


def start_and_approve(page, task):
    press(page, "Workflows", "link")
    press(page, "w", "link")
    page.get_by_label("task", exact=True).fill(task)
    press(page, "Start run")
    expect(page.locator("#run")).to_contain_text("Write it?")
    page.evaluate("() => window.isSamePage = true")
    press(page, "Approve")


def expect_text_only(page, place, text):
    expect(page.locator(place).first).to_contain_text(text)
    expect(page.locator("main img")).to_have_count(0)


def test_a_run_is_started_watched_approved_read_and_compared(box, visit):
    box.one_call(AGENT, **PROCESS)
    box.settings({"workflows/w.yaml": WORKFLOW})
    with serving(box) as server:
        page = visit(server)
        try:
            start_and_approve(page, f"{NAME} {MARKUP}")
            expect(page.locator("#step-write")).to_contain_text("running")
        finally:
            (box.notes / "go").touch()  # the run outlives the server, so let it end
        expect(page.locator("#run-status")).to_have_text("completed")
        assert page.evaluate("() => window.isSamePage")

        expect_text_only(page, "#detail", MARKUP)
        page.locator("#step-write").click()
        expect_text_only(page, "#output-write", f"I wrote {NAME}")
        expect_text_only(page, ".patch .file", "<img src=x onerror=")
        expect(page.locator(".patch .add")).to_have_text(f"+{NAME}")

        box.commit()
        start_and_approve(page, "something else")
        expect(page.locator("#run-status")).to_have_text("completed")

        press(page, "Runs", "link")
        picks = page.get_by_role("checkbox", name=re.compile("^Compare"))
        picks.nth(0).check()
        picks.nth(1).check()
        press(page, "Compare", "link")
        expect(page.locator("#parting")).to_contain_text("The runs part at step")
        expect_text_only(page, "#inputs", "something else")
        expect_text_only(page, "#step-write", "plain")
        expect_text_only(page, "#step-write", NAME)
