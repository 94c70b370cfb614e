"""Bring one invocation to its end, in as many runs as that takes, and never twice."""

import asyncio
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from datetime import UTC, datetime
from pathlib import Path

from msgspec import structs

from agister.common.errors import AgisterError
from agister.common.text import one_line
from agister.delivery.git import head_of
from agister.delivery.goals.model import Goal, Invocation
from agister.delivery.goals.transitions import stamp
from agister.delivery.goals.worker_state import POLL, LockedGoal
from agister.engine.replay.request import resume_request
from agister.engine.runner import Runner
from agister.record.events import Event, RunStarted, WarningRaised
from agister.record.index.entries import Filter
from agister.record.index.query import find_runs
from agister.record.model import LIVE, Cost, Record
from agister.record.request import Request
from agister.record.run_folder import RunFolder
from agister.record.store import Store

Around = Callable[[], AbstractContextManager[object]]

_CUT_OFF = ("lost", "cancelled", "budget", "capacity")
_BACK_OFF = (2, 15, 60, 300, *[900] * 24)  # seconds; about six hours in all


def invocation_in(goal: Goal, key: str) -> Invocation:
    return next(each for round in goal.rounds for each in round.invocations if each.key == key)


class Invoker:
    def __init__(self, claimed: LockedGoal, key: str, request: Request, around: Around) -> None:
        """Each new run is made inside `around()`."""
        goal = claimed.goal
        self._claimed, self._key, self._around = claimed, key, around
        self._store = Store(claimed.shift.goals.home)
        self._marks = {"goal": goal.goal_id, "invocation": key}
        self._waits = iter(_BACK_OFF)
        self._request = structs.replace(
            request,
            label=one_line(f"{goal.title} ({key})", 120),
            tags=[*request.tags, "goal"],
            metadata=request.metadata | self._marks,
            wait=True,  # for a dead worker's guardian
        )

    def settle(self) -> RunFolder:
        """Its last run, which completed or failed for good. Raises Halt."""
        while True:
            tries = self._tries()
            if tries and tries[-1].status in LIVE:  # a person resumed it
                self._claimed.check()
                time.sleep(POLL)
                continue
            if tries and _ending(tries[-1]) not in _CUT_OFF:
                return self._stored(tries[-1])
            self._sleep_until_reset()
            with self._claimed.shift.purse.share(self._claimed.check) as share, self._around():
                record = asyncio.run(self._run(self._next_request(tries, share)))
                self._claimed.shift.purse.charge(record.result.cost.known_usd)
            self._tries()
            if not self._goes_on_after(record, share):
                return self._stored(record)

    def _stored(self, record: Record) -> RunFolder:
        return RunFolder(record, self._store.folder(record.run_id))

    def _tries(self) -> list[Record]:
        """Oldest first. What they cost is noted, even for a cancelled goal."""
        entries = find_runs(self._store, Filter(metadata=self._marks)).entries
        records = [self._store.read(entry.run_id) for entry in reversed(entries)]
        with self._claimed.shift.goals.change(self._claimed.goal.goal_id) as goal:
            invocation = invocation_in(goal, self._key)
            invocation.runs += [r.run_id for r in records if r.run_id not in invocation.runs]
            invocation.cost = _cost_of(records)
        given_up = invocation.runs[: invocation.runs_given_up]
        return [record for record in records if record.run_id not in given_up]

    def _next_request(self, tries: list[Record], share: float | None) -> Request:
        begun = [record for record in tries if record.in_place and record.status != "refused"]
        if not (begun and self._can_resume(last := begun[-1])):
            return structs.replace(self._request, max_cost_usd=share)
        request = resume_request(
            self._store, last.run_id, timeout=None, max_cost_usd=None, allow_dirty=True, wait=True
        )
        carried = _cost_of(begun).known_usd  # a resumed run's limit counts that too
        return structs.replace(request, max_cost_usd=share and carried + share)

    def _can_resume(self, record: Record) -> bool:
        """A command starts again, with today's settings. So does an agent that has committed."""
        if invocation_in(self._claimed.goal, self._key).skill is None or record.in_place is None:
            return False
        return record.in_place.head == head_of(Path(self._request.cwd))

    async def _run(self, request: Request) -> Record:
        runner = Runner(request, self._store.home, self._observe)
        running = asyncio.ensure_future(runner.run())
        while not (await asyncio.wait([running], timeout=POLL))[0]:
            if self._claimed.must_end_run():
                runner.cancel("its goal was cancelled, or the worker was stopped")
        return running.result()

    def _observe(self, event: Event, record: Record) -> None:
        if isinstance(event, RunStarted):
            self._claimed.say(f"  {self._key}: run {record.run_id}")
            goals = self._claimed.shift.goals
            with suppress(AgisterError, OSError), goals.change(self._marks["goal"]) as goal:
                invocation_in(goal, self._key).runs.append(record.run_id)
        elif isinstance(event, WarningRaised):
            self._claimed.say(f"  {self._key}: {event.message}")

    def _goes_on_after(self, record: Record, share: float | None) -> bool:
        ending = _ending(record)
        if ending == "cancelled":  # by the worker; if by a person, the goal fails
            return self._claimed.must_end_run()
        if ending == "budget":  # its share of the cap; if a limit of its own, the goal fails
            return share is not None and record.result.cost.known_usd >= share - 1e-9
        return ending == "capacity" and self._note_reset(record)

    def _note_reset(self, record: Record) -> bool:
        turns = [turn for call in record.calls for turn in call.turns]
        reset = turns[-1].resets_at if turns else None
        if reset and time.time() < reset < time.time() + 32 * 86400:
            until = reset + 1
        elif wait := next(self._waits, None):
            until = time.time() + wait
        else:
            return False
        with self._claimed.change() as goal:
            goal.waits_until = stamp(datetime.fromtimestamp(until, UTC))
        return True

    def _sleep_until_reset(self) -> None:
        self._claimed.check()
        if (until := self._claimed.goal.waits_until) is None:
            return
        self._claimed.say(f"at a usage limit; sleeping until {until[:19]}Z")
        while datetime.now(UTC) < datetime.fromisoformat(until):
            time.sleep(3 * POLL)
            self._claimed.check()
        with self._claimed.change() as goal:
            goal.waits_until = None


def _ending(record: Record) -> str | None:
    return record.result.error.kind if record.result.error else None


def _cost_of(records: list[Record]) -> Cost:
    total = Cost()
    for record in records:
        total = total.plus(record.result.cost)
    return total
