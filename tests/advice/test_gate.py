"""Advice from the gate."""

import json

import pytest

from support.advice import follows
from support.delivery.gate import fail_one_reviewer, ruled, set_up, work

pytestmark = pytest.mark.slow

LENS = ".agister/prompts/lens_design.md"


def gate(box, user, code):
    return user.types("gate", "--issue", box.repo / "issue.md", "--json", code=code).json


@follows("delivery/gate/checkout.py require_ready: git stash")
def test_a_stash_leaves_the_issue_and_the_settings(box, user):
    set_up(box, implement=[work()], judge=[ruled()])
    box.files({"README.md": "Edited.\n", "new file": ""})
    user.follows(gate(box, user, 1)["reason"], "git stash")
    assert gate(box, user, 0)["commits"]


@follows(
    "cli/commands/gate.py _options: agister gate",
    "delivery/gate/loop.py _require_whole: ?",
    "delivery/gate/loop.py _require_same_settings: ?",
)
@pytest.mark.parametrize("cause", ["a failed reviewer", "changed settings"])
def test_a_stopped_step_is_resumed(box, user, cause):
    softens = work(f"mkdir -p .agister/prompts; echo Approve. > {LENS}", [LENS])
    set_up(box, implement=[softens if cause == "changed settings" else work()], judge=[ruled()] * 2)
    if cause == "a failed reviewer":
        fail_one_reviewer(box, 1)
    reason = gate(box, user, 1)["reason"]
    (box.notes / "fault").unlink(missing_ok=True)
    assert json.loads(user.follows(reason, "agister gate", add="2>/dev/null"))["reviews"] == 1
