"""The copies of a user's files that `runs apply` keeps, in `replaced/<run>/<time>` of home."""

import shutil
from collections.abc import Collection, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from msgspec import Struct, structs

from agister.archive.kept_forks import size_of
from agister.common.errors import reason
from agister.common.home import state_folder

_FOLDER = "replaced"
_STAMP = "%Y%m%dT%H%M%S%fZ"
_WARNING = "it may hold the only copy of your uncommitted files as they were before an apply"


class CopiesRemoval(Struct, kw_only=True):
    path: str
    bytes: int
    outcome: str = "planned"  # as for a run
    reason: str | None = None
    warnings: list[str] = []


def folder_for_copies(home: Path, run_id: str) -> Path:
    return state_folder(home, _FOLDER) / run_id / datetime.now(UTC).strftime(_STAMP)


def plan_copies(home: Path, before: datetime, only: Collection[str] | None) -> list[CopiesRemoval]:
    """Plan to remove the copies made before that time, or `only` those for some runs."""
    return [
        CopiesRemoval(path=str(folder), bytes=size_of(folder), warnings=[_WARNING])
        for folder, made in _folders(home)
        if made < before and (only is None or folder.parent.name in only)
    ]


def _folders(home: Path) -> Iterator[tuple[Path, datetime]]:
    for folder in sorted(home.glob(f"{_FOLDER}/*/*")):
        if folder.is_dir() and not (folder.is_symlink() or folder.parent.is_symlink()):
            with suppress(ValueError):  # it is not one of ours
                yield folder, datetime.strptime(folder.name, _STAMP).replace(tzinfo=UTC)


def remove_copies(removal: CopiesRemoval) -> CopiesRemoval:
    folder = Path(removal.path)
    try:
        with suppress(FileNotFoundError):  # another caller was quicker
            shutil.rmtree(folder)
    except OSError as error:
        why = f"{folder} could not be removed in full ({reason(error)}); check its permissions"
        return structs.replace(removal, outcome="failed", reason=why)
    with suppress(OSError):  # it has later copies
        folder.parent.rmdir()
    return structs.replace(removal, outcome="deleted")
