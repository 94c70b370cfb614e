"""Make the attempts that a plan still lacks."""

from collections import Counter, deque
from collections.abc import Collection
from pathlib import Path

from agister.common.errors import AgisterError
from agister.common.text import suggest
from agister.common.threads import in_thread
from agister.engine.launcher import Launcher
from agister.experiments.bundle import Bundle
from agister.experiments.checkout.confinement import confinement
from agister.experiments.comparison.reading import read_slot
from agister.experiments.model import ExperimentPlan, Slot, slots_of
from agister.experiments.running.attempt import Attempt, Postponed
from agister.experiments.running.budget import OutOfMoney, SharedCap
from agister.experiments.running.folders import clear_up
from agister.experiments.running.lock import sole_runner
from agister.experiments.running.model import Summary
from agister.experiments.running.preflight import check_before_spending
from agister.experiments.running.progress import Observer, Progress, name_of
from agister.experiments.running.setting import Setting
from agister.experiments.running.sharing import Sharing
from agister.experiments.running.stored import spent_by
from agister.experiments.running.together import together

_MAX_FAULTS_IN_A_ROW = 3  # of one variant


async def run_experiment(
    bundle: Bundle,
    plan: ExperimentPlan,
    launcher: Launcher,
    *,
    home: Path,
    series: str = "",
    parallel: int = 1,
    max_cost_usd: float | None = None,
    variants: Collection[str] = (),
    observer: Observer | None = None,
    summary: Summary | None = None,
) -> Summary:
    """Run until every slot has a receipt, or something stops it. A further call goes on.

    `max_cost_usd` is for this call alone. Cancelling ends the runs first, and a caller that gave a
    `summary` can then read there what was done. Raises AgisterError, before any spend, if refused.
    """
    known = [variant.name for variant in plan.sealed.variants]
    if unknown := next((name for name in variants if name not in known), None):
        cause = f"experiment {plan.sealed.name} has no variant {unknown!r}"
        raise AgisterError(cause, suggest(unknown, known), field="variant")
    every = slots_of(plan.sealed, series)
    slots = [slot for slot in every if slot.variant.name in (variants or known)]
    progress = Progress(observer, summary or Summary())
    async with sole_runner(bundle, plan.sealed.name):
        await in_thread(lambda: clear_up(home, bundle, series, every))
        outcomes = await in_thread(lambda: [_outcome(bundle, slot) for slot in slots])
        by_slot = list(zip(slots, outcomes, strict=True))
        # Earlier faults come last, or a few that never clear would stop it each time.
        pending = [s for kind in ("unfinished", "fault") for s, was in by_slot if was == kind]
        spent = await in_thread(lambda: {slot.key: spent_by(bundle, slot) for slot in slots})
        # What is half paid for comes first, or a cost limit would leave ever more of it.
        pending.sort(key=lambda slot: not spent[slot.key].unfinished)
        progress.begin(len(slots), len(pending))
        try:
            if pending:
                confined, cap = await confinement(bundle, plan, home), SharedCap(max_cost_usd)
                if dearest := max(each.graded for each in spent.values()):
                    cap.note_attempt(dearest)
                setting = Setting(bundle, plan, launcher, home, confined, cap, progress)
                sharing = await check_before_spending(setting, pending, parallel)
                await _Scheduler(setting, sharing, pending).run(parallel)
        finally:
            late = progress.postponed
            ends = Counter("fault" if s.key in late else _outcome(bundle, s) for s in pending)
            progress.summary.faults, progress.summary.unfinished = ends["fault"], ends["unfinished"]
    return progress.summary


def _outcome(bundle: Bundle, slot: Slot) -> str:
    result = read_slot(bundle, slot).result
    if result.outcome == "untrusted":
        cause = f"{name_of(slot)}: {result.reason}"
        fix = f"restore {bundle.folder / (result.folder or '')} from a copy"
        raise AgisterError(cause, fix, "remove it to make that attempt anew", category="conflict")
    return result.outcome


class _Scheduler:
    """Attempts that may share calls form a chain, and one worker makes those one after another."""

    def __init__(self, setting: Setting, sharing: Sharing, slots: list[Slot]) -> None:
        self._setting, self._sharing = setting, sharing
        self._summary = setting.progress.summary
        self._chains = deque(sharing.chains(slots))
        self._faults: Counter[str] = Counter()
        self._workers = 0

    async def run(self, parallel: int) -> None:
        self._workers = min(parallel, len(self._chains))
        self._setting.cap.set_width(self._workers)
        await together(self._work() for _ in range(self._workers))

    async def _work(self) -> None:
        while self._chains:
            for slot in self._chains.popleft():
                if self._summary.stopped == "faults":
                    return
                try:
                    await self._make(slot)
                except OutOfMoney:  # later ones may need only their grade
                    self._summary.stopped = self._summary.stopped or "budget"
        self._workers -= 1
        self._setting.cap.set_width(self._workers)

    async def _make(self, slot: Slot) -> None:
        attempt, name = Attempt(self._setting, self._sharing, slot), slot.variant.name
        try:
            if (receipt := await attempt.finish()) is None:
                return
        except Postponed as fault:
            self._setting.progress.postpone(slot, str(fault))
            if fault.stops_all:
                self._summary.stopped = "faults"
            elif attempt.has_run:  # a grading alone is free, and must not hold up the others
                self._faults[name] += 1
        else:
            self._faults[name] = self._faults[name] + 1 if receipt.grade.outcome == "fault" else 0
            self._setting.progress.ended(slot, receipt)
        if self._faults[name] >= _MAX_FAULTS_IN_A_ROW:
            self._summary.stopped = "faults"
