"""Bring one slot to its next receipt, from wherever an earlier runner left it."""

import asyncio
from contextlib import suppress

from msgspec import structs

from agister.common.errors import RunError
from agister.common.threads import in_thread
from agister.engine.errors import without_flags
from agister.experiments.checkout.reach import within_reach
from agister.experiments.checkout.repository import make_checkout
from agister.experiments.grading.grade import grade
from agister.experiments.model import Grade, Receipt, Slot
from agister.experiments.receipts.write import write_receipt
from agister.experiments.running.as_if_alone import cost_alone, shared_calls, shared_cost
from agister.experiments.running.budget import OutOfMoney
from agister.experiments.running.endings import (
    fault_in,
    is_disk_full,
    is_for_lack_of_room,
    is_out_of_share,
    outage_to_outlast,
    was_stopped,
)
from agister.experiments.running.folders import end_processes, owner_of, remove_work, work_folder
from agister.experiments.running.receipt_fields import receipt_fields
from agister.experiments.running.setting import Setting
from agister.experiments.running.sharing import Sharing
from agister.experiments.running.stored import StoredAttempt
from agister.record import events
from agister.record.errors import message_of
from agister.record.model import LIVE, Record, calls_in
from agister.record.request import Request
from agister.record.run_folder import RunFolder
from agister.record.store import Store
from agister.worktree.checkout.files import remove_tree

_POLL = 0.2
_SPENDING = (events.RunStarted, events.TurnStarted, events.TurnEnded)


class Postponed(Exception):
    """A fault that has not spoilt what was paid for. The next runner goes on in its checkout."""

    def __init__(self, reason: str, *, stops_all: bool = False) -> None:
        super().__init__(reason)
        self.stops_all = stops_all


class Attempt:
    def __init__(self, setting: Setting, sharing: Sharing, slot: Slot) -> None:
        self._setting, self._sharing, self._slot = setting, sharing, slot
        self._number = len(setting.bundle.receipts(slot)) + 1
        folder = setting.bundle.attempt_folder(slot, self._number)
        self._stored = StoredAttempt(folder, Store(setting.home), slot.series)
        self._stored.intent.is_command = slot.variant.command is not None
        self._work = work_folder(setting.home, setting.bundle, folder.name)
        self._checkout = setting.checkout_in(self._work)
        self.has_run = False  # under this runner

    async def finish(self) -> Receipt | None:
        """Return the receipt, or None if a person cancelled the run.

        Raises OutOfMoney and Postponed.
        """
        try:
            runs = await self._run_to_end()
        except RunError as error:  # of the set-up, or the run could not be recorded
            if error.kind == "storage" and is_disk_full(self._setting.home):
                raise Postponed(without_flags(error), stops_all=True) from None
            fault = Grade(outcome="fault", reason=without_flags(error))
            return await self._conclude(fault, [], error.kind)
        if runs is None:
            return None
        await self._export()
        if cause := await in_thread(lambda: fault_in(runs, self._setting.home)):
            fault = Grade(outcome="fault", reason=message_of(cause, {}))
            return await self._conclude(fault, runs, cause.kind)
        ending = runs[-1].record.result.error
        result = await self._grade()
        if result.outcome == "fault":
            is_full = is_disk_full(self._setting.home)
            if not (ending and is_full):  # or else the disk may be why the run failed
                raise Postponed(f"it could not be graded: {result.reason}", stops_all=is_full)
        return await self._conclude(result, runs, ending.kind if ending else None)

    async def _run_to_end(self) -> list[RunFolder] | None:
        """Return the runs in its checkout, once the last of them has ended for good."""
        own_cap = self._slot.variant.max_cost_usd
        runs = await self._earlier_runs()
        while not (runs and _is_final(runs, own_cap)):
            self._setting.cap.check()
            used = cost_alone(self._stored, runs).known_usd
            if (resumed := _run_to_resume(runs, self._stored.run_ids)) is None:
                # It takes the same calls again, and they are no part of `--max-cost`.
                used = shared_cost(shared_calls(runs, self._stored.run_ids)).known_usd
                await self._start_anew()
            run = await self._run(resumed, used)
            # Not read again from the store, where a person may have deleted it by now.
            runs = [*runs, run] if resumed else [run]
            if was_stopped(run.record):
                self._setting.progress.note(self._slot, "its run was cancelled")
                return None
            if (error := run.record.result.error) and is_for_lack_of_room(error):
                raise Postponed(message_of(error, {}), stops_all=True)
            if outage := outage_to_outlast(runs):
                raise Postponed(message_of(outage, {}))
            is_stuck = cost_alone(self._stored, runs).known_usd <= used
            if is_stuck and is_out_of_share(run.record, own_cap):  # too little is left for a turn
                raise OutOfMoney
        return runs

    async def _earlier_runs(self) -> list[RunFolder]:
        """Return the runs that it can go on from. There are none if the last one is gone."""
        stored = self._stored
        while True:
            await in_thread(stored.catch_up)
            runs = await in_thread(stored.runs)
            if not (runs and runs[-1].record.status in LIVE):  # a person may have resumed it
                break
            await asyncio.sleep(_POLL)
        is_whole = runs and runs[-1].record.run_id == stored.run_ids[-1]
        return runs if is_whole and stored.intent.is_set_up and self._checkout.is_dir() else []

    async def _start_anew(self) -> None:
        setting, stored, task = self._setting, self._stored, self._slot.task
        await in_thread(stored.start_anew)
        await in_thread(lambda: remove_work(setting.home, self._work, stored.intent.runs))
        await in_thread(lambda: make_checkout(setting.bundle, task, self._checkout))
        if task.setup:
            setting.progress.note(self._slot, "setting up")
            await setting.set_up(task, self._work, stored.folder / "setup.log")
        request = await setting.request(self._slot, self._work)
        stored.intent.within_reach = await in_thread(
            lambda: within_reach(setting.confined, request)
        )
        stored.intent.is_set_up = True  # it is saved with the run's id

    async def _run(self, resumed: str | None, used: float) -> RunFolder:
        """Make one run. `used` is what the engine will count against its limit from the start."""
        setting, cap = self._setting, self._setting.cap
        request = structs.replace(
            await setting.request(self._slot, self._work),
            shares=await in_thread(lambda: self._sharing.sources(self._slot)),
            resume=resumed,
            accept_changes=resumed is not None,
        )
        async with cap.share() as share:
            caps = (request.max_cost_usd, share and used + share)
            request.max_cost_usd = min(filter(None, caps), default=None)
            self.has_run = True
            record = await self._follow(request)
            cap.note_attempt(self._stored.spent.known_usd)
        if cap.is_set:  # a CLI that usually reports its cost may not, as for an unpriced model
            ended = (call for call in record.calls if call.status == "completed" and call.turns)
            for agent in {call.agent for call in ended if call.result.cost.usd is None}:
                setting.progress.warn_of_no_cost(self._slot, f"agent {agent}")
        return RunFolder(record, Store(setting.home).folder(record.run_id))

    async def _follow(self, request: Request) -> Record:
        setting, stored, known = self._setting, self._stored, {*self._stored.intent.runs}
        try:
            record = await (await setting.launcher.start(request, self._observe)).wait()
            stored.note(record)
            return record
        finally:
            for run_id in stored.intent.runs.keys() - known:
                cost = stored.intent.runs[run_id]
                setting.cap.charge(cost.known_usd)
                setting.progress.spent(cost)

    def _observe(self, event: events.Event, record: Record) -> None:
        if isinstance(event, _SPENDING):
            with suppress(OSError):  # the run meets that full disk too
                self._stored.note(record)
        self._setting.progress.see(self._slot, event, record)

    async def _export(self) -> None:
        for problem in await in_thread(self._stored.export):
            self._setting.progress.warn(f"the bundle lacks a run's record: {problem}")

    async def _grade(self) -> Grade:
        setting, scratch = self._setting, self._work / "grading"
        await in_thread(lambda: end_processes(setting.home, self._work, self._stored.run_ids))
        await in_thread(lambda: remove_tree(scratch))
        scratch.mkdir()
        return await grade(
            setting.bundle,
            setting.plan,
            self._slot.task,
            self._checkout,
            self._stored.folder,
            setting.home,
            scratch=scratch,
            owner=owner_of(self._work),
            confined=setting.confined,
        )

    async def _conclude(self, result: Grade, runs: list[RunFolder], error: str | None) -> Receipt:
        setting, slot = self._setting, self._slot

        def write() -> Receipt:
            fields = receipt_fields(slot, self._stored, runs) | {"error_class": error}
            receipt = write_receipt(
                setting.bundle, setting.plan, slot, self._number, result, **fields
            )
            remove_work(setting.home, self._work, self._stored.intent.runs)
            return receipt

        receipt = await in_thread(write)
        calls = [c for run in runs[-1:] for c in run.record.calls if c.kind == "call"]
        if 0 < receipt.shared_calls == len(calls) and not self._sharing.has_fewer_calls(
            slot.variant
        ):
            what = f"variant {slot.variant.name} took every call of an attempt from other variants"
            fix = "`reuse: false` on a step keeps them apart"
            setting.progress.warn(f"{what}, so that is no independent try; {fix}")
        return receipt


def _is_final(runs: list[RunFolder], own_cap: float | None) -> bool:
    if outage_to_outlast(runs):
        return False
    record = runs[-1].record
    is_refused_resume = record.request.resume is not None and record.in_place is None
    is_cut_off = was_stopped(record) or is_for_lack_of_room(record.result.error)
    return not (is_refused_resume or is_cut_off or is_out_of_share(record, own_cap))


def _run_to_resume(runs: list[RunFolder], own_runs: list[str]) -> str | None:
    """Return the run to go on from, or None if a new checkout is the better start.

    It is, if nothing has been made here but shared calls, which only a new run can go on taking.
    """
    records = [run.record for run in runs]
    if not records or (records[-1].in_place is None and records[-1].status == "refused"):
        return None
    calls = [call for record in records for call in record.calls]
    has_paid = any(call.turns and not call.reused_from for call in calls)
    has_command = any(call.status == "completed" for call in calls)
    if not has_paid and (shared_calls(runs, own_runs) or not has_command):
        return None
    if _lacks_shared_files(records[0]):
        return None
    return next(record.run_id for record in reversed(records) if record.in_place)


def _lacks_shared_files(record: Record) -> bool:
    """Whether it stopped after it took a call in a fork, and before it wrote that call's files."""
    for fork in (fork for fork in record.forks if fork.result is None):
        last = next(reversed(calls_in(record, fork.name)), None)
        if last and last.reused_from and last.content.after != fork.content.after:
            return record.request.resume is None
    return False
