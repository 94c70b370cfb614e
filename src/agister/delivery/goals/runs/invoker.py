"""Finish one invocation: start, resume or wait for its runs, and never repeat a finished one."""

import asyncio
import time
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager, nullcontext, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from msgspec import structs

from agister.common.advice import agister_command
from agister.common.errors import AgisterError, RunError
from agister.common.text import one_line
from agister.common.threads import in_thread
from agister.delivery.git import head_of
from agister.delivery.goals.model import WORKFLOW, Goal, Invocation, total_cost
from agister.delivery.goals.runs import workflow_runs
from agister.delivery.goals.transitions import stamp
from agister.delivery.goals.worker_state import POLL, LockedGoal
from agister.engine.replay.request import resume_request
from agister.record.approvals import approval_of, naming_flag, question_text
from agister.record.errors import is_providers_limit
from agister.record.events import ApprovalRequested, Event, RunStarted, TurnQueued, WarningRaised
from agister.record.index.entries import Filter
from agister.record.index.query import find_runs
from agister.record.mailbox import ControlMessage
from agister.record.model import LIVE, Record
from agister.record.request import Request
from agister.record.run_folder import RunFolder

_CUT_OFF = ("lost", "cancelled", "budget", "capacity")
_WHY_CANCELLED = "its goal was cancelled, or the worker was stopped"
_BACK_OFF = (2, 15, 60, 300, *[900] * 24)  # seconds; about six hours in all


class Job(NamedTuple):
    invocation: Invocation
    request: Request
    around: Callable[[], AbstractContextManager[object]] = nullcontext  # wraps each of its runs
    inspect: Callable[[RunFolder], RunError | None] = lambda _: None  # may find its result a fault
    may_ask: Collection[str] = ()


def invocation_in(goal: Goal, key: str) -> Invocation:
    return next(each for round in goal.rounds for each in round.invocations if each.key == key)


class Invoker:
    def __init__(self, claimed: LockedGoal, job: Job) -> None:
        goal, key = claimed.goal, job.invocation.key
        self._claimed, self._job, self._key, self._store = claimed, job, key, claimed.runs
        self._metadata = {"goal": goal.goal_id, "invocation": key}
        self._waits = iter(_BACK_OFF)
        self._request = structs.replace(
            job.request,
            label=one_line(f"{goal.title} ({key})", 120),
            tags=["goal"],
            metadata=self._metadata,
            sandbox=goal.sandbox,
            images=goal.images if job.invocation.is_work else [],
            wait=True,  # a dead worker's guardian may still hold the worktree
        )

    def run_to_end(self) -> Record:
        """Return its last run, which completed or failed for good. Raises Halt."""
        while True:
            tries = self._runs_so_far()
            if tries and tries[-1].status in LIVE:  # a person resumed it
                self._claimed.halt_if_stopped()
                time.sleep(POLL)
                continue
            if tries and _error_class(tries[-1]) not in _CUT_OFF:
                return tries[-1]
            self._sleep_until_reset()
            budget = self._claimed.worker.budget
            with budget.share(self._claimed.halt_if_stopped) as share, self._job.around():
                record = asyncio.run(self._run(self._next_request(tries, share)))
                budget.charge(record.result.cost.known_usd)
                budget.has_unknown_cost |= record.result.cost.usd is None
            self._runs_so_far()
            if not self._needs_another_run(record, share):
                return record

    def _runs_so_far(self) -> list[Record]:
        """List its runs that still count, oldest first, and store their ids and cost."""
        records = self._all_runs()
        with self._claimed.worker.goals.change(self._claimed.goal.goal_id) as goal:
            invocation = invocation_in(goal, self._key)
            invocation.runs += [r.run_id for r in records if r.run_id not in invocation.runs]
            invocation.cost = total_cost(record.result.cost for record in records)
        given_up = invocation.runs[: invocation.runs_given_up]
        return [record for record in records if record.run_id not in given_up]

    def _all_runs(self) -> list[Record]:
        entries = find_runs(self._store, Filter(metadata=self._metadata)).entries
        return [self._store.read(entry.run_id) for entry in reversed(entries)]

    def _next_request(self, tries: list[Record], share: float | None) -> Request:
        if self._job.invocation.on == WORKFLOW:
            runs = self._all_runs()
            given_up = {run.run_id for run in runs} - {run.run_id for run in tries}
            return workflow_runs.next_request(self._request, runs, given_up, share)
        begun = [record for record in tries if record.in_place and record.status != "refused"]
        if not (begun and self._can_resume(last := begun[-1])):
            # A new run starts from the work of those before it, which its guards must still see.
            heads = (run.in_place.head for run in self._all_runs() if run.in_place)
            return structs.replace(
                self._request, max_cost_usd=share, guards_since=next(heads, None)
            )
        request = resume_request(
            self._store, last.run_id, timeout=None, max_cost_usd=None, allow_dirty=True, wait=True
        )
        carried = sum(each.result.cost.known_usd for each in begun)  # a resume counts this
        return structs.replace(request, max_cost_usd=share and carried + share)

    def _can_resume(self, record: Record) -> bool:
        """Whether to resume the run. A command, or an agent that has committed, starts anew."""
        if self._job.invocation.skill is None or record.in_place is None:
            return False
        return record.in_place.head == head_of(Path(self._request.cwd))

    async def _run(self, request: Request) -> Record:
        run = await self._claimed.launcher.start(request, self._observe)
        await in_thread(lambda: self._store_run_id(run.run_id))
        while (await run.wait(POLL)).status in LIVE:
            if self._claimed.must_end_run():
                run.send(ControlMessage("cancel", text=_WHY_CANCELLED))
        return await run.wait()

    def _store_run_id(self, run_id: str) -> None:
        goals = self._claimed.worker.goals
        with suppress(AgisterError, OSError), goals.change(self._metadata["goal"]) as goal:
            invocation_in(goal, self._key).runs.append(run_id)

    def _observe(self, event: Event, record: Record) -> None:
        if isinstance(event, RunStarted):
            self._claimed.say(f"  {self._key}: run {record.run_id}")
        elif isinstance(event, TurnQueued):
            self._claimed.say(f"  {self._key} is queued: {event.reason}")
        elif isinstance(event, WarningRaised):
            self._claimed.say(f"  {self._key}: {event.message}")
        elif isinstance(event, ApprovalRequested) and not event.answered:
            asked = approval_of(event)
            approve = agister_command("runs", "approve", record.run_id, *naming_flag(asked))
            question, *arguments = question_text(asked).split("\n")
            if not asked.tool:
                question, arguments = one_line(asked.question), []
            self._claimed.say(f"  {self._key} asks: {question} (`{approve}`)")
            for line in arguments:
                self._claimed.say(f"      {line}")

    def _needs_another_run(self, record: Record, share: float | None) -> bool:
        ending = _error_class(record)
        if ending == "cancelled":  # a person's cancel of the run fails the goal
            return self._claimed.must_end_run()
        if ending == "budget":  # go on only if the limit was its share of the worker's cap
            return share is not None and record.result.cost.known_usd >= share - 1e-9
        return is_providers_limit(record.result.error) and self._store_wait(record)

    def _store_wait(self, record: Record) -> bool:
        # Of calls that ran together, the one that met the limit need not have ended last.
        turns = (call.turns[-1] for call in record.calls if call.turns and call.result.error)
        reset = max((turn.resets_at or 0 for turn in turns), default=0)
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
        self._claimed.halt_if_stopped()
        if (until := self._claimed.goal.waits_until) is None:
            return
        self._claimed.say(f"at a usage limit; sleeping until {until[:19]}Z")
        while datetime.now(UTC) < datetime.fromisoformat(until):
            time.sleep(3 * POLL)
            self._claimed.halt_if_stopped()
        with self._claimed.change() as goal:
            goal.waits_until = None


def _error_class(record: Record) -> str | None:
    return record.result.error.kind if record.result.error else None
