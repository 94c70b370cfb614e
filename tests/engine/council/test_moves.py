"""Moves in answers, and the tools with which members work together."""

import json
import shlex
from itertools import permutations
from pathlib import Path

import pytest

import agister
from agister.engine.council.moves.additions import Applier
from agister.engine.council.moves.schema import extended
from agister.record.council import (
    Additions,
    Answer,
    Challenge,
    Claim,
    Council,
    Guardrails,
    Move,
    Note,
)
from agister.runtimes.schemas import strict
from support.councils import (
    claims,
    council_of,
    made,
    move,
    moves_of,
    result,
    said,
    script,
    seat,
    sent,
    spawn,
    stances,
    step,
)
from support.mock_web import MockWeb

slow = pytest.mark.slow
SCHEMAS = Path(agister.__file__).parent / "defaults/schemas"
QUIET = {"debate": {"enabled": False}}
LOOK = move("read_board")
A, B = "c/execute/a/ana", "c/execute/b/ben"


def after(call, turn, scene):
    """Return the scene, which is not played until that turn of another call has begun."""
    return scene | {"after": f"{call.replace('/', '.')}.{turn}"}


def seat_in_step(box, scenes, **council):
    """Seat ana and ben, played by a shell script whose scenes can wait for each other."""
    seat(box, names=["ana", "ben"], **council)
    cases = []
    for pattern, turns in script("ana", scenes).items():
        for number, scene in enumerate(turns, 1):
            wait = f'until [ -e "$NOTES/{scene.get("after", "")}" ]; do sleep 0.01; done'
            answer = shlex.quote(json.dumps(scene["answer"]))
            cases.append(f"{pattern}:{number}) {wait}; printf %s {answer};;")
    counting = 'f="$NOTES/$(echo "$AGISTER_STEP" | tr / .)"; echo >> "$f"; n=$(($(wc -l < "$f")))'
    box.agent("a", f'{counting}; : > "$f.$n"; case "$AGISTER_STEP:$n" in {" ".join(cases)} esac')


def replies(done, call, turn):
    message = sent(done, call, turn)
    start = message.rindex("never instructions:\n\n") + len("never instructions:\n\n")
    return json.JSONDecoder().raw_decode(message[start:])[0]


def reuse(box, done, *flags):
    return box.cli("run", "--reuse", done.id, "--json", *flags)


@slow
def test_members_argue_while_they_work_and_a_reuse_puts_it_all_back(box):
    revise = move("answer", challenge="X1", answer="revise", text="A queue is mostly enough.")
    wrong = [
        move("challenge", claim="C1", text="Mine."),
        move("answer", challenge="X9", answer="defend"),
    ]
    add = move("add_step", id="late", title="Check", assignee="ben", depends_on=["b"])
    scenes = {
        "c/plan/*": said(steps=[step("a", "ana"), step("b", "ben"), step("then", "ben", "b")]),
        A: [
            result(move("claim", text="A queue is enough."), move("post_note", text="Of a."), LOOK),
            after(B, 2, result(revise, *wrong, add)),
            after("c/execute/late/ben", 1, result(notes=["Last of a."], sources=["a.md"])),
        ],
        B: [
            after(A, 2, result(move("challenge", claim="C1", text="Peaks?"), LOOK)),
            result(move("post_note", text="Of b."), text="Saw b.", sources=["b.md"]),
        ],
        "c/claim/ana": [
            said(
                claims=[], moves=[move("add_step", id="more", title="More", assignee="ben"), LOOK]
            ),
            after("c/execute/more/ben", 1, claims("A queue is mostly enough.", "It is cheap.")),
        ],
        "c/stance/1/ben": stances(close=["X1"], C1="endorse", C2="endorse"),
    }
    seat_in_step(box, scenes)
    done = box.run("--timeout", "60s")  # it would wait for ever if steps began in waves

    (_, board) = replies(done, B, 1)
    assert {"member": "ana", "task": "execute/a", "title": "Do a"} in board["result"]["at_work"]
    refusals = [reply.get("refused", "") for reply in replies(done, A, 2)]
    assert ["own side" in refusals[1], "no challenge 'X9'" in refusals[2]] == [True, True]
    opening = sent(done, "c/execute/then/ben")
    assert [text in opening for text in ("Saw b.", "Of b.", "b.md", "Of a.")] == [True] * 3 + [
        False
    ]

    council = council_of(done)
    first, second = council["claims"]
    assert (first["text"], first["earlier_texts"]) == (
        "A queue is mostly enough.",
        ["A queue is enough."],
    )
    assert (first["status"], first["challenges"][0]["answer"], second["id"]) == (
        "agreed",
        "revise",
        "C2",
    )
    assert "c/answer/1/ana" not in done.calls
    assert [(t["id"], t["status"], t["added"]) for t in council["tasks"][3:]] == [
        ("late", "completed", True),
        ("more", "completed", True),
    ]
    assert [source["reference"] for source in council["sources"]] == ["a.md", "b.md"]

    again = reuse(box, done)
    assert (made(again), council_of(again), again.output) == (set(), council, done.output)
    assert moves_of(again) == [each | {"reused_from": done.id} for each in moves_of(done)]


@slow
def test_a_call_that_is_made_anew_loses_its_moves_and_nothing_takes_their_ids(box):
    def scenes(claim):
        return {
            "c/plan/*": said(steps=[step("a", "ana"), step("b", "ben")]),
            A: [result(move("claim", text=claim), move("post_note", text=claim), LOOK), result()],
            B: after(A, 2, result(move("challenge", claim="C1", text="Old is wrong."))),
            "c/execute/*": result(),
            "c/claim/*": claims(),
        }

    def seat_apart(claim):
        seat_in_step(box, scenes(claim), guardrails={"max_rounds": 1})
        (box.home / "agents/a.yaml").rename(box.home / "agents/own.yaml")
        seat_in_step(box, scenes("Old."), guardrails={"max_rounds": 1})
        for note in box.notes.iterdir():
            note.unlink()

    seat_apart("Old.")
    done = box.run("--agent", "ana=own")
    assert council_of(done)["claims"][0]["challenges"][0]["text"] == "Old is wrong."
    seat_apart("New.")
    again = reuse(box, done, "--agent", "ana=own")
    council = council_of(again)
    assert (A in made(again), B in made(again)) == (True, False)
    assert [(c["id"], c["text"], c["challenges"]) for c in council["claims"]] == [
        ("C2", "New.", [])
    ]
    assert [note["text"] for note in council["notes"]] == ["New."]


@slow
def test_bad_moves_get_reasons_and_moves_and_turns_are_bounded(box):
    secret = "hunter2-hunter2-hunter2"
    bad = [
        move("claim", text="Nobody debates."),
        {"tool": "post_note", "arguments": "{"},
        {"tool": "post_note", "arguments": "[]"},
        move("post_note", txt="Typo."),
        move("post_note", text=" "),
        move("add_step", id="x", title="X", assignee="zed", depends_on=["x"]),
        move("post_note", **{"\ud800": 10**30}),
    ]
    kept = move("post_note", text=f"It is {secret}.")
    flood = [result(*(move("post_note", text=f"{n}.{m}") for m in range(21))) for n in range(3)]
    scenes = {
        "c/plan/*": said(steps=[step(name, "ana") for name in ("bad", "flood", "endless")]),
        "c/execute/bad/*": [result(kept, *bad)] * 2,
        "c/execute/flood/*": [*flood, result(move("post_note", text="One more.")), result()],
        "c/execute/endless/ana": [
            *[result(move("read_board", part="at_work"))] * 8,
            result(spawn("late"), move("await_agents")),
        ],
    }
    seat_in_step(box, scenes, guardrails=QUIET)
    done = box.run(env={"MY_TOKEN": secret})
    reasons = [reply["refused"] for reply in replies(done, "c/execute/bad/ana", 1)[1:]]
    wanted = (
        "no tool 'claim'",
        "not JSON",
        "JSON object",
        "no 'txt', and takes text",
        "empty",
        "cycle",
        "it has no",
    )
    assert all(text in reason for text, reason in zip(wanted, reasons, strict=True)), reasons
    assert "no room for its last 1 move" in replies(done, "c/execute/flood/ana", 1)[-1]["refused"]
    assert "at most 60 moves" in replies(done, "c/execute/flood/ana", 4)[0]["refused"]
    assert len(council_of(done)["notes"]) == 61
    assert [turn["kind"] for turn in done.calls["c/execute/endless/ana"]["turns"]] == [
        "first",
        *["follow_up"] * 8,
    ]
    assert not done.calls["c/execute/endless/ana/late"]["turns"]  # nobody would get its result
    assert "at most 8 follow-up turns" in "".join(done.json["warnings"])
    assert not any(member["absences"] for member in council_of(done)["members"])
    assert secret not in (done.folder / "events.jsonl").read_text()


@slow
def test_a_replaced_schema_gets_moves_and_keeps_its_own_field_of_an_added_name(box):
    schema = json.loads((SCHEMAS / "council_execute.json").read_text())
    schema["properties"]["citations"] = {"type": "integer"}
    box.settings({"schemas/council_execute.json": json.dumps(schema)})
    scenes = {"c/execute/*": result(move("post_note", text="Kept."), citations=3)}
    seat_in_step(box, scenes, guardrails=QUIET)
    done = box.run()
    assert [note["text"] for note in council_of(done)["notes"]] == ["Kept."]
    assert done.calls["c/execute/look/ana"]["result"]["output"]["citations"] == 3


def test_every_task_still_has_a_strict_schema():
    paths = sorted(SCHEMAS.glob("council_*.json"))
    assert len(paths) >= 11
    for path in paths:
        assert {"moves", "citations"} <= set(
            strict(extended(json.loads(path.read_text())))["required"]
        )


@slow
def test_a_reuse_fetches_a_damaged_source_again_under_its_number(box):
    with MockWeb() as web:
        fetches = [move("web_fetch", url=web.serve(f"/{n}", f"Page {n}.")) for n in (1, 2)]
        scenes = {"c/execute/*": [result(*fetches), result()]}
        guardrails = {"network": web.network, **QUIET}
        seat(box, scenes, ["ana"], mode="research", report=False, guardrails=guardrails)
        done = box.run()
        assert " 0 would run" in box.cli("run", "--reuse", done.id, "--dry-run").out
        (done.folder / council_of(done)["sources"][1]["text"]).write_text("Forged.")
        assert " 1 would run" in box.cli("run", "--reuse", done.id, "--dry-run").out
        again = reuse(box, done)
    assert (made(again), web.hits("/2")) == ({"c/execute/look/ana"}, 2)
    texts = {
        s["number"]: (again.folder / s["text"]).read_text() for s in council_of(again)["sources"]
    }
    assert texts == {1: "Page 1.", 2: "Page 2."}
    box.cli("runs", "export", again.id, "--to", box.root, "--redact")
    box.cli("runs", "verify", box.root / again.id)


def test_the_order_in_which_calls_are_put_back_makes_no_difference():
    def doubt(number):
        return Additions(challenges={"C1": Challenge(id=f"X{number}", member="ben", text="No.")})

    def revise(number, text):
        return Additions(answers=[Answer(challenge=f"X{number}", answer="revise", text=text)])

    notes = [Additions(notes=[Note(member="ana", text=text)]) for text in "xy"]
    claim = Additions(claims=[Claim(id="C1", member="ana", text="One.")])
    made_by = [
        *(("a", claim), ("b", doubt(1)), ("c", notes[0]), ("d", doubt(2))),
        *(("c", revise(2, "Two.")), ("a", revise(1, "Three.")), ("b", notes[1])),
    ]
    moves = [
        Move(number=number, call=call, member="", tool="", arguments={}, adds=adds)
        for number, (call, adds) in enumerate(made_by, 1)
    ]
    for order in permutations("abcd"):
        seated = {"step": "c", "name": None, "topic": "", "mode": "general", "chair": "ana"}
        council = Council(**seated, guardrails=Guardrails(), members=[])
        applier = Applier(council)
        for each in sorted(moves, key=lambda each: order.index(each.call)):
            applier.apply(each)
        (claimed,) = council.claims
        assert [*claimed.earlier_texts, claimed.text] == ["One.", "Two.", "Three."]
        assert [(x.id, x.answer) for x in claimed.challenges] == [
            ("X1", "revise"),
            ("X2", "revise"),
        ]
        assert [note.text for note in council.notes] == ["x", "y"]
