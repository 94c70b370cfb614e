"""`agister test`."""

import pytest

WORKFLOW = """
    input: {params: {mode: {default: quick}}}
    steps:
      - {node: list, run: cat list.txt}
      - node: each
        for_each:
          in: steps.list.output.lines
          steps:
            - node: edit
              ask: Edit ${item}.
              agent: not-installed
              access: read-write
              verify: {command: exit 1, max_attempts: 2}
              on_failure: revert
      - node: pick
        branch:
          - {if: param.mode == "quick", steps: [{node: ok, approve: "Ship?", on_failure: continue}]}
          - if: param.mode == "slow"
            steps: [{node: again, repeat: {max: 2, until: "true", steps: [{run: "true"}]}}]
      - {node: ship, if: param.mode != "dry", run: touch "$NOTES/shipped", access: read-write}
    output:
      edits: ${[e.output for e in steps.each.output]}
      code: ${steps.ship.output.exit_code}
"""
BASE = {
    "workflow": "w",
    "files": {"list.txt": "a\n"},
    "script": {"each/*/edit": [{"answer": "Edited."}]},
    "commands": {"ship": {}},
    "approvals": {"pick/ok": "approve"},
}


@pytest.fixture
def suite(box):
    def write(**tests):
        files = {f"tests/{name}.yaml": BASE | test for name, test in tests.items()}
        box.settings({"workflows/w.yaml": WORKFLOW, **files})

    return write


def test_scripts_stand_in_by_name_or_pattern_and_nothing_of_the_users_is_touched(box, suite):
    suite(
        scripted={
            "files": {"list.txt": "a\nb\nc\n", "a": "old", "gone": "x"},
            "script": {
                "each/*/edit": [{"answer": "Tried.", "write": {"b": "b"}}, {"answer": "Stuck."}],
                "each/1/edit": [{"write": {"a": "new"}}, {"answer": "Repaired."}],
                "each/3/edit": [{"error": "auth"}],
            },
            "verifications": {"each/1/edit": ["fail", "pass"], "*": ["fail"]},
            "commands": {"ship": {"write": {"log": "shipped"}, "delete": ["gone"]}},
            "approvals": {"*": "reject"},
            "expect": {
                "steps": {"each/2/edit": "failed", "pick/ok": "failed", "pick/again": "not run"},
                "output": {"edits": ["Repaired.", "Stuck.", None]},
                "files": {"a": "new", "b": None, "gone": None, "log": "shipped"},
            },
        },
        fails={
            "commands": {"list": {"exit_code": 2}},
            "expect": {"status": "failed", "error": "command"},
        },
    )
    box.settings({"workflows/other.yaml": {"steps": [{"run": "true"}]}})
    before = {p: p.stat().st_mtime_ns for top in (box.repo, box.home) for p in top.rglob("*")}

    done = box.cli("test", env={"GIT_DIR": str(box.repo / ".git")})

    assert done.out.splitlines() == [
        "passed  fails",
        "passed  scripted",
        "no test took w: pick, arm 2",
        "no test took w: pick, when no arm fits",
        "no test took w: pick/again, stopping by until",
        "no test took w: pick/again, stopping by max",
        "no test took w: ship, when its if is false",
        "no test runs other",
        "2 of 2 tests passed",
    ]
    assert before == {p: p.stat().st_mtime_ns for t in (box.repo, box.home) for p in t.rglob("*")}
    assert [*box.notes.iterdir(), *(box.root / "tmp").iterdir()] == []


def test_a_failing_test_says_each_thing_that_differs(box, suite):
    long = "same " * 100
    suite(
        differs={
            "files": {"list.txt": "a\n", "long": long + "old"},
            "expect": {
                "status": "failed",
                "steps": {"ship": "skipped", "each/2/edit": "completed"},
                "output": {"edits": ["Done."], "code": False, "cod": 0},
                "files": {"list.txt": None, "long": long + "new"},
            },
        },
        gaps={"script": {}, "approvals": {}},
    )

    done = box.cli("test", "w", "--json", code=1)

    differs, gaps = done.json["tests"]
    assert (done.json["ok"], differs["status"], differs["workflow"]) == (False, "failed", "w")
    assert differs["failures"] == [
        "expected failed, but the run ended as completed",
        "step ship: expected skipped, but found completed",
        "step each/2/edit: expected completed, but found not run",
        'output.edits[0]: expected "Done.", but found "Edited."',
        "output.code: expected false, but found 0",
        "output: expected a field cod; did you mean code?",
        'file list.txt: expected null, but found "a\\n"',
        f'file long after 480 characters: expected "{long[480:]}new", but found "{long[480:]}old"',
    ]
    assert gaps["failures"] == [
        "step each/1/edit has no answer; add script: {each/1/edit: [{answer: ...}]}",
        "step pick/ok has no answer; add approvals: {pick/ok: approve}",
    ]
    assert {"workflow": "w", "step": "pick", "branch": "arm 2"} in done.json["not_taken"]


def test_a_broken_test_is_not_run_and_names_its_fault(box, suite):
    faults = {
        "field": ({"expcet": {}}, "did you mean expect?"),
        "workflow": ({"workflow": "absent"}, "absent"),
        "plan": ({"workflow": "bad"}, "bad.yaml:"),
        "escape": ({"files": {"../x": ""}}, "is not a file of the scratch repository"),
        "clash": ({"files": {"a": "", "a/b": ""}}, "its files cannot be written"),
        "typo": ({"commands": {"shpi": {}}}, "commands: w has no step shpi; did you mean ship?"),
        "pattern": ({"script": {"*/edti": [{}]}}, "did you mean edit?"),
        "number": ({"script": {"each/edit": [{}]}}, "write a name like each/1/edit"),
        "kind": ({"script": {"ship": [{}]}}, "ship is no call"),
        "vacuous": ({"expect": {"steps": {"pick/agian": "not run"}}}, "did you mean again?"),
    }
    suite(**{name: test for name, (test, _) in faults.items()})
    box.settings({"workflows/bad.yaml": {"steps": [{"if": "steps.x.output", "run": "true"}]}})

    verdicts = box.cli("test", "--json", code=64).json["tests"]

    assert {v["name"]: v["status"] for v in verdicts} == dict.fromkeys(faults, "broken")
    for verdict in verdicts:
        assert faults[verdict["name"]][1] in "\n".join(verdict["failures"])
    assert list(box.notes.iterdir()) == []


def test_no_test_or_an_unknown_name_is_a_usage_error(box, suite):
    assert "there is no test; write" in box.cli("test", code=64).err
    suite(happy={})
    assert "did you mean happy?" in box.cli("test", "hapy", code=64).err
