"""One folder of a repository, as a new checkout will have it."""

from pathlib import Path
from typing import NamedTuple

from agister.engine.check_start.model import read_small


class ProjectFolder(NamedTuple):
    root: Path
    folder: str  # empty for the root
    files: frozenset[str]  # of the whole repository, without the ignored ones
    recipe: str  # the text that says what the check runs

    def path(self, name: str) -> Path:
        return self.root / self.folder / name

    def has(self, *names: str) -> bool:
        """Whether a new checkout gets any of these. An ignored lock file stays behind."""
        prefix = f"{self.folder}/" if self.folder else ""
        return any(prefix + name in self.files and self.path(name).exists() for name in names)

    def text(self, name: str) -> str:
        return (read_small(self.path(name)) or "") if self.has(name) else ""
