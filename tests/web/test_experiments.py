"""Experiments in the API and on their pages."""

import re

import pytest

from agister.record.model import Cost
from support.results import bundle_with
from support.web.server import serving

pytestmark = pytest.mark.slow

SECRET = "sk-ant-api03-" + "a1B2c3D4" * 6


def test_experiments_are_listed_compared_and_plotted(box):
    box.one_call()
    run_id = box.run().id
    costs = {"cheap": Cost(0.5, 0.5), "dear": Cost(2.0, 2.0), "unseen": Cost(None, 0.1)}

    def fields(slot):
        is_kept = slot.variant.name == "cheap"
        return {
            "cost": costs[slot.variant.name],
            "runs": [run_id if is_kept else "20200101T000000Z-abcdef"],
            "reason": f"<b>wrong</b> {SECRET}" if is_kept else None,
            "within_reach": "no sandbox works here",
        }

    with serving(box) as server:
        assert "No experiment yet" in server.pages.get("/experiments").text
        results = {"cheap": "F F", "dear": "P F", "unseen": "P P"}
        name = bundle_with(box.home, box.repo, results, fields=fields).folder.name
        large = bundle_with(box.home, box.repo, {"a": f"{'.' * 100} " * 7}, name="large").folder
        broken = bundle_with(box.home, box.repo, {"a": "."}, name="broken").folder
        (broken / "plan.json").write_text("{")

        token = box.cli("tokens", "create", "--json").json["token"]
        server.api.headers["Authorization"] = f"Bearer {token}"
        listed = server.api.get("/experiments").json()
        states = {each["id"]: (each["tried"], each["finished"]) for each in listed["experiments"]}
        assert states == {name: (6, True), large.name: (0, False)}
        assert [each["id"] for each in listed["unreadable"]] == [broken.name]
        answer = server.api.get(f"/experiments/{name}")
        printed = box.cli("experiment", "compare", "prompts", "--json").json
        assert answer.json()["variants"] == printed["variants"]
        for other, status in [("prompts", 404), ("%2E%2E", 404), (broken.name, 409)]:
            assert server.api.get(f"/experiments/{other}").status_code == status
            assert server.pages.get(f"/experiments/{other}").status_code == status

        index, page = (
            server.pages.get(path).text for path in ("/experiments", f"/experiments/{name}")
        )
        assert f'href="/experiments/{name}"' in index
        assert f"{broken.name} cannot be read" in index
        assert all("answer was within reach" in text for text in (index, page))
        assert re.findall(r'href="/runs/(.*?)"', page) == [run_id] * 2
        assert "&lt;b&gt;wrong&lt;/b&gt;" in page
        assert SECRET[:20] not in page + answer.text

        cheap, dear, unseen = (
            (float(x), float(y)) for x, y in re.findall(r'<circle cx="(.*?)%" cy="(.*?)%"', page)
        )
        assert (cheap[1], dear[1], unseen[1]) == (100, 50, 0)
        assert (
            0 < 4 * cheap[0] == dear[0] < float(re.search(r'"lane" x="(.*?)%', page)[1]) < unseen[0]
        )

        first, last = (server.pages.get(f"/experiments/{large.name}?part={n}").text for n in (1, 9))
        assert (first.count('class="mark '), last.count('class="mark ')) == (600, 100)
        assert "?part=2" in first
        assert "<svg role" not in first
