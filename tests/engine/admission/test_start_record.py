"""The record says how a run found the worktree."""

import pytest


@pytest.mark.slow
def test_the_record_says_whether_the_worktree_was_clean_and_with_what(box):
    box.one_call("echo made > made.txt", workspace={"access": "read-write"})
    box.commit({".gitignore": "*.log\n", "staged.txt": "a\n"})
    box.files({"ignored.log": "x\n"})
    clean = box.run().record["in_place"]
    box.files({"staged.txt": "b\n", "README.md": None})
    box.git("add", "staged.txt")
    box.files({"staged.txt": "a\n"})

    dirty = box.run().record["in_place"]
    outside = box.run(cwd=box.notes).record["in_place"]

    assert (clean["clean"], clean["dirty"]) == (True, [])
    assert (dirty["clean"], dirty["dirty"]) == (False, ["README.md", "made.txt", "staged.txt"])
    assert (outside["clean"], outside["dirty"]) == (None, None)
