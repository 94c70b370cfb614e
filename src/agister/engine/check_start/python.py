"""Whether a Python, or the environment of uv or Poetry, has the tool that it is asked to run."""

import re
from pathlib import Path

from agister.common.text import one_line
from agister.engine.check_start.files import locate, missing
from agister.engine.check_start.model import CommandContext, Obstacle, exists, read_small

INTERPRETER = re.compile(r"(?:python|pypy)[\d.]*")
# Any other module may be the project's own, which an agent is about to write.
TOOLS = frozenset(
    {"black", "coverage", "flake8", "mypy", "nox", "pylint", "pyright", "pytest", "ruff", "tox"}
)
_ABSENT = 86
_FIND = f"import importlib.util as u, sys; sys.exit(0 if u.find_spec(sys.argv[1]) else {_ABSENT})"


def python_obstacle(python: Path, arguments: list[str], place: CommandContext) -> Obstacle | None:
    match [word for word in arguments if word not in ("-B", "-u", "-b", "-bb")]:
        case ["-m", dotted, *_] if dotted.partition(".")[0].isidentifier():
            module = dotted.partition(".")[0]
            answer = place.probe(str(python), "-c", _FIND, module)
            if answer and answer.returncode == _ABSENT:
                return no_module(python, module, place)
        case [script, *_] if script.endswith(".py") and not script.startswith("-"):
            if not exists(place.path(script)):
                return missing(place.path(script), place)
    return None


def no_module(python: Path, module: str, place: CommandContext) -> Obstacle:
    reason = f"{place.shown(python)} has no module {one_line(module)}"
    obstacle = place.obstacle(reason, "install it for that Python", in_worktree=place.holds(python))
    if module in TOOLS:
        return obstacle
    return obstacle._replace(in_worktree=True, certain=False, module=module)


def runner_obstacle(runner: Path, arguments: list[str], place: CommandContext) -> Obstacle | None:
    """Judge `uv run TOOL` and `poetry run TOOL`, which fall back on PATH."""
    match arguments:
        case ["run", tool, *_] if tool in TOOLS and isinstance(locate(tool, place), Obstacle):
            may_have = _uv_may_have if runner.name == "uv" else _poetry_may_have
            if not may_have(runner, tool, place):
                return not_in_environment(runner.name, tool, place)
    return None


def not_in_environment(runner: str, tool: str, place: CommandContext) -> Obstacle:
    reason = f"{one_line(tool)} is not in the environment of {runner}"
    place = place.reading(place.cwd / "pyproject.toml")
    return place.obstacle(reason, "install it there, as one of the project's dependencies")


def _uv_may_have(_: Path, tool: str, place: CommandContext) -> bool:
    """Whether the project declares the tool or has it, since `uv run` installs first."""
    lock, project = read_small(place.cwd / "uv.lock"), read_small(place.cwd / "pyproject.toml")
    if lock is None or project is None or "UV_PROJECT_ENVIRONMENT" in place.env:
        return True
    is_declared = f'name = "{tool}"' in lock or re.search(rf"""["']{tool}\b""", project)
    return bool(is_declared) or exists(place.cwd / ".venv/bin" / tool)


def _poetry_may_have(poetry: Path, tool: str, place: CommandContext) -> bool:
    if (answer := place.probe(str(poetry), "env", "info", "--path")) is None:
        return True
    if answer.returncode != 0:  # without a word, if the project has no environment yet
        return bool(answer.stdout or answer.stderr)
    return exists(Path(answer.stdout.strip(), "bin", tool))
