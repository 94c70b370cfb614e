"""Which files `agister impact` takes as the change."""

import os

import pytest

FILES = {f"{name}.py": f"# {name}\n" for name in "abcd"} | {
    f"tests/test_{name}.py": f"import {name}\n" for name in "abcd"
}


def impact(box, *args, **options):
    return box.cli("impact", "--json", *args, **options).json


@pytest.mark.slow
def test_the_change_is_all_since_the_merge_base_or_what_is_staged_or_named(box):
    start = box.commit(FILES)
    box.git("branch", "-M", "main")
    assert impact(box)["status"] == "skipped"
    box.commit({"d.py": "D = 1\n"})  # on main alone
    box.git("checkout", "-qb", "topic", start)
    box.commit({"a.py": "A = 1\n"})
    box.git("mv", "b.py", "é b.py")
    box.files({"tests/test_new.py": "", "c.py": None})
    os.utime(box.repo / "d.py", (1, 1))
    index = (box.repo / ".git/index").read_bytes()

    found = impact(box)
    assert (found["schema"], found["base"]) == ("agister.impact/v1", start)
    assert found["files"] == ["a.py", "b.py", "c.py", "tests/test_new.py", "é b.py"]
    assert "a.py" not in impact(box, "--base", "HEAD")["files"]
    assert impact(box, "--staged")["files"] == ["b.py", "é b.py"]
    assert (box.repo / ".git/index").read_bytes() == index

    named = impact(box, "--files", "../c.py", box.repo / "a.py", "typo.md", cwd=box.repo / "tests")
    assert named["files"] == ["a.py", "c.py", "tests/typo.md"]
    assert [(i["rule"], i["file"]) for i in named["issues"]] == [("unknown-file", "tests/typo.md")]
    assert "tests/test_a.py  uses a.py" in box.cli("impact", "--files", "a.py").out
    box.files({"AGENTS.md": "Be brief.\n"})
    gates = impact(box, "--files", "AGENTS.md", ".claude/skills/x/SKILL.md")["gates"]
    assert len(gates) == 2
    for gate in gates:
        box.cli(*gate.split()[1:])
    for words, cause in {
        "--files ../x": "is outside",
        "--base nowhere": "is not a commit",
        "--staged --base main": "give only one",
        "--budget soon": "is not a duration",
    }.items():
        assert cause in box.cli("impact", *words.split(), code=64).err


@pytest.mark.slow
def test_a_shallow_clone_and_a_submodule_pick_all_and_a_first_commit_is_all_new(box):
    box.commit(FILES)
    clone, fresh = box.root / "clone", box.root / "fresh"
    box.git("checkout", "-qb", "topic")
    box.commit({"a.py": "A = 1\n"})
    box.git("checkout", "-q", "-")
    box.git("clone", "-q", "--depth=1", "--branch=topic", f"file://{box.repo}", clone)
    found = impact(box, cwd=clone)
    assert found["all"]
    assert "shallow" in found["why_all"][0]

    box.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", clone, "lib")
    box.commit()
    box.files({"lib/a.py": "A = 2\n"})
    assert impact(box, "--base", "HEAD")["why_all"] == ["a submodule changed: lib"]

    box.git("init", "-q", fresh)
    (fresh / "test_a.py").touch()
    assert impact(box, cwd=fresh)["tests"] == ["test_a.py"]


def test_with_no_settings_the_usual_check_is_the_gate(box):
    box.commit({"Makefile": b"test:\n\tpytest\n", "a.py": "", "test_a.py": "import a\n"})
    assert impact(box, "--files", "a.py")["gates"] == ["make test"]
