"""A council at its limits, under control, in its other modes, and from one run to the next."""

from datetime import datetime

import pytest

from support.councils import (
    claims,
    council_of,
    made,
    move,
    result,
    said,
    seat,
    sent,
    stances,
    step,
    vote,
)

pytestmark = pytest.mark.slow

QUIET = {"debate": {"enabled": False}}


def resume(box, done, *flags, code=0):
    return box.cli("runs", "resume", done.id, "--json", *flags, code=code)


def test_limits_interrupt_and_a_resume_repeats_no_finished_task(box):
    costly = said(result="Done.", notes=["Kept."], sources=["a.md"]) | {"cost_usd": 2}
    scenes = {"c/execute/*": costly, "c/claim/ben": {"error": "auth"}}
    seat(box, scenes, guardrails={"max_cost_usd": 1, "max_calls": 7})
    poor = box.run(code=2)
    assert (poor.error["class"], len(made(poor))) == ("budget", 2)
    assert not any(member["absences"] for member in council_of(poor)["members"])
    still = resume(box, poor, code=2)
    assert made(still) == set()
    short = resume(box, still, "--max-cost", "9", code=2)
    assert ("max_calls" in short.error["message"], len(short.calls)) == (True, 7)
    done = resume(box, short, "--max-calls", "30")
    assert made(done).isdisjoint(made(poor) | made(short))
    council = council_of(done)
    assert council["members"][1]["absences"] == ["c/claim/ben"]
    assert (council["signed"], len(council["notes"])) == (True, 1)
    assert len({council_of(run)["devils_advocate"] for run in (poor, still, short, done)}) == 1


def test_the_councils_timeout_is_no_absence_and_is_carried(box):
    seat(box, guardrails={"timeout": "1s"})
    box.agent("a", "sleep 60")
    late = box.run(code=2)
    assert (late.error["class"], list(late.calls)) == ("timeout", ["c/plan/ana"])
    assert council_of(late)["members"][0]["absences"] == []
    seat(box, guardrails={"timeout": "1s", **QUIET})
    assert resume(box, late, "--timeout", "5m").output["signed"]


def test_absent_members_are_replaced_and_never_sign(box):
    scenes = {"c/*/ana": {"error": "auth"}, "c/sign/*/cy": {"answer": "I sign."}}
    seat(box, scenes | {"c/claim/ben": claims("Yes.")}, guardrails={"max_revisions": 0})
    done = box.run()
    council = council_of(done)
    (draft,) = council["drafts"]
    assert (draft["writer"], council["tasks"][0]["status"]) == ("ben", "absent")
    assert [v["vote"] for v in draft["votes"]] == ["absent", "sign", "absent"]
    assert (done.output["signed"], council["rounds"]) == (False, 1)
    assert council["members"][0]["absences"][0] == "c/plan/ana"


def test_a_council_that_fell_back_says_so_and_can_be_exported_redacted(box):
    seat(box, names=["ana"], mode="chat")
    busy = {"runtime": "scripted", "script": {"*": [{"error": "capacity"}]}, "capacity_waits": []}
    box.settings({"agents/a.yaml": busy | {"fallback": "b"}})
    answer = '{"text": "Hi.", "sources": [], "acknowledgements": []}'
    ballot = '{"vote": "sign", "reason": "", "acknowledgements": []}'
    box.agent("b", f"case $AGISTER_STEP in */vote/*) echo '{ballot}';; *) echo '{answer}';; esac")
    done = box.run()
    assert council_of(done)["members"][0]["runtime"] == "scripted, command"
    box.cli("runs", "export", done.id, "--to", box.notes, "--redact")
    assert "intact" in box.cli("runs", "verify", box.notes / done.id).out


def test_a_cancel_is_no_absence(box):
    seat(box)
    box.agent("a", 'echo up > "$NOTES/up"; sleep 60')
    started = box.start("run", "w", "--json")
    box.note("up")
    started.process.terminate()
    done = started.finish(2)
    assert (done.error["class"], list(done.calls)) == ("cancelled", ["c/plan/ana"])
    assert done.events("STEP_TOLERATED") == []


def test_the_step_fails_if_nobody_answers_and_a_resume_asks_again(box):
    seat(box, {"c/synthesise/*": {"error": "auth"}}, guardrails=QUIET)
    failed = box.run(code=1)
    assert "no member answered" in failed.error["message"]
    seat(box, {"c/vote/*/ben": vote("block", "No.")}, guardrails=QUIET)
    done = resume(box, failed)
    assert [draft["writer"] for draft in council_of(done)["drafts"]] == ["ana", "ana"]
    assert done.output["signed"] is False
    assert done.output["dissent"] == [{"member": "ben", "vote": "block", "reason": "No."}]


def test_a_saved_council_inherits_its_newest_notes_and_a_reuse_keeps_them(box):
    notes = said(result="Done.", notes=[f"note {n}" for n in range(42)], sources=[])
    seat(box, {"c/execute/*": notes}, names=["ana"])
    first = box.run()
    seat(box, names=["ana"])
    second = box.run()
    inherited = [n for n in council_of(second)["notes"] if n["earlier_run"] == first.id]
    assert [note["text"] for note in inherited] == [f"note {n}" for n in range(2, 42)]
    assert "ana (earlier run)" in sent(second, "c/plan/ana")
    assert made(box.run("--reuse", second.id)) == set()
    seat(box, names=["ana"], guardrails={"graph": {"inherit_board": False}})
    assert len(council_of(box.run())["notes"]) == 1


def test_a_dry_run_foresees_the_first_task_only(box):
    seat(box)
    steps = box.run("--dry-run").json["steps"]
    assert [(s["step"], s["action"]) for s in steps] == [("c/plan/ana", "run"), ("c", "undecided")]


def test_a_message_reaches_the_member_that_it_names_who_acknowledges_it(box):
    seat(box, {"c/vote/*/ben": said(vote="sign", reason="", acknowledgements=["Will do."])})
    members = [
        {"name": "ana", "role": "chair", "agent": "slow"},
        {"name": "ben", "role": "overseer", "agent": "a"},
    ]
    box.settings({"councils/c.yaml": {"members": members, "mode": "chat"}})
    wait = 'echo up > "$NOTES/up"; until test -e "$NOTES/go"; do sleep 0.02; done'
    box.agent("slow", wait + """; echo '{"text": "Hi.", "sources": [], "acknowledgements": []}'""")
    started = box.start("run", "w", "--json")
    box.note("up")
    box.cli("runs", "message", "last", "Be brief.", "--step", "ben")
    (box.notes / "go").touch()
    done = started.finish(0)
    assert list(done.calls) == ["c/synthesise/1/ana", "c/vote/1/ben"]
    assert "Be brief." in sent(done, "c/vote/1/ben")
    assert council_of(done)["acknowledgements"] == [
        {"member": "ben", "message": 1, "text": "Will do."}
    ]


def test_writers_take_turns_and_work_that_fails_verification_is_taken_back(box):
    def writes(name):
        return [said(result="Wrote.", notes=[], sources=[]) | {"write": {name: "x"}}] * 4

    def fails_in_follow_up(name, **changed):
        first = result(move("read_board")) | {"write": {name: "x"}}
        return [first, {"error": "provider", "write": changed}]

    steps = [step("bad", "ben"), *(step(name, "cy") for name in ("good", "torn", "kept"))]
    scenes = {
        "c/plan/ana": said(steps=steps),
        "c/execute/torn/cy": fails_in_follow_up("torn", torn="half"),
        "c/execute/kept/cy": fails_in_follow_up("kept"),
        "c/execute/bad/ben": writes("bad.txt"),
        "c/execute/good/cy": writes("good.txt"),
    }
    seat(box, scenes, mode="coding", guardrails=QUIET | {"max_calls": 3, "max_parallel_agents": 1})
    box.settings({"verifies/repo.yaml": {"command": "test ! -e bad.txt"}})
    first = box.run(code=2)
    done = resume(box, first, "--max-calls", "11")
    assert made(done).isdisjoint(made(first))
    assert not any((box.repo / name).exists() for name in ("bad.txt", "torn"))
    assert [task["status"] for task in council_of(done)["tasks"]] == ["absent", "completed"] * 2
    assert done.json["files_changed"] == ["good.txt", "kept"]
    bad, good = (first.calls[f"c/execute/{n}"]["result"]["timing"] for n in ("bad/ben", "good/cy"))
    assert datetime.fromisoformat(bad["ended"]) <= datetime.fromisoformat(good["started"])


def test_a_settled_claim_stays_settled_and_no_member_is_named_like_a_task(box):
    late = {
        "*/claim/ana": claims("Settled."),
        "*/claim/ben": claims("Open."),
        "*/stance/1/*": stances(C1="endorse"),
        "*/challenge/2/cy": said(challenges=[{"claim": "C1", "text": "Late."}]),
        "*/stance/2/*": stances(C1="oppose"),
    }
    seat(box, late)
    first, second = council_of(box.run())["claims"]
    assert (first["status"], first["challenges"], second["status"]) == ("agreed", [], "contested")
    seat(box, {}, names=("ana", "sign", "cy"))
    assert "names a task" in box.run(code=3).error["message"]
