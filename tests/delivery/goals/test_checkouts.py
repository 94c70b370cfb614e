"""`agister goals` beside the user's own work."""

import pytest

from support.delivery.goals import set_up_goals, work

pytestmark = pytest.mark.slow


def to_review(box, **options):
    box.cli("goals", "add", "Do it", **options)
    box.cli("goals", "work", **options)


def test_accept_refuses_an_ignored_file_in_the_way_and_keeps_other_work(box):
    set_up_goals(box)
    to_review(box)
    before = box.git("rev-parse", "main")
    box.files({".git/info/exclude": "work.txt\n", "work.txt": "mine", "README.md": "edited"})
    refused = box.cli("goals", "accept", "last", code=None)
    assert refused.code
    assert "work.txt; commit it" in refused.err + refused.out
    assert (box.git("rev-parse", "main"), (box.repo / "work.txt").read_text()) == (before, "mine")
    box.files({"work.txt": None})
    box.cli("goals", "accept", "last")
    assert (box.repo / "work.txt").read_text() == "done\n"
    assert box.git("status", "--porcelain") == "M README.md"


def test_a_target_that_moved_and_is_not_checked_out(box):
    set_up_goals(box)
    to_review(box)
    moved = box.commit({"other.txt": "other"})
    box.git("switch", "-qc", "elsewhere")
    box.cli("goals", "accept", "last")
    assert box.git("rev-parse", "main^") == moved
    assert box.git("show", "main:work.txt") == "done"
    assert not (box.repo / "work.txt").exists()


def test_copy_and_subpath_with_a_home_inside_the_repository(box):
    box.home = box.repo / "state"
    box.env["AGISTER_HOME"] = str(box.home)
    box.commit({".gitignore": ".env\n/state/\n", "app/f": ""})
    box.files({".env": "secret"})
    set_up_goals(
        box,
        {"implement": [work({"made.txt": "x"})]},
        check="grep secret .env && test -f app/made.txt",
        copy=[".env"],
        agent_subpath="app",
    )
    to_review(box)
    box.cli("goals", "accept", "last")
    assert box.git("diff", "--name-only", "main^", "main") == "app/made.txt"
