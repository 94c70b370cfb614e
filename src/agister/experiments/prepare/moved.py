"""Keep an experiment's attempts when its repository has been moved or renamed."""

import shutil
from contextlib import suppress
from pathlib import Path

from agister.common.errors import AgisterError
from agister.experiments.bundle import Bundle
from agister.experiments.model import ExperimentPlan, slots_of
from agister.experiments.store import ExperimentStore

_CARRIED = ("blobs", "plans", "attempts", "issued")


def take_over_attempts(bundle: Bundle, plan: ExperimentPlan, home: Path) -> list[str]:
    """Fill a new bundle from the one that this experiment left behind. Return a warning if so.

    The old bundle stays whole, since durable tasks name it.
    """
    keys = {slot.key for slot in slots_of(plan.sealed)}
    candidates = []
    for old in ExperimentStore(home).bundles():
        with suppress(AgisterError):
            if old.folder.name.rpartition("-")[0] == plan.sealed.name and _is_left_behind(old):
                attempts = old.folder.glob("attempts/*/*.json")
                if useful := sum(a.parent.name.partition("-")[0] in keys for a in attempts):
                    candidates.append((useful, old.folder))
    if not candidates:
        return []
    folder = max(candidates)[1]
    for name in _CARRIED:
        if (folder / name).is_dir():
            shutil.copytree(folder / name, bundle.folder / name, dirs_exist_ok=True)
    was = Bundle(folder).plan().origin.repository
    return [f"{was} is gone, so the attempts that were made for it in {folder} count here"]


def _is_left_behind(bundle: Bundle) -> bool:
    return not Path(bundle.plan().origin.repository).exists()
