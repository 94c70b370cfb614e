"""A research council's page: helpers, sub-councils, sources, the score and the follow-up."""

import pytest
from playwright.sync_api import expect

from support.control import await_event
from support.councils import move, result, said, seat, sent, spawn, vote
from support.mock_web import MockWeb
from support.reports import report_scenes
from support.web.server import serving

pytestmark = pytest.mark.slow

ANA, QUOTED = "c/execute/look/ana", "handled <b>4,200</b> jobs"


def test_the_page_shows_what_was_researched_and_starts_a_follow_up(box, visit):
    cited = [{"source": 1, "quotation": words} for words in (QUOTED, "it never loses a job")]
    found = result(text="It is quick.", citations=cited)
    asking = move("subcouncil", task="Is cron enough?", size=2, mode="chat")
    with MockWeb() as web, serving(box) as server:
        url = web.serve("/queues", f"In March one queue {QUOTED} a minute.")
        scenes = {
            ANA: [result(spawn("scout"), asking), result()],
            f"{ANA}/scout": [result(move("web_fetch", url=url)), found, found],
            "*/sub1/vote/*": vote("sign"),
            "*/sub1/synthesise/*": said(text="Cron is enough.", sources=[]),
        }
        limits = {"network": web.network, "debate": {"enabled": False}}
        scenes = report_scenes("ana", "ana", scenes)
        seat(box, scenes, ["ana"], mode="research", depth="brief", guardrails=limits)
        done = box.run()
        assert "scout, a helper of ana, has answered" in done.err
        assert f"scout: web_fetch [1] {url}" in done.err
        assert "version 1 of the report scores" in done.err

        page = visit(server, f"/runs/{done.id}")
        helpers = page.get_by_role("list", name="Helpers")
        expect(helpers).to_contain_text("started by ana")
        expect(helpers).to_contain_text("quotation not found")
        expect(page.locator(".source .is-found blockquote")).to_have_text(
            f"In March one queue {QUOTED} a minute."
        )
        expect(page.locator(".source mark")).to_have_text(QUOTED)
        expect(page.locator(".source .cited.is-not-found")).to_contain_text("it never loses a job")
        kept = page.get_by_role("link", name="The kept text of source 1").get_attribute("href")
        assert server.pages.get(kept).text.startswith("In March")
        score = done.record["councils"][0]["report"]["score"]
        expect(page.locator("summary", has_text="report's score")).to_contain_text(f"{score:g} of")
        page.locator(".subcouncil > summary").click()
        expect(page.locator(".subcouncil .delivered")).to_contain_text("Cron is enough.")
        expect(page.locator("#timeline")).not_to_contain_text("ana sub1")  # no task shows twice

        page.locator("summary", has_text="Follow up").click()
        page.get_by_label("Topic of the follow-up").fill("And at night?")
        page.get_by_role("button", name="Start a follow-up").click()
        expect(page.locator(".council h2").first).to_have_text("And at night?")
        server.wait_for_status(page.url.rpartition("/")[2], "completed")


def test_a_message_reaches_a_helper_that_has_answered_while_its_member_waits(box, visit):
    last = result(text="Briefly.", acknowledgements=["Will do."])
    scenes = {
        ANA: [result(spawn("scout")), result()],
        f"{ANA}/scout": [result(move("post_note", text="Seen.")), last],
    }
    limits = {"approval_required": ["post_note"], "debate": {"enabled": False}}
    seat(box, scenes, ["ana"], guardrails=limits)
    started = box.start("run", "w", "--json")
    folder = await_event(box, "TOOL_APPROVAL_REQUESTED")  # a note alone gives no further turn
    with serving(box) as server:
        page = visit(server, f"/runs/{folder.name}")
        expect(page.get_by_role("list", name="Members")).to_contain_text("working")
        page.get_by_role("list", name="Helpers").get_by_text("Message", exact=True).click()
        page.get_by_label("Message to scout").fill("Be brief.")
        page.get_by_role("button", name="Send to scout").click()
        await_event(box, "MESSAGE_RECEIVED")
    box.cli("runs", "approve", "last")
    done = started.finish(0)

    assert "Be brief." in sent(done, f"{ANA}/scout", 1)
    assert "Briefly." in sent(done, ANA, 1)
