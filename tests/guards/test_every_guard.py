"""`agister guard` without a guard's name, and what all guards share."""

import pytest

from support.box import write

RULES = ".agister/guards.yaml"
BRACES = {"paths": ["{AGENTS,CLAUDE}.{md,txt}"]}


def found(box, *flags, code):
    report = box.cli("guard", *flags, "--json", code=code).json
    return [(issue["rule"], issue["file"], issue["line"]) for issue in report["issues"]]


def test_a_repository_with_nothing_to_check_passes(box):
    report = box.cli("guard", "--json").json
    assert (report["schema"], report["status"]) == ("agister.guard/v1", "pass")
    assert {each["status"] for each in report["guards"].values()} == {"skipped"}


def test_the_worktree_the_index_and_head_are_told_apart(box):
    write(box.repo, {"Makefile": "test:\n\ttrue\n", "AGENTS.md": "Run `make gone`.\n"})
    box.git("add", "-A")
    box.git("commit", "-qm", "Start")
    ((rule, *place),) = found(box, code=1)
    assert place == ["AGENTS.md", 1]

    write(box.repo, {"AGENTS.md": "Run `make lost`.\n\nRun `make gone`.\n"})
    assert found(box, "--new", code=1) == [(rule, "AGENTS.md", 1)]
    assert found(box, "--staged", "--new", code=0) == []
    box.git("add", "-A")
    write(box.repo, {"AGENTS.md": "Run `make test`.\n"})
    assert found(box, code=0) == []
    assert len(found(box, "--staged", code=1)) == 2
    assert len(found(box, "--staged", "--dir", str(box.repo), "instructions", code=1)) == 2


def test_an_issue_is_ignored_only_by_its_own_rule_and_file(box):
    write(box.repo, {"Makefile": "test:\n\ttrue\n", "AGENTS.md": "Run `make gone`.\n"})
    (issue,) = found(box, code=1)
    write(box.repo, {RULES: {"ignore": [{"rule": issue[0], "paths": ["docs/"]}]}})
    assert found(box, code=1) == [issue]
    write(box.repo, {RULES: f"ignore:\n  - rule: {issue[0]}s\n"})
    assert found(box, code=1) == [issue, ("unknown-rule", RULES, 2)]
    write(box.repo, {RULES: {"ignore": [{"rule": issue[0], "paths": ["AGENTS.md"]}]}})
    assert found(box, code=0) == found(box, "instructions", code=0) == []
    write(box.repo, {RULES: {"ignore": [{}]}})
    assert "would ignore every issue" in box.cli("guard", code=64).err


def test_settings_that_would_do_nothing_are_refused_with_a_fix(box):
    write(box.repo, {"AGENTS.md": "Be brief.\n", "guards.yaml": "validators: [another tool]\n"})
    assert found(box, code=0) == []
    write(box.repo, {"guards.yaml": "instructions:\n  required_terms: [true, 3.10]\n"})
    assert f"move it to {RULES}" in box.cli("guard", code=64).err
    write(box.repo, {RULES: (box.repo / "guards.yaml").read_text()})
    issues = box.cli("guard", "--json", code=1).json["issues"]
    assert [issue["message"].split('"')[1] for issue in issues] == ["true", "3.10"]

    write(box.repo, {RULES: {"instructions": {"required_terms": ["x"]}, "ignore": [BRACES]}})
    assert found(box, code=0) == []
    assert "guard's name" in box.cli("guard", "--new", "skills", code=64).err
    assert "leave out" in box.cli("guard", "--staged", "skills", "--apply", code=64).err

    rules = {
        "instructions": {"required_terms": [{"text": "a"}, ""], "exclude": [["a"]]},
        "impact": {"zones": {"a": {"paths": ["!docs/", "src\\a"]}}, "untested": ["/x/../.."]},
        "route": {"baseline": {}},
    }
    write(box.repo, {RULES: rules})
    told = box.cli("guard", code=64).err
    for problem in ("must be text", "is empty", "with !", "backslash", "leaves", "write always"):
        assert problem in told
    step = {"ask": "Edit.", "agent": "claude", "access": "read-write", "guards": "all"}
    write(box.repo, {RULES: "", ".agister/workflows/w.yaml": {"steps": [step]}})
    result = box.cli("check", code=64)
    assert "write true for all" in result.out + result.err


@pytest.mark.slow
def test_an_issue_is_not_new_for_being_merged_in_or_moved(box):
    box.commit({"Makefile": "test:\n", "old/AGENTS.md": "Run `make gone`.\n"})
    box.git("checkout", "-qb", "theirs")
    box.commit({"AGENTS.md": "Run `make lost`.\n"})
    box.git("checkout", "-q", "-")
    box.git("merge", "--no-ff", "--no-commit", "theirs")
    box.git("mv", "old", "new")
    assert found(box, "--staged", "--new", code=0) == []
    box.files({"Makefile": "check:\n", "new/CLAUDE.md": "@AGENTS.md\n\nRun `make test`.\n"})
    assert found(box, "--new", code=1) == [("missing-target", "new/CLAUDE.md", 3)]


@pytest.mark.slow
def test_an_issue_is_not_new_for_being_cherry_picked_with_a_conflict(box):
    box.commit({"Makefile": "test:\n", "a.txt": "base\n"})
    box.git("checkout", "-qb", "theirs")
    box.commit({"AGENTS.md": "Run `make lost`.\n", "a.txt": "theirs\n"})
    box.git("checkout", "-q", "-")
    box.commit({"a.txt": "ours\n"})
    with pytest.raises(AssertionError, match="could not apply"):
        box.git("cherry-pick", "theirs")
    box.files({"AGENTS.md": "Run `make lost`.\n\nRun `make mine`.\n", "a.txt": "both\n"})
    box.git("add", "--all")
    assert found(box, "--staged", "--new", code=1) == [("missing-target", "AGENTS.md", 3)]
