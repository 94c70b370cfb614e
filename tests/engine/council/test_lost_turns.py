"""No answer is lost, and no turn is paid for whose answer nobody would get."""

import pytest

from support.councils import claims, made, move, result, said, seat, sent, spawn, step

pytestmark = pytest.mark.slow
FAILS = {"error": "provider"}
ASKING = move("subcouncil", task="Is cron enough?", size=2)
SUB = {
    "*/sub1/plan/*": said(steps=[step("dig", "sub1-analyst")]),
    "*/sub1/execute/*": result(),
    "*/sub1/steer/*": said(steps=[]),
    "*/sub1/synthesise/*": said(text="Cron is enough.", sources=[]),
    "*/sub1/vote/*": said(vote="sign", reason=""),
}


def with_moves(scene, *moves):
    return {"answer": scene["answer"] | {"moves": list(moves)}}


def test_an_answer_outlives_a_failed_follow_up_unless_it_was_a_placeholder(box):
    false = claims("A queue is enough.")
    false["answer"]["claims"][0]["citations"] = [{"source": 9, "quotation": "It was never said."}]
    look = move("read_board")
    scenes = {
        "c/plan/*": said(steps=[step(name, "ana") for name in ("half", "none", "boss")]),
        "c/execute/half/ana": [result(spawn("late"), look, text="Half of it."), FAILS],
        "c/execute/none/ana": [result(look, text=""), FAILS],
        "c/execute/boss/ana": [result(spawn("scout"), look, text=""), FAILS],
        "c/steer/1/ana": [with_moves(said(steps=[]), ASKING, look), FAILS],
        "c/claim/ana": [false, with_moves(claims(), look), FAILS],
        "c/sign/1/ben": [said(vote="sign", reason="", moves=[look]), FAILS],
    }
    # With one place, what a member starts cannot begin before that member has failed.
    pair = {"names": ["ana", "ben"], "guardrails": {"max_revisions": 0, "max_parallel_agents": 1}}
    seat(box, scenes | {"c/compile/*": FAILS}, **pair)
    stopped = box.run(code=1)
    again = box.cli("run", "--reuse", stopped.id, "--dry-run")
    seat(box, scenes, **pair)

    done = box.cli("runs", "resume", stopped.id, "--json")

    council = done.record["councils"][0]
    absent = [name for member in council["members"] for name in member["absences"]]
    assert sorted(absent) == [
        *("c/execute/boss/ana", "c/execute/none/ana", "c/sign/1/ben", "c/steer/1/ana")
    ]
    assert "Half of it." in sent(done, "c/sign/1/ana")
    (claim,) = council["claims"]
    assert (claim["text"], claim["citations"][0]["found"]) == ("A queue is enough.", False)
    assert "".join(stopped.json["warnings"]).count("its earlier answer stands") == 2
    started = {name for name in stopped.calls if "/ana/" in name}
    assert (len(started), started & made(stopped)) == (3, set())
    assert not {name for name in made(done) if not name.startswith(("c/compile", "c/sign"))}
    assert ["reuse", "c/execute/half/ana"] in map(str.split, again.out.splitlines())


def test_a_resume_spends_nothing_on_members_who_wait_and_counts_every_turn(box):
    def paid(*turns):
        return [turn | {"cost_usd": 1} for turn in turns]

    planning = said(steps=[step("look", "ana")])
    scenes = {
        "c/plan/ana": paid(with_moves(planning, ASKING), planning),
        "*/sub1/execute/dig/sub1-analyst": paid(*[result(spawn("one", "two"))] * 3),
        "*/sub1-analyst/*": paid(result(text="Dug.")),
    }
    seat(box, scenes | SUB, names=["ana"], guardrails={"max_parallel_agents": 1})
    first = box.cli("run", "w", "--max-cost", 2, "--json", code=2)
    second = box.cli("runs", "resume", first.id, "--max-cost", 3, "--json", code=2)
    done = box.cli("runs", "resume", second.id, "--max-cost", 9, "--json")

    digger = "c/plan/ana/sub1/execute/dig/sub1-analyst"
    assert made(second) == {f"{digger}/one"}
    assert all(text in sent(done, digger) for text in ("cut short", '"one"', '"two"', "Dug."))
    assert "Cron is enough." in sent(done, "c/plan/ana")
    # A script starts again at its first turn. Asking again brings the results again, once.
    assert "Dug." in sent(done, digger, 1)
    assert [run.record["result"]["cost"]["usd"] for run in (first, second, done)] == [2, 1, 5]


def test_a_reuse_asks_a_member_again_if_it_has_to_ask_what_that_member_started(box):
    planning = said(steps=[step("look", "ana")])
    waiting = with_moves(planning, ASKING, move("await_agents"))
    scenes = SUB | {"c/plan/ana": [waiting, planning]}
    seat(box, scenes, names=["ana"], guardrails={"max_calls": 2})
    stopped = box.run(code=2)
    done = box.cli("runs", "resume", stopped.id, "--max-calls", 20, "--json")
    seat(box, scenes, names=["ana"])
    box.settings({"prompts/council_steer.md": "Add a step if you must."})

    forecast = box.cli("run", "--reuse", done.id, "--dry-run")
    again = box.cli("run", "--reuse", done.id, "--json")

    assert len(stopped.calls["c/plan/ana"]["turns"]) == 1  # it is not told to go on waiting
    assert "it depends on sub1/steer/1/sub1-chair" in forecast.out + forecast.err
    assert made(again) == {"c/plan/ana", "c/plan/ana/sub1/steer/1/sub1-chair", "c/steer/1/ana"}
