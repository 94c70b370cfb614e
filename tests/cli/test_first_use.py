"""What the shipped examples do in a repository that is not ready for them."""

import pytest
import yaml

from agister.operations.setting_up.init import EXAMPLES
from support.worktrees import refusal

BRIEF = ("--text", "brief=Fix it")


def test_a_missing_repository_or_verification_gets_one_sentence(box):
    box.cli("init", "--yes")
    outside = box.run(*BRIEF, workflow="implement_default", cwd=box.notes, code=3)
    assert f"{box.notes} is in no git worktree; run it inside" in refusal(outside, "worktree")

    box.files({".agister/README.md": ""})
    message = refusal(box.run(*BRIEF, workflow="implement_reviewed", code=3), "settings")
    cause, fix = message.split("; ")
    places = f"{box.home}/verifies/repo.yaml and {box.repo}/.agister/verifies/repo.yaml"
    assert cause == f"verifies/repo.yaml is missing (looked for {places})"
    assert fix.startswith("run `agister init --repo`")
    assert "reached by" not in fix


def test_an_agents_bytecode_stays_out_of_the_patch(box):
    box.cli("init", "--yes")
    box.agent("py", "echo 'X = 1' > made.py; python3 -Sc 'import made' && echo done")
    box.files({".agister/verifies/repo.yaml": "command: 'true'"})
    done = box.run(*BRIEF, "--agent", "py", workflow="implement_default")
    assert done.json["files_changed"] == ["made.py"]


@pytest.mark.parametrize("name", ["revise", "migrate_file"])
def test_the_other_writers_have_the_implementers_env(name):
    def env(process):
        return yaml.safe_load((EXAMPLES / f"processes/{process}.yaml").read_text())["env"]

    assert env(name) == env("implement")
