"""A run goes by the clock that it is given, and git never holds up its event loop."""

import asyncio

import pytest

from agister.common.errors import Limit
from agister.engine.runner import Runner
from agister.record import events
from agister.record.request import Request

pytestmark = pytest.mark.slow


class FakeClock:
    """Stands still until it is moved."""

    def __init__(self):
        self.time = 0.0
        self.timers = []

    def now(self):
        return self.time

    def call_at(self, when, callback):
        timer = asyncio.get_running_loop().call_later(10**6, callback)
        self.timers.append((when, timer, callback))
        return timer

    def advance(self, seconds):
        self.time += seconds
        for when, timer, callback in list(self.timers):
            if when <= self.time and not timer.cancelled():
                timer.cancel()
                callback()


@pytest.fixture
def runner(box, monkeypatch):
    for name, value in box.env.items():
        monkeypatch.setenv(name, value)
    return lambda **options: Runner(Request(workflow="w", cwd=str(box.repo)), box.home, **options)


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.01)


@pytest.mark.parametrize(
    ("process", "kind", "limit"),
    [
        ({"timeout": "1h", "stale": {"no_event": "2h"}}, "timeout", Limit("step", "timeout", 3600)),
        (
            {"timeout": "2h", "stale": {"no_event": "1h", "recover": {"max_resumes": 0}}},
            "stale",
            None,
        ),
    ],
)
def test_a_fake_clock_ends_an_hours_limit_at_once(box, runner, process, kind, limit):
    box.one_call('touch "$NOTES/started"; sleep 100', **process)
    clock = FakeClock()

    async def run():
        running = asyncio.ensure_future(runner(clock=clock).run())
        await until((box.notes / "started").exists)
        clock.advance(3600)
        return await asyncio.wait_for(running, 30)

    error = asyncio.run(run()).result.error
    assert (error.kind, error.limit or None) == (kind, limit)


def test_a_slow_git_filter_in_one_branch_does_not_stall_the_loop(box, runner):
    """The filter ends only when the loop releases it."""
    box.commit({".gitattributes": "slow.txt filter=slow\n", "slow.txt": "one\n"})
    wait = 'until [ -e "$NOTES/{}" ]; do sleep 0.02; done'.format
    gate = f'if [ -e "$NOTES/armed" ]; then touch "$NOTES/filtering"; {wait("released")}; fi; cat'
    box.git("config", "filter.slow.clean", gate)
    branches = [
        {"node": "edits", "run": f'{wait("waiting")}; touch "$NOTES/armed"; echo two > slow.txt'},
        {"node": "waits", "run": 'touch "$NOTES/waiting"; sleep 100', "timeout": "1h"},
    ]
    box.settings(
        {"workflows/w.yaml": {"steps": [{"node": "both", "parallel": {"steps": branches}}]}}
    )
    clock, seen = FakeClock(), []

    def has(kind, step):
        return any(isinstance(event, kind) and event.step == step for event in seen)

    async def run():
        observed = runner(clock=clock, observer=lambda event, record: seen.append(event))
        running = asyncio.ensure_future(observed.run())
        try:
            await until((box.notes / "filtering").exists)
            clock.advance(3600)
            await until(lambda: has(events.CommandEnded, "both/waits"))
            assert not has(events.StepEnded, "both/edits")
        finally:
            (box.notes / "released").touch()
        return await running

    statuses = {call.step: call.status for call in asyncio.run(run()).calls}
    assert statuses == {"both/edits": "completed", "both/waits": "interrupted"}


def test_the_loop_runs_while_admission_waits_for_a_filter(box, runner):
    box.commit({".gitattributes": "slow.txt filter=slow\n", "slow.txt": "one\n"})
    box.settings({"workflows/w.yaml": {"steps": [{"run": "true"}]}})
    box.files({"slow.txt": "two\n"})
    gate = 'touch "$NOTES/filtering"; until [ -e "$NOTES/released" ]; do sleep 0.02; done; cat'
    box.git("config", "filter.slow.clean", gate)
    seen = []

    async def run():
        running = asyncio.ensure_future(runner(observer=lambda e, _: seen.append(type(e))).run())
        try:
            await until((box.notes / "filtering").exists)
            assert events.RunAdmitted not in seen
        finally:
            (box.notes / "released").touch()
        return await running

    assert asyncio.run(run()).status == "completed"
