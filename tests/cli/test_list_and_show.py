import json
import os
import signal
from pathlib import Path

from support.box import wait_for, write
from support.runs import copy_run, cut_short, live_run, release
from support.trees import tree

OLDER, OLD = "20010101T000000Z-aaa111", "20010102T000000Z-bbb111"


def test_list_gives_each_run_newest_first_and_survives_damage(box, sample):
    copy_run(box, sample, sample.name)
    cut_short(copy_run(box, sample, OLD))
    write(box.home / "runs", {f"{OLDER}/events.jsonl": b"\xff\n", "notes/x": "", ".half/x": ""})
    assert [line.split() for line in box.cli("runs", "list").out.splitlines()] == [
        ["ID", "WORKFLOW", "AGENT", "STATUS", "COST"],
        [sample.name, "w", "a", "completed", "$0.25"],
        [OLD, "w", "a", "lost", "cost", "unknown"],
        [OLDER, "-", "-", "unreadable", "-"],
    ]
    first, second = box.cli("runs", "list", "--json", "--limit", 2).json
    assert (first["run_id"], first["agents"], first["cost"]["usd"]) == (sample.name, ["a"], 0.25)
    assert (second["error"]["class"], second["cost"]["usd"]) == ("lost", None)


def test_runs_of_one_second_are_ordered_by_their_start_and_not_their_ids(box, sample):
    first = json.loads((sample / "events.jsonl").read_text().splitlines()[0])
    for tail, fraction in (("ffffff", 1), ("000000", 3), ("888888", 2)):
        line = json.dumps(first | {"time": f"2001-01-01T00:00:00.{fraction}00000Z", "run_id": tail})
        box.settings({f"runs/20010101T000000Z-{tail}/events.jsonl": line + "\n"})
    box.settings({"runs/20010101T000000Z-dddddd/events.jsonl": b'{"type":"\xff"}\n'})
    listed = [entry["run_id"][-6:] for entry in box.cli("runs", "list", "--json").json]
    assert listed == ["000000", "888888", "ffffff", "dddddd"]
    assert box.cli("runs", "show", "last").id == "000000"


def test_a_run_is_named_by_its_id_last_or_a_unique_start_or_end(box, sample):
    assert "no run" in box.cli("runs", "show", "last", code=64).err
    copy_run(box, sample, sample.name)
    for run_id in (OLD, OLDER):
        write(box.home / "runs" / run_id, {"x": ""})
    record = json.loads((sample / "record.json").read_text())
    for name in (sample.name, "last", sample.name[:8], sample.name[-6:]):
        assert box.cli("runs", "show", name).json == record
    assert f"several runs ({OLDER}, {OLD})" in box.cli("runs", "show", "2001", code=64).err
    for name in ("", "T0000"):
        assert "agister runs list" in box.cli("runs", "show", name, code=64).err
    assert box.cli("runs", "show", sample).json == record
    assert "not a run's folder" in box.cli("runs", "show", f"../runs/{sample.name}", code=64).err


def test_one_step_is_shown_with_its_whole_output(box):
    box.one_call("seq 100000")
    done = box.run()
    call = box.cli("runs", "show", "last", "--step", "n").json
    assert (call["step"], call["turns"]) == ("n", done.call["turns"])
    assert call["result"]["output"].split() == [str(n) for n in range(1, 100001)]
    assert "no step 'm'" in box.cli("runs", "show", "last", "--step", "m", code=64).err
    Path(done.json["artifacts"]["output-n.txt"]).write_text("Another answer.")
    altered = box.cli("runs", "show", "last", "--step", "n", code=1)
    assert (altered.out, "not as its run recorded it" in altered.err) == ("", True)


def test_exports_in_an_unknown_users_home_are_no_directory(box):
    assert "is not a directory" in box.cli("runs", "list", "--from", "~no-such-user/x", code=64).err


def test_a_live_run_is_shown_as_it_stands(box):
    started, run_id = live_run(box)
    (entry,) = box.cli("runs", "list", "--json").json
    assert (entry["run_id"], entry["status"], entry["agents"]) == (run_id, "running", ["a"])
    call = box.cli("runs", "show", run_id, "--step", "n").json
    assert call["status"] == call["turns"][0]["status"] == "running"
    release(box)
    assert started.finish(0).output == "released"


def test_a_run_whose_runner_died_reads_as_lost_and_reading_writes_nothing(box):
    started, run_id = live_run(box)
    os.kill(started.process.pid, signal.SIGKILL)
    started.finish(-signal.SIGKILL)
    before = tree(box.home / "runs")
    wait_for(lambda: box.cli("runs", "show", run_id).json["status"] == "lost")
    assert box.cli("runs", "show", run_id, "--step", "n").json["status"] == "lost"
    assert tree(box.home / "runs") == before


def test_a_torn_last_line_is_passed_over(box, sample):
    whole = cut_short(copy_run(box, sample, OLD))
    record = box.cli("runs", "show", OLD).json
    assert (record["status"], record["events"]["count"]) == ("lost", whole)
    assert record["calls"][0]["trail"]["touched"] == [{"path": "new.txt", "tool": "write"}]


def test_a_damaged_record_is_made_again_from_the_events(box, sample):
    write(copy_run(box, sample, OLD), {"record.json": b'{"schema": \xff'})
    assert box.cli("runs", "show", OLD).out == (sample / "record.json").read_text()


def test_damaged_events_are_named_with_their_line(box, sample):
    folder = copy_run(box, sample, OLD)
    (folder / "record.json").unlink()
    first, *rest = (folder / "events.jsonl").read_bytes().splitlines(keepends=True)
    for lines, message in (
        ([first, b"{not json\n", *rest], "events.jsonl:2 is damaged"),
        ([first.replace(b"agister.run/v1", b"agister.run/v9"), *rest], "upgrade Agister"),
        ([], "holds no event"),
    ):
        write(folder, {"events.jsonl": b"".join(lines)})
        done = box.cli("runs", "show", OLD, code=1)
        assert (done.out, done.err.count("\n")) == ("", 1)
        assert message in done.err
