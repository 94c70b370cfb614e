"""A council's course from plan to deliverable, and taking it again by reuse."""

from support.councils import claims, council_of, made, said, seat, sent, stances, step, vote


def reply(challenge, answer, text=""):
    return {"challenge": challenge, "answer": answer, "reply": "So.", "text": text}


def against(*ids):
    return said(challenges=[{"claim": each, "text": "Too broad."} for each in ids])


def most_at_once(done):
    now = most = 0
    for event in done.events():
        if event["step"] in done.calls:
            now += {"CALL_STARTED": 1, "STEP_ENDED": -1}.get(event["type"], 0)
            most = max(most, now)
    return most


DEBATE = {
    "c/plan/ana": [
        said(steps=[step("one", "nobody")]),
        said(steps=[step("ben", "cy")]),
        said(steps=[step("two", "cy", "one"), step("one", "ben")]),
    ],
    "c/execute/one/ben": said(result="Found one.", notes=["From ben."], sources=["a.md"]),
    "c/steer/1/ana": said(steps=[step("three", "ana", "two")]),
    "c/claim/ana": claims("Always.", "Never.", sources=["b.md", "a.md"]),
    "c/claim/ben": claims("Sometimes."),
    "c/challenge/1/ben": against("C1", "C3", "C9"),
    "c/challenge/1/cy": against("C2", "C3"),
    "c/answer/1/ana": said(
        answers=[reply("X1", "defend"), reply("X2", "concede"), reply("X3", "concede")]
    ),
    "c/stance/1/*": stances(C1="endorse", C3="endorse"),
    "c/answer/2/ana": said(answers=[reply("X1", "revise", "Mostly.")]),
    "c/stance/2/ben": stances(["X1", "X3"], C1="endorse"),
    "c/stance/2/*": stances(),
    "c/sign/1/cy": vote("block", "It hides C3."),
}


def test_a_debate_is_counted_in_code_and_a_reuse_takes_all_of_it(box):
    seat(box, DEBATE, guardrails={"max_parallel_agents": 2})
    done = box.run()
    council = council_of(done)
    assert most_at_once(done) == 2
    assert "nobody" in sent(done, "c/plan/ana", 1)
    assert "is a member's name" in sent(done, "c/plan/ana", 2)
    assert [(t["id"], t["added"], t["status"]) for t in council["tasks"]] == [
        ("two", False, "completed"),
        ("one", False, "completed"),
        ("three", True, "completed"),
    ]
    assert "Found one." in sent(done, "c/execute/two/cy")
    first, second, third = council["claims"]
    assert (first["text"], first["earlier_texts"]) == ("Mostly.", ["Always."])
    assert (first["stances"], first["sources"]) == ({"ana": "endorse", "ben": "endorse"}, [2, 1])
    assert [c["status"] for c in (first, second, third)] == ["agreed", "rejected", "contested"]
    assert len([w for w in done.json["warnings"] if "a move is ignored" in w]) == 4
    assert [draft["signed"] for draft in council["drafts"]] == [False, True]
    assert "It hides C3." in sent(done, "c/compile/2/ana")
    assert (done.output["signed"], done.output["dissent"]) == (True, [])
    assert done.output["claims"] == council["claims"]
    (kept,) = (done.folder / "artifacts").glob("*.md")
    assert kept.read_text() == done.output["text"]

    pick = council["devils_advocate"]
    told = {name for name in done.calls if "devil" in sent(done, name)}
    assert pick in ("ben", "cy")
    assert told == {name for name in done.calls if name.endswith(f"/{pick}")}

    again = box.run("--reuse", done.id)
    assert (made(again), council_of(again), again.output) == (set(), council, done.output)


def test_a_bad_topic_is_refused_before_any_turn(box):
    seat(box)
    done = box.run("--param", "topic=" + "x" * 501, code=3)
    assert "500" in done.error["message"]
    assert done.record["steps"] == []
