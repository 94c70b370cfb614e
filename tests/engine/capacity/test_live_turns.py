"""`service.capacity` holds all the runs of a home."""

import json
import os
import shlex
import signal

import psutil
import pytest

from support.box import AGISTER, events_in, is_alive, wait_for
from support.capacity import launch, let_go, ps, service, starts, witness
from support.control import ask, command, workflow
from support.waiting_calls import asking, request_id

pytestmark = pytest.mark.slow


def test_ten_runs_never_pass_a_capacity_of_two_also_when_runners_are_killed(box):
    witness(box)
    workflow(box, ask("n"))
    service(box, capacity={"command": 2})
    runs = [box.start("run", "w", "--json") for _ in range(10)]
    wait_for(lambda: sum(bool(events_in(f, "TURN_QUEUED")) for f in box.home.glob("runs/2*")) == 8)
    queue = [wait["run_id"] for wait in ps(box)["waiting"]]
    (_, _, _, first), (_, _, _, second) = starts(box, 2)

    psutil.Process(first).parent().kill()
    starts(box, 3)
    assert not is_alive(first)
    runner = psutil.Process(second).parent()
    for process in (*(child for child in runner.children() if child.pid != second), runner):
        process.kill()  # its guardian too, so that nothing ends the agent but the queue
    starts(box, 4)
    assert not is_alive(second)
    for count in range(4, 10):
        let_go(box, starts(box, count)[count - 2][0])
        starts(box, count + 1)
    let_go(box)

    assert sorted(run.finish().code for run in runs) == [-9, -9, *[0] * 8]
    assert max(alive for _, _, alive, _ in starts(box)) == 2
    assert [run_id for run_id, *_ in starts(box)[2:]] == queue
    assert not list(box.home.glob("queue/*.ticket"))


def test_a_queued_turn_can_be_stopped_paused_or_suspended_and_keeps_its_own_time(box):
    witness(box)
    workflow(box, ask("n"))
    workflow(box, ask("n", timeout="2s"), name="brief")
    service(box, capacity={"a": 1})
    holder = launch(box, until="TURN_STARTED")
    interrupted, cancelled, killed, paused, suspended = (launch(box) for _ in range(5))
    brief = launch(box, workflow="brief")
    timed_out = box.run("--timeout", "3s", code=2)

    interrupted.process.send_signal(signal.SIGINT)
    box.cli("runs", "cancel", cancelled.id)
    killed.process.kill()
    box.cli("runs", "pause", paused.id)
    assert {run.finish(2).error["class"] for run in (interrupted, cancelled)} == {"cancelled"}
    assert timed_out.error["class"] == "timeout"
    assert "while a turn was queued (a is at its capacity of 1" in timed_out.error["message"]
    expected = [
        (suspended.id, "capacity", 1),
        (brief.id, "capacity", 2),
        (paused.id, "paused", None),
    ]
    wait_for(
        lambda: [(w["run_id"], w["kind"], w["position"]) for w in ps(box)["waiting"]] == expected
    )
    suspended.process.send_signal(signal.SIGSTOP)
    try:
        wait_for(lambda: psutil.Process(suspended.process.pid).status() == psutil.STATUS_STOPPED)
        (ticket,) = (t for t in box.home.glob("queue/*.ticket") if suspended.id in t.read_text())
        os.utime(ticket, (0, 0))  # as if that was long ago
        let_go(box)
        done = brief.finish(0)
    finally:
        suspended.process.send_signal(signal.SIGCONT)
    suspended.finish(0)
    box.cli("runs", "resume", paused.id)
    paused.finish(0)

    assert f"queued, number 6: a is at its capacity of 1, held by n of run {holder.id}" in done.err
    assert [run for run, *_ in starts(box)] == [holder.id, brief.id, suspended.id, paused.id]


def test_an_agents_limit_holds_back_no_other_and_a_failed_group_leaves_the_queue(box):
    for name in "ab":
        witness(box, name)
    steps = [ask("a1"), ask("a2"), ask("b1", "b"), ask("b2", "b"), ask("b3", "b")]
    fail = command("bad", 'until [ -e "$NOTES/fail" ]; do sleep 0.02; done; exit 1')
    workflow(box, {"node": "all", "parallel": {"steps": [*steps, fail]}})
    service(box, capacity={"a": 1, "command": 3})
    run = launch(box)
    assert sorted(step[4] for _, step, _, _ in starts(box, 3)) == ["a", "b", "b"]
    wait_for(lambda: len(events_in(run.folder, "TURN_QUEUED")) >= 2)

    (box.notes / "fail").touch()
    wait_for(lambda: len(list(box.home.glob("queue/*.ticket"))) == 3)
    let_go(box)

    assert (run.finish(1).error["class"], len(starts(box))) == ("command", 3)


def test_a_repository_can_only_lower_a_limit_and_an_edit_reaches_the_queue(box):
    witness(box)
    workflow(box, ask("n"))
    let_go(box)
    box.run()
    assert not any((box.home / name).exists() for name in ("queue", "spend"))
    (box.notes / "go").unlink()
    for fields, problem in (
        (
            {"capacity": {"claude_code": 1}},
            "no runtime or agent 'claude_code'; did you mean claude-",
        ),
        ({"capacity": {"a": 0}}, "capacity.a"),
        ({"capacity": 2}, "capacity"),
        ({"max_cost_per_day": 5}, "did you mean max_cost_per_day_usd?"),
    ):
        service(box, **fields)
        assert problem in box.run(code=None).error["message"]
        assert problem in box.cli("ps").out
    service(box, capacity={"a": 1}, max_cost_per_day_usd=5)
    box.commit({".agister/service.yaml": {"capacity": {"a": 2}, "max_cost_per_day_usd": None}})
    checked = box.cli("check")
    assert "cannot raise the limit of 1" in checked.out + checked.err
    runs = [launch(box, until="TURN_STARTED"), launch(box), launch(box)]

    service(box, capacity={"a": 3}, max_cost_per_day_usd=5)

    assert starts(box, 3)[2][0] == runs[1].id
    wait_for(lambda: "capacity of 2" in ps(box)["waiting"][0]["reason"])
    let_go(box)
    for run in runs:
        assert "max_cost_per_day_usd cannot count it" in run.finish(0).err


def test_a_limit_on_an_agent_of_another_repository_stops_no_run(box):
    witness(box)
    workflow(box, ask("n"))
    let_go(box)
    service(box, capacity={"theirs": 1})
    assert "no runtime or agent 'theirs' here" in box.run().err


def test_the_queue_says_when_its_holder_is_suspended(box):
    witness(box)
    workflow(box, ask("n"))
    service(box, capacity={"a": 1})
    holder, queued = launch(box, until="TURN_STARTED"), launch(box)
    words = f"process {holder.process.pid}, is suspended"
    holder.process.send_signal(signal.SIGSTOP)
    try:
        wait_for(lambda: words in events_in(queued.folder, "TURN_QUEUED")[-1]["reason"])
        assert words in ps(box)["waiting"][0]["reason"]
    finally:
        holder.process.send_signal(signal.SIGCONT)
        let_go(box)
    holder.finish(0)
    queued.finish(0)


def test_a_nested_run_goes_first_and_fails_where_it_would_wait_for_ever(box):
    witness(box)
    inner = f'{shlex.join(AGISTER)} run w --json > "$NOTES/inner"; echo ok'
    box.agent("outer", f'until [ -e "$NOTES/nest" ]; do sleep 0.02; done; {inner}')
    workflow(box, ask("n"))
    workflow(box, ask("n", "outer"), name="nesting")
    service(box, capacity={"command": 2})
    holder = launch(box, until="TURN_STARTED")
    outer, earlier = launch(box, workflow="nesting", until="TURN_STARTED"), launch(box)
    (box.notes / "nest").touch()
    wait_for(lambda: len(ps(box)["waiting"]) == 2)
    let_go(box)
    for run in (holder, outer, earlier):
        run.finish(0)
    assert starts(box)[2][0] == earlier.id

    service(box, capacity={"command": 1})
    done = box.run(workflow="nesting")

    assert f"held by n of run {done.id}; this run would wait for ever" in box.note("inner")
    assert "raise capacity.command in the service" in box.note("inner")
    advice = box.cli("runs", "next", json.loads(box.note("inner"))["run_id"]).out
    assert ("Raise the service's `capacity`" in advice, "provider" in advice) == (True, False)


def test_the_queue_says_when_its_holder_waits_for_a_person(box):
    asking(box, {"one": {"command": "ls"}})
    workflow(box, ask("n"), name="other")
    service(box, capacity={"claude-code": 1})
    holder = launch(box, until="TOOL_APPROVAL_REQUESTED")
    request = request_id(box)
    queued = launch(box, workflow="other")

    reason = f"held by fix of run {holder.id} (which waits for an approval)"
    assert reason in events_in(queued.folder, "TURN_QUEUED")[-1]["reason"]
    first, second = ps(box)["waiting"]
    assert (reason in first["reason"], second["kind"], second["step"]) == (True, "approval", "fix")
    box.cli("runs", "approve", holder.id, "--id", request)
    holder.finish(0)
    wait_for(lambda: events_in(queued.folder, "TURN_STARTED"))
