"""A run goes by the clock that it is given, and git never holds up its event loop."""

import asyncio
from contextlib import closing

import pytest

from agister.common.errors import Limit
from agister.common.secrets.redactor import Redactor
from agister.common.threads import in_thread, on_loop
from agister.engine import walker
from agister.engine.limits import Limits
from agister.engine.recorder import Recorder
from agister.engine.runner import Runner
from agister.record import events
from agister.record.journal import Journal
from agister.record.request import Request
from agister.record.store import Store
from support.box import write
from support.control import WRITER, command, ran, workflow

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

    def make(reuse=None, **options):
        return Runner(Request(workflow="w", cwd=str(box.repo), reuse=reuse), box.home, **options)

    return make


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


def test_no_branch_starts_after_a_failure_however_slow_the_disk(box, runner, monkeypatch):
    waits = 'until [ -e "$NOTES/failed" ]; do sleep 0.02; done'
    steps = [command("bad", "exit 1"), command("slow", waits), command("costly")]
    workflow(box, {"node": "all", "parallel": {"steps": steps, "max": 2}})
    ended, synced = [], []

    def observe(event, record):
        if isinstance(event, events.StepEnded):
            ended.append(event.step)
            (box.notes / "failed").touch()

    async def sync(journal, real=Journal.sync):
        step = ended[-1]
        if step == "all/bad":
            await until(lambda: "all/slow" in synced)
        await real(journal)
        synced.append(step)

    monkeypatch.setattr(Journal, "sync", sync)
    assert asyncio.run(runner(observer=observe).run()).status == "failed"
    assert sorted(ran(box)) == ["all/bad", "all/slow"]


def test_a_step_is_not_looked_up_while_another_has_the_worktree_set_back(box, runner, monkeypatch):
    """It would take that content for its own, and later ask for a rewind."""
    box.commit({".gitignore": "cache\n"})
    waits = 'touch "$NOTES/set-back"; until [ -e "$NOTES/begun" ]; do sleep 0.02; done'
    both = {"node": "both", "parallel": {"steps": [command("one", waits), command("two")]}}
    workflow(box, both, command("write", "echo made > made", **WRITER))
    (box.notes / "begun").touch()
    first = box.run()
    write(box.notes, {"begun": None, "set-back": None})
    box.files({"cache": "so that the commands run again"})

    async def wait_to_start(run, name, limits):
        if name == "both/two":
            await until((box.notes / "set-back").exists)
            (box.notes / "begun").touch()

    monkeypatch.setattr(walker, "wait_to_start", wait_to_start)
    assert asyncio.run(runner(reuse=first.id).run()).result.error is None
    assert (box.repo / "made").read_text() == "made\n"


def test_two_steps_that_save_one_input_together_get_one_file(box):
    store, paths = Store(box.home), []

    def save(step):
        paths.append(recorder.save_input("input-brief", b"text", step))

    async def run():
        loop, real = asyncio.get_running_loop(), journal.write

        def write_and_let_the_other_in(*arguments):
            journal.write = real
            loop.call_soon_threadsafe(save, "two")
            return on_loop(lambda: real(*arguments))

        journal.write = write_and_let_the_other_in
        await in_thread(lambda: save("one"))
        await until(lambda: len(paths) == 2)

    with closing(store.create(Request(workflow="w", cwd=str(box.repo)), "1", None)) as journal:
        recorder = Recorder(store, journal, Limits(), Redactor({}))
        asyncio.run(run())
    assert paths == ["artifacts/input-brief.txt"] * 2
