"""`agister workflow new`, and the commands that it prints."""

import re

import pytest

from support.advice import follows
from support.fakes import valid_answers_cli
from support.settings import check


@follows(
    "cli/commands/settings.py _new: agister test", "cli/commands/settings.py _new: agister run"
)
def test_a_new_workflow_passes_its_test_and_runs_in_an_empty_home(box, user):
    valid_answers_cli.install(box, "claude")
    text = user.types("workflow", "new", "007").text
    assert "1 of 1 test passed" in user.follows(text, "test")
    assert "approve" in user.follows(text, "run")
    assert "+hello" in box.note("review")

    for path in box.repo.glob(".agister/*/007.yaml"):  # what it offers in comments works too
        offered = r"(?m)^( *)# (?=- node|  run:|model:|effort:|commands:|  test:)"
        path.write_text(re.sub(offered, r"\1", path.read_text()))
    assert "make test" in box.cli("workflow", "show", "007").out
    assert check(box, code=0)["warnings"] == []
    box.cli("test", "007")


@pytest.mark.slow
def test_nothing_is_overwritten_merged_or_half_written(box):
    box.settings({"workflows/mine.toml": "# mine\n"})
    box.files({".agister/tests/tested.yml": "# mine\n"})
    (box.repo / ".agister/tests/blocked.yaml").mkdir()
    before = sorted(box.repo.glob(".agister/*/*"))
    for name in ("mine", "tested", "code_review", "blocked", "../up", "x.yaml", ""):
        assert box.cli("workflow", "new", name, "--json", code=64).error["message"]
    assert sorted(box.repo.glob(".agister/*/*")) == before
    assert (box.repo / ".agister/tests/tested.yml").read_text() == "# mine\n"
    assert box.cli("workflow", "new", "w", "--json", cwd=box.notes).json == {
        "name": "w",
        "workflow": str(box.home / "workflows/w.yaml"),
        "test": str(box.home / "tests/w.yaml"),
    }
