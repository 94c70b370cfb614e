import json
import os
import shutil
from pathlib import Path

import pytest

from agister.archive.verify import verify_run
from agister.record.journal import record_json
from agister.record.log.codec import line_hash
from agister.record.log.reader import LogReader
from support.box import write
from support.control import kill
from support.runs import finished_run, live_run, release

pytestmark = pytest.mark.slow

SAMPLES = sorted((Path(__file__).parents[1] / "fixtures").glob("r*/2*Z-*"))  # runs, and redacted


@pytest.fixture(scope="module")
def original(tmp_path_factory, tools, template):
    return finished_run(tmp_path_factory.mktemp("original").resolve(), tools, template)


@pytest.fixture
def run(original, tmp_path):
    return shutil.copytree(original, tmp_path / "copy")


def lines_of(run):
    return (run / "events.jsonl").read_bytes().splitlines(keepends=True)


def faults(run):
    return [str(fault) for fault in verify_run(run).faults]


def edit_record(run, change):
    change(record := json.loads((run / "record.json").read_text()))
    write(run, {"record.json": record_json(record)})


def rewrite_start(run, **fields):
    """As another version would have written the run."""
    head, lines = None, []
    for event in map(json.loads, lines_of(run)):
        lines.append(json.dumps(event | {"prev": head} | ({} if lines else fields)).encode())
        head = line_hash(lines[-1])
    write(run, {"events.jsonl": b"\n".join([*lines, b""])})
    edit_record(run, lambda r: (r.update(fields), r["events"].update(head=head)))


def test_every_fault_is_listed_with_its_file_and_the_other_runs_are_still_checked(box, run):
    definition = f"definitions/{next((run / 'definitions').iterdir()).name}"
    write(run, {"patches/n.patch": None, definition: "x", "artifacts/input-brief.txt": "x"})
    out = box.cli("runs", "verify", run, *SAMPLES, code=1).out.splitlines()
    assert "DAMAGED" in out[0]
    assert "outcome: completed" in out[0]
    assert out[1:4] == [
        "  fault: artifacts/input-brief.txt has 1 byte, and was recorded with 5,600",
        f"  fault: {definition} does not match its recorded digest",
        "  fault: patches/n.patch is missing",
    ]
    assert [line.split()[1].rstrip(",") for line in out[4:]] == ["intact"] * len(SAMPLES)


def test_failed_refused_live_and_lost_runs_are_intact_and_say_how_far(box):
    box.one_call("exit 1")
    failed = box.run(code=1).id
    refused = box.run("--goal", "absent", code=3).id
    started, live = live_run(box)
    verdicts = box.cli("runs", "verify", failed, refused, live, "--json").json["runs"]
    release(box)
    started.finish(0)
    found = [(v["integrity"], v["status"], v["complete"]) for v in verdicts]
    assert found == [
        ("intact", "failed", True),
        ("intact", "refused", True),
        ("intact", "running", False),
    ]
    assert "still going" in verdicts[2]["notes"][0]

    box.one_call()
    lost = kill(box, "TURN_STARTED")
    write(lost, {"events.jsonl": b"".join(lines_of(lost)) + b'{"seq'})
    out = box.cli("runs", "verify", "last").out
    for said in ("intact", "outcome: lost", "runner died", "behind the log", "torn line"):
        assert said in out


def test_a_log_that_is_cut_reordered_or_added_to_is_damaged(run):
    lines = lines_of(run)
    last = len(lines)
    extra = json.loads(lines[-1]) | {"seq": last + 1, "prev": line_hash(lines[-1][:-1])}
    cases = [
        (f" ends at event {last - 1},", lines[:-1]),
        (" ends at event 4,", [*lines[:4], lines[4][:20]]),
        (":3 does not follow", [*lines[:2], lines[3], lines[2], *lines[4:]]),
        (f":{last} does not match", [*lines[:-1], lines[-1].replace(b"Done", b"Gone")]),
        (" has bytes after the end", [*lines, b" "]),
        (f":{last + 1} comes after the end", [*lines, json.dumps(extra).encode() + b"\n"]),
    ]
    for said, kept in cases:
        write(run, {"events.jsonl": b"".join(kept)})
        assert faults(run)[0].startswith(f"events.jsonl{said}")


def test_a_finished_run_cannot_pass_for_a_lost_one(run):
    write(run, {"events.jsonl": b"".join(lines_of(run)[:6])})
    assert (verify_run(run).integrity, verify_run(run).status) == ("damaged", "completed")
    head = line_hash(lines_of(run)[-1][:-1])
    edit_record(run, lambda r: r.update(status="running", events={"count": 6, "head": head}))
    assert "record.json is not the fold" in faults(run)[0]
    write(run, {"record.json": None})
    assert faults(run) == ["record.json is missing"]


@pytest.mark.parametrize(
    ("field", "change"),
    [
        ("result.cost.usd", lambda r: r["result"]["cost"].update(usd=0.01)),
        ("calls[0].approved", lambda r: r["calls"][0].update(approved=None)),
        ("calls", lambda r: r.pop("calls")),
        ("label", lambda r: r.update(label="good")),
    ],
)
def test_a_changed_added_or_removed_field_of_the_record_is_named(run, field, change):
    edit_record(run, change)
    assert faults(run) == [f"record.json is not the fold of the events: it differs in {field}"]


def test_a_record_from_before_a_field_was_added_is_intact(run):
    edit_record(run, lambda r: (r.pop("redacted"), r["request"].pop("label")))
    assert verify_run(run).integrity == "intact"


def test_a_link_or_pipe_is_a_fault_and_a_stray_file_is_only_reported(run, tmp_path):
    write(run, {".DS_Store": "x"})
    assert (verify_run(run).integrity, verify_run(run).unnamed) == ("intact", [".DS_Store"])
    for name in ("patches/n.patch", "record.json", "events.jsonl", "definitions"):
        moved = (run / name).rename(tmp_path / "moved")
        (run / name).symlink_to(moved)
        assert f"{name} is not a regular file" in faults(run)
        (run / name).unlink()
        moved.rename(run / name)
    (run / "events.jsonl").unlink()
    os.mkfifo(run / "events.jsonl")
    assert faults(run) == ["events.jsonl is not a regular file"]


def test_a_file_outside_the_folder_does_not_count(run):
    shutil.copytree(run / "patches", run.parent / "patches")
    log = (run / "events.jsonl").read_bytes().replace(b'"patches/', b'"../patches/')
    write(run, {"events.jsonl": log})
    rewrite_start(run)
    write(run, {"record.json": record_json(LogReader(run).record())})
    assert faults(run) == ["../patches/n.patch is missing"]


def test_what_a_later_version_wrote_cannot_be_verified(box, run):
    rewrite_start(run, agister_version="999.0.0")
    assert verify_run(run).integrity == "intact"
    edit_record(run, lambda r: r.update(novelty=1))
    assert verify_run(run).integrity == "unverifiable"
    rewrite_start(run, schema="agister.run/v2")
    out = box.cli("runs", "verify", run, code=1).out
    assert "CANNOT BE VERIFIED" in out
    assert "agister.run/v2; upgrade" in out


def test_a_record_that_outlived_its_log_on_a_full_disk_cannot_be_verified(run):
    write(run, {"events.jsonl": b"".join(lines_of(run)[:6])})
    edit_record(run, lambda r: r["result"].update(error={"class": "storage", "message": "full"}))
    verdict = verify_run(run)
    assert (verdict.integrity, verdict.faults) == ("unverifiable", [])
    assert "could not be written" in verdict.notes[0]
