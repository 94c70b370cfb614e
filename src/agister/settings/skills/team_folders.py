"""The folders in which a team keeps its agent CLIs' own files."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from agister.settings.files import Place, listed
from agister.settings.skills.folder import TEXT


class TeamFolders(NamedTuple):
    """The worktree that settings were read for. `root` is a commit's if they come from one."""

    root: Place | None = None
    below: tuple[str, ...] = ()  # leads from `root` to the launch directory
    main_checkout: Path | None = None  # of a linked worktree, which lacks its untracked files

    @property
    def is_commit(self) -> bool:
        return self.root is not None and not isinstance(self.root, Path)

    def folders(self) -> list[tuple[str, Place]]:
        """List the folders from the root to the launch directory, each after its path's prefix."""
        folders = [("", self.root)] if self.root else []
        for name in self.below if folders else ():
            folders.append((f"{folders[-1][0]}{name}/", folders[-1][1] / name))
        return folders

    def skills(self) -> Iterator[tuple[str, Place]]:
        """Yield the folder of each skill that is kept for the CLIs, nearest first, by level."""
        for _, folder in reversed(self.folders()):
            for name in (".claude", ".agents"):
                yield from (("team", skill) for skill in skills_in(folder / name / "skills"))
        user = Path.home()
        for own in (
            Path(os.environ.get("CLAUDE_CONFIG_DIR") or user / ".claude"),
            user / ".agents",
        ):
            yield from (("user", skill) for skill in skills_in(own / "skills"))


def skills_in(folder: Place) -> Iterator[Place]:
    with suppress(OSError):  # its CLI could not read it either
        for entry in listed(folder):
            with suppress(OSError):
                if (entry / TEXT).is_file():
                    yield entry
