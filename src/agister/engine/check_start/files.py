"""Whether a program, a script or a folder that a command names is there and can be used."""

import os
import shlex
from pathlib import Path

from agister.common.text import one_line
from agister.engine.check_start.model import (
    CommandContext,
    Obstacle,
    exists,
    is_dir,
    is_file,
    is_link,
)

# Installers fill these, so what they lack is no file that an agent is about to write.
_ENVIRONMENTS = frozenset({".venv", "venv", ".tox", ".nox", "node_modules"})


def locate(name: str, place: CommandContext) -> Path | Obstacle:
    """Find the program as a shell would."""
    if os.sep in name:
        path = place.path(name)
        return _trouble_with(path, place) or path
    files = [folder / name for folder in place.search_path() if is_file(folder / name)]
    if not files:
        return not_on_path(name, place)
    path = next((file for file in files if os.access(file, os.X_OK)), files[0])
    return _trouble_with(path, place) or path


def not_on_path(name: str, place: CommandContext) -> Obstacle:
    reason = f"{one_line(name)} is not installed, or not on PATH"
    if place.install:
        fix = f"install the dependencies with `{place.install}`"
        return place.obstacle(reason, fix, in_worktree=True)
    inside = [folder for folder in place.search_path() if place.holds(folder)]
    own = [folder for folder in inside if not _is_installed(folder, place)]
    for folder in own:
        place = place.reading(folder / name)
    return place.obstacle(reason, "install it", in_worktree=bool(inside), certain=not own)


def missing(path: Path, place: CommandContext) -> Obstacle:
    reason = f"{place.shown(path)} does not exist"
    if is_link(path):
        reason = f"{place.shown(path)} is a link to {one_line(str(path.readlink()))}, which is gone"
    if not place.holds(path):
        return place.obstacle(reason, "install it")
    if _is_installed(path, place):
        return place.obstacle(reason, "install the project's dependencies there", in_worktree=True)
    return place.reading(path).obstacle(reason, "add it", certain=False)


def interpreter_of(path: Path) -> list[str]:
    """Return the words of a script's #! line. A carriage return stays, as for the system."""
    try:
        with path.open("rb") as file:
            first = file.readline(512)
    except OSError:
        return []
    if not first.startswith(b"#!"):
        return []
    words = os.fsdecode(first[2:]).removesuffix("\n").replace("\t", " ").split(" ")
    return [word for word in words if word]


def _is_installed(path: Path, place: CommandContext) -> bool:
    if not _ENVIRONMENTS.isdisjoint(path.relative_to(place.root).parts):
        return True
    return any(is_file(folder / "pyvenv.cfg") for folder in path.parents[:2])


def _trouble_with(path: Path, place: CommandContext) -> Obstacle | None:
    if not exists(path):
        return missing(path, place)
    shown, here = place.shown(path), place.reading(path)
    is_own = place.holds(path) and not _is_installed(path, place)
    if is_dir(path):
        return here.obstacle(f"{shown} is a folder", "name a program in it")
    if not os.access(path, os.X_OK):
        fix = f"run `chmod +x {shlex.quote(str(path))}`"
        return here.obstacle(f"{shown} is not executable", f"{fix} and commit" if is_own else fix)
    if (absent := _absent_interpreter(path, place)) is None:
        return None
    if absent.endswith("\r"):
        return here.obstacle(f"{shown} has Windows line endings", "save it with Unix ones")
    reason = f"{shown} is run by {one_line(absent)}, which is not installed"
    fix = "install that, or correct its #! line" if is_own else f"install {path.name} again"
    return here.obstacle(reason, fix)


def _absent_interpreter(path: Path, place: CommandContext) -> str | None:
    match interpreter_of(path):
        case [interpreter, *_] if not exists(place.path(interpreter)):
            return interpreter
        case ["/usr/bin/env", name] if name[0].isalpha() and "=" not in name:
            is_on_path = any(exists(folder / name) for folder in place.search_path())
            return None if is_on_path else name
    return None
