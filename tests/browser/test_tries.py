"""The tries of a `best_of` in a browser."""

from playwright.sync_api import expect

from support.web.api_runs import ending_runs, start
from support.web.server import serving
from support.web.tries import every_verdict


def test_tries_follow_a_live_run_side_by_side_and_fit_a_phone(box, visit):
    every_verdict(box)
    (box.notes / "hold").touch()
    with ending_runs(box), serving(box) as server:
        size = {"width": 1400, "height": 900}
        page = visit(server, f"/runs/{start(server, 'w')}", viewport=size)
        neat, wordy = (page.locator(f'[id="try-fix/1/{node}"]') for node in ("neat", "wordy"))
        expect(wordy).to_contain_text("running")
        (box.notes / "hold").unlink()
        expect(wordy).to_contain_text("--step fix/1/wordy")
        expect(neat).to_contain_text("won")
        wordy.get_by_text("Patch", exact=True).click()
        expect(wordy.locator(".patch")).to_contain_text("+</pre><img src=x")
        assert neat.bounding_box()["y"] == wordy.bounding_box()["y"]
        assert wordy.bounding_box()["height"] < 900
        page.set_viewport_size({"width": 360, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") == 360
