"""Change the files of a settings folder: planned first, backed up, and restorable after a kill."""

import fcntl
import glob
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from agister.common.errors import AgisterError, reason
from agister.common.files import write_atomically
from agister.common.size_limits import MAX_DOCUMENT, TooLarge, read_limited
from agister.common.text import listing
from agister.settings import backups
from agister.settings.files import Ref, listed, scan
from agister.settings.problems import Problem, UnreadableSettings
from agister.settings.skills.folder import SkillFile, files_of, read_folder
from agister.settings.what_runs import Runs, what_runs

Files = dict[str, bytes]  # by path within the folder
_MAX_FILES = 100_000
_SCRIPT_SUFFIXES = (".sh", ".bash", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl")


class InstallFailed(AgisterError):
    category = "failed"


class Change(NamedTuple):
    path: str
    old: bytes | None
    new: bytes | None
    is_executable: bool | None = None  # None leaves a file's mode as it is
    is_as_installed: bool = False  # a restore removes it, and no later edit is lost with it


class Installation(NamedTuple):
    home: Path
    seen: Files  # home's settings when this was planned
    changes: list[Change]
    notes: list[tuple[str, str]]  # what becomes of each file that is not changed, and its path
    covers: set[str]  # the paths that are as asked for afterwards, changed or not
    runs: tuple[Runs, ...] = ()  # by what is offered, changed or not

    def result(self) -> Files:
        changed = self.seen | {change.path: change.new for change in self.changes}
        return {path: data for path, data in changed.items() if data is not None}


def _documents(folder: Path) -> dict[str, Ref]:
    scanned = ((ref, Path(str(place))) for ref, place in scan(folder))
    return {
        str(path.relative_to(folder)): ref
        for ref, path in scanned
        if ref and ref.kind not in ("blocks", "layer", "experiment") and path.is_file()
    }


def _skills(folder: Path) -> list[Path]:
    return [Path(str(place)) for place in listed(folder / "skills") if place.is_dir()]


def _is_in_skill(path: str) -> bool:
    return path.startswith("skills/")


def settings_in(folder: Path) -> Files:
    paths = list(_documents(folder))
    for skill in _skills(folder):
        with suppress(UnreadableSettings):  # `check` reports one that is past a limit
            paths += [f"skills/{skill.name}/{path}" for path, _ in files_of(skill, None, [])]
    return {path: (folder / path).read_bytes() for path in paths}


def _runs(path: Path) -> bool:
    return path.is_file() and bool(path.stat().st_mode & 0o100)


def plan_install(home: Path, source: Path) -> Installation:
    if not source.is_dir():
        fix = "name a folder laid out like the settings"
        raise AgisterError(f"{source} is not a directory", fix)
    everything = list(islice(_walk(source), _MAX_FILES + 1))
    other_folder = "name the folder that has workflows/ or agents/"
    if len(everything) > _MAX_FILES:
        raise AgisterError(f"{source} is over the limit of {_MAX_FILES:,} files", other_folder)
    beside = _skill_files(source)
    links = [str(path) for path in everything if path.is_symlink()]
    inner = tuple(f"{skill}/" for skill in _skills(source))
    if links := [link for link in links if not link.startswith(inner)]:
        fix = "copy the file in"
        raise AgisterError(f"{listing(links)}: a symbolic link cannot be installed", fix)
    offered, own, seen = _documents(source), _documents(home), settings_in(home)
    if not offered:
        raise AgisterError(f"{source} holds no settings", other_folder)
    changes, notes = [], []
    for path in offered:
        try:
            data = read_limited(source / path, MAX_DOCUMENT)
        except TooLarge as error:
            raise AgisterError(f"{source / path} {error}") from None
        if seen.get(path) == data:
            notes.append(("unchanged", path))
        else:
            changes.append(Change(path, seen.get(path), data))
    for path, file in beside.items():
        if (seen.get(path), _runs(home / path)) == (file.data, file.is_executable):
            notes.append(("unchanged", path))
        else:
            changes.append(Change(path, seen.get(path), file.data, file.is_executable))
    # A skill is replaced whole, or its new text would sit among an older version's files.
    replaced = tuple(f"skills/{skill.name}/" for skill in _skills(source))
    stale = sorted(seen.keys() - offered.keys() - beside.keys())
    changes += [Change(path, seen[path], None) for path in stale if path.startswith(replaced)]
    refs = set(offered.values())
    for path in sorted(own.keys() - offered.keys()):
        if own[path] in refs:  # the same document under another suffix
            changes.append(Change(path, seen[path], None))
        else:
            notes.append(("keep (only in home)", path))
    others = sorted({str(path.relative_to(source)) for path in everything} - {*offered, *beside})
    notes += [("skip (not settings)", path) for path in others if not (source / path).is_dir()]
    covers = {*offered, *beside, *(change.path for change in changes)}
    scripts = (
        Runs(path, "script", Path(path).name)
        for path, file in beside.items()
        if file.is_executable or path.endswith(_SCRIPT_SUFFIXES)
    )
    return Installation(home, seen, changes, notes, covers, (*what_runs(source), *scripts))


def _walk(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if path.is_symlink() or not path.is_dir():
            yield path
        elif path.name != ".git":
            yield from _walk(path)


def _skill_files(source: Path) -> dict[str, SkillFile]:
    """Read the files beside each SKILL.md. A link is installed as a copy of what it leads to."""
    files: dict[str, SkillFile] = {}
    for skill in _skills(source):
        text = skill / "SKILL.md"
        if text.is_symlink() or not text.is_file():
            message = f"the skill {skill.name} has no SKILL.md that is a regular file"
            raise AgisterError(message, "give it one")
        skipped: list[Problem] = []
        try:
            folder = read_folder(skill, source, skipped)
        except UnreadableSettings as error:
            raise AgisterError(f"{skill} {error.problem.message}", error.problem.fix) from None
        if skipped:
            paths = listing(problem.file for problem in skipped)
            cause = f"{paths}: a skill holds only files, and links that stay within {source}"
            raise AgisterError(cause, "copy the file in")
        beside = {path: file for path, file in folder.files.items() if path != text.name}
        files |= {f"skills/{skill.name}/{path}": file for path, file in beside.items()}
    return files


def plan_init(home: Path, examples: Path, replacements: Mapping[str, bytes]) -> Installation:
    """Plan to install the examples, keeping each document that home already has."""
    present = {ref: path for path, ref in _documents(home).items()}
    files = settings_in(examples) | dict(replacements)
    offered = _documents(examples)
    changes = [
        Change(path, None, files[path]) for path, ref in offered.items() if ref not in present
    ]
    notes = [("keep (exists)", present[ref]) for ref in offered.values() if ref in present]
    seen = settings_in(home)
    covers = {c.path for c in changes} | {path for path in files if seen.get(path) == files[path]}
    return Installation(home, seen, changes, notes, covers)


def plan_restore(home: Path, stamp: str) -> Installation:
    seen = settings_in(home)
    wanted = backups.read(home, stamp)
    modes = backups.executables(home, stamp)
    unedited = backups.as_created(home, stamp, seen)
    changes, notes = [], []
    for path, old in wanted.items():
        runs = modes.get(path)
        if seen.get(path) != old or runs not in (None, _runs(home / path)):
            changes.append(Change(path, seen.get(path), old, runs, path in unedited))
        elif old is not None:
            notes.append(("unchanged", path))
    return Installation(home, seen, changes, notes, set(wanted))


def write_files(folder: Path, files: Files) -> None:
    for path, data in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(data)


def require_room(installation: Installation) -> None:
    """Refuse an install if a directory or a file is in the way of what it would write."""
    for change in installation.changes:
        path = installation.home / change.path
        if path.is_dir():
            raise AgisterError(f"{path} is a directory, where a file must go", "move it away")
        nearest = next(filter(os.path.lexists, path.parents))
        if not nearest.is_dir():
            raise AgisterError(f"{nearest} is not a directory", "move it away, or choose a --home")


def apply_installation(installation: Installation) -> str | None:
    """Apply an installation. Return the stamp of its backup, or None if nothing changes."""
    home = installation.home
    with _locked(home):
        if settings_in(home) != installation.seen:
            fix = "run the command again"
            raise AgisterError("home's settings changed after the plan was shown", fix)
        old = {change.path: change.old for change in installation.changes}
        modes = {p: _runs(home / p) for p in old if _is_in_skill(p) and old[p] is not None}
        created = {c.path: c.new for c in installation.changes if c.old is None and c.new}
        stamp = backups.make(home, old, modes, created) if old else None
        try:
            for change in installation.changes:
                _apply(home / change.path, change.new, change.is_executable)
        except OSError as error:
            fix = f"mend that and install again, or undo it with --restore {stamp}"
            raise InstallFailed(f"the install stopped part way ({reason(error)})", fix) from None
        backups.finish(home, list(_finished(home, installation.covers)))
    return stamp


def _finished(home: Path, covers: set[str]) -> Iterator[str]:
    """Yield each cut-off install whose documents are all in `covers`, and clean up after it."""
    documents = {Path(path).with_suffix("") for path in covers}
    for stamp in backups.cut_off(home):
        try:
            paths = list(backups.read(home, stamp))
        except AgisterError:
            paths = []  # nothing could ever clear its mark
        if all(Path(path).with_suffix("") in documents for path in paths):
            for path in paths:
                _remove_leftovers(home, path)
            yield stamp


def _remove_leftovers(home: Path, name: str) -> None:
    """Remove what a killed write left, and a skill's folder once it is empty."""
    real = (home / name).resolve()
    for partial in real.parent.glob(f".{glob.escape(real.name[:100])}.*.partial"):
        partial.unlink()
    with suppress(OSError):
        for folder in Path(name).parents[:-2] if _is_in_skill(name) else ():
            (home / folder).rmdir()


def _apply(path: Path, data: bytes | None, is_executable: bool | None) -> None:
    if data is None:
        path.unlink(missing_ok=True)
        return
    path = path.resolve()  # a link, such as one into a dotfiles repository, stays a link
    path.parent.mkdir(parents=True, exist_ok=True)
    mode = path.stat().st_mode & 0o777 if path.exists() else 0o666
    if is_executable is not None:
        mode = mode | (mode & 0o444) >> 2 if is_executable else mode & 0o666
    write_atomically(path, data, mode=mode, sync=True)


@contextmanager
def _locked(home: Path) -> Iterator[None]:
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    descriptor = os.open(home, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
