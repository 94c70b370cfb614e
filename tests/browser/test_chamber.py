"""Starting, steering and replaying a council in a browser."""

import json

from playwright.sync_api import expect

from support.councils import agent, claims, said, step
from support.web.server import serving

CLAIM = '<img src=x onerror="document.title=1"> is <b>enough</b>'


def test_a_council_is_started_a_member_held_and_told_and_its_claim_stays_text(box, visit):
    heard = said(result="Looked.", notes=["Small."], sources=[], acknowledgements=["I will."])
    plan = said(steps=[step("wait", "cy"), step("look", "ben", "wait")])
    scenes = {"*/plan/*": plan, "*/claim/ben": claims(CLAIM), "*/look/*": heard}
    waited = json.dumps(said(result="Waited.", notes=[], sources=[])["answer"])
    box.agent("gate", f"until [ -e \"$NOTES/go\" ]; do sleep 0.02; done; echo '{waited}'")
    members = [{"name": name, "agent": "s"} for name in ("ada", "ben")]
    members.append({"name": "cy", "role": "overseer", "agent": "gate"})
    box.settings(
        {"agents/s.yaml": agent("ben", scenes), "councils/trio.yaml": {"members": members}}
    )
    with serving(box) as server:
        page = visit(server)
        page.get_by_role("link", name="Ask a council").click()
        page.get_by_label("Topic").fill("Queue or cron?")
        page.locator("[name=council_id]").select_option("trio")
        page.get_by_role("button", name="Start the council").click()
        ben, cy = (page.locator(".seats > li").nth(n) for n in (1, 2))
        expect(cy).to_contain_text("working")

        orders = "/runs/last/interventions"
        server.api.post(orders, json={"kind": "hold", "target": {"member_id": "cy"}})
        expect(cy).to_contain_text("held")
        page.get_by_role("button", name="Release member cy").click()
        expect(cy).to_contain_text("working")
        page.get_by_role("button", name="Hold member ben").click()
        expect(ben).to_contain_text("held")
        ben.get_by_text("Message", exact=True).click()
        page.get_by_label("Message to ben").fill("Look at cron too.")
        page.get_by_role("button", name="Send to ben").click()
        expect(page.locator("#messages")).to_contain_text("To ben: Look at cron too. waiting")
        (box.notes / "go").touch()
        expect(page.locator(".council .task").first).to_contain_text("completed")
        expect(page.locator(".claim")).to_have_count(0)
        page.get_by_role("button", name="Release member ben").click()

        expect(page.locator(".delivered")).to_contain_text("Use a queue.")
        expect(page.locator(".council")).to_contain_text("ben I will.")
        expect(page.locator("#messages")).to_contain_text("delivered to council/execute/look/ben")
        expect(page.locator(".claim.is-agreed")).to_contain_text(CLAIM)
        expect(page.locator(".council img")).to_have_count(0)
        with page.expect_download() as download:
            page.get_by_role("link", name="md", exact=True).click()
        assert "Use a queue." in download.value.path().read_text()

        page.locator("#at").fill("8")
        expect(page.locator(".phases [aria-current]")).to_have_text("plan")
        expect(page.locator(".claim")).to_have_count(0)
