"""Inputs and settings are not dirt, and the refusal says what to do about what is."""

import pytest

from support.worktrees import refusal

pytestmark = pytest.mark.slow

READS = {"values": {name: {"source": "file", "path": f"{name}.md"} for name in ("task", "more")}}


def test_inputs_in_any_state_and_unused_prompts_are_not_dirt(box):
    box.commit({"task.md": "Old.\n", ".agister/layer.yaml": {"prompts": ["ai"]}, "ai/x.md": "X.\n"})
    box.files({"task.md": "New.\n", "more.md": "Staged.\n", "ai/unused.md": "Later.\n"})
    box.files({"ai/tool.py": "", "README.md": "Edited.\n"})
    box.git("add", "more.md")
    box.one_call("cat", input=READS, workspace={"clean": True})
    words = refusal(box.run(code=3), "worktree")
    assert "(README.md, ai/tool.py)" in words
    assert all(fix in words for fix in ("git stash -u", ".gitignore", "--allow-dirty"))
    box.files({"ai/tool.py": None, "README.md": "A repository.\n"})
    done = box.run()
    assert all(text in done.output for text in ("New.", "Staged."))
    assert done.record["in_place"]["set_aside"] == ["ai/unused.md"]
