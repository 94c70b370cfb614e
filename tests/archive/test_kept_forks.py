"""Deleting and pruning remove the forks that stopped runs have kept."""

import pytest

from agister.archive.delete import delete_run
from agister.record.store import Store
from support.control import MENDED, WRITER, command, resume, workflow
from support.worktrees import GATED

pytestmark = pytest.mark.slow

PRUNE = ("runs", "prune", "--older-than", "0s", "--yes", "--json")


def folders(box):
    return sorted(path.name for path in box.home.glob("forks/*") if path.is_dir())


def test_forks_stay_while_a_run_has_them_and_can_go_without_the_record(box):
    workflow(box, command("edit", "echo 1 >> made", **WRITER), command("check", MENDED))
    first = box.run("--worktree", code=1).id
    second = resume(box, code=1).id
    third = resume(box, code=1).id
    (kept,) = box.cli("runs", "delete", first, second, "--yes", "--json").json["forks"]
    assert (kept["outcome"], kept["reason"]) == ("kept", f"run {third} has them too")
    assert folders(box) == [first]
    pruned = box.cli(*PRUNE, "--forks").json
    assert pruned["runs"] == []
    assert [(f["runs"], f["outcome"], f["warnings"]) for f in pruned["forks"]] == [
        ([third], "deleted", [])
    ]
    assert folders(box) == []
    assert "only copy of its changes to made" in box.cli("runs", "delete", third, "--dry-run").out
    box.cli("runs", "apply", third, "--unverified")
    assert "warning" not in box.cli("runs", "delete", third, "--dry-run").out


def test_a_live_runs_fork_stays_and_a_lost_runs_work_is_named_before_it_goes(box):
    workflow(box, command("edit", f"echo 1 > made; {GATED}", **WRITER))
    started = box.start("run", "w", "--worktree", env={"GATE": "gate"})
    run = box.note("gate")
    box.cli(*PRUNE)
    started.process.kill()
    started.finish()
    (made,) = box.home.glob("forks/*/*/*/made")
    assert str(made.parent) in box.cli("runs", "apply", run, "--unverified", code=3).err
    delete_run(Store(box.home), run)  # as the web app does, which shows no warning
    box.cli(*PRUNE, "--workflow", "other")
    box.cli("runs", "prune", "--older-than", "1d", "--yes")
    assert made.exists()
    (unowned,) = box.cli(*PRUNE).json["forks"]
    assert "this is the only copy" in unowned["warnings"][0]
    assert folders(box) == []


def test_edits_in_a_kept_fork_are_named_and_replaced_files_are_pruned(box):
    box.commit({"text": "1\n2\n3\n"})
    edit = command("edit", "echo 4 >> text; echo 1 > 'two\nlines'", **WRITER)
    workflow(box, edit, command("check", MENDED))
    run = box.run("--worktree", code=1).id
    (text,) = box.home.glob("forks/*/*/*/text")
    text.write_text("mended\n")
    box.files({"text": "0\n1\n2\n3\n"})
    applied = box.cli("runs", "apply", run, "--unverified")
    assert f"edits to text in the fork {text.parent} are not applied" in applied.err
    assert "  two\\nlines\n" in applied.out
    box.cli("runs", "prune", "--older-than", "1d", "--yes")
    box.cli(*PRUNE, "--workflow", "other")
    assert "only copy" in box.cli(*PRUNE, "--forks").json["forks"][0]["warnings"][0]
    (copy,) = box.home.glob("replaced/*/*")
    assert [each["path"] for each in box.cli(*PRUNE).json["replaced"]] == [str(copy)]
    assert not copy.parent.exists()


def test_a_prune_keeps_the_run_that_a_goal_would_resume(box):
    workflow(box, command("edit", "echo 1 > made", **WRITER), command("check", MENDED))
    box.cli("init", "--yes")
    agent = {"runtime": "command", "command": ["true"]}
    box.settings({"verifies/repo.yaml": {"command": "true"}, "agents/default.yaml": agent})
    box.cli("goals", "add", "x", "--workflow", "w")
    box.cli("goals", "work", code=None)
    (run,) = box.cli(*PRUNE).json["runs"]
    assert run["outcome"] == "kept"
    assert "is unfinished" in box.cli("runs", "delete", run["run_id"], "--dry-run").out
    box.cli("goals", "cancel", "last")
    assert box.cli(*PRUNE).json["runs"][0]["outcome"] == "deleted"
