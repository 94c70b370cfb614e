"""A council that uses its tools is killed at each event, and resumed."""

from collections import Counter

import pytest

from support.box import events_in
from support.control import assert_folds, completed_in, kill, resume
from support.councils import made, move, moves_of, result, said, seat, step, vote
from support.mock_web import MockWeb
from support.sweeps import sampled

pytestmark = pytest.mark.slow

SHARES = 12
TRUE, FALSE = "One queue handled 4,200 jobs a minute.", "One queue handled 9,000 jobs a minute."


@pytest.fixture
def web():
    with MockWeb() as web:
        yield web


def seat_researchers(box, web):
    """Ana reads a page and claims. Then her helper, her sub-council and ben work beside her."""
    first, second = web.serve("/first", TRUE), web.serve("/second", "Cron ran once a night.")
    cited = [{"source": 1, "quotation": TRUE}, {"source": 1, "quotation": FALSE}]
    claim = move("claim", text="A queue is enough.", citations=cited)
    add = move("add_step", id="check", title="Check", assignee="ben")
    doubt = move("challenge", claim="C1", text="And at peaks?")
    helper = move("spawn_agents", agents=[{"role": "reader", "instructions": "Read it again."}])
    scenes = {
        "*/helper1": [result(move("web_fetch", url=first)), result(citations=cited[:1])],
        "*/sub1/synthesise/*": said(text="No.", sources=[]),
        "*/sub1/vote/*": vote("sign"),
        "c/plan/*": said(steps=[step("look", "ana")]),
        "c/execute/look/ana": [
            result(move("web_fetch", url=first), move("post_note", text="Read."), claim),
            result(claim, add, helper, move("subcouncil", task="Cron?", mode="chat", size=2)),
            result(notes=["Done."], sources=["a book"], citations=cited[:1]),
        ],
        "c/execute/check/ben": [
            result(move("web_fetch", url=second), move("web_fetch", url=first), doubt),
            result(),
        ],
        "c/claim/*": said(claims=[]),
    }
    guardrails = {"network": web.network, "max_rounds": 1, "graph": {"inherit_board": False}}
    seat(box, scenes, ["ana", "ben"], mode="research", report=False, guardrails=guardrails)


def essence(done):
    council, sub = done.record["councils"]
    sources = [
        (
            each["number"],
            each["reference"],
            each["text"] and (done.folder / each["text"]).read_text(),
        )
        for each in council["sources"]
    ]
    moves = Counter(
        (each["call"], each["tool"], str(each["arguments"]))
        for each in moves_of(done)
        if not each["refused"]
    )
    parts = [council[part] for part in ("claims", "citations", "notes", "tasks", "helpers")]
    return parts, sub["drafts"], sources, moves, sorted(done.calls)


def fetches_in(folders):
    """Count the fetches that were made and recorded in these runs."""
    moved = (event for folder in folders for event in events_in(folder, "COUNCIL_MOVED"))
    return sum(e["move"]["tool"] == "web_fetch" and not e["reused_from"] for e in moved)


@pytest.mark.parametrize("share", sampled(range(SHARES), at_most=1))
def test_a_kill_at_any_event_resumes_with_the_same_citations_and_repeats_no_task(box, web, share):
    seat_researchers(box, web)
    whole = box.run()
    council, _ = whole.record["councils"]
    (claim,) = council["claims"]
    assert [(each["source"], each["found"]) for each in claim["citations"]] == [
        (1, True),
        (1, False),
    ]
    assert len(council["sources"]) == 3

    for seq in sampled(range(2 + share, len(whole.events()) - 1, SHARES), at_most=1):
        print(f"killed at event {seq}")
        web.requests.clear()
        killed = [kill(box, seq)]
        if seq % 3 == 0 and events_in(killed[0], "COUNCIL_MOVED"):
            killed.append(kill(box, "COUNCIL_MOVED", "runs", "resume", "last"))
        done = resume(box)
        assert not made(done) & {step for folder in killed for step in completed_in(folder)}
        assert essence(done) == essence(whole)
        assert fetches_in([*killed, done.folder]) == fetches_in([whole.folder])
        assert len(web.requests) <= fetches_in([whole.folder]) + 2 * len(killed)  # under way
        assert_folds(done.folder)

    # The last resume stands by itself: it is exported, checked and reused without the others.
    web.requests.clear()
    box.cli("runs", "export", done.id, "--to", box.root)
    box.cli("runs", "delete", *(folder.name for folder in (*killed, done.folder)), "--yes")
    assert "intact" in box.cli("runs", "verify", box.root / done.id).out
    again = box.cli("run", "--reuse", box.root / done.id, "--json")
    assert (made(again), web.requests, essence(again)) == (set(), [], essence(whole))
