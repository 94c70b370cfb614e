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
