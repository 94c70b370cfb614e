"""`experiment verify` finds and names every damage to a bundle, wherever that lies."""

import json
import shutil

import msgspec
import pytest

from agister.experiments.bundle import Bundle
from agister.experiments.comparison.build import compare
from agister.experiments.model import Grade, digest_of, slots_of
from agister.experiments.reading import DamagedBundle
from agister.experiments.receipts.attempt import inspect_attempt
from agister.experiments.receipts.evidence import Evidence
from agister.experiments.receipts.verify import verify_bundle
from agister.experiments.receipts.write import write_receipt
from support.experiments import (
    layer,
    prepared,
    task,
    tiny_experiment,
    tiny_repository,
    write_experiment,
)
from support.grading import GradedTask, enter
from support.sweeps import sampled


def verify_attempt(bundle, folder):
    evidence = Evidence(bundle)
    inspect_attempt(evidence, folder)
    return evidence.problems


@pytest.fixture
def graded(box, monkeypatch):
    """A task whose bundle has a failed attempt and a passed one, in `folders`."""
    enter(box, monkeypatch)
    task = GradedTask(
        box, {}, "sh check.sh", hidden={"check.sh": "grep 42 out"}, outputs=["out"], repeats=2
    )
    task.bundle.add_plan(task.plan)
    task.slots, task.folders = slots_of(task.plan.sealed), []
    for slot, script in zip(task.slots, ["echo 41 > out", "echo 42 > out; : > new"], strict=True):
        grade = task.attempt(script)
        task.folders.append(task.folder.rename(task.bundle.attempt_folder(slot, 1)))
        write_receipt(task.bundle, task.plan, slot, 1, grade, seconds=3)
    return task


def problems(bundle):
    return "\n".join(map(str, verify_bundle(bundle).problems))


@pytest.mark.slow
def test_every_changed_missing_or_replaced_file_is_named(graded):
    bundle = graded.bundle
    report = verify_bundle(bundle)
    assert (report.valid, report.outcomes) == (True, {"passed": 1, "failed": 1, "fault": 0})
    files = [path for path in bundle.folder.rglob("*") if path.is_file()]
    assert len(files) == 18
    for path in sampled(sorted(files)):
        data, name = path.read_bytes(), str(path.relative_to(bundle.folder))
        for damaged in (data + b" ", data[:-1] or b"x", b"\xff", b"[]", b"{}", b"[" * 100_000):
            path.write_bytes(damaged)
            assert name in problems(bundle), damaged[-20:]
        path.unlink()
        assert name in problems(bundle)
        path.mkdir()
        assert name in problems(bundle)
        path.rmdir()
        path.write_bytes(data)
    assert verify_bundle(bundle).valid


def test_added_files_and_moved_or_deleted_attempts_are_named(graded, box):
    bundle, (failed, passed) = graded.bundle, graded.folders
    (bundle.folder / "notes.txt").write_text("mine")
    (bundle.folder / "attempts/running-1").mkdir()
    for folder in (failed, bundle.folder / "blobs", bundle.folder / "issued"):
        (folder / ".DS_Store").touch()
    report = verify_bundle(bundle)
    assert (report.valid, report.unbound, report.unfinished) == (
        True,
        ["notes.txt"],
        ["attempts/running-1"],
    )
    (failed / "outputs/more").write_text("")
    assert problems(bundle) == f"attempts/{failed.name}/outputs/more was added after the receipt"
    assert [len(verify_attempt(bundle, folder)) for folder in (failed, passed)] == [1, 0]
    shutil.rmtree(failed)
    assert f"attempts/{failed.name}/receipt.json is missing" in problems(bundle)
    shutil.copytree(passed, failed)
    assert f"{failed.name}/receipt.json belongs in attempts/{passed.name}" in problems(bundle)
    assert verify_bundle(bundle).outcomes == {"passed": 1, "failed": 0, "fault": 0}


def test_an_attempt_that_was_deleted_and_made_anew_is_shown(graded):
    def warnings():
        return {each.kind: each.details for each in compare(graded.bundle, graded.plan).warnings}

    assert not warnings().keys() & {"withdrawn", "unsolved"}
    shutil.rmtree(graded.folders[1])
    assert verify_bundle(graded.bundle).ungraded == 1
    write_receipt(graded.bundle, graded.plan, graded.slots[1], 1, Grade(outcome="failed"))
    assert (warnings()["withdrawn"], warnings()["unsolved"]) == (["t, v, repeat 2"], ["t"])


def test_a_receipt_with_a_new_digest_must_still_fit_its_plan(graded):
    bundle, slot, path = graded.bundle, graded.slots[0], graded.folders[0] / "receipt.json"
    stored = json.loads(path.read_bytes())
    for change, words in [
        ({"grade": stored["grade"] | {"outcome": "passed"}}, "says passed, though not every check"),
        ({"repeat": 2}, "are not its slot's"),
        ({"runs": ["lost"]}, "runs/lost is missing"),
        ({"plan": "sha256:" + "0" * 64}, f"plans/{'0' * 64}.json is missing"),
    ]:
        forged = stored | change | {"digest": ""}
        path.write_bytes(
            msgspec.json.format(msgspec.json.encode(forged | {"digest": digest_of(forged)}))
        )
        assert words in problems(bundle)
        assert "is not among those issued" in problems(bundle)
    path.write_text(json.dumps(stored | {"schema": "agister.experiment_receipt.v2"}))
    assert verify_bundle(bundle).integrity == "unverifiable"
    with pytest.raises(DamagedBundle, match=r"newer format agister.experiment_receipt.v2; upgrade"):
        bundle.receipts(slot)
    path.write_text("{")
    with pytest.raises(DamagedBundle, match=r"receipt.json is not a receipt .*; put it back"):
        bundle.receipts(slot)


def test_a_kill_around_the_receipt_leaves_a_valid_bundle(graded):
    bundle = graded.bundle
    receipt = write_receipt(bundle, graded.plan, graded.slots[0], 2, Grade(outcome="fault"))
    entry = bundle.issued(receipt.digest)
    entry.rename(entry.with_suffix(".pending"))
    assert (problems(bundle), verify_bundle(bundle).outcomes["fault"]) == ("", 1)
    (bundle.attempt_folder(graded.slots[0], 2) / "receipt.json").unlink()
    assert (problems(bundle), verify_bundle(bundle).outcomes["fault"]) == ("", 0)


def test_a_plan_with_unknown_fields_or_a_path_that_climbs_is_not_used(graded):
    path = graded.bundle.folder / "plan.json"
    for key, value, words in [
        ("later", 1, "fields that this release does not know; upgrade"),
        ("files", {"../x": {"digest": graded.task.tree}}, "no file of a checkout"),
    ]:
        stored = msgspec.to_builtins(graded.plan)
        stored["sealed"]["tasks"][0]["grader"][key] = value
        path.write_text(json.dumps(stored | {"digest": digest_of(stored["sealed"])}))
        with pytest.raises(DamagedBundle, match=words):
            graded.bundle.plan()


@pytest.mark.slow
def test_a_moved_bundle_is_verified_with_no_home_and_no_repository(box):
    tiny_repository(box)
    (box.repo / "link").symlink_to("answer.txt")
    write_experiment(box, [task(None, files=["answer.txt", "link"])])
    box.cli("experiment", "run", "trial")
    report = box.cli("experiment", "verify", "trial", "--json").json
    assert (report["outcomes"], report["unbound"]) == ({"passed": 1, "failed": 1, "fault": 0}, [])
    assert report["originals"]["state"] == "unchanged"
    layer(box, {"graders/check.sh": "false\n"})
    out = box.cli("experiment", "verify", "trial").out
    assert out.startswith("trial: valid\n")
    assert "Originals: changed: " in out
    assert "not signatures" in out

    moved = Bundle(box.root / "moved")
    shutil.move(report["bundle"], moved.folder)
    shutil.rmtree(box.home)
    shutil.rmtree(box.repo)
    report = box.cli("experiment", "verify", "moved", "--json", cwd=box.root).json
    assert (report["valid"], report["originals"]["state"]) == (True, "unavailable")
    assert not box.home.exists()
    record = next(moved.folder.glob("attempts/*/runs/*/record.json"))
    prompt = next(moved.folder.glob("settings/**/solve.md"))
    for path in (record, prompt):
        path.write_text("{}")
    out = box.cli("experiment", "verify", ".", cwd=moved.folder, code=1).out
    for path in (record, prompt):
        assert f"{path.relative_to(moved.folder)} does not match its digest" in out


@pytest.mark.slow
def test_preparing_again_mends_a_frozen_file_and_a_plan(box):
    tiny_experiment(box)
    bundle, plan = prepared(box)
    bundle.blob(plan.sealed.tasks[0].grader.files["check.sh"].digest).write_text("true")
    (bundle.folder / "plan.json").write_text("")
    assert "(it stands for check.sh)" in box.cli("experiment", "verify", "trial", code=1).out
    with pytest.raises(DamagedBundle, match="prepare the experiment again"):
        bundle.plan()
    prepared(box)
    box.cli("experiment", "verify", "trial")
