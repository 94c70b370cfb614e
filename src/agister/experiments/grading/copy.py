"""The fresh checkout that a grader runs in."""

import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import NamedTuple

from agister.common.threads import in_thread
from agister.engine.programs import Programs
from agister.engine.sandbox.enclosure import Enclosure
from agister.experiments.bundle import Bundle
from agister.experiments.checkout.confinement import Confinement
from agister.experiments.checkout.repository import make_checkout
from agister.experiments.checkout.setup import set_up
from agister.experiments.model import ExperimentPlan, FrozenTask
from agister.settings.formats.sandbox import SandboxSettings
from agister.worktree.checkout.files import remove_tree

SETUP_LOG = "grader-setup.log"  # in an attempt's folder


class Site(NamedTuple):
    """Where and how the tasks of one plan are graded."""

    bundle: Bundle
    plan: ExperimentPlan
    confinement: Confinement
    scratch: Path | None
    owner: str

    @property
    def sandbox(self) -> SandboxSettings | None:
        """One for all variants, or their grades could not be compared."""
        wanted = (variant.sandbox for variant in self.plan.sealed.variants)
        return self.confinement.sandbox(next((each for each in wanted if each), None))


class GradingCopy(NamedTuple):
    root: Path
    scratch: Path  # beside it
    programs: Programs
    sandbox: SandboxSettings | None
    installed: list[str]  # what the set-up made, and the base does not ignore

    def enclosure(self, writable: Path) -> Enclosure | None:
        return Enclosure(self.sandbox, writes=True, scratch=writable) if self.sandbox else None


@asynccontextmanager
async def grading_copy(site: Site, task: FrozenTask, logs: Path) -> AsyncIterator[GradingCopy]:
    """Yield the task's base, set up. Raises RunError if that fails."""
    site.confinement.require(site.plan.sealed.variants)
    folder = Path(tempfile.mkdtemp(prefix="agister-grading-", dir=site.scratch)).resolve()
    try:
        root = folder / "checkout"
        await in_thread(lambda: make_checkout(site.bundle, task, root))
        installed = await set_up(site.confinement, task, root, logs / SETUP_LOG, owner=site.owner)
        programs = await in_thread(lambda: site.confinement.programs(root, site.owner))
        programs.sandboxes.of_probes = site.sandbox  # they may load the attempt's code too
        yield GradingCopy(root, folder, programs, site.sandbox, installed)
    finally:
        await in_thread(lambda: remove_tree(folder))
