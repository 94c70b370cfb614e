"""The transitions and the chain of states, with no experiment behind them."""

import random
from contextlib import suppress

import pytest
from msgspec import structs

from agister.common.errors import AgisterError
from agister.experiments.tasks import transitions as to
from agister.experiments.tasks.model import ACTION_SCHEMA, STATUSES, Action
from agister.experiments.tasks.store import TaskStore, Unreadable

PLAN = "sha256:" + "ab" * 32
ACTION = Action(
    schema=ACTION_SCHEMA,
    action_id="nightly",
    experiment="trial",
    directory="/project",
    bundle="bundles/trial",
    plan_sha256=PLAN,
    registered="2026-01-01T00:00:00Z",
)
FIRST = to.submitted("0123456789ab", "sha256:0", ACTION)
REQUESTS = {
    "approve": lambda task, n: to.decided(task, n, PLAN, approved=True),
    "deny": lambda task, n: to.decided(task, n, PLAN, approved=False),
    "start": lambda task, n: to.started(task, n, 1, resume=False),
    "resume": lambda task, n: to.started(task, n, 1, resume=True),
    "cancel": to.cancel_asked,
    "retry": to.retried,
}


def successors(task):
    """Return every other state that a request, the worker or a reconcile can store next."""
    found = [to.reconciled(task, {})]
    for request in REQUESTS.values():
        with suppress(AgisterError):
            found.append(request(task, task.attempt))
    if task.status == "running":
        ends = [("completed", None), ("failed", "faults"), ("interrupted", "budget")]
        found += [to.worker_lost(task), *(to.ended(task, *end, None, {}) for end in ends)]
    return [structs.replace(each, revision=task.revision + 1) for each in found if each is not task]


def test_every_way_through_the_last_revisions_keeps_the_rules_and_can_end():
    waiting, seen = [structs.replace(FIRST, revision=502, attempt=30)], {}
    while waiting:
        task = waiting.pop()
        for after in successors(task):
            if after.status == "running":
                assert (after.decision.approved, after.decision.attempt) == (True, after.attempt)
                assert task.status == "running" or not task.cancel_requested
            if after.status == "cancelled":
                assert after.termination != "unverified"
                assert task.status != "running" or after.event == "end"
            if after.attempt != task.attempt:
                assert (after.status, after.decision) == ("awaiting_approval", None)
            key = after.revision, after.attempt, after.status, after.cancel_requested
            if (key := (*key, after.termination)) not in seen:
                waiting.append(seen.setdefault(key, after))
    assert {task.status for task in seen.values()} == set(STATUSES)
    assert max(task.revision for task in seen.values()) == 512
    assert max(task.attempt for task in seen.values()) == 32
    for task in seen.values():
        to.cancel_asked(task, task.attempt)  # never refused
        for request in REQUESTS.values():
            with pytest.raises(AgisterError, match=f"is at attempt {task.attempt}, not"):
                request(task, task.attempt - 1)


@pytest.mark.parametrize(
    ("fields", "limit"), [({"attempt": 32}, "32 attempts"), ({"revision": 507}, "512 revisions")]
)
def test_a_limit_is_named_with_a_way_on(fields, limit):
    task = structs.replace(FIRST, status="denied", **fields)
    with pytest.raises(AgisterError, match=f"{limit}; submit nightly with a new key"):
        to.retried(task, task.attempt)


def test_a_request_that_is_sent_twice_acts_once():
    chance, task = random.Random(1), FIRST
    while following := successors(task):
        task = chance.choice(following)
        if task.event in REQUESTS.keys() - {"retry"}:
            assert REQUESTS[task.event](task, task.attempt) is task
    assert task.attempt == 32


@pytest.mark.parametrize(
    ("name", "old", "new", "problem"),
    [
        ("000001.json", "nightly", "weekly", "000001.json is damaged .it was changed"),
        ("000002.json", None, None, "000002.json is damaged .no such file"),
        ("000003.json", '"denied"', '"odd"', "its status is unknown"),
        ("000003.json", "{", "", "000003.json is damaged"),
        ("000003.json", "task_state.v1", "task_state.v2", "upgrade Agister"),
    ],
)
def test_damage_to_the_chain_is_reported(tmp_path, name, old, new, problem):
    store = TaskStore(tmp_path)
    store.create(FIRST)
    for verb in ("approve", "deny"):
        with store.locked(FIRST.task_id) as task:
            store.add(task, REQUESTS[verb](task, 1))
    with pytest.raises(FileExistsError):  # even a writer with a stale state replaces nothing
        store.add(task, to.cancel_asked(task, 1))
    assert store.read(FIRST.task_id).status == "denied"
    text = (path := tmp_path / "tasks" / FIRST.task_id / "states" / name).read_text()
    path.unlink()
    if old:
        path.write_text(text.replace(old, new, 1))
    with pytest.raises(Unreadable, match=problem):
        store.read(FIRST.task_id)
