"""Find a way by which a check would load code from another checkout, and so test that instead."""

import os
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping
from itertools import filterfalse
from pathlib import Path

from agister.delivery.goals.isolation.other_checkouts import OtherCheckouts
from agister.delivery.goals.isolation.python_paths import import_sources

_HEAD = 256 * 1024  # how much of a file is read
_MOST_SCRIPTS = 100
_WORD = re.compile(r"[\w./+-]+")
_PYTHON = re.compile(r"(?:python|pypy)[\d.]*")
# These choose the Python that runs, whichever is first on PATH.
_CHOOSES_PYTHON = re.compile(
    r"\b(?:uv|poetry|pdm|hatch|pipenv|pixi|rye|conda)\b.* run\b|\b(?:tox|nox)\b|/activate\b"
)
_NO_PROGRAM = re.compile(r"^\s*#.*|\S+ -m venv\b|-m [\w.]+", re.MULTILINE)
_DEPENDENCY = re.compile(r"(?:^|/)(?:node_modules|site-packages|__pycache__|target)/")
_RECIPES = {
    "make": ("GNUmakefile", "makefile", "Makefile"),
    "just": ("justfile", "Justfile"),
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun"), ("package.json",)),
}
_TOOL_SETTINGS = (
    *("pyproject.toml", "pytest.ini", "tox.ini", "setup.cfg", "conftest.py", "package.json"),
    *("go.mod", "go.work", "Cargo.toml", ".cargo/config.toml"),
    "tsconfig.json",
    *(
        f"{tool}.config.{suffix}"
        for tool in ("jest", "vite", "vitest")
        for suffix in ("js", "cjs", "mjs", "ts", "mts", "json")
    ),
)


def ways_out(
    command: str, env: Mapping[str, str], others: OtherCheckouts, added: Iterable[str]
) -> Iterator[str]:
    """Describe each way that is found. The check is `command`, run with `env` in `others.root`.

    `added` names files that `copy` or `setup` put there, such as a .env that the tests read.
    """
    scripts = _scripts_of(command, others.root)
    settings = {name: _text(others.root / name) for name in _TOOL_SETTINGS}
    for name, text in (scripts | settings).items():
        if path := others.named_in(text) or others.climbed_to(text):
            yield f"{name} names {path}"
    yield from _from_files(env, others)
    for name in filterfalse(_DEPENDENCY.search, added):
        if path := others.named_in(_text(others.root / name), _may_be_code):
            yield f"{name} names {path}"
    yield from _from_programs("\n".join(scripts.values()), env, others)


def _may_be_code(path: Path) -> bool:
    return path.is_dir() or path.suffix in (".py", ".js", ".mjs", ".cjs", ".ts", ".sh", ".so")


def _text(path: Path) -> str:
    if not os.path.isfile(path):  # noqa: PTH113 (Path raises for a long name)
        return ""
    try:
        with path.open("rb") as file:
            return os.fsdecode(file.read(_HEAD))
    except OSError:
        return ""


def _scripts_of(command: str, root: Path) -> dict[str, str]:
    """The command, and by name the shell scripts and recipes that it leads to."""
    found, pending = {"the check": command}, [command]
    while pending and len(found) < _MOST_SCRIPTS:
        words = _WORD.findall(pending.pop())
        for name in dict.fromkeys(each for word in words for each in _RECIPES.get(word, [word])):
            text = "" if name in found else _text(root / name)
            is_recipe = any(name in names for names in _RECIPES.values())
            is_shell = name.endswith((".sh", ".mk", ".env")) or re.match(r"#!.*sh\b", text)
            if text and (is_recipe or is_shell):
                found[name] = text
                pending.append(text)
    return found


def _from_files(env: Mapping[str, str], others: OtherCheckouts) -> Iterator[str]:
    """Links, and the environments that `copy` or `setup` put into the checkout."""
    pending = [others.root]
    while pending:
        folder = pending.pop()
        name = folder.relative_to(others.root)
        try:
            with os.scandir(folder) as listed:
                entries = list(listed)
        except OSError:
            continue
        holds_launchers = folder.name == ".bin" or (folder.name == "bin" and _is_env(folder.parent))
        for entry in entries:
            if entry.is_symlink():
                if others.holder_of(target := folder / Path(entry.path).readlink()):
                    yield f"the link {name / entry.name} leads to {os.path.normpath(target)}"
            elif entry.is_dir():
                pending += [] if entry.name == ".git" else [Path(entry.path)]
            elif holds_launchers and (path := _started_by(Path(entry.path), others)):
                yield f"{name / entry.name} runs {path}"
        if _is_env(folder):
            yield from _from_python(folder / "bin/python", env, others)


def _started_by(program: Path, others: OtherCheckouts) -> Path | None:
    script = _text(program)
    return others.named_in(script) if script.startswith("#!") else None


def _is_env(folder: Path) -> bool:
    return os.path.exists(folder / "pyvenv.cfg") or os.path.isdir(folder / "conda-meta")  # noqa: PTH110, PTH112


def _from_programs(text: str, env: Mapping[str, str], others: OtherCheckouts) -> Iterator[str]:
    """The programs that the check's words name, and the Pythons that run them."""
    pythons: dict[Path | None, None] = {}
    is_python_chosen = bool(_CHOOSES_PYTHON.search(text))
    for word in dict.fromkeys(_WORD.findall(_NO_PROGRAM.sub(" ", text))):
        is_path = "/" in word
        found = shutil.which(others.root / word if is_path else word, path=env.get("PATH"))
        usual = None if is_path or is_python_chosen else shutil.which(word)
        is_own = found and Path(found).is_relative_to(others.root)
        if usual and others.holder_of(Path(usual)) and not is_own:
            yield f"`{word}` is {usual}, and this checkout has none of its own"
        if found is None:
            continue
        if others.holder_of(Path(found)):
            yield f"`{word}` is {os.path.realpath(found)}"
        elif path := _started_by(Path(found), others):
            yield f"{found} runs {path}"
        if is_path or not is_python_chosen:
            pythons[_python_of(Path(found), env)] = None
    for python in filter(None, pythons):
        yield from _from_python(python, env, others)


def _python_of(program: Path, env: Mapping[str, str]) -> Path | None:
    if _PYTHON.fullmatch(program.name):
        return program
    if program.parent.name == "shims" and program.name.startswith(("py", "coverage", "nose")):
        return program.with_name("python")  # pyenv, asdf or mise
    script = _text(program)
    words = _WORD.findall(script.partition("\n")[0]) if script.startswith("#!") else []
    named = next((word for word in words if _PYTHON.fullmatch(Path(word).name)), None)
    found = named and shutil.which(named, path=env.get("PATH"))
    return Path(found) if found else None


def _from_python(python: Path, env: Mapping[str, str], others: OtherCheckouts) -> Iterator[str]:
    is_shared = not python.is_relative_to(others.root)
    for source, is_installed in import_sources(python, others.root, env):
        if others.holder_of(source):
            yield f"{python} imports from {source}"
        elif is_shared and is_installed and source.is_relative_to(others.root):
            yield f"setup installs this checkout into {python}, which every checkout shares"
