"""Propose the command that installs a project's dependencies in a new checkout of it.

The command leaves tracked files as they are, and installs the project only inside that checkout.
"""

import json
import re
import shlex
from pathlib import Path, PurePosixPath

from agister.engine.check_start.make import makefile_in
from agister.engine.check_start.model import read_small
from agister.engine.project_setup.project import ProjectFolder
from agister.engine.project_setup.python import python_steps
from agister.engine.project_setup.tools import LOCKS, cargo_steps, go_steps, node_steps
from agister.worktree.git import git, split_paths

_MAX_DEPTH = 2  # as in apps/web
_NOT_THE_PRODUCT = re.compile(r"(?i)\..*|docs?|examples?|samples?|tests?|fixtures|testdata|vendor")


def propose_setup(root: Path, check: str | None = None) -> str | None:
    """Return a shell command for `setup`, or None. It fits `check`, the test command."""
    files = frozenset(split_paths(git(root, "ls-files", "-z", "-co", "--exclude-standard")))
    recipe = _recipe(root, check or "")
    steps = _steps(ProjectFolder(root, "", files, recipe))
    needs_all = not steps
    for folder in _folders_with_locks(files):
        is_named = re.search(rf"(?<![\w-]){re.escape(folder)}(?![\w-])", recipe)
        is_product = not any(map(_NOT_THE_PRODUCT.fullmatch, folder.split("/")))
        is_needed = f"cd {folder} " in recipe or (is_product and (is_named or needs_all))
        if is_needed and (inner := _steps(ProjectFolder(root, folder, files, recipe))):
            steps.append(f"(cd {shlex.quote(f'./{folder}')} && {' && '.join(inner)})")
    if ".gitmodules" in files and "path" in (read_small(root / ".gitmodules") or ""):
        steps.insert(0, "git submodule update --init --recursive")
    return " && ".join(steps) or None


def setup_line(setup: str) -> str:
    """Spell a setup command as a line of goals.yaml."""
    is_plain = re.fullmatch(r"[a-zA-Z][\w ./=&-]*", setup)
    return f"setup: {setup if is_plain else json.dumps(setup, ensure_ascii=False)}"


def _steps(project: ProjectFolder) -> list[str]:
    finders = (python_steps, node_steps, cargo_steps, go_steps)
    return [step for find in finders for step in find(project)]


def _recipe(root: Path, check: str) -> str:
    """Return the check, with the text of the Makefile or package.json that it runs."""
    words = check.split()
    makefile = makefile_in(root) if "make" in words else None
    package = root / "package.json" if {"npm", "pnpm", "yarn"} & {*words} else None
    return "\n".join([check, *(read_small(path) or "" for path in (makefile, package) if path)])


def _folders_with_locks(files: frozenset[str]) -> list[str]:
    paths = (PurePosixPath(name) for name in files if name.endswith(LOCKS) and name.isprintable())
    folders = {path.parent for path in paths if path.name in LOCKS}
    return sorted(str(folder) for folder in folders if 0 < len(folder.parts) <= _MAX_DEPTH)
