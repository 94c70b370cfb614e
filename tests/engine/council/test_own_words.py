"""A member's own words do not become a source, by whatever way they come back."""

import pytest

from support.councils import council_of, move, moves_of, result, said, seat, sent, step, vote
from support.mock_web import MockWeb
from support.remote_agents import message, mock_agent, task

pytestmark = pytest.mark.slow

PAGE = "The `queue` handled [4,200 jobs](/jobs) a minute, in 2 regions."
DRAFT = (
    "It “loses 7319 rows each day” [2], yet “the queue handled **4,200** jobs” [2][1]. "
    "It earns $2 billion, or 97% more. It “was made on the moon” [9], “by a team of cats” [1, 9]."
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
            move("challenge", claim="C1", text="It is “often down at night” [1]."),
            move("answer", challenge="X1", answer="revise", text="It is “up day and night” [1]."),
        ]
        revision = {"challenge": "X1", "answer": "revise", "text": "It “has not failed yet” [1]."}
        scenes = {
            "*/challenge/1/ben": said(challenges=[{"claim": "C1", "text": "Too broad."}]),
            "*/answer/1/ana": [said(answers=[revision | {"reply": ""}])] * 2,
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
        (None, False),
        (1, False),
    ]
    assert "repeats what a member sent" in sent(done, "c/compile/1/ana", 1)
    assert "moon” **[quotation not found]**" in box.cli("runs", "render", "last").out.replace(
        "\\", ""
    )
    assert draft["unsourced"] == ["7319", "$2 billion", "97%"]
    assert council["datasets"][0]["unsourced"] == ["987", "555"]
    for tool in ("claim", "challenge", "answer"):
        assert "a quotation was not found" in moves_of(done, tool)[0]["refused"]
    assert [each["found"] for each in council["claims"][0]["citations"]] == [False]

    # It reads nothing, so only the number that the first run's source held has no mark.
    again = box.cli("council", "--follow-up", "last", "Is that so?", "--json")
    assert council_of(again)["drafts"][0]["unsourced"] == draft["unsourced"]


def test_what_agents_wrote_or_were_told_holds_no_number(box):
    text = "Told 111, wrote 222, tasked 333, sent 444 and 555, passed on 666. True: 71, 72, 73, 74."
    cited = [{"file": name, "quotation": "The usual rate is"} for name in ("old.txt", "new.txt")]
    box.commit({"old.txt": "The usual rate is 71."})
    with MockWeb() as web:
        replies = task("input-required", "And?"), message("You said 444 and 555. I say 72.")
        url = mock_agent(web, "/peer", *replies)
        asking = [
            move("remote_agent", agent=url, message="Is it 444?"),
            move("remote_agent", agent=url, message="Or 555?", task_id="t1"),
            move("subcouncil", task="Is it 333?", size=2),
        ]
        passed_on = move("web_fetch", url=web.serve("/find", "Not 666, but 73.") + "?q=666")
        scenes = {
            "*/sub1/plan/*": said(steps=[step("dig", "sub1-researcher")]),
            "*/sub1/execute/*": [result(passed_on), result()],
            "*/sub1/steer/*": said(steps=[]),
            "*/sub1/vote/*": vote("sign"),
            "c/execute/look/ana": [result(*asking), result(), result()],
            "*/synthesise/*": said(text=text, sources=[], citations=cited),
        }
        members = [{"name": "ana", "role": "chair", "agent": "a", "tools": ["*"]}]
        limits = {"network": web.network, "approval_required": []}
        seat(box, scenes, members=members, mode="research", report=False, guardrails=limits)
        wrote = {"answer": "It is 111.", "write": {"new.txt": "The usual rate is 222."}}
        writing = {"node": "p", "agent": "b", "ask": "Go.", "access": "read-write"}
        steps = [
            {"node": "before", "parallel": {"steps": [writing]}},
            {"node": "c", "uses": "council:c", "with": {"topic": "Why?", "documents": ["Of 74."]}},
        ]
        writer = {"runtime": "scripted", "script": {"*": [wrote]}}
        box.settings({"agents/b.yaml": writer, "workflows/w.yaml": {"steps": steps}})
        done = box.run()
    assert "It is 111." in sent(done, "c/plan/ana")
    outer, inner = (council["drafts"][0] for council in done.record["councils"])
    assert [each["found"] for each in outer["citations"]] == [True, True]
    assert outer["unsourced"] == ["111", "222", "333", "444", "555", "666"]
    assert inner["unsourced"] == [*outer["unsourced"], "72"]
