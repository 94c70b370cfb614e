import fcntl
import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest

from agister.archive.delete import delete_run
from agister.common.processes.process_tree import mark_name
from agister.record.store import NoSuchRun, Store
from support.box import is_alive, wait_for, write
from support.control import MENDED, command, kill, mend, resume, workflow
from support.runs import copy_run, finished_run, live_run, release
from support.trees import tree

A, B, C = (f"20010101T00000{n}Z-{letter * 6}" for n, letter in enumerate("abc"))


@pytest.fixture(scope="module")
def original(tmp_path_factory, tools, template):
    return finished_run(tmp_path_factory.mktemp("original").resolve(), tools, template)


def left(box):
    return sorted(path.name for path in (box.home / "runs").iterdir() if path.name != ".gitignore")


def outcomes(done):
    return {run["run_id"]: run["outcome"] for run in done.json["runs"]}


def test_nothing_goes_without_a_yes(box, original):
    files = tree(copy_run(box, original, A))
    copy_run(box, original, B)
    for answer in ("", "y\n"):
        done = box.cli("runs", "delete", "aaa", stdin=answer, code=64)
        assert f"delete  {A}  w  completed" in done.out
    assert "would delete 1 run" in box.cli("runs", "delete", A, "--dry-run", "--yes").out
    assert tree(box.home / "runs" / A) == files
    done = box.cli("runs", "delete", A, "--json", stdin="yes\n")
    assert (outcomes(done), left(box)) == ({A: "deleted"}, [B])
    assert A in done.err
    with closing(sqlite3.connect(next(box.home.glob("index/*.sqlite")))) as index:
        assert index.execute("SELECT id FROM runs").fetchall() == [(B,)]


def test_a_live_run_or_one_being_exported_is_never_taken(box, original):
    folder = copy_run(box, original, A)
    started, live = live_run(box)
    assert "still running" in box.cli("runs", "delete", A, live, "--yes", code=3).err
    with (folder / "events.jsonl").open() as events:
        fcntl.flock(events, fcntl.LOCK_SH)
        done = box.cli("runs", "prune", "--older-than", "0s", "--yes", "--json", code=3)
    assert outcomes(done) == {A: "refused", live: "kept"}
    assert "being exported" in done.err
    release(box)
    started.finish(0)
    assert left(box) == [A, live]


def test_prune_goes_by_age_and_filters_takes_damaged_runs_and_leaves_newer_ones(box, original):
    copy_run(box, original, A)
    write(copy_run(box, original, B), {"record.json": None, "events.jsonl": "{\n"})
    newer = '{"schema": "agister.run/v2"}\n'
    write(copy_run(box, original, C), {"record.json": newer, "events.jsonl": newer})
    copy_run(box, original, original.name)
    write(box.home, {"runs/.deleted-half/record.json": "{}"})
    prune = ("runs", "prune", "--older-than", "30d", "--yes")
    assert outcomes(box.cli(*prune, "--workflow", "w", "--json")) == {A: "deleted"}
    assert "a later version" in box.cli(*prune).out
    assert left(box) == [C, original.name]


def test_nothing_outside_the_store_is_deleted(box, original):
    outside = shutil.copytree(original, box.notes / A)
    (copy_run(box, original, B) / "link").symlink_to(outside)
    (box.home / "runs" / C).symlink_to(outside)
    box.cli("runs", "delete", outside, "--yes", code=64)
    box.cli("runs", "prune", "--older-than", "1d", "--from", box.notes, "--yes", code=64)
    box.cli("runs", "delete", B, C, "--yes")
    assert (left(box), tree(outside)) == ([], tree(original))


def test_the_copies_of_its_inputs_in_the_cache_go_too(box):
    box.one_call(input={"values": {"brief": {"source": "file", "path": "README.md"}}})
    box.run()
    assert tree(box.home / "cache", [".gitignore"])
    write(box.home, {"cache/other/file": "x"})
    box.cli("runs", "delete", "last", "--yes")
    assert tree(box.home / "cache", [".gitignore"]) == {"other/file": b"x"}


def test_it_warns_of_what_other_runs_lose(box):
    workflow(box, command("check", MENDED))
    first = box.run(code=1).id
    mend(box)
    second = resume(box).id

    def plan(*runs):
        return box.cli("runs", "delete", *runs, "--dry-run").out

    assert f"run {second} resumed it" in plan(first)
    assert f"resumed run {first}, which can then be resumed again" in plan(second)
    assert "warning" not in plan(first, second)


def test_what_a_lost_run_left_is_cleared_with_it(box):
    box.one_call()
    run_id = kill(box, "CALL_STARTED").name
    box.cli("runs", "watch", run_id, code=4)
    marked = box.env | {mark_name(run_id): "1"}
    with subprocess.Popen(["sleep", "600"], env=marked, start_new_session=True) as stray:
        try:
            assert "processes that it left" in box.cli("runs", "delete", run_id, "--yes").out
            wait_for(lambda: not is_alive(stray.pid))
        finally:
            stray.kill()
    assert (left(box), list(box.home.glob("active/2*"))) == ([], [])
    box.run()


def test_a_caller_that_asks_by_itself_can_delete_only_by_a_whole_id(box, original):
    copy_run(box, original, A)
    for name in ("..", "last", B):
        with pytest.raises(NoSuchRun):
            delete_run(Store(box.home), name)
    delete_run(Store(box.home), A)
    assert left(box) == []
