"""The sources git.diff and git.changed_files."""

import json

import pytest

from support.box import write
from support.worktrees import add_submodule, refusal

pytestmark = pytest.mark.slow


def diffs(box, *arguments, **values):
    """Runs a reader with these values, and returns what it received."""
    box.one_call(input={"params": {"base": {"default": "main"}}, "values": values})
    received = {item["name"]: item["value"] for item in box.run(*arguments).call["inputs"]}
    return {
        name: received[name] if source["source"] == "git.diff" else json.loads(received[name])
        for name, source in values.items()
        if source["source"] != "file"
    }


def files(**fields):
    return {"source": "git.changed_files", "base": "${param.base}", **fields}


def diverge(box):
    box.git("branch", "topic")
    box.commit({"on-main": "1\n"})
    box.git("checkout", "-q", "topic")
    box.commit({"on-topic": "1\n", "deep/uv.lock": "1\n", "gen/a": "1\n", "deep/gen/b": "1\n"})


def test_changes_run_from_the_merge_base_to_the_content_or_to_a_head(box):
    diverge(box)
    box.commit({".gitignore": "*.o\n"})
    box.files({"README.md": "Edited.\n", "new é": "fresh\n", "a.o": "", "logo": b"\0\1"})
    box.files({"task.md": "Do.\n", ".agister/prompts/extra.md": "More.\n"})
    noise = ["*.lock", "gen/", ".gitignore"]
    got = diffs(
        box,
        now=files(exclude=noise),
        committed=files(head="HEAD~", exclude=["/gen", "deep/*.lock"]),
        direct=files(head="HEAD", merge_base=False, exclude=noise),
        uncommitted={"source": "git.changed_files"},
        nothing=files(head="main"),
        diff={"source": "git.diff", "base": "main", "exclude": noise},
        brief={"source": "file", "path": "task.md"},
    )
    diff = got.pop("diff")
    assert got == {
        "now": ["README.md", "logo", "new é", "on-topic"],
        "committed": ["deep/gen/b", "on-topic"],
        "direct": ["on-main", "on-topic"],
        "uncommitted": ["README.md", "logo", "new é"],
        "nothing": [],
    }
    assert all(part in diff for part in ("+Edited.", "b/new é", "+fresh", "Binary files"))
    assert not any(name in diff for name in ("on-main", "uv.lock", "task.md", ".agister", "a.o"))


def test_a_change_cannot_blank_its_own_diff_with_attributes(box):
    box.git("switch", "-qc", "change")
    box.commit({".gitattributes": "* -diff\n", "README.md": "Committed.\n", "logo": b"\0PIXELS"})
    box.files({"deep/.gitattributes": "* binary\n", "deep/code": "Uncommitted.\n"})
    diff = {"source": "git.diff", "base": "main"}
    got = diffs(box, now=diff, committed=diff | {"head": "HEAD"})
    assert "+Uncommitted." in got["now"]
    for text in got.values():
        assert all(line in text for line in ("+* -diff", "+Committed.", "b/logo differ"))
        assert "PIXELS" not in text


def test_a_diff_shows_the_files_of_a_submodule_and_tracked_settings(box):
    lib = add_submodule(box)
    box.commit({".agister/prompts/p.md": "Old.\n"})
    write(lib, {"code.txt": "two\n"})
    box.git("commit", "-qam", "Two", cwd=lib)
    box.commit({".agister/prompts/p.md": "New.\n"})
    write(lib, {"new": "1\n"})
    assert diffs(box, "--param", "base=HEAD~", now=files(), committed=files(head="HEAD")) == {
        "now": [".agister/prompts/p.md", "lib/code.txt", "lib/new"],
        "committed": [".agister/prompts/p.md", "lib/code.txt"],
    }


def test_a_shallow_clone_that_lacks_the_base_or_the_merge_base_gets_a_hint(box):
    diverge(box)
    clone = box.root / "clone"
    box.git("clone", "-q", "--depth=1", "--no-single-branch", f"file://{box.repo}", clone)
    box.one_call(input={"params": {"base": {}}, "values": {"files": files()}})
    for base, cause in (("HEAD~", "is not a commit"), ("origin/main", "no common ancestor")):
        said = refusal(box.run("--param", f"base={base}", cwd=clone, code=3), "input")
        assert cause in said
        assert "git fetch --unshallow" in said
