"""The commands that are given for tries, conflicts and work that is still in a fork."""

from pathlib import Path

import pytest

from support.advice import follows
from support.control import MENDED, WRITER, command, mend, workflow
from support.forks import best_of, checkouts

pytestmark = pytest.mark.slow


def follow_card(user, words):
    """Paste each command that only looks, and then the last that has these words."""
    lines = [one["command"] for one in user.types("runs", "next", "last", "--json").json["next"]]
    acting = [line for line in lines if " resume " in line or line.startswith("(cd ")]
    looked = "".join(user.pastes(line) for line in lines if line not in acting)
    return looked + user.pastes([line for line in acting if words in line][-1])


@follows(
    "reports/cards/advice.py mend_files: ?",
    "cli/terminal/forks.py _apply_command: agister runs apply",
)
def test_a_run_is_mended_in_its_fork_and_then_applied(box, user):
    workflow(box, command("need", "cp given made", **WRITER))
    (fork,) = user.types("run", "w", "--worktree", "--json", code=1).record["forks"]
    Path(fork["path"], "given").write_text("by hand\n")
    text = follow_card(user, "--allow-dirty")
    assert "?? given" in text
    assert not (box.repo / "made").exists()
    user.follows(text, "agister runs apply")
    assert (box.repo / "made").read_text() == "by hand\n"


@follows("cli/terminal/forks.py kept_fork_lines: agister runs delete")
def test_another_try_is_taken_and_a_kept_fork_is_removed(box, user):
    tries = [command(node, f"seq {size} > n", **WRITER) for node, size in (("a", 1), ("b", 2))]
    best_of(box, *tries, after=[command("fails", "false")])
    user.follows(user.types("run", "w", "--worktree", code=1).text, "--step fix/1/b")
    assert (box.repo / "n").read_text() == "1\n2\n"
    assert checkouts(box)
    user.follows(user.types("runs", "show", "last").err, "agister runs delete")
    assert not checkouts(box)


@follows("reports/cards/advice.py conflict: ?")
def test_a_conflict_is_read_and_done_again(box, user):
    steps = [command(node, f"echo {node} >> README.md", **WRITER) for node in ("one", "two")]
    workflow(box, {"node": "both", "parallel": {"isolate": True, "steps": steps}})
    user.types("run", "w", code=1)
    assert "\n+two\n" in follow_card(user, " resume ")
    assert (box.repo / "README.md").read_text().endswith("one\ntwo\n")


@follows(
    "reports/cards/advice.py no_winner: ?", "cli/terminal/forks.py try_tables: agister runs show"
)
def test_tries_that_all_failed_go_on_and_every_table_can_be_seen(box, user):
    best_of(box, command("a", f"{MENDED} && echo 1 >> n", **WRITER))
    user.types("run", "w", code=1)
    mend(box)
    assert "fix/1/a won" in follow_card(user, " resume ")
    box.commit()
    each = {"node": "fix", "best_of": {"steps": [command("a", "echo 1 >> n", **WRITER)]}}
    workflow(box, {"node": "loop", "repeat": {"max": 4, "steps": [each]}})
    text = user.types("run", "w").text
    assert "\nloop/1/fix: " not in text
    assert "\nloop/1/fix: " in user.follows(text, "agister runs show")
