import fcntl
import json
import os
import shlex
import signal
import subprocess
from itertools import count

import pytest

from agister.record.journal import record_json
from agister.record.log.reader import LogReader
from support.box import AGISTER, write
from support.faults.signal_at_file_operation import tripwire
from support.runs import copy_run, cut_short, live_run, release
from support.trees import tree

pytestmark = pytest.mark.slow

A, B, C, D = (f"20010101T00000{n}Z-{letter * 6}" for n, letter in enumerate("abcd"))


@pytest.fixture
def to(box):
    (box.root / "audit trail").mkdir()
    return box.root / "audit trail"


def export(box, to, *runs, **options):
    return box.cli("runs", "export", *runs, "--to", to, **options)


def outcomes(done):
    return {line.split()[0]: line.split(None, 2)[1:] for line in done.out.splitlines()}


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def first_moment(sample, scratch):
    """The files of a run that has only just started."""
    first = (sample / "events.jsonl").read_bytes().splitlines(keepends=True)[0]
    write(scratch, {"events.jsonl": first})
    return {"events.jsonl": first, "record.json": record_json(LogReader(scratch).record())}


def test_runs_are_copied_byte_for_byte_and_an_identical_copy_is_kept(box, sample, to):
    files = tree(copy_run(box, sample, A))
    cut_short(lost := copy_run(box, sample, B))
    write(lost, {"record.json": first_moment(sample, box.notes)["record.json"]})
    copy_run(box, sample, C)
    store = tree(box.home)
    done = export(box, to, A, "bbb", "aaa")
    size = sum(map(len, files.values()))
    assert done.out.splitlines()[0] == f"{A}  copied  {len(files)} files, {size:,} bytes"
    assert names(to) == [*outcomes(done)] == [A, B]
    assert tree(to / A) == files
    assert tree(to / B) == tree(box.home / "runs" / B)  # abandoned, and as it was left
    assert (to / A).stat().st_mode & 0o777 == 0o700

    inode = (to / A / "record.json").stat().st_ino
    assert outcomes(export(box, to, A))[A][0] == "kept"
    assert (to / A / "record.json").stat().st_ino == inode
    assert tree(box.home) == store


def test_a_bad_destination_or_run_refuses_before_anything_is_written(box, sample, to):
    folder = copy_run(box, sample, A)
    (box.root / "link").symlink_to(folder / "artifacts")
    store = tree(box.home)
    for args, said in (
        ([], "--to"),
        (["--to", to / "absent"], "does not exist"),
        (["--to", "README.md"], "is not a directory"),
        (["--to", folder.parent], "is in the run store"),
        (["--to", box.root / "link"], "is in the run store"),
        ([B, "--to", to], f"no run '{B}'"),
    ):
        assert said in box.cli("runs", "export", A, *args, code=3).err
    assert (names(to), tree(box.home)) == ([], store)


def test_a_run_that_is_running_or_being_recovered_refuses_them_all(box, sample, to):
    folder = copy_run(box, sample, A)
    started, run_id = live_run(box)
    assert f"{run_id} is still running" in export(box, to, A, run_id, code=3).err
    release(box)
    started.finish(0)
    with (folder / "events.jsonl").open() as events:
        fcntl.flock(events, fcntl.LOCK_EX)
        assert "being recovered" in export(box, to, run_id, A, code=3).err
    assert names(to) == []


def test_a_copy_that_differs_is_never_overwritten_and_the_others_go_on(box, sample, to):
    linked = "20010101T000009Z-eeeeee"
    for run_id in (A, B, C, D, linked):
        copy_run(box, sample, run_id)
    export(box, to, A, B)
    patch = to / A / "artifacts/changes.patch"
    patch.write_bytes(patch.read_bytes().swapcase())
    write(to, {f"{B}/extra": "", C: ""})
    (to / linked).symlink_to(box.home / "runs" / linked)
    before = tree(to)
    found = outcomes(export(box, to, A, B, C, linked, D, code=3))
    for run_id, path in {A: patch, B: to / B / "extra", C: to / C, linked: to / linked}.items():
        assert found[run_id] == ["REFUSED", f"{path} differs, and a copy is never overwritten"]
    assert found[D][0] == "copied"
    assert before.items() < tree(to).items()


def test_any_changed_or_missing_file_fails_its_run_and_leaves_no_copy(box, sample, to):
    kept = sorted(tree(sample).keys() - {"record.json", "events.jsonl"})
    assert {name.split("/")[0] for name in kept} >= {"artifacts", "definitions", "patches"}
    spoilt = {}
    for number, name in enumerate(kept):
        for kind, content in enumerate((b"changed", None)):
            run_id = f"20020101T00000{kind}Z-{number:06}"
            write(copy_run(box, sample, run_id), {name: content})
            spoilt[run_id] = name
    copy_run(box, sample, A)
    os.mkfifo(copy_run(box, sample, B) / "pipe")
    write(copy_run(box, sample, C), {"record.json": None, "events.jsonl": "{\n"})
    spoilt |= {B: "pipe", C: "events.jsonl:1"}
    found = outcomes(export(box, to, *spoilt, A, code=1))
    for run_id, name in spoilt.items():
        assert found[run_id][0] == "FAILED", name
        assert name in found[run_id][1]
    assert names(to) == [A]


def test_a_bad_record_or_a_broken_chain_of_events_fails_its_run(box, sample, to):
    lines = (sample / "events.jsonl").read_bytes().splitlines(keepends=True)

    def log(*kept):
        return {"events.jsonl": b"".join(kept)}

    def edited(line):
        return json.dumps(json.loads(line) | {"time": "2001-01-01T00:00:00Z"}).encode() + b"\n"

    cases = {
        "record.json is missing": {"record.json": None},
        "record.json is not a run's record (JSON": {"record.json": "junk"},
        "record.json is not a run's record (Object": {"record.json": "{}"},
        "events.jsonl:2 does not follow": log(lines[0], *lines[2:]),
        "events.jsonl:3 does not follow": log(lines[0], edited(lines[1]), *lines[2:]),
        "events.jsonl:4 is damaged": log(*lines[:3], b"junk\n", *lines[3:]),
        f"events.jsonl:{len(lines)} does not match": log(*lines[:-1], edited(lines[-1])),
        "events.jsonl ends at event 5": log(*lines[:5]),
        "events.jsonl ends at event 0": log(),
        "events.jsonl has bytes after the end": log(*lines, b'{"seq'),
    }
    runs = {f"20020101T000000Z-{number:06}": said for number, said in enumerate(cases)}
    for run_id, said in runs.items():
        write(copy_run(box, sample, run_id), cases[said])
    copy_run(box, sample, A)
    found = outcomes(export(box, to, *runs, A, code=1))
    for run_id, said in runs.items():
        assert found[run_id][0] == "FAILED", said
        assert said in found[run_id][1]
    assert names(to) == [A]


def small_runs(box, sample, *run_ids):
    files = first_moment(sample, box.notes)
    for run_id in run_ids:
        write(box.home / "runs" / run_id, files)


def test_interrupted_at_any_point_it_has_printed_exactly_the_copies_it_made(box, sample, to):
    small_runs(box, sample, A, B)
    for number in count(1):
        (place := to / str(number)).mkdir()
        done = export(box, place, A, B, env=tripwire(box, place, number, signal.SIGINT), code=2)
        assert names(place) == [*outcomes(done)]
        if names(place):
            break
    assert number > 2
    assert names(place) == [A]


def test_a_killed_export_leaves_only_a_partial_that_is_never_taken_for_a_copy(box, sample, to):
    copy_run(box, sample, A)
    export(box, to, A, env=tripwire(box, to, 8, signal.SIGKILL), code=-signal.SIGKILL)
    (partial,) = names(to)
    assert partial.startswith(f"{A}.partial-")
    assert outcomes(export(box, to, A))[A][0] == "copied"
    assert tree(to / A) == tree(sample)


def test_every_run_is_held_from_the_start_so_recovery_waits_for_the_export(box, sample, to):
    small_runs(box, sample, A)
    box.one_call('test -e "$NOTES/id" || { echo $AGISTER_RUN_ID > "$NOTES/id"; sleep 600; }')
    box.settings({"processes/p.yaml": {"prompt": "p", "workspace": {"access": "read-write"}}})
    doomed = box.start("run", "w")
    run_id = box.note("id")
    os.kill(doomed.process.pid, signal.SIGKILL)
    doomed.finish()
    box.cli("runs", "watch", run_id, code=4)
    left = tree(box.home / "runs" / run_id)

    stopped = box.start(
        "runs", "export", A, run_id, "--to", to, env=tripwire(box, to, 1, signal.SIGSTOP)
    )
    os.waitpid(stopped.process.pid, os.WUNTRACED)
    try:
        assert "it is being read" in box.run(code=3).error["message"]
    finally:
        stopped.process.send_signal(signal.SIGCONT)
    stopped.finish(0)
    assert tree(to / run_id) == left
    assert box.run().events("WORKTREE_RUN_REAPED")


def test_more_runs_than_the_soft_limit_on_open_files(box, sample, to):
    many = [f"20010101T000000Z-{number:06}" for number in range(40)]
    small_runs(box, sample, *many)
    command = shlex.join([*AGISTER, "runs", "export", *many, "--to", str(to)])
    subprocess.run(["sh", "-c", f"ulimit -Sn 32 && {command}"], env=box.env, check=True)
    assert names(to) == many
