"""Read a skill's folder whole, so that a run uses the files as they were when it was planned."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from agister.common.errors import reason
from agister.common.exact_text import exact_bytes
from agister.common.files import MIB, digest
from agister.settings.files import Place
from agister.settings.problems import Problem, UnreadableSettings

TEXT = "SKILL.md"
# docs/reference/limits.md states these.
MAX_FILES = 5000
MAX_BYTES = 50 * MIB
_MAX_DEPTH = 32
_LITTER = (".git", ".DS_Store", "Thumbs.db", "desktop.ini", "__pycache__")
_LITTER_ENDINGS = ("~", ".swp", ".swo", ".partial")


class SkillFile(NamedTuple):
    data: bytes
    is_executable: bool
    digest: str


class SkillFolder(NamedTuple):
    name: str
    files: dict[str, SkillFile]  # by path within the folder, sorted

    @property
    def is_one_file(self) -> bool:
        return len(self.files) == 1

    @property
    def manifest(self) -> str:
        """List each file with its digest and whether it can be run."""
        return "".join(
            f"{file.digest} {'x' if file.is_executable else '-'} {path}\n"
            for path, file in self.files.items()
        )

    @property
    def digest(self) -> str:
        return digest(exact_bytes(self.manifest))


def is_within(place: Place, *bounds: Place) -> bool:
    """Whether `place` lies in one of `bounds` once links are followed. A commit's all do."""
    if not isinstance(place, Path):
        return True
    real = Path(os.path.realpath(place))
    folders = (os.path.realpath(bound) for bound in bounds if isinstance(bound, Path))
    return any(real.is_relative_to(f) and ".git" not in real.relative_to(f).parts for f in folders)


def _past(folder: Place, limit: str) -> UnreadableSettings:
    message = f"is over the limit of {limit} for a skill"
    return UnreadableSettings(Problem(str(folder), 0, "", message, "move some files out of it"))


def files_of(
    folder: Place, worktree: Place | None, skipped: list[Problem]
) -> Iterator[tuple[str, Place]]:
    """Yield each file by its path in the folder. Raises UnreadableSettings past a limit.

    A skill in a `worktree` is not the user's alone, so its links may not lead elsewhere.
    """
    pending: list[tuple[Place, str, tuple[str, ...]]] = [(folder, "", ())]
    entries = 0
    while pending:
        place, prefix, above = pending.pop()
        real = os.path.realpath(place) if isinstance(place, Path) else str(place)
        if real in above or len(above) > _MAX_DEPTH:
            continue  # a link to a folder that holds it
        for entry in place.iterdir():
            if entry.name in _LITTER or entry.name.endswith(_LITTER_ENDINGS):
                continue
            if (entries := entries + 1) > MAX_FILES:
                raise _past(folder, f"{MAX_FILES:,} files and folders")
            path, why = prefix + entry.name, ""
            is_link = isinstance(entry, Path) and entry.is_symlink()
            if worktree and is_link and path != TEXT and not is_within(entry, folder, worktree):
                why = "it is a link out of the worktree"
            elif entry.is_dir():
                pending.append((entry, f"{path}/", (*above, real)))
            elif entry.is_file():
                yield path, entry
            else:
                why = "it is neither a regular file nor a link to one"
            if why:
                message = f"is left out of its skill: {why}"
                skipped.append(Problem(str(entry), 0, "", message, "copy the file in"))


def read_folder(folder: Place, worktree: Place | None, skipped: list[Problem]) -> SkillFolder:
    """Read a skill, and add each entry that is left out to `skipped`. Raises UnreadableSettings."""
    try:
        places = dict(files_of(folder, worktree, skipped))
        sizes = (p.stat().st_size if isinstance(p, Path) else p.size() for p in places.values())
        if sum(sizes) > MAX_BYTES:
            raise _past(folder, f"{MAX_BYTES // MIB} MiB")
        return SkillFolder(folder.name, {path: _read(places[path]) for path in sorted(places)})
    except OSError as error:
        message = f"cannot be read ({reason(error)})"
        raise UnreadableSettings(Problem(str(folder), 0, "", message, "make it readable")) from None


def _read(place: Place) -> SkillFile:
    data = place.read_bytes()
    runs = bool(place.stat().st_mode & 0o100) if isinstance(place, Path) else place.is_executable()
    return SkillFile(data, runs, digest(data))
