"""Advice from `agister runs apply`."""

import pytest

from support.advice import command_in, follows
from support.control import MENDED, WRITER, command, mend, workflow
from support.delivery.goals import set_up_goals
from support.interactive import by_hand, fake_claude

pytestmark = pytest.mark.slow


@follows(
    "operations/apply/choice.py _go_on: agister runs resume",
    "cli/commands/runs/steering/apply.py run: agister runs patch",
    "operations/apply/run.py apply_run: agister runs verify",
)
def test_a_failed_run_is_resumed_a_conflict_is_read_and_damage_is_found(box, user):
    workflow(box, command("edit", "echo theirs > made", **WRITER), command("check", MENDED))
    first = user.types("run", "w", "--worktree", "--json", code=1).id
    refusal = user.types("runs", "apply", first, code=3).text
    mend(box)
    user.follows(refusal, "agister runs resume")
    (second,) = {folder.name for folder in box.home.glob("runs/2*")} - {first}
    assert f"apply run {second}" in user.types("runs", "apply", first, code=3).text
    box.files({"made": "mine\n"})
    conflict = user.types("runs", "apply", second, code=3).text
    assert "+theirs" in user.follows(conflict, "agister runs patch")
    box.files({"made": None})
    (box.home / "runs" / second / "artifacts/changes.patch").write_text("")
    damage = user.types("runs", "apply", second, code=1).text
    assert "changes.patch" in user.follows(damage, "agister runs verify", code=1)
    assert not (box.repo / "made").exists()


@follows("operations/apply/choice.py _whole: agister runs patch")
def test_a_run_in_place_is_applied_from_its_patch(box, user):
    workflow(box, command("edit", "echo 1 > made", **WRITER))
    user.types("run", "w")
    box.files({"made": None})
    patch = command_in(user.types("runs", "apply", "last", code=3).text, "agister runs patch")
    user.place = box.repo
    user.pastes(f"{patch} | git apply")
    assert (box.repo / "made").read_text() == "1\n"


@follows("cli/commands/runs/steering/apply.py run: agister goals accept")
def test_a_chats_edit_of_a_goals_files_is_applied_after_the_goal_is_accepted(box, user):
    set_up_goals(box)
    fake_claude(box, name="default")
    box.cli("goals", "add", "Paint the shed")
    box.cli("goals", "work")
    by_hand(box, "echo mine >> work.txt", "chat", "--goal", "last")
    by_hand(box, "echo more >> work.txt", "runs", "open", "last")
    conflict = user.types("runs", "apply", "last", code=3).text
    assert "undo" not in conflict
    user.follows(conflict, "agister goals accept")
    box.files({"work.txt": "by hand\n"})
    assert "undo those changes" in user.types("runs", "apply", "last", code=3).text
    box.git("checkout", "work.txt")
    user.types("runs", "apply", "last")
    assert (box.repo / "work.txt").read_text() == "done\nmine\nmore\n"
