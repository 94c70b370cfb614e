"""After an edit to the workflow, a resume never gives an item or a step another's answer."""

import json
import re
import shlex

import pytest

from support.control import MENDED, WRITER, last_folder, mend, resume, workflow

pytestmark = pytest.mark.slow

AGENT = f"""
    item=$(grep -o 'ITEM-[a-z0-9-]*' | tail -1 | cut -c 6-)
    echo "$item" >> "$NOTES/asked"
    case $item in *bad) {MENDED} || exit 1;; esac
    printf 'about %s' "$item"
"""


def about(text, **fields):
    return {"ask": f"ITEM-{text}", "agent": "a", **fields}


def each(items, *steps, node="e"):
    loop = {"in": json.dumps(items), "max": len(items), "steps": steps or [about("${item}")]}
    return {"node": node, "for_each": loop}


def asked(box):
    path = box.notes / "asked"
    items = sorted(path.read_text().split())
    path.write_text("")
    return items


def fail_first(box, *steps):
    box.agent("a", AGENT)
    workflow(box, *steps)
    box.run(code=1)
    asked(box)


def answers(entries):
    return [(entry["item"], entry["output"]) for entry in entries]


def as_released(box):
    """The first release recorded no digest of an item."""
    log = last_folder(box) / "events.jsonl"
    lines = log.read_text().splitlines(keepends=True)
    stripped = (re.sub(r',"digest":"\S+"}$', "}", x) if "ITEM_STARTED" in x else x for x in lines)
    log.write_text("".join(stripped))
    assert log.read_text() != "".join(lines)


@pytest.mark.parametrize("released", [False, True])
@pytest.mark.parametrize(
    ("items", "paid"),
    [
        ("a c d a", []),
        ("d a c", []),
        ("new a a c a d", ["a", "new"]),
        ("a b c d", ["b"]),
        ("d bad a", ["bad"]),
    ],
)
def test_each_item_keeps_its_own_answer_and_none_is_paid_twice(box, items, paid, released):
    fail_first(box, each(["a", "bad", "c", "d", "a"]))
    if released:
        as_released(box)
    workflow(box, each(items.split()))
    mend(box)
    assert answers(resume(box).output) == [(item, f"about {item}") for item in items.split()]
    assert asked(box) == paid


@pytest.mark.parametrize(
    ("released", "edited", "paid"), [(False, True, ""), (True, True, "b a"), (True, False, "bad")]
)
def test_long_items_that_begin_alike_are_told_apart(box, released, edited, paid):
    def long(*names):
        values = f"[['x' * 3000, name] for name in {list(names)}]"
        return {"node": "e", "for_each": {"in": values, "max": 3, "steps": [about("${item[1]}")]}}

    fail_first(box, long("a", "b", "bad"))
    if released:
        as_released(box)
    names = ["b", "a"] if edited else ["a", "b", "bad"]
    workflow(box, long(*names))
    mend(box)
    assert [entry["output"] for entry in resume(box).output] == [f"about {n}" for n in names]
    assert asked(box) == sorted(paid.split())


def test_nested_loops_and_children_follow_their_item_through_two_resumes(box):
    def nested(outer, inner):
        steps = [each(inner, about("${param.x}-${item}"), node="inner")]
        workflow(box, *steps, name="child", input={"params": {"x": {}}})
        return each(outer, {"uses": "workflow:child", "with": {"x": "${item}"}})

    fail_first(box, nested(["p", "q"], ["a", "bad"]))
    workflow(box, nested(["r", "q", "p"], ["bad", "b", "a"]))
    resume(box, code=1)
    assert asked(box) == ["p-b", "p-bad", "q-b", "q-bad", "r-a", "r-b", "r-bad"]
    workflow(box, nested(["q", "r"], ["a", "b"]))
    got = [answers(entry["output"]) for entry in resume(box).output]
    assert got == [[(y, f"about {x}-{y}") for y in "ab"] for x in "qr"]
    assert asked(box) == []


def test_a_failure_that_was_tolerated_stays_with_its_item(box):
    def steps(items):
        step = about("${item}", on_failure="continue", **WRITER)
        loop = {"node": "e", "for_each": {"in": json.dumps(items), "steps": [step]}}
        return loop, {"node": "end", "run": MENDED}

    fail_first(box, *steps(["bad", "a"]))
    workflow(box, *steps(["b", "a", "bad"]), output="${[e.status for e in steps.e.output]}")
    mend(box)
    assert (resume(box).output, asked(box)) == (["completed", "completed", "failed"], ["b"])


def together(*steps):
    return [{"node": "all", "parallel": {"steps": steps}}]


def child(text):
    return {"uses": "workflow:child", "with": {"x": text}}


def arms(condition):
    return {"node": "b", "branch": [{"if": condition, "steps": [A]}, {"steps": [C]}]}


A, BAD, C, D = about("a"), about("bad"), about("c"), about("d")
SHIFTS = {
    "removed": ([A, BAD, C, D], [C, D]),
    "inserted": ([A, BAD], [C, A, BAD]),
    "removed and edited": ([A, BAD], [C]),
    "swapped branches": (together(A, C, BAD), together(C, A, BAD)),
    "swapped children": ([child("a"), child("c"), BAD], [child("c"), child("a"), BAD]),
    "in a loop": ([each(["x"], A, BAD)], [each(["x"], BAD)]),
    "another arm": ([arms("true"), BAD], [arms("false"), BAD]),
}


@pytest.mark.parametrize(("before", "after"), SHIFTS.values(), ids=SHIFTS)
@pytest.mark.parametrize("way_out", ["undo", "reuse"])
def test_steps_without_a_node_that_shift_are_refused(box, before, after, way_out):
    workflow(box, about("${param.x}", node="s"), name="child", input={"params": {"x": {}}})
    fail_first(box, *before)
    workflow(box, *after)
    mend(box)
    refusal = resume(box, code=3).error
    assert (refusal["class"], asked(box)) == ("link", [])
    if way_out == "undo":
        workflow(box, *before)
        resume(box)
        assert "a" not in asked(box)
    else:
        advised = shlex.split(re.search("`agister (.*)`", refusal["message"])[1])
        assert box.cli(*advised).out == box.cli("run", "w").out


def test_a_shift_in_a_nearer_layers_file_of_the_workflow_is_refused(box):
    def nearer(*steps):
        box.files({".agister/workflows/w.yaml": json.dumps({"steps": steps})})

    nearer(A, BAD)
    fail_first(box, D)
    nearer(C, A, BAD)
    assert resume(box, code=3).error["class"] == "link"
    nearer(A, C)
    assert (resume(box).output, asked(box)) == ("about c", ["c"])


@pytest.mark.parametrize("way_out", ["settings", "reuse"])
def test_positions_are_not_trusted_if_the_earlier_workflow_no_longer_resolves(box, way_out):
    box.agent("gone", AGENT)
    named = each(["x"], about("${item}", node="s"))
    fail_first(box, named, A, BAD | {"agent": "gone"})
    (file,) = (box.home / "agents").glob("gone.*")
    file.rename(box.notes / "gone")
    workflow(box, named, *([C] if way_out == "reuse" else [A, C]))
    message = resume(box, code=3).error["message"]
    assert "step 2 might stand for another step; put back the settings" in message
    if way_out == "settings":
        (box.notes / "gone").rename(file)
        assert resume(box).output == "about c"
    else:
        assert "about c" in box.cli(*shlex.split(re.search("`agister (.*)`", message)[1])).out
    assert asked(box) == ["c"]


def test_mending_the_failed_step_and_adding_one_at_the_end_is_no_shift(box):
    fail_first(box, A, {"for_each": {"in": "['x']", "steps": [C, BAD]}})
    workflow(box, A, {"for_each": {"in": "['x']", "steps": [C, about("b")]}}, D)
    assert (resume(box).output, asked(box)) == ("about d", ["b", "d"])


@pytest.mark.parametrize("uses", ["process:p", "workflow:child"])
def test_a_step_that_takes_a_failed_ones_place_gets_neither_its_input_nor_its_session(box, uses):
    def step(name):
        agent = {"agent": "a"} if uses == "process:p" else {}
        return {"uses": uses, "with": {"file": f"{name}.md"}, **agent}

    given = {"params": {"file": {}}, "values": {"v": {"source": "file", "path": "${param.file}"}}}
    box.settings({"prompts/p.md": "Do it.", "processes/p.yaml": {"prompt": "p", "input": given}})
    workflow(box, {"node": "s", "ask": "${value.v}", "agent": "a"}, name="child", input=given)
    box.commit({f"{name}.md": f"ITEM-{name}" for name in ("a", "bad", "c")})
    fail_first(box, step("a"), step("bad"), step("c"))
    workflow(box, step("a"), step("c"))
    done = resume(box)
    assert (done.output, asked(box)) == ("about c", ["c"])
    assert done.record["calls"][-1]["history"] is None


@pytest.mark.parametrize("isolate", [False, True])
def test_a_step_moved_into_or_out_of_a_fork_is_another_step(box, isolate):
    def steps(isolate):
        loop = {"in": "[1]", "isolate": isolate, "steps": [about("one", **WRITER)]}
        tries = {"steps": [{"run": "echo new > new.txt", **WRITER}], "verify": {"command": "true"}}
        return {"node": "e", "for_each": loop}, {"node": "fix", "best_of": tries}, about("bad")

    fail_first(box, *steps(isolate))
    first = last_folder(box).name
    mend(box)
    workflow(box, *steps(not isolate))

    refused = box.cli("runs", "resume", first, "--json", code=3)
    workflow(box, *steps(isolate), description="Edited, with each step where it was.")
    box.cli("runs", "resume", first)

    assert refused.error["message"].startswith("a step was moved into or out of a fork, so")
    assert asked(box) == ["bad"]
