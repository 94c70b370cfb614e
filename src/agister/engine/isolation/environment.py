"""The variables that the programs of a further checkout get on top of the user's own."""

import os
from collections.abc import Mapping
from pathlib import Path

from agister.engine.isolation.other_checkouts import OtherCheckouts

_VIRTUALENVS = (".venv", "venv")
_SEARCH_PATHS = {"PATH", "PYTHONPATH", "NODE_PATH", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH"}


def setup_env(others: OtherCheckouts, global_config: Path) -> dict[str, str]:
    """Redirect every variable that leads into another checkout, and replace ~/.gitconfig."""
    return moved_env(others) | {"GIT_CONFIG_GLOBAL": str(global_config)}


def moved_env(others: OtherCheckouts) -> dict[str, str]:
    moved = others.moved_variables(every=True)
    if "VIRTUAL_ENV" in moved:  # keeps a pip further down PATH from a global install
        moved["PIP_REQUIRE_VIRTUALENV"] = "1"
    return moved


def agent_env(others: OtherCheckouts) -> dict[str, str]:
    """Redirect only the search paths: an agent's program and login may be in the old place."""
    moved = others.moved_variables(every=False)
    if "PATH" in moved:
        moved["PATH"] = _search_path(moved["PATH"], os.environ["PATH"])
    return activated(moved, others.root, others.root)


def agent_overrides(others: OtherCheckouts, env: Mapping[str, str]) -> dict[str, str]:
    """Undo in `env`, a `setup_env`, what would keep an agent from its program and its login."""
    searched = others.moved_variables(every=False)
    moved = others.moved_variables(every=True)
    kept = [name for name in moved if name not in searched and moved[name] != str(others.root)]
    overrides = {name: os.environ[name] for name in kept}
    if "PATH" in searched:
        overrides["PATH"] = _search_path(env["PATH"], os.environ["PATH"])
    return overrides


def activated(env: dict[str, str], root: Path, worktree: Path) -> dict[str, str]:
    """Activate the virtualenv of `root`, which will have one if `worktree` has."""
    name = next((name for name in _VIRTUALENVS if (worktree / name / "pyvenv.cfg").exists()), None)
    if name is None:
        return env
    path = env.get("PATH", os.environ.get("PATH", os.defpath))
    return env | {"VIRTUAL_ENV": str(root / name), "PATH": _search_path(f"{root / name}/bin", path)}


def without_relative_paths(env: Mapping[str, str]) -> dict[str, str]:
    """Drop the entries of search paths that count from the current directory, empty ones too."""
    kept = dict(env)
    for name in kept.keys() & _SEARCH_PATHS:
        if entries := [each for each in kept.pop(name).split(os.pathsep) if each[:1] == os.sep]:
            kept[name] = os.pathsep.join(entries)
    return kept


def _search_path(*paths: str) -> str:
    return os.pathsep.join(dict.fromkeys(os.pathsep.join(paths).split(os.pathsep)))
