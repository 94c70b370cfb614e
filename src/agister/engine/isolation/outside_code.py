"""Find a way by which a check would load code from another checkout, and so test that instead."""

import os
import re
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from itertools import filterfalse
from pathlib import Path

from agister.engine.check_start.files import interpreter_of
from agister.engine.check_start.model import ProbeRunner, exists, is_dir
from agister.engine.check_start.python import INTERPRETER
from agister.engine.isolation.other_checkouts import OtherCheckouts
from agister.engine.isolation.python_imports import import_sources, loaded_from_outside
from agister.engine.workspace.command_scripts import RECIPES, named_files, read_start, words_in
from agister.worktree.git import git, split_paths

_FromPython = Callable[[Path], Iterator[str]]

# These choose the Python that runs, whichever is first on PATH.
_CHOOSES_PYTHON = re.compile(
    r"\b(?:uv|poetry|pdm|hatch|pipenv|pixi|rye|conda)\b.* run\b|\b(?:tox|nox)\b|/activate\b"
)
_NO_PROGRAM = re.compile(r"^\s*#.*|\S+ -m venv\b|-m [\w.]+", re.MULTILINE)
_DEPENDENCY = re.compile(r"(?:^|/)(?:node_modules|site-packages|__pycache__|target)/")
_CONFIG_SUFFIXES = ("js", "cjs", "mjs", "ts", "mts", "json")
_TOOL_SETTINGS = (
    *("pyproject.toml", "pytest.ini", "tox.ini", "setup.cfg", "conftest.py", "package.json"),
    *("go.mod", "go.work", "Cargo.toml", ".cargo/config.toml", "tsconfig.json"),
    *(f"{tool}.config.{kind}" for tool in ("jest", "vite", "vitest") for kind in _CONFIG_SUFFIXES),
)


def outside_code(
    command: str,
    env: Mapping[str, str],
    others: OtherCheckouts,
    run_probe: ProbeRunner,
    *,
    copied: Iterable[str] = (),
    output: str = "",
    bytecode: Path | None = None,
) -> Iterator[str]:
    """Describe each way that is found. The check is `command`, run with `env` in `others.root`.

    `copied` names the files that `copy` put there, such as a .env that the tests read. Once the
    check has run, `output` is what it printed if it failed. `bytecode` is as for `recording_env`.
    """
    # Not the walk of check_start: that stops where it is unsure, and this must miss no script.
    scripts = {"the check": command} | named_files([command], others.root, _is_script)
    settings = {name: read_start(others.root / name) for name in _TOOL_SETTINGS}
    for name, text in (scripts | settings).items():
        if path := others.named_in(text) or others.climbed_to(text):
            yield f"{name} names {path}"
    from_python = partial(_from_python, env, others, run_probe)
    yield from _from_files(others, from_python)
    loose = split_paths(git(others.root, "ls-files", "-z", "--others", "--directory"))
    for name in filterfalse(_DEPENDENCY.search, dict.fromkeys([*loose, *copied])):
        if path := others.named_in(read_start(others.root / name), _may_be_code):
            yield f"{name} names {path}"
    yield from _from_programs("\n".join(scripts.values()), env, others, from_python)
    if path := others.named_in(output):
        yield f"its output names {path}"
    if bytecode and (path := loaded_from_outside(bytecode, others)):
        yield f"Python imported {path}"


def _may_be_code(path: Path) -> bool:
    return path.is_dir() or path.suffix in (".py", ".js", ".mjs", ".cjs", ".ts", ".sh", ".so")


def _is_script(name: str, text: str) -> bool:
    is_recipe = any(name in names for names in RECIPES.values())
    return is_recipe or name.endswith((".sh", ".mk", ".env")) or bool(re.match(r"#!.*sh\b", text))


def _from_files(others: OtherCheckouts, from_python: _FromPython) -> Iterator[str]:
    """Search the links, and the environments that `copy` or `setup` put into the checkout."""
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
            elif entry.is_dir() and entry.name != ".git":
                pending.append(Path(entry.path))
            elif holds_launchers and (path := _started_by(Path(entry.path), others)):
                yield f"{name / entry.name} runs {path}"
        if _is_env(folder):
            yield from from_python(folder / "bin/python")


def _started_by(program: Path, others: OtherCheckouts) -> Path | None:
    script = read_start(program)
    return others.named_in(script) if script.startswith("#!") else None


def _is_env(folder: Path) -> bool:
    return exists(folder / "pyvenv.cfg") or is_dir(folder / "conda-meta")


def _from_programs(
    text: str, env: Mapping[str, str], others: OtherCheckouts, from_python: _FromPython
) -> Iterator[str]:
    """Search the programs that the check's words name, and the Pythons that run them."""
    pythons: dict[Path | None, None] = {}
    is_python_chosen = bool(_CHOOSES_PYTHON.search(text))
    for word in dict.fromkeys(words_in(_NO_PROGRAM.sub(" ", text))):
        is_path = "/" in word
        program = shutil.which(others.root / word if is_path else word, path=env.get("PATH"))
        usual = None if is_path or is_python_chosen else shutil.which(word)
        is_own = program and Path(program).is_relative_to(others.root)
        if usual and others.holder_of(Path(usual)) and not is_own:
            yield f"`{word}` is {usual}, and this checkout has none of its own"
        if program is None:
            continue
        if others.holder_of(Path(program)):
            yield f"`{word}` is {os.path.realpath(program)}"
        elif path := _started_by(Path(program), others):
            yield f"{program} runs {path}"
        if is_path or not is_python_chosen:
            pythons[_python_of(Path(program), env)] = None
    for python in filter(None, pythons):
        yield from from_python(python)


def _python_of(program: Path, env: Mapping[str, str]) -> Path | None:
    if INTERPRETER.fullmatch(program.name):
        return program
    if program.parent.name == "shims" and program.name.startswith(("py", "coverage", "nose")):
        return program.with_name("python")  # pyenv, asdf or mise
    words = words_in(" ".join(interpreter_of(program)))
    named = next((word for word in words if INTERPRETER.fullmatch(Path(word).name)), None)
    python = named and shutil.which(named, path=env.get("PATH"))
    return Path(python) if python else None


def _from_python(
    env: Mapping[str, str], others: OtherCheckouts, run_probe: ProbeRunner, python: Path
) -> Iterator[str]:
    is_shared = not python.is_relative_to(others.root)
    for source, is_installed in import_sources(python, others.root, env, run_probe):
        if others.holder_of(source):
            yield f"{python} imports from {source}"
        elif is_shared and is_installed and source.is_relative_to(others.root):
            shared = f"setup installs this checkout into {python}, which every checkout shares"
            yield f"{shared} (it now imports this one, so reinstall your project there)"
