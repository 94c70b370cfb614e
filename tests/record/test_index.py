"""The index is only a cache: whatever befalls it or the store, a listing is true."""

import json
import os
import shutil
import signal

import pytest

from agister.record.index.update import FEW
from support.box import wait_for
from support.runs import live_run

pytestmark = pytest.mark.slow


def listed(box, *flags):
    return {e["run_id"]: e["status"] for e in box.cli("runs", "list", "--json", *flags).json}


def copy(box, source, run_id):
    return shutil.copytree(box.home / "runs" / source, box.home / "runs" / run_id)


@pytest.fixture
def first(box):
    """One real run, in a store too large for the index to look at each run."""
    box.one_call()
    done = box.run("--tag", "real")
    filler = json.dumps(done.record | {"tags": [], "calls": [], "definitions": []})
    box.settings({f"runs/20010101T000000Z-{n:06x}/record.json": filler for n in range(FEW + 1)})
    assert listed(box, "--tag", "real") == {done.id: "completed"}
    return done.id


def test_runs_that_come_change_and_go_are_noticed(box, first):
    second = box.run("--tag", "real").id
    by_hand = copy(box, first, "20020101T000000Z-aaaaaa")
    third = box.run("--tag", "real").id
    assert list(listed(box, "--tag", "real")) == [third, second, first, by_hand.name]

    shutil.rmtree(box.home / "runs" / second)
    (by_hand / "record.json").write_text("{")
    (by_hand / "events.jsonl").write_text("}\n")
    assert list(listed(box, "--tag", "real")) == [third, first]
    assert listed(box, "--status", "unreadable") == {by_hand.name: "unreadable"}


def test_a_live_run_is_followed_to_its_loss(box, first):
    started, run_id = live_run(box)
    assert listed(box, "--status", "running") == {run_id: "running"}
    os.kill(started.process.pid, signal.SIGKILL)
    started.finish(-signal.SIGKILL)
    assert wait_for(lambda: listed(box, "--status", "lost")) == {run_id: "lost"}


def test_an_index_that_is_stale_corrupt_or_missing_is_mended(box, first):
    (index,) = box.home.glob("index/*.sqlite")
    old, expected = index.read_bytes(), [box.run("--tag", "real").id, first]
    harms = [
        lambda: None,
        lambda: index.write_bytes(old),
        lambda: (index.write_bytes(old), (index.parent / "news").write_bytes(b"\xff 1 2\n" * 99)),
        lambda: index.write_bytes(old[:4096] + b"\xff" * (len(old) - 4096)),
        lambda: index.write_text("not a database"),
        lambda: shutil.rmtree(index.parent),
    ]
    for harm in harms:
        harm()
        assert list(listed(box, "--tag", "real")) == expected
        assert index.read_bytes().startswith(b"SQLite")
    shutil.rmtree(index.parent)
    index.parent.write_text("in the way")
    assert list(listed(box, "--tag", "real")) == expected


def test_listings_that_start_together_agree(box, first):
    shutil.rmtree(box.home / "index")
    started = [box.start("runs", "list", "--json") for _ in range(3)]
    assert [len(each.finish(0).json) for each in started] == [FEW + 2] * 3


def test_a_run_of_a_later_format_is_shown_as_such(box):
    box.one_call()
    done = box.run()
    newer = copy(box, done.id, "20020101T000000Z-aaaaaa")
    for name in ("record.json", "events.jsonl"):
        (newer / name).write_text('{"schema": "agister.run/v2", "request": 7}\n')
    own, other = box.cli("runs", "list", "--json").json
    assert (own["status"], other["status"]) == ("completed", "newer")
    assert "upgrade Agister" in other["problem"]
