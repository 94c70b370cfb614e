"""What the shipped review is shown, and when it buys no call."""

import pytest

from support.control import WRITER, command
from support.delivery.gate import gate, item, ruled, set_up, work
from support.delivery.goals import shell_goals
from support.delivery.worker import add
from support.fakes import reviewed_claude, valid_answers_cli

pytestmark = pytest.mark.slow


@pytest.fixture
def review(box):
    valid_answers_cli.install(box, "claude")
    return lambda *flags: box.run(*flags, workflow="code_review")


def test_lock_and_generated_files_are_only_named_and_a_change_cannot_mark_itself(box, review):
    marks = "gen/** linguist-generated\nkept.lock -linguist-generated\n"
    old = {"gen/gone.py": "GONE\n", "moved.py": "MOVED\n", "freed/a.py": "a\n", "uv.lock": "a\n"}
    box.commit(old | {".gitattributes": marks, "freed/.gitattributes": "* linguist-generated\n"})
    hidden = {"uv.lock": "LOCK\n", "web/package-lock.json": "NPM\n", "gen/[é] *\n.py": "ODD\n"}
    shown = {"app.py": "APP\n", "kept.lock": "KEPT\n", "evil.py": "EVIL\n", "freed/a.py": "FREE\n"}
    box.files(hidden | shown | {".gitattributes": f"{marks}evil.py linguist-generated=true\n"})
    box.files({"gen/gone.py": None, "freed/.gitattributes": None})
    (box.repo / "moved.py").rename(box.repo / "gen/moved.py")
    (box.repo / "link.lock").symlink_to("TARGET")

    done = review()

    for message in map(box.note, ("correctness", "judge")):
        assert all(f"+{text}" in message for text in (*shown.values(), "TARGET"))
        assert "-MOVED" in message
        assert not any(text in message for text in (*hidden.values(), "GONE"))
        assert 'modified "uv.lock"' in message
        assert 'deleted "gen/gone.py"' in message
    (warning,) = done.json["warnings"]
    assert "leaves out 5 lock or generated files" in warning
    assert "uv.lock, web/package-lock.json" in warning
    assert warning.partition("files: ")[0] in done.err


def test_an_empty_diff_buys_no_call_but_a_lock_file_alone_is_reviewed(box, review):
    empty = review()
    assert (empty.record["calls"], list(box.notes.iterdir())) == ([], [])
    assert "no step of code_review runs" in empty.err
    assert "Nothing was reviewed" in empty.output["summary"]

    box.files({"uv.lock": "LOCK\n"})
    short = review()
    assert "+LOCK" in box.note("judge")
    assert empty.output.keys() == short.output.keys()

    box.files({"uv.lock": "LOCK\n" * 30_000})
    assert len(review().calls) == 4
    assert 'added "uv.lock"' in box.note("judge")
    assert "+LOCK" not in box.note("judge")


def test_a_change_that_came_to_nothing_is_not_approved(box):
    reviewed_claude.install(box)
    reviewed_claude.works(box, "true")
    box.commit({".agister/verifies/repo.yaml": {"command": "true"}})
    flags = ("--text", "brief=Say hello.", "--fail-if", "output.verdict != 'approve'")

    idle = box.run(*flags, workflow="implement_reviewed", code=1)

    assert (idle.error["class"], list(idle.calls)) == ("rejected", ["implement"])
    assert (idle.output["verdict"], idle.output["items"]) == ("revise", [])


def test_a_goals_roles_and_its_own_workflows_review_see_every_file(box):
    reviewed_claude.install(box)
    reviewed_claude.judges(box, "approve")
    shell_goals(box)
    write = command("write", "echo a > a.txt; echo EVIL > x_pb2.py; echo LOCK > uv.lock", **WRITER)
    early, late = ({"node": node, "uses": "workflow:code_review"} for node in ("early", "late"))
    own = {"input": {"params": {"brief": {}}}, "steps": [early, write, late]}
    box.settings({"workflows/w.yaml": own})
    add(box, "Do it.", "--workflow", "w")

    box.cli("goals", "work")

    for message in map(box.note, ("judge", "quality-1", "governance-1")):
        assert all(text in message for text in ("+EVIL", "+LOCK"))
    (run,) = box.cli("runs", "list", "--workflow", "w", "--json").json
    calls = box.cli("runs", "show", run["run_id"]).json["calls"]
    assert "early/judge" in [call["step"] for call in calls]


def test_the_gate_has_its_reviewers_see_every_file_and_an_empty_diff_too(box):
    hide = work("echo a > a.txt; echo EVIL > x_pb2.py", ["a.txt", "x_pb2.py"])
    undo = work("rm a.txt x_pb2.py", ["a.txt", "x_pb2.py"])
    set_up(box, implement=[hide, undo], judge=[ruled(item("Hidden")), ruled()])

    first, second = (run["run_id"] for run in gate(box)["runs"] if run["role"] == "review")

    assert "+EVIL" in box.cli("runs", "prompt", first, "judge").out
    assert len(box.cli("runs", "show", second).json["calls"]) == 4


def test_if_empty_must_name_a_value_and_can_read_no_step(box):
    rule = {"value": "dif", "output": "${steps.judge.output}"}
    box.files({".agister/workflows/code_review.yaml": {"if_empty": rule}})

    problems = box.cli("check", code=None)

    assert problems.code
    assert "there is no value 'dif'" in problems.out + problems.err
    assert "if_empty.output" in problems.out + problems.err
