"""A council from the command line, and as the judge of a workflow."""

from pathlib import Path

import pytest

from support import councils

pytestmark = pytest.mark.slow

PAIR = {"members": [{"name": "ann", "agent": "a"}, {"name": "bo", "agent": "a"}]}


def test_a_council_stops_at_a_limit_goes_on_and_is_reused(box):
    box.settings({"agents/default.yaml": councils.agent("chair")})
    box.files({"notes.md": "Jobs take ${an.hour}.\n"})
    asked = ("Why ${param.nothing}?", "--file", "notes.md", "--size", 2, "--output", "html,txt")

    stopped = box.cli("council", *asked, "--max-calls", 2, "--tag", "t", code=2)
    advice = box.cli("runs", "next", "last").out
    prompt = box.cli("runs", "prompt", "last", "council/plan/chair").out
    resumed = box.cli("runs", "resume", "last", "--max-calls", 40)
    reused = box.cli("run", "--reuse", "last", "--json")

    assert stopped.err.rstrip().endswith("--max-calls 4")
    assert "--max-calls 4" in advice
    assert "Why ${param.nothing}?" in prompt
    assert "Jobs take ${an.hour}." in prompt
    assert resumed.out.startswith("# ")
    assert "Use a queue." in resumed.out
    assert "the devil's advocate was analyst" in resumed.err
    (html,) = (line[6:] for line in resumed.err.split("\n") if line.startswith("html: "))
    assert "Use a queue." in Path(html).read_text()
    assert reused.output.keys() == {"text", "signed", "claims", "dissent"}
    assert all(call["reused_from"] for call in reused.record["calls"])
    assert "\ntxt: " in reused.err


def test_a_council_judges_the_outcomes_just_before_it(box):
    judge = {"node": "judge", "uses": "council:pair", "with": {"topic": "Ship?", "mode": "chat"}}
    review = {"node": "review", "uses": "process:p", "agent": "reviewer"}
    box.one_call()
    box.agent("reviewer", "echo It leaks.")
    box.settings(
        {
            "agents/a.yaml": councils.agent("ann"),
            "agents/b.yaml": councils.agent("ann"),
            "councils/pair.yaml": PAIR,
            "workflows/joined.yaml": {"fan_out": [review], "join": judge},
            "workflows/stepped.yaml": {"steps": [{"parallel": {"steps": [review]}}, judge]},
        }
    )
    for workflow in ("joined", "stepped"):
        done = box.run("--agent", "judge=b", "--agent", "bo=a", workflow=workflow)
        prompt = box.cli("runs", "prompt", "last", "judge/synthesise/1/ann").out

        assert done.output["signed"]
        assert prompt.count("It leaks.") == 1
        assert [member["agent"] for member in done.record["councils"][0]["members"]] == ["b", "a"]


def test_a_workflow_test_scripts_a_council(box):
    step = {"node": "judge", "uses": "council:pair", "with": {"topic": "Ship?"}}
    helped = {"judge/execute/look/ann": [councils.result(councils.spawn("scout"))] * 2}
    test = {"workflow": "w", "script": councils.script("ann", helped)}
    steps = dict.fromkeys(("judge/sign/1/bo", "judge/execute/look/ann/scout"), "completed")
    typos = dict.fromkeys(("judge/plan/an", "judge/sing/1/bo", "judge/sign/bo"), "not run")
    box.settings(
        {
            "agents/a.yaml": {"runtime": "codex"},
            "councils/pair.yaml": PAIR,
            "workflows/w.yaml": {"steps": [step]},
            "tests/good.yaml": test | {"expect": {"steps": steps}},
            "tests/typos.yaml": test | {"expect": {"steps": typos}},
        }
    )
    box.cli("test", "good")
    said = box.cli("test", "typos", code=None).out

    assert "no member an" in said
    assert "bo gets no task sing" in said
    assert "like judge/sign/1/ann" in said


def test_a_file_that_cannot_be_read_is_refused(box):
    box.files({"image.png": b"\x89PNG\xff\x00"})
    assert "cannot read 'gone.md'" in box.cli("council", "Why?", "--file", "gone.md", code=64).err
    assert "'image.png'" in box.cli("council", "Why?", "--file", "image.png", code=64).err
    assert not (box.home / "runs").exists()


def test_a_coding_council_writes_under_verification_and_within_its_budget(box):
    wrote = councils.said(result="Done.", notes=[], sources=[])
    wrote |= {"write": {"new.txt": "New.\n"}, "cost_usd": 1}
    script = councils.script("chair", {"*/execute/*": wrote})
    second_turns = {step: turns * 2 for step, turns in script.items()}  # as a fallback's are
    down = {"runtime": "scripted", "script": {"*": [{"error": "capacity"}]}, "fallback": "spare"}
    box.settings(
        {
            "agents/default.yaml": down | {"capacity_waits": []},
            "agents/spare.yaml": {"runtime": "scripted", "script": second_turns},
            "verifies/repo.yaml": {"command": "test -f new.txt"},
        }
    )
    box.files({"dirty.txt": "Mine.\n"})
    asked = ("council", "Add it", "--mode", "coding", "--size", 1, "--max-cost", 0.5)

    box.cli(*asked, code=3)
    stopped = box.cli(*asked, "--allow-dirty", code=2)
    done = box.cli("runs", "resume", "last", "--max-cost", 5, "--json")

    assert stopped.err.rstrip().endswith("--max-cost 2.00")
    assert done.output["signed"]
    assert done.json["files_changed"] == ["new.txt"]
    assert done.calls["council/execute/look/chair"]["attempts"][0]["run"]["passed"]
