"""The last draft of a council that was stopped can be had everywhere, and says what it is."""

import io
import json
import zipfile
from signal import SIGKILL, SIGTERM

import pytest
from playwright.sync_api import expect

from support.box import wait_for
from support.councils import claims, said, seat
from support.web.server import serving

CLAIM = "from __init__.py to __main__.py, ignore *.pyc and *.log; cost 2*3*4"
DRAFT = f"Move {CLAIM}.\n\n| Type | Why |\n|-|-|\n| `int | None` | a | b |"
MARK = "Unfinished draft, not agreed"


def start(box):
    """Start a council whose members never answer when they are asked to sign."""
    scenes = {"*/compile/*": said(text=DRAFT, sources=[]), "*/claim/ana": claims(CLAIM)}
    seat(box, scenes | {"*/sign/*": {"delay": "10m"}})
    return box.start("council", "Move?", "--council", "c")


def signing(server):
    wait_for(lambda: server.api.post("/runs/last/exports", json={}).status_code == 200)
    return server.api.get("/runs/last").json()["run_id"]


def test_a_cancelled_councils_draft_is_downloaded_and_marked(box, visit):
    with serving(box) as server:
        started = start(box)
        run = signing(server)
        page = visit(server, f"/runs/{run}", viewport={"width": 360, "height": 800})
        expect(page.locator(".phases [aria-current]")).to_have_text("sign")
        box.cli("runs", "cancel", run)
        started.finish()

        draft = page.get_by_role("article", name="The unfinished draft")
        for words in (MARK, f"Move {CLAIM}.", f"“{CLAIM}”", "int | None", "a | b"):
            expect(draft).to_contain_text(words)
        expect(page.locator(".council")).not_to_contain_text("Deliverable")
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        with page.expect_download() as download:
            page.get_by_role("link", name="md", exact=True).press("Enter")
        assert download.value.suggested_filename == "council.unfinished-draft.md"
        text = download.value.path().read_text()
        assert text.startswith("# Unfinished draft: Move?")
        assert "Conclusion" not in text
        box.cli("runs", "render", run, "--to", box.notes)
        assert (box.notes / "council.md").read_text() == text

        def file(format):
            return server.api.post(f"/runs/{run}/exports", json={"format": format}).content

        for format in ("md", "txt", "html", "latex", "json"):
            assert MARK.encode() in file(format)
        assert json.loads(file("json"))["unfinished"] is True
        assert MARK.encode() in zipfile.ZipFile(io.BytesIO(file("docx"))).read("word/header1.xml")


@pytest.mark.parametrize(("signal", "status"), [(SIGKILL, "lost"), (SIGTERM, "interrupted")])
def test_so_is_that_of_a_council_that_ended_otherwise(box, signal, status):
    with serving(box) as server:
        started = start(box)
        run = signing(server)
        started.process.send_signal(signal)
        started.finish()
        server.wait_for_status(run, status)

        assert "/deliverable?" in server.pages.get(f"/runs/{run}").text
        assert MARK in server.pages.get(f"/runs/{run}/deliverable?format=txt").text
        assert MARK in box.cli("runs", "render", run).out
