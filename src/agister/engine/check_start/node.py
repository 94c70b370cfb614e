"""Find the script of package.json that npm, pnpm or yarn would run."""

import shlex
from pathlib import Path
from typing import Any

from agister.common.jsonvalues import parse_json
from agister.common.text import one_line
from agister.engine.check_start.files import missing
from agister.engine.check_start.model import (
    CommandContext,
    Obstacle,
    Script,
    exists,
    is_file,
    read_small,
)
from agister.runtimes.coerce import as_dict, as_str

MANAGERS = ("npm", "pnpm", "yarn")


def read_package(path: Path) -> dict[str, Any] | None:
    try:
        return as_dict(parse_json(read_small(path) or ""))
    except ValueError:
        return None


def nearest_package(place: CommandContext) -> Path | None:
    paths = (folder / "package.json" for folder in (place.cwd, *place.cwd.parents))
    return next(filter(is_file, paths), None)


def install_command(manager: str, folder: Path) -> str:
    """Spell a command that works from any folder, and leaves no new lock file in the worktree."""
    if manager == "npm":
        words = "ci" if is_file(folder / "package-lock.json") else "install --no-package-lock"
    else:
        lock = "yarn.lock" if manager == "yarn" else "pnpm-lock.yaml"
        has_lock = any(is_file(each / lock) for each in (folder, *folder.parents))
        words = "install" if has_lock else "install --no-lockfile"
    return f"cd {shlex.quote(str(folder))} && {manager} {words}"


def package_scripts(
    manager: str, program: Path, arguments: list[str], place: CommandContext
) -> Obstacle | list[Script]:
    """Return the scripts that would run, or nothing if they cannot be known."""
    match arguments[: arguments.index("--")] if "--" in arguments else arguments:
        case ["test" as name] | ["run", name] if not name.startswith(("-", "/")):
            pass
        case _:
            return []
    if (path := nearest_package(place)) is None:
        return missing(place.cwd / "package.json", place)
    if (package := read_package(path)) is None:
        return []
    folders = (path.parent, *path.parent.parents)
    place = place.reading(path)._replace(cwd=path.parent)
    scripts = as_dict(package.get("scripts"))
    if name not in scripts:
        if name != "test" and (manager != "npm" or name in ("start", "restart", "env")):
            return []  # npm has these built in, and the others would run a program of that name
        return place.obstacle(f"{place.shown(path)} has no script {one_line(name)}", "add it")
    if _finds_programs_elsewhere(manager, program, folders, place):
        return []
    place = place.with_first_on_path(*(folder / "node_modules/.bin" for folder in folders))
    place = place._replace(install=install_command(manager, path.parent))
    return [Script(as_str(scripts[key]), place) for key in (f"pre{name}", name) if key in scripts]


def _finds_programs_elsewhere(
    manager: str, program: Path, folders: tuple[Path, ...], place: CommandContext
) -> bool:
    def has(name: str) -> bool:
        return any(exists(folder / name) for folder in folders)

    if manager == "yarn":  # Plug'n'Play has no node_modules
        return has(".pnp.cjs") or has(".pnp.js")
    if manager == "npm" or has("node_modules/.bin"):
        return False
    setting = place.probe(str(program), "config", "get", "verify-deps-before-run")
    version = place.probe(str(program), "--version")
    if setting is None or version is None or setting.stdout.strip() == "install":
        return True
    major = version.stdout.partition(".")[0]
    return not major.isdigit() or int(major) > 10  # from 11 on, pnpm installs before it runs
