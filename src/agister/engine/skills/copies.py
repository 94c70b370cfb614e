"""Read-only copies of skills in home's cache. A copy's path depends on its content alone."""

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
        except OSError as error:
            cause = f"the skill {folder.name} cannot be copied for the agent ({reason(error)})"
            raise RunError("input", cause, f"remove {place}, or make room for it") from None
    return tuple(places)


def _is_intact(path: Path, file: SkillFile) -> bool:
    with suppress(OSError):
        found = path.lstat()
        is_alike = (found.st_size, bool(found.st_mode & 0o100)) == (
            len(file.data),
            file.is_executable,
        )
        return is_alike and path.is_file() and path.read_bytes() == file.data
    return False
