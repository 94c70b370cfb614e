"""A member's own words do not become a source, by whatever way they come back."""

import pytest

from support.councils import council_of, move, moves_of, result, said, seat, sent
from support.mock_web import MockWeb

pytestmark = pytest.mark.slow

PAGE = "The `queue` handled [4,200 jobs](/jobs) a minute, in 2 regions."
DRAFT = (
    "It “loses 7319 rows each day” [2], yet “the queue handled **4,200** jobs” [2][1]. "
    "It earns $2 billion, or 97% more."
)


def test_an_echo_a_label_and_an_earlier_text_are_no_sources(box):
    with MockWeb() as web:
        web.routes["/find"] = lambda asked: (
            *(200, {"Content-Type": "text/plain"}),
            f"No results for {asked.query['q']}.".encode(),
        )
        dataset = {"title": "Jobs", "columns": ["Queue", "Jobs of 987"], "sources": [1]}
        moves = [
            move("web_fetch", url=web.serve("/queues.md", PAGE)),
            move("web_fetch", url=f"{web.url}/find?q=loses+7319+rows+each+day"),
            move("save_dataset", rows=[["Q3 (555 runs)", 4200]], **dataset),
            move("claim", text="It is “never down at any time” [1]."),
        ]
        scenes = {
            "c/execute/*": [result(*moves), result()],
            "*/compile/*": [said(text=DRAFT, sources=[])] * 2,
        }
        limits = {"network": web.network, "max_rounds": 1}
        seat(box, scenes, ["ana", "ben"], mode="research", report=False, guardrails=limits)
        done = box.run()
    council = council_of(done)
    (draft,) = council["drafts"]
    assert [(each["source"], each["found"]) for each in draft["citations"]] == [
        (2, False),
        (1, True),
    ]
    assert "repeats what a member sent" in sent(done, "c/compile/1/ana", 1)
    assert draft["unsourced"] == ["7319", "$2 billion", "97%"]
    assert council["datasets"][0]["unsourced"] == ["987", "555"]
    assert "never down" in moves_of(done, "claim")[0]["refused"]

    # It reads nothing, so only the number that the first run's source held has no mark.
    again = box.cli("council", "--follow-up", "last", "Is that so?", "--json")
    assert council_of(again)["drafts"][0]["unsourced"] == draft["unsourced"]
