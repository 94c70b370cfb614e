"""The experiments of one home. Each has a bundle in `bundles/<name>-<repository>/`."""

from pathlib import Path

from agister.common.files import digest, hex_of
from agister.experiments.bundle import Bundle


class ExperimentStore:
    def __init__(self, home: Path) -> None:
        self.home = home

    def bundle(self, name: str, root: Path) -> Bundle:
        """Return the bundle of that experiment in that worktree. It may not exist yet."""
        return Bundle(self.home / "bundles" / f"{name}-{hex_of(digest(bytes(root)))[:8]}")

    def bundles(self) -> list[Bundle]:
        plans = sorted((self.home / "bundles").glob("*/plan.json"))
        return [Bundle(path.parent) for path in plans]

    def prepared(self, root: Path) -> list[str]:
        """Name the experiments that have a plan for that worktree."""
        names = {each.folder.name.rpartition("-")[0] for each in self.bundles()}
        return sorted(name for name in names if self.bundle(name, root).has_plan())
