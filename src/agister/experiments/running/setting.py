"""What the attempts of one `run_experiment` have in common, and how each gets its checkout."""

import asyncio
from pathlib import Path
from typing import NamedTuple

from msgspec import structs

from agister.common.text import one_line
from agister.common.threads import in_thread
from agister.engine.control import cancelled
from agister.engine.launcher import Launcher
from agister.engine.limits import Limits
from agister.experiments.bundle import Bundle
from agister.experiments.checkout.confinement import Confinement
from agister.experiments.checkout.setup import set_up
from agister.experiments.model import ExperimentPlan, FrozenTask, Slot
from agister.experiments.prepare.request import frozen_request
from agister.experiments.running.budget import SharedCap
from agister.experiments.running.folders import owner_of
from agister.experiments.running.progress import Progress, name_of
from agister.record.request import Request


class Setting(NamedTuple):
    bundle: Bundle
    plan: ExperimentPlan
    launcher: Launcher
    home: Path
    confined: Confinement
    cap: SharedCap
    progress: Progress

    def checkout_in(self, work: Path) -> Path:
        """Name it as the user's worktree is named, since tools take a project's name from that."""
        return work / "checkout" / (Path(self.plan.origin.repository).name or "repository")

    async def request(self, slot: Slot, work: Path) -> Request:
        name = self.plan.sealed.name
        frozen = await in_thread(lambda: frozen_request(self.bundle, slot, self.checkout_in(work)))
        metadata = {
            "experiment": name,
            "plan": self.plan.digest,
            "task": slot.task.name,
            "variant": slot.variant.name,
            "repeat": str(slot.repeat),
        }
        return structs.replace(
            self.confined.applied(frozen, slot.variant),
            label=one_line(f"{name}: {name_of(slot)}", 120),
            tags=["experiment"],
            metadata=metadata | ({"series": slot.series} if slot.series else {}),
            unattended=True,
            wait=True,  # a dead runner's guardian may still hold the checkout
        )

    async def set_up(self, task: FrozenTask, work: Path, log: Path) -> None:
        """Run the task's set-up. Raises RunError. Cancelling this ends its processes first."""
        limits = Limits()
        job = asyncio.ensure_future(
            set_up(self.confined, task, self.checkout_in(work), log, limits, owner_of(work))
        )
        try:
            await asyncio.shield(job)
        except asyncio.CancelledError:
            limits.stop(cancelled("the experiment was stopped"))
            await asyncio.gather(job, return_exceptions=True)
            raise
