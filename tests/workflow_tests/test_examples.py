"""The shipped examples, as someone with only one of the two CLIs meets them."""

import pytest

from support.fakes import valid_answers_cli


@pytest.mark.parametrize("cli", ["claude", "codex"])
def test_init_implement_review_and_show_with_nothing_committed(box, cli):
    valid_answers_cli.install(box, cli)
    box.commit({"Makefile": "test:\n\ttest -f hello.txt\n", "AGENTS.md": "Be brief.\n"})
    box.files({"task.md": "Say hello.\n"})
    box.cli("init", "--yes")
    box.cli("init", "--repo", "--yes")

    implemented = box.run("--param", "brief=task.md", workflow=f"implement_{cli}")
    reviewed = box.cli("run", "code_review", "--param", "base=HEAD", "--param", "goal=task.md")
    record = box.cli("runs", "show", "last").json

    assert implemented.json["files_changed"] == ["hello.txt"]
    assert implemented.call["attempts"][0]["run"]["passed"]
    assert "process.execute" in implemented.call["plan"]["granted"]
    assert ("network" in implemented.call["plan"]["extra"]) == (cli == "claude")
    assert "Say hello." in box.note("implement")
    assert reviewed.json == record["result"]["output"]
    assert record["result"]["warnings"] == []
    assert {call["plan"]["role"] for call in record["calls"]} == {"reader"}
    for reviewer in ("correctness", "tests", "design", "judge"):
        assert "+hello" in box.note(reviewer)
        assert "task.md" not in box.note(reviewer)
        assert "repo.yaml" not in box.note(reviewer)


def test_a_brief_and_a_question_can_be_given_as_text(box):
    valid_answers_cli.install(box, "codex")
    box.cli("init", "--yes")
    refused = box.run("--text", "brief=Fix the off-by-one", workflow="implement_default", code=3)
    box.cli("init", "--repo", "--yes", "--command", "test -f hello.txt")

    box.run("--text", "brief=Fix the off-by-one", workflow="implement_default")
    asked = box.cli("run", "ask_default", "--param", "question=Why?")

    assert "verifies/repo.yaml is missing" in refused.error["message"]
    assert "agister init --repo" in refused.error["message"]
    assert "Fix the off-by-one" in box.note("implement")
    assert asked.out == "Done.\n"
