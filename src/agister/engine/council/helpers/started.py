"""The helpers and sub-councils that one call has started, and the ways to wait for them."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from typing import Any

from agister.common.errors import RunError
from agister.engine.council.tools.tool import Caller
from agister.engine.forks.group import ForkGroup
from agister.engine.steps.host import StepHost
from agister.engine.steps.scope import Outcome, Undecided

# Its output is what the caller is told. It raises what stops the council.
Work = Callable[[StepHost], Awaitable[Outcome]]
_POLL = 0.1
_PATIENCE = 2.0  # seconds with no live turn, after which they are taken to wait for the caller's


def started_by(caller: Caller) -> "Started":
    if __name__ not in caller.state:
        caller.state[__name__] = Started(caller)
    started: Started = caller.state[__name__]
    return started


class Started:
    def __init__(self, caller: Caller) -> None:
        self.tasks: dict[str, asyncio.Task[Outcome]] = {}  # by name
        self.told: set[str] = set()  # those whose result the caller has had
        self.told_at_resume: set[str] = set()  # before its first turn
        self._caller = caller

    def start(self, name: str, work: Work) -> asyncio.Task[Outcome]:
        if nodes := self._caller.run.control.nodes:  # so that a message or a hold may name it
            nodes.add(name)
        self.tasks[name] = asyncio.create_task(self._run(name, work))
        return self.tasks[name]

    async def _run(self, name: str, work: Work) -> Outcome:
        caller = self._caller
        caller.limits.add_branches(1)
        try:
            if caller.job.seat.calls[caller.job.task].writes:
                return await self._in_fork(f"{caller.call}/{name}", work)
            return await work(caller.host)
        except RunError as stop:
            return Outcome(error=stop)
        except Undecided as undecided:
            return Outcome(unknown=undecided.step)
        finally:
            caller.limits.add_branches(-1)

    async def _in_fork(self, step: str, work: Work) -> Outcome:
        """Read the files that a writer began with, as its own are changing."""
        caller, history = self._caller, self._caller.run.history
        tried = history.last_try(caller.call, "call")
        began_with = tried.call.content.before if tried else None
        if not await caller.run.workspace.in_thread(lambda: history.rebuild(began_with)):
            began_with = caller.content
        forks = ForkGroup(caller.host, caller.call, caller.limits, goes_on=False, base=began_with)
        return await forks.run(step, lambda forked, _: work(forked), prepare=False)

    def ask_again(self, names: Iterable[str]) -> None:
        """A resumed caller that starts these again waits for them, so it is told once more."""
        again = self.told_at_resume.intersection(names)
        self.told -= again
        self.told_at_resume -= again

    def result(self, name: str) -> Any:
        """Return what the caller is told of one, or None unless that has ended by itself."""
        task = self.tasks[name]
        return task.result().output if task.done() and not task.result().error else None

    async def wait(self, names: Iterable[str], seconds: float) -> None:
        """Wait for these. Within a turn, for so long at most, and only while any makes progress."""
        caller, tasks = self._caller, {name: self.tasks[name] for name in names}
        if all(task.done() for task in tasks.values()):
            return
        if not self._has_live_turn(lambda step: step == caller.call):
            async with caller.members.family.slot_lent():
                await asyncio.wait(tasks.values())
            return
        inside = tuple(f"{caller.call}/{name}/" for name in tasks)
        now = caller.limits.clock.now
        began = seen = now()
        while now() - began < seconds and now() - seen < _PATIENCE:
            _, left = await asyncio.wait(tasks.values(), timeout=_POLL)
            if not left:
                return
            if self._has_live_turn(lambda step: f"{step}/".startswith(inside)):
                seen = now()

    def _has_live_turn(self, is_meant: Callable[[str], bool]) -> bool:
        calls = (call for call in self._caller.run.recorder.record.running if is_meant(call.step))
        return any(call.turns and call.turns[-1].status == "running" for call in calls)

    def raise_stop(self) -> None:
        """Raise what stopped any of them, as it stops the council, unless nobody waits for it."""
        for name, task in self.tasks.items():
            stop = task.result().error if task.done() else None
            if stop and self._caller.members.family.is_wanted(f"{self._caller.call}/{name}"):
                raise stop

    async def join(self) -> None:
        await asyncio.gather(*self.tasks.values())
        self.raise_stop()
