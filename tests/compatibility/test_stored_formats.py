"""Files as an earlier version wrote them must stay readable. Add samples; never remake these."""

import json
import re
import shutil
from pathlib import Path

import msgspec
import pytest

from agister.record import events, model
from agister.record.log.reader import LogReader
from agister.settings.formats.guards import Guards
from support.box import events_in
from support.control import assert_folds, await_event
from support.stored import within

FIXTURES = Path(__file__).parents[1] / "fixtures"
RUNS = sorted([*FIXTURES.glob("runs/*"), *FIXTURES.glob("interactive-v1/*")])
WRITER, REVIEW, FIX = sorted(FIXTURES.glob("fix-v1/*"))
(PULL_REVIEW,) = FIXTURES.glob("pull-review-v1/*")
(FORESEEN,) = FIXTURES.glob("forecast-v1/*")
(GUARDED,) = FIXTURES.glob("guards-v1/*")
KINDS = {"call", "child", "command", "parallel", "for_each", "branch", "repeat", "approval"}


def files_in(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


@pytest.mark.parametrize(
    "sample", [*RUNS, FIX, PULL_REVIEW, FORESEEN, GUARDED], ids=lambda p: p.name
)
def test_a_stored_run_is_shown_folded_and_exported_whole(box, sample):
    shutil.copytree(sample, box.home / "runs" / sample.name)
    stored = json.loads((sample / "record.json").read_text())
    assert within(stored, box.cli("runs", "show", "last").json) == stored

    replay = LogReader(sample)
    read = [json.loads(msgspec.json.encode(event)) for event in replay.replay()]
    assert within(events_in(sample), read) == events_in(sample)
    assert within(stored, json.loads(msgspec.json.encode(replay.fold.record))) == stored

    box.cli("runs", "export", "last", "--to", box.notes)
    assert files_in(box.notes / sample.name) == files_in(sample)


def test_stored_settings_pass_check_and_their_run_is_the_fold_of_its_events(box):
    shutil.copytree(FIXTURES / "settings", box.repo / ".agister")
    tree = box.cli("check", "--tree").out
    unread = [str(path) for path in files_in(FIXTURES / "settings") if str(path) not in tree]
    assert unread == ["layer.yaml"]  # the options of a layer, which are no document

    started = box.start("run", "sample", "--json")
    await_event(box, "APPROVAL_REQUESTED")
    box.cli("runs", "approve", "last")
    done = started.finish(0)
    assert (done.output, {step["kind"] for step in done.record["steps"]}) == ("approved", KINDS)
    assert_folds(done.folder)


def test_a_stored_run_keeps_its_model_and_its_one_file_still_runs(box):
    shutil.copytree(FIXTURES / "one-file-v1/settings", box.home)
    (sample,) = (FIXTURES / "one-file-v1/runs").iterdir()
    assert box.cli("run", "--reuse", sample, "--json").output == {"on": "large high"}


def test_a_stored_fix_keeps_its_links_and_each_run_how_it_found_the_worktree(box):
    shutil.copytree(FIX.parent, box.home / "runs")
    writer, fix = (box.cli("runs", "show", run.name).json for run in (WRITER, FIX))

    assert (writer["in_place"]["clean"], writer["in_place"]["dirty"]) == (True, [])
    assert (fix["in_place"]["clean"], fix["in_place"]["dirty"]) == (False, ["a.txt"])
    assert fix["links"] == {"judgement": {"run": REVIEW.name}, "implementer": {"run": WRITER.name}}
    asked = fix["request"]["fix"]
    assert (asked["review"], asked["implementer"]) == (REVIEW.name, WRITER.name)
    assert "intact" in box.cli("runs", "verify", FIX.name).out


def test_the_stored_rules_of_a_guarded_run_are_read_whole():
    data = (GUARDED / "artifacts/guard-rules.json").read_bytes()
    read = json.loads(msgspec.json.encode(msgspec.json.decode(data, type=Guards)))
    assert within(json.loads(data), read) == json.loads(data)


def test_the_page_on_the_record_names_every_event_and_field():
    page = (FIXTURES.parents[1] / "docs/reference/run-record.md").read_text()
    named = set(re.findall(r"`([\w.]+)`", page))
    unrecorded = {"STEP_WOULD_RUN", "STEP_UNDECIDED", "REWIND_NEEDED"}
    stored = [kind for name, kind in events.BY_TYPE.items() if name not in unrecorded]
    structs = (*stored, model.Record, model.Request, model.Call, model.Result, model.InPlace)
    fields = {field for struct in structs for field in struct.__struct_encode_fields__}
    assert (fields - {"seq", "time"} | events.BY_TYPE.keys() - unrecorded) - named == set()


def test_a_stored_council_verifies_and_renders_and_its_settings_check(box):
    (run,) = (FIXTURES / "councils-v1").glob("2*")
    stored = json.loads((run / "record.json").read_text())
    assert within(stored, box.cli("runs", "show", run).json) == stored
    assert "intact" in box.cli("runs", "verify", run).out
    assert "3 of 3 signed draft 2" in box.cli("runs", "render", run).out

    box.cli("init", "--yes")
    shutil.copytree(FIXTURES / "councils-v1/settings", box.repo / ".agister")
    assert box.cli("check", "--json").json["problems"] == []
