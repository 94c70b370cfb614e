"""A run's page says what happened: its failure, its output, its cost and its changes."""

import re

import pytest
from playwright.sync_api import expect

from support.control import MENDED, WRITER, ask, command, kill, mend, workflow
from support.web.server import serving

pytestmark = pytest.mark.slow
GATE = 'until [ -e "$NOTES/{}" ]; do sleep 0.02; done'
PASSES = r"for n in $(seq {} {}); do printf 'test \033[32mPASSED\033[0m %s\n' $n; done"
IN_ITS_BOX = """mark => {
    const [line, box] = [mark, mark.parentNode].map((each) => each.getBoundingClientRect());
    return line.top >= box.top && line.bottom <= box.bottom;
}"""
TO_END = "box => box.scrollHeight - box.scrollTop - box.clientHeight"


def test_a_failed_run_opens_on_its_failure(box, visit):
    failure = r"printf '10%%\r100%%\n\033[31mFAILED\033[0m test_total\n'"
    script = "; ".join([PASSES.format(1, 300), failure, PASSES.format(301, 600), "exit 1"])
    workflow(box, command("build"), command("tests", script))
    done = box.run(code=1)
    with serving(box) as server:
        page = visit(server)
        expect(page.locator(f"#run-{done.id} .why")).to_contain_text("at tests")
        page.locator(f"#run-{done.id} [data-row]").click()
        for width in (1280, 360):
            page.set_viewport_size({"width": width, "height": 720})
            page.goto(f"{server.address}/runs/{done.id}?width={width}")
            mark = page.locator(".log mark")
            expect(mark).to_have_text("FAILED test_total")
            expect(mark).to_be_in_viewport()
            assert mark.evaluate(IN_ITS_BOX)
            assert page.evaluate("document.documentElement.scrollHeight") < 2200
            assert page.evaluate("document.documentElement.scrollWidth") <= width
        expect(page.locator("#step-tests")).to_have_attribute("aria-current", "true")
        assert page.content().count("PASSED 600") == 1
        log = page.locator(".log").inner_text()
        assert "\n100%\n" in log
        assert not re.search(r"10%|\[3\dm", log)
        page.locator("#whole").click()
        expect(page.locator("#detail h2")).to_have_text("The whole run")


def test_running_output_is_followed_until_the_reader_scrolls_up(box, visit):
    parts = ["seq 200", GATE.format(1), "seq 201 400", GATE.format(2), "seq 401 9000"]
    workflow(box, command("count", "; ".join([*parts, GATE.format(3)])))
    box.commit()
    with serving(box) as server:
        run_id = server.api.post("/runs", json={"workflow": "w"}).json()["run_id"]
        page = visit(server, f"/runs/{run_id}")
        log = page.locator(".log")
        expect(log).to_contain_text("200")
        (box.notes / "1").touch()
        expect(log).to_contain_text("400")
        assert log.evaluate(TO_END) < 2
        log.press("Home")
        expect(page.locator(".behind")).to_be_visible()
        (box.notes / "2").touch()
        expect(page.locator(".live h3")).to_contain_text("43,893 bytes")
        assert log.evaluate("box => box.scrollTop") == 0
        assert log.inner_text().startswith("1\n2\n")
        log.press("End")
        expect(log).to_contain_text("9000")
        assert log.evaluate(TO_END) < 2
        (box.notes / "3").touch()
        expect(page.locator("#run-status")).to_have_text("completed")
        expect(page.locator(".live")).to_have_count(0)


def test_spending_waiting_tolerated_and_lost_read_as_they_are(box, visit):
    script = {"paid": [{"write": {"kept.txt": "recorded\n"}, "answer": "ok", "cost_usd": 0.25}]}
    box.settings({"agents/paid.yaml": {"runtime": "scripted", "script": script}})
    box.agent("a", f"{MENDED} || exit 1; {GATE.format('go')}; echo ok")
    steps = [ask("paid", "paid", **WRITER), command("lint", "exit 3", on_failure="continue")]
    workflow(box, *steps, ask("slow", **WRITER), {"node": "ok", "approve": "Go on?"})
    box.commit()
    lost = kill(box, "TURN_STARTED slow").name
    box.files({"later.txt": "by a person\n"})
    with serving(box) as server:
        page = visit(server, f"/runs/{lost}")
        expect(page.locator("#run-facts")).to_contain_text("at least $0.25, as a turn was cut off")
        expect(page.locator("#step-slow")).to_contain_text("unknown")
        detail = page.locator("#detail")
        expect(detail).to_contain_text("slow was cut off, so what it changed was not recorded")
        expect(detail).to_contain_text("kept.txt")
        expect(detail).not_to_contain_text("later.txt")

        box.files({"later.txt": None})
        mend(box)
        run_id = server.api.post(f"/runs/{lost}/continue", json={}).json()["run_id"]
        page.goto(f"{server.address}/runs/{run_id}")
        expect(page.locator("#run-facts")).to_contain_text("unknown, still spending")
        expect(page.locator("#step-lint em")).to_have_text(["failed, tolerated", "reused"])
        page.goto(f"{server.address}/compare?a={lost}&b={run_id}")
        expect(page.locator("#sides")).to_contain_text(re.compile(r"least \$0.25.*spending", re.S))
        expect(page.locator("#step-lint summary")).to_contain_text("tolerated")
        page.goto(server.address)
        row = page.locator(f"#run-{run_id}")
        expect(row).to_contain_text("cost unknown, still spending")
        (box.notes / "go").touch()
        expect(row.locator(".status")).to_have_text("waiting for approval")
        expect(row).not_to_contain_text("spending")
        page.goto(f"{server.address}/runs/{run_id}")
        expect(page.locator("#run-status")).to_have_text("waiting for approval")
        server.api.post(f"/runs/{run_id}/pause")
        expect(page.locator("#run-status")).to_have_text("paused")
        server.api.post(f"/runs/{run_id}/cancel")
        server.wait_for_status(run_id, "interrupted")
