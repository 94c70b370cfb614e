"""Where a worktree's import graph and test times are kept. Deleting it loses only time."""

import os
from contextlib import suppress
from pathlib import Path

from agister.common.files import digest, hex_of
from agister.common.home import state_folder
from agister.worktree.git import Repository


def cache_folder(home: Path, repository: Repository) -> Path:
    """The graph is of one worktree."""
    return _folder(home, repository.root)


def times_file(home: Path, repository: Repository) -> Path:
    """Linked worktrees share the times."""
    return _folder(home, repository.common_dir) / "times.json"


def _folder(home: Path, owner: Path) -> Path:
    folder = home / "cache" / "impact" / hex_of(digest(os.fsencode(owner)))[:16]
    with suppress(OSError):  # a home that cannot be written only makes the next answer slower
        state_folder(home, "cache")
        folder.mkdir(parents=True, exist_ok=True)
    return folder
