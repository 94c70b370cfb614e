"""Read-only copies of skills in home's cache. A copy's path depends on its content alone."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from agister.common.errors import RunError, reason
from agister.common.files import hex_of, write_atomically
from agister.common.home import state_folder
from agister.settings.skills.folder import SkillFile, SkillFolder


def place_of(home: Path, folder: SkillFolder) -> Path:
    return home / "cache" / hex_of(folder.digest)[:16] / "skills" / folder.name


def lay_out(home: Path, folders: Iterable[SkillFolder]) -> tuple[Path, ...]:
    """Make each copy, or mend one that an agent with a shell has changed. Return their paths."""
    places = []
    for folder in folders:
        places.append(place := place_of(home, folder))
        try:
            state_folder(home, "cache")
            for path, file in folder.files.items():
                if not _is_intact(place / path, file):
                    (place / path).parent.mkdir(parents=True, exist_ok=True)
                    mode = 0o500 if file.is_executable else 0o400
                    write_atomically(place / path, file.data, mode=mode)
            _remove_strays(place, folder)
        except OSError as error:
            cause = f"the skill {folder.name} cannot be copied for the agent ({reason(error)})"
            raise RunError("input", cause, f"remove {place}, or make room for it") from None
    return tuple(places)


def _remove_strays(place: Path, folder: SkillFolder) -> None:
    for parent, _, names in os.walk(place):
        for path in (Path(parent, name) for name in names):
            # A partial file is that of another call, which is making the same copy.
            if str(path.relative_to(place)) not in folder.files and path.suffix != ".partial":
                path.unlink(missing_ok=True)


def _is_intact(path: Path, file: SkillFile) -> bool:
    with suppress(OSError):
        found = path.lstat()
        is_alike = (found.st_size, bool(found.st_mode & 0o100)) == (
            len(file.data),
            file.is_executable,
        )
        return is_alike and path.is_file() and path.read_bytes() == file.data
    return False
