"""From registration to a result, and each way in which a task stops."""

import os
import shutil
import signal

import pytest

from agister.common.locks import locked_file
from support.box import is_alive, wait_for
from support.experiments import CHECK, NAME, VARIANTS, layer, prepared, tiny_experiment
from support.fakes.claude_turns import claude, result
from support.tasks import (
    HELD,
    ask,
    ended,
    kill_worker,
    refusal,
    started,
    states,
    submitted,
    tallies,
    tasks,
)

pytestmark = pytest.mark.slow


def events(task):
    return [revision["event"] for revision in task["history"]]


def test_a_task_runs_once_after_approval_and_a_retry_needs_another(box):
    tiny_experiment(box)
    bundle, plan = prepared(box)
    tasks(box, "register", "nightly", NAME, "--max-cost", 5, "--parallel", 2)
    racing = [box.start("tasks", "submit", "nightly", "key", "--json") for _ in range(2)]
    first, same = (each.finish(0).json for each in racing)
    assert first == same
    assert (first["status"], first["attempt"], first["revision"]) == ("awaiting_approval", 1, 1)
    assert (first["plan_sha256"], first["plan"]["runs"], first["results"]) == (plan.digest, 2, None)
    review = box.cli("tasks", "status", first["task_id"][:6]).out
    assert all(words in review for words in (plan.digest, "2 runs to make", "reported cost: $5"))
    assert "awaiting approval" in refusal(box, "start", first)
    assert "awaiting approval" in refusal(box, "resume", first)
    assert "digest" in refusal(box, "approve", first | {"plan_sha256": "0" * 64})
    assert not list(box.home.glob("runs/*/"))

    ask(box, "approve", first | {"plan_sha256": plan.digest.removeprefix("sha256:")})
    early = states(box, first)
    words = "tasks", "start", first["task_id"], "--attempt", 1
    for each in [box.start(*words) for _ in range(2)]:
        each.finish(0)
    done = ended(box, first)
    assert events(done) == ["submit", "approve", "start", "end"]
    assert (done["status"], tallies(done)) == ("completed", {"idle": (0, 1), "good": (1, 1)})
    assert (done["spent"]["usd"], len(done["receipts"])) == (0.35, 2)
    assert early.items() < states(box, first).items()
    assert tasks(box, "submit", "nightly", "key") == ask(box, "cancel", first) == done

    second = ask(box, "retry", first)
    assert (second["attempt"], second["status"]) == (2, "awaiting_approval")
    assert (second["plan"]["runs"], second["receipts"], second["spent"]["usd"]) == (2, {}, 0)
    for verb in ("approve", "deny", "start", "cancel", "resume", "retry"):
        assert "is at attempt 2, not 1" in refusal(box, verb, first)
    assert "awaiting approval" in refusal(box, "start", second)
    assert ask(box, "deny", second)["status"] == "denied"
    assert "denied" in refusal(box, "approve", second)
    assert tasks(box, "status", first["task_id"], "--attempt", 1)["receipts"] == done["receipts"]
    old = tasks(box, "status", first["task_id"], "--attempt", 1, "--compare")
    assert old["tasks"]["answer"]["good"]["repeats"][0]["outcome"] == "passed"
    assert tasks(box, "status", first["task_id"], "--compare")["variants"]["good"]["tried"] == 0

    shutil.rmtree(bundle.folder)
    gone = tasks(box, "status", first["task_id"], "--attempt", 1)
    assert (gone["status"], gone["results"], gone["spent"]["usd"]) == ("completed", None, None)


def test_a_changed_plan_or_another_action_is_refused_before_any_spend(box):
    tiny_experiment(box)
    task = ask(box, "approve", submitted(box))
    assert tasks(box, "register", "nightly", NAME)["registered"] == task["action"]["registered"]
    tasks(box, "register", "weekly", NAME)
    for words, code, message in [
        (("submit", "weekly", "key"), 3, "use a new key"),
        (("submit", "nightl", "new"), 64, "did you mean"),
        (("submit", "nightly", " "), 64, "1 to 255 characters"),
        (("register", "../up", NAME), 64, "cannot be an action's id"),
        (("register", "free", NAME, "--max-cost", "nan"), 64, "above 0"),
        (("register", "nightly", NAME, "--max-cost", 9), 3, "--replace"),
    ]:
        assert message in tasks(box, *words, code=code)["error"]["message"]

    layer(box, {"graders/check.sh": f"{CHECK}# stricter\n"})
    assert "graders/check.sh changed" in refusal(box, "start", task)
    assert "no longer holds" in tasks(box, "submit", "weekly", "new", code=3)["error"]["message"]
    _, plan = prepared(box)
    assert tasks(box, "register", "nightly", NAME, "--replace")["plan_sha256"] == plan.digest
    assert plan.digest in refusal(box, "start", task)
    assert not list(box.home.glob("runs/*/"))
    cancelled = ask(box, "cancel", task)
    assert (cancelled["status"], cancelled["action"]) == ("cancelled", task["action"])

    (box.home / "tasks/actions/weekly.json").unlink()
    (box.home / "tasks/actions/weekly.json").write_text("{")
    listing = tasks(box, "status")
    assert [len(listing[part]) for part in ("actions", "tasks", "unreadable")] == [1, 1, 1]


def test_a_cancel_is_stored_first_and_is_final_only_once_the_end_is_seen(box):
    tiny_experiment(box, {"held": HELD})
    task = started(box)
    program = int(box.note("held"))
    other = ask(box, "approve", tasks(box, "submit", "nightly", "other"))
    assert "being run by another" in refusal(box, "start", other)
    assert "is alive" in tasks(box, "reconcile", task["task_id"], code=3)["error"]["message"]
    assert "running" in refusal(box, "retry", task)

    os.kill(task["worker_pid"], signal.SIGSTOP)
    try:
        cancelling = box.start("tasks", "cancel", task["task_id"], "--attempt", 1, "--json")
        wait_for(lambda: len(states(box, task)) == 4)
        asked = tasks(box, "status", task["task_id"])
        assert (asked["status"], asked["cancel_requested"]) == ("running", True)
        assert is_alive(program)
    finally:
        os.kill(task["worker_pid"], signal.SIGCONT)
    done = cancelling.finish(0).json
    assert (done["status"], done["termination"]) == ("cancelled", "observed")
    assert not is_alive(program)
    assert not list(box.home.glob("attempts/*/*"))
    assert "cancelled" in refusal(box, "resume", task)

    kill_worker(ask(box, "start", other))
    lost = ask(box, "cancel", other)
    assert (lost["status"], lost["termination"]) == ("interrupted", "unverified")
    assert events(lost)[-2:] == ["lose_worker", "cancel"]
    assert "asked to cancel" in refusal(box, "resume", other)


def test_a_resume_after_a_kill_repeats_nothing_and_gets_only_the_money_that_is_left(box):
    tiny_experiment(box, {"good": VARIANTS["good"], "held": HELD}, repeats=3)
    task = started(box, "--max-cost", 0.45)
    box.note("held")
    kill_worker(task)
    lost = ended(box, task, code=2)
    assert (lost["status"], lost["reason"]) == ("interrupted", "worker_lost")
    assert (lost["termination"], len(states(box, task))) == ("unverified", 3)

    checked = tasks(box, "reconcile", task["task_id"])
    assert (checked["status"], checked["evidence"]["ungraded"]) == ("interrupted", 5)
    ((name, digest),) = checked["evidence"]["receipts"].items()
    receipt = box.home / task["action"]["bundle"] / "attempts" / name / "receipt.json"
    receipt.rename(box.notes / "receipt")
    (problem,) = tasks(box, "reconcile", task["task_id"], code=1)["evidence"]["problems"]
    assert "is missing" in problem
    assert "damaged" in refusal(box, "resume", task)
    (box.notes / "receipt").rename(receipt)

    (box.notes / "go").touch()
    ask(box, "resume", task)
    stopped = ended(box, task, code=2)
    assert (stopped["reason"], stopped["termination"]) == ("budget", "observed")
    assert stopped["receipts"][name] == digest
    assert stopped["spent"]["known_usd"] == 0.5  # one turn passed the limit, and no other began
    assert "has spent the $0.45" in refusal(box, "resume", task)

    more = "resume", task["task_id"], "--attempt", 1, "--max-cost"
    tasks(box, *more, "nan", code=64)
    tasks(box, *more, 0.5, code=3)
    moved = box.repo.rename(box.root / "moved")
    assert "put it back" in box.cli("tasks", *more, 1, cwd=moved, code=3).err
    moved.rename(box.repo)
    assert tasks(box, *more, 1)["action"]["max_cost_usd"] == 1
    assert ended(box, task)["spent"]["known_usd"] == 0.75


def test_reconcile_completes_a_task_whose_worker_died_after_the_last_grade(box):
    tiny_experiment(box, {"held": HELD})
    task = started(box)
    box.note("held")
    os.kill(task["worker_pid"], signal.SIGTERM)
    assert ended(box, task, code=2)["reason"] == "signal"
    task = ask(box, "resume", task)
    folder, bundle = box.home / "tasks" / task["task_id"], box.home / task["action"]["bundle"]
    with locked_file(folder / "lock"):  # so that the worker cannot store its end
        (box.notes / "go").touch()
        wait_for(lambda: [p for p in bundle.glob("issued/*") if not p.suffix])
        kill_worker(task)
    starts = box.note("held")

    (log,) = bundle.glob("attempts/*/**/grader.log")
    log.write_bytes((saved := log.read_bytes()) + b"passed")
    assert tasks(box, "reconcile", task["task_id"], code=1)["status"] == "interrupted"
    log.write_bytes(saved)
    done = tasks(box, "reconcile", task["task_id"])
    assert (done["status"], tallies(done)) == ("completed", {"held": (1, 1)})
    assert events(done)[-2:] == ["lose_worker", "reconcile"]
    assert tasks(box, "reconcile", task["task_id"]) == done
    assert box.note("held") == starts


def test_a_refusal_and_an_outage_fail_the_task_and_count_against_no_variant(box):
    tiny_experiment(box, {"good": VARIANTS["good"]})
    layer(box, {"agents/fixer.yaml": {"runtime": "claude-code"}})
    task = started(box)
    refused = ended(box, task, code=1)
    assert (refused["reason"], refused["spent"]["usd"]) == ("refused", 0)
    assert "claude" in refused["problem"]
    claude(box, [result("Invalid API key", 0, is_error=True, api_error_status=401)])
    failed = ended(box, ask(box, "resume", task), code=1)
    assert (failed["reason"], failed["results"]["faults"]) == ("faults", 1)
    assert tallies(failed) == {"good": (0, 0)}
    assert tasks(box, "reconcile", task["task_id"])["status"] == "failed"
