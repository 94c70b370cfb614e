"""The steps that give a Python project a virtual environment of its own, inside its checkout."""

import os
import re
import shlex
import tomllib
from typing import Any

from agister.engine.project_setup.project import ProjectFolder
from agister.runtimes.coerce import as_dict
from agister.worktree.git import GitError, git

# Poetry would install into an activated environment, or leave one in its cache for each checkout.
_POETRY = (
    "env -u VIRTUAL_ENV -u CONDA_PREFIX"
    " POETRY_VIRTUALENVS_CREATE=true POETRY_VIRTUALENVS_IN_PROJECT=true poetry install"
)
_FOR_TESTS = ("test", "tests", "testing", "dev")
_REQUIREMENTS = (
    *("requirements", "requirements/base", "requirements/common"),
    *(f"requirements{mark}{kind}" for kind in _FOR_TESTS for mark in "-_/"),
    *(f"{kind}{mark}requirements" for kind in _FOR_TESTS for mark in "-_"),
)
_PYTEST = re.compile(r"(?im)(?:^|['\"\s])pytest\b")


def uv_prefix() -> str:
    """Return the assignment that keeps uv's environment in the checkout, if one is needed."""
    is_shared = os.environ.get("UV_PROJECT_ENVIRONMENT", "").startswith(("/", ".."))
    return "UV_PROJECT_ENVIRONMENT=.venv " if is_shared else ""


def python_steps(project: ProjectFolder) -> list[str]:
    try:
        pyproject = tomllib.loads(project.text("pyproject.toml"))
    except tomllib.TOMLDecodeError:
        pyproject = {}
    runs_with = {*re.findall(r"\b(uv|poetry) run\b", project.recipe)} if pyproject else set()
    if "uv" in runs_with or (project.has("uv.lock") and not runs_with):
        return [_uv(project, pyproject)]
    if runs_with or project.has("poetry.lock"):
        return [_poetry(pyproject)]
    return _pip(project, pyproject)


def _uv(project: ProjectFolder, pyproject: dict[str, Any]) -> str:
    words = ["uv", "sync", *(["--frozen"] if project.has("uv.lock") else [])]
    if "workspace" in _table(pyproject, "tool", "uv"):
        words.append("--all-packages")
    group = _for_tests(_table(pyproject, "dependency-groups"))
    if group and group != "dev":
        words += ["--group", group]
    if extra := _for_tests(_table(pyproject, "project", "optional-dependencies")):
        words += ["--extra", extra]
    return uv_prefix() + shlex.join(words)


def _poetry(pyproject: dict[str, Any]) -> str:
    poetry, words = _table(pyproject, "tool", "poetry"), []
    groups = _table(poetry, "group")
    if (group := _for_tests(groups)) and _table(groups, group).get("optional"):
        words += ["--with", group]
    extras = _table(pyproject, "project", "optional-dependencies") | _table(poetry, "extras")
    if extra := _for_tests(extras):
        words += ["--extras", extra]
    return f"{_POETRY} {shlex.join(words)}".rstrip()


def _pip(project: ProjectFolder, pyproject: dict[str, Any]) -> list[str]:
    named = re.search(r"(?<![\w./-])(?:\./)?(\.?venv)/bin/", project.recipe)
    files = _requirement_files(project)
    # One call for each file: pip cannot mix requirements that have hashes with others.
    installs = [["-r", name] for name in files] + _project_installs(project, pyproject)
    runs_pytest = bool(_PYTEST.search(project.recipe.replace("/pytest", " pytest")))
    has_own = any(project.path(f"{name}/pyvenv.cfg").exists() for name in (".venv", "venv"))
    if not (installs or (runs_pytest and (named or has_own))):
        return []
    if runs_pytest and not any(re.search(r"(?im)^pytest\b(?!-)", project.text(f)) for f in files):
        installs.append(["pytest"])  # a version that the project has brought in stays
    folder = named[1] if named else ".venv"
    steps = [f"python3 -m venv {folder}"]
    if not _is_ignored(project, f"{folder}/"):
        steps.append(f"echo '*' > {folder}/.gitignore")
    pip = (f"{folder}/bin/python", "-m", "pip", "install")
    return steps + [shlex.join((*pip, *words)) for words in installs]


def _requirement_files(project: ProjectFolder) -> list[str]:
    forms = ((f"{stem}.lock", f"{stem}.txt") for stem in _REQUIREMENTS)
    return [name for names in forms if (name := next(filter(project.has, names), None))]


def _project_installs(project: ProjectFolder, pyproject: dict[str, Any]) -> list[list[str]]:
    extras = _table(pyproject, "project", "optional-dependencies")
    extra = _for_tests(extras or _setuptools_extras(project))
    installs = []
    has_sources = "project" in pyproject and project.path("src").is_dir()
    if "build-system" in pyproject or project.has("setup.py") or has_sources:
        installs.append(["-e", f".[{extra}]" if extra else "."])
    else:  # an application, which setuptools may well refuse to build
        lists = (_table(pyproject, "project").get("dependencies"), extras.get(extra or ""))
        if needs := [str(need) for each in lists if isinstance(each, list) for need in each]:
            installs.append(needs)
    if group := _for_tests(_table(pyproject, "dependency-groups")):
        installs += [["pip>=25.1"], ["--group", group]]  # the first version with --group
    return installs


def _setuptools_extras(project: ProjectFolder) -> dict[str, Any]:
    """Find the names for tests that follow `extras_require` in setup.py or setup.cfg."""
    texts = map(project.text, ("setup.py", "setup.cfg"))
    extras = "\n".join(text.partition("extras_require")[2] for text in texts)
    names = re.findall(r"""(?m)["'](\w+)["']\s*:|^\s*(\w+)\s*=""", extras)
    return {quoted or bare: [] for quoted, bare in names}


def _for_tests(groups: dict[str, Any]) -> str | None:
    """Choose the group or extra that brings pytest, or else the one that is named for tests."""
    usual = [name for name in _FOR_TESTS if name in groups]
    with_pytest = (name for name in (*usual, *groups) if _PYTEST.search(str(groups[name])))
    return next(with_pytest, usual[0] if usual else None)


def _table(document: dict[str, Any], *keys: str) -> dict[str, Any]:
    for key in keys:
        document = as_dict(document.get(key))
    return document


def _is_ignored(project: ProjectFolder, name: str) -> bool:
    """Whether the repository's own rules ignore it. Each person's global ignores may differ."""
    arguments = ("-c", "core.excludesFile=/dev/null", "check-ignore", "--no-index", "-v", name)
    try:
        source, _, rule = os.fsdecode(git(project.path(""), *arguments)).split(":", 2)
    except GitError:
        return False
    pattern = rule.rpartition("\t")[0]
    # -v also shows an exception. A bare `*` begins a list of exceptions, which may reach inside.
    return source in project.files and not pattern.startswith("!") and bool(pattern.strip("*/"))
