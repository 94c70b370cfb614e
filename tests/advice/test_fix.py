"""The commands that lead to `runs fix`, and on from it."""

import pytest

from support.advice import follows
from support.fakes import reviewed_claude
from support.fakes.reviewed_claude import judges

pytestmark = pytest.mark.slow


def first_step(user, run="last"):
    return user.types("runs", "next", run, "--json").json["next"][0]["command"]


@follows(
    "operations/fix/request.py _require_review: agister run",
    "operations/fix/request.py _require_review: agister runs next",
    "operations/fix/request.py _directory: agister runs apply",
    "reports/cards/advice.py findings: ?",
    "reports/cards/advice.py findings: agister runs next",
    "reports/cards/advice.py review_again: ?",
)
def test_the_advice_leads_from_a_change_through_its_fix_to_the_next_review(box, user):
    reviewed_claude.install(box)
    write = {"node": "write", "ask": "Write it.", "access": "read-write", "agent": "default"}
    steps = [write, {"node": "review", "uses": "workflow:code_review"}]
    box.settings({"workflows/w.yaml": {"steps": steps}, "workflows/one.yaml": {"steps": [write]}})
    user.types("run", "one")
    user.follows(user.types("runs", "fix", "last", code=3).text, "agister run code_review")
    judged = user.types("runs", "show", "last").json["run_id"]

    user.pastes(first_step(user))
    assert (box.repo / "a.txt").read_text() == "write\nrevise\n"
    assert "Review the change again" in user.pastes(first_step(user, judged))
    user.follows(user.types("runs", "fix", "last", code=3).text, "agister runs next")
    judges(box, "approve")
    box.commit()
    assert '"approve"' in user.pastes(first_step(user))
    assert "+write\n+revise" in box.note("judge")

    reviewed_claude.install(box)
    user.types("run", "w", "--worktree")
    user.follows(user.types("runs", "fix", "last", code=3).text, "agister runs apply")
    assert "is from another folder" in user.types("runs", "fix", "last").text
    assert (box.repo / "a.txt").read_text() == "write\nrevise\n" * 2
