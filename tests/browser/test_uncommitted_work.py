"""A refusal for uncommitted work is followed on the page that shows it."""

import pytest
from playwright.sync_api import expect

from support.web.server import serving


@pytest.mark.slow
def test_a_reuse_goes_on_over_uncommitted_work_with_its_label_and_tags(box, visit):
    box.one_call(workspace={"access": "read-write", "clean": True})
    done = box.run("--label", "Mine", "--tag", "nightly")
    box.files({"mine.txt": "Not committed.\n"})
    with serving(box) as server:
        page = visit(server, f"/runs/{done.id}")
        page.get_by_role("button", name="Run again with reuse").click()
        form = page.locator("#repeat")
        expect(form).to_contain_text("tick “Start even with uncommitted changes”")
        form.get_by_label("Start even with").check()
        expect(form.locator("h2")).to_have_text("0 would be reused, 1 would run")
        form.get_by_role("button", name="Start the run").click()
        expect(page.locator("#run-facts")).to_contain_text("Reused from")
        record = server.wait_for_status(page.url.rpartition("/")[2], "completed")
    assert (record["label"], record["tags"]) == ("Mine", ["nightly"])
    assert (box.repo / "mine.txt").read_text() == "Not committed.\n"
