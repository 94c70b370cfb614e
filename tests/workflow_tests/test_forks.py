"""Workflow tests of workflows that work in forks."""

import pytest

from support.control import WRITER, ask, workflow
from support.forks import best_of, judged_by, writer

pytestmark = pytest.mark.slow


def test_a_judged_run_in_a_fork_becomes_a_test_that_runs_no_setup(box):
    box.commit({"app.txt": "start\n"})
    box.settings({"goals.yaml": {"setup": 'echo ran >> "$NOTES/setups"'}})
    tries = (writer(box, word, f"echo {word} > app.txt") for word in ("broken", "good", "fine"))
    box.agent("planned", "exit 1")
    best_of(box, *tries, verify={"command": "! grep broken app.txt"}, judge="planned")
    done = box.run("--worktree", "--agent", f"fix={judged_by(box, '+fine')}")
    (box.notes / "setups").unlink()

    assert box.cli("test", "--from", "last", "made", "--json").json["warnings"] == []

    assert done.record["selections"][0]["judge"] == "judge"
    assert not (box.notes / "setups").exists()
    (path,) = box.root.glob("*/**/tests/made.yaml")
    assert "app.txt: |\n      fine\n" in path.read_text()
    path.write_text(path.read_text().replace("winner: fix/1/fine", "winner: fix/1/good"))
    (result,) = box.cli("test", "made", "--json", code=1).json["tests"]
    assert "try fix/1/fine: expected won, but found passed" in result["failures"]


def test_a_name_that_no_try_or_step_of_the_engine_can_have_is_refused(box):
    box.agent("a", "true")
    tries = {"steps": [ask("a", **WRITER)], "count": 2}
    group = {"isolate": True, "steps": [ask("b", **WRITER)]}
    workflow(box, {"node": "fix", "best_of": tries}, {"node": "group", "parallel": group})
    steps = ("fix/_adopt", "group/b/_adopt", "group/c/_adopt", "fix/a")
    test = {
        "workflow": "w",
        "script": {"fix/2/a": [], "fix/3/a": [], "fix/_judge": []},
        "verifications": {"fix/1/a/_verify": ["fail"]},
        "expect": {"steps": dict.fromkeys(steps, "completed"), "tries": {"group/b": "won"}},
    }
    box.settings({"tests/t.yaml": test})

    (result,) = box.cli("test", "--json", code=64).json["tests"]

    assert [failure.rpartition("; ")[2] for failure in result["failures"]] == [
        "the count of fix is 2",
        "fix has no judge",
        "fix has no verify",
        "use one of b",
        "fix is a best_of, so write a name like fix/1/a or fix/_judge",
        "move it to expect.steps",
    ]
