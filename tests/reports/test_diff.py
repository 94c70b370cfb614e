"""`runs diff`: where two runs part, and why."""

import re
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agister.reports.diff.text import unified
from support.box import Box
from support.diffs import by_name, workflow
from support.runs import cut_short, live_run, release

pytestmark = pytest.mark.slow

SAMPLE = min((Path(__file__).parents[1] / "fixtures" / "runs").iterdir())
TOKEN = "sk-abcdefghij0123456789abcd"


def diff(box, a, b):
    return box.cli("runs", "diff", a, b, "--json").json


def states(found):
    return {step["step"]: step["state"] for step in found["steps"]}


@pytest.fixture(scope="module")
def edited(tmp_path_factory, tools, template):
    """Two runs, between which a prompt was edited and a step was added."""
    box = Box(tmp_path_factory.mktemp("edited").resolve(), tools, template)
    box.one_call()
    first = {"node": "first", "run": "echo hello"}
    review = {"node": "review", "uses": "process:p", "agent": "a"}
    loop = {"node": "loop", "repeat": {"max": 1, "steps": [review]}}
    last = {"node": "last", "ask": "Sum up ${steps.loop.output.last.review}", "agent": "a"}
    box.agent("a", "grep -q harder && printf 'A \\033[2Jbug.' || echo Fine.")
    workflow(box, first, loop, last)
    a = box.run()
    box.settings({"prompts/p.md": f"Do the work.\nLook harder. {TOKEN}\n"})
    workflow(box, first, loop, {"node": "extra", "run": "true"}, last)
    return box, a, box.run("--reuse", a.id)


def test_runs_part_at_the_step_whose_prompt_changed(edited):
    box, a, b = edited
    found = diff(box, a.id, b.id)
    assert found["parting"] == {"step": "loop/1/review", "why": "it differs in definition prompt:p"}
    assert list(states(found).items()) == [
        ("first", "same"),
        ("loop", "same"),
        ("loop/1/review", "differs"),
        ("extra", "only_b"),
        ("last", "differs"),
    ]
    files = {file["ref"]: file["diff"] for file in found["definitions"]}
    assert files.keys() == {"workflow:w", "prompt:p"}
    assert files["prompt:p"].endswith("@@ -1 +1,2 @@\n Do the work.\n+Look harder. [REDACTED]\n")
    assert found["steps"][0]["b"]["reused_from"] == a.id
    assert by_name(found["causes"])["request reuse"]["b"] == a.id
    assert list(by_name(found["steps"][-1]["causes"])) == ["input prompt"]


def test_the_text_leads_with_the_parting_and_cannot_drive_a_terminal(edited):
    box, a, b = edited
    text = box.cli("runs", "diff", a.id, b.id).out
    assert text.startswith("The runs part at step loop/1/review: it differs in definition prompt:p")
    assert "-Fine.\n      +A \\x1b[2Jbug." in text
    assert re.search(r"extra +- +completed.* only in B", text)
    assert "\x1b" not in text


def test_an_exported_run_that_lost_a_definition_is_still_compared(edited):
    box, a, b = edited
    copy = shutil.copytree(b.folder, box.root / "copy")
    shutil.rmtree(copy / "definitions")
    found = diff(box, a.id, copy)
    assert found["parting"]["step"] == "loop/1/review"
    assert {f["note"] for f in found["definitions"]} == {"no diff: B's copy is missing or changed"}


def test_a_lost_run_parts_where_it_was_cut_off(edited):
    box, a, _ = edited
    cut_short(copy := shutil.copytree(a.folder, box.root / "lost"))
    found = diff(box, a.id, copy)
    assert (found["parting"]["step"], states(found)["last"]) == ("loop/1/review", "only_a")
    assert found["parting"]["why"].startswith("it differs in status, error class, output; B: lost")


def test_an_old_sample_does_not_part_from_itself(edited):
    found = diff(edited[0], SAMPLE, SAMPLE)
    assert (found["parting"], set(states(found).values())) == (None, {"same"})


def test_cost_and_a_comment_do_not_part_runs_but_an_output_does(box):
    box.program("agent", 'cat "$NOTES/answer"')
    box.one_call("agent")
    (box.notes / "answer").write_text("One.")
    a = box.run()
    process = box.home / "processes/p.yaml"
    process.write_text(process.read_text() + "\n# a comment\n")
    found = diff(box, a.id, box.run("--reuse", a.id).id)
    assert found["a"]["cost"]["usd"] is None
    assert found["b"]["cost"]["usd"] == 0
    assert (found["parting"], [file["ref"] for file in found["definitions"]]) == (
        None,
        ["process:p"],
    )
    (box.notes / "answer").write_text("Two.")
    why = diff(box, a.id, box.run().id)["parting"]["why"]
    assert why.startswith("it differs in output, though every recorded cause is equal")


def test_agent_model_plan_head_content_and_a_long_input_are_causes(box):
    def run(agent, access, word, **fields):
        box.agent(agent, "echo Done.", **fields)
        step = {"node": "n", "ask": "${param.text}", "agent": agent, "access": access}
        workflow(box, step, input={"params": {"text": {}}})
        return box.run("--param", "text=" + "Same.\n" * 500 + f"{word}\n" * 500).id

    a = run("a", "read-only", "Old.", model="small")
    box.commit({"new.txt": "x"})
    b = run("b", "read-write", "New.", model="large")
    causes = by_name(diff(box, a, b)["steps"][0]["causes"])
    assert {"agent", "model", "plan role", "HEAD", "content before"} <= causes.keys()
    assert (causes["model"]["a"], causes["model"]["b"]) == ("small", "large")
    text = causes["input prompt"]
    assert "@@ -498," in text["diff"]
    assert (text["diff"].count("\n"), text["note"]) == (200, "the diff is cut short")


def test_parallel_steps_stand_in_declared_order_however_they_ended(box):
    wait = 'until test -e "$NOTES/$AGISTER_RUN_ID"; do sleep 0.01; done'
    inner = [{"node": "wait", "run": wait}, {"node": "say", "run": "echo $AGISTER_RUN_ID"}]
    slow = {"node": "slow", "repeat": {"max": 1, "steps": inner}}
    fast = {"node": "fast", "run": 'echo $AGISTER_RUN_ID; touch "$NOTES/$AGISTER_RUN_ID"'}
    workflow(box, {"node": "both", "parallel": {"steps": [slow, fast]}})
    found = diff(box, box.run().id, box.run().id)
    assert found["parting"]["step"] == "both/slow/1/say"
    assert list(states(found))[-2:] == ["both/slow/1/say", "both/fast"]


def test_a_live_run_has_not_parted_and_a_refused_one_says_why_it_has(box):
    started, live = live_run(box)
    found = diff(box, live, live)
    release(box)
    started.finish(0)
    assert (found["parting"], states(found)) == (None, {"n": "pending"})
    why = diff(box, live, box.run("--param", "odd=1", code=3).id)["parting"]["why"]
    assert why.startswith("only A has this step; B ended as refused (input: ")


LINES = st.lists(st.sampled_from(["a\n", "b\n", "c\n"]), max_size=25)


@given(LINES, LINES, LINES, LINES)
def test_a_diff_turns_the_first_text_into_the_second(head, one, two, tail):
    a, b = [*head, *one, *tail], [*head, *two, *tail]
    if a == b:
        return
    text, is_cut = unified("".join(a), "".join(b))
    made, at = [], 0
    for line in text.splitlines(keepends=True)[2:]:
        if hunk := re.match(r"@@ -(\d+)(,0)?", line):
            start = int(hunk[1]) - (not hunk[2])
            made, at = made + a[at:start], start
            continue
        if line[0] != "+":
            assert a[at] == line[1:]
            at += 1
        made += [] if line[0] == "-" else [line[1:]]
    assert (made + a[at:], is_cut) == (b, False)
