"""Decide which paths an attempt may not change for its grader."""

import os
import posixpath
import re
import sys
from collections.abc import Collection
from typing import Literal

from agister.common.files import MIB
from agister.common.path_patterns import exactly, matches
from agister.experiments.bundle import Bundle
from agister.experiments.grading.commands import runs_pytest, scripts_run
from agister.experiments.grading.junit import VARIABLE
from agister.experiments.grading.lookalikes import MODULE_PATTERNS, program_modules
from agister.experiments.model import Files, FrozenTask
from agister.guards.test_names import USUAL_PATTERNS, is_test_path

CODE = (".sh", ".bash", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".go", ".rs")
_RUNNER_MODULES = frozenset(
    {
        *sys.stdlib_module_names,
        *("pytest", "_pytest", "pluggy", "iniconfig", "packaging", "pygments", "py", "tomli"),
        *("exceptiongroup", "typing_extensions", "anyio", "hypothesis", "xdist", "execnet"),
        *("coverage", "nose2", "tox", "nox", "mypy", "ruff", "flake8", "pylint", "black"),
    }
)
_COMMENT = re.compile(r"(?m)^[ \t]*#.*")
_EXPECTED = re.compile(  # data or a folder, unlike golden_ratio.c
    r"(?i)(?:.*[/._-])?(?:expected|golden)(?:[/_-][\w/-]*)?(?:\.(?:txt|out|json|csv|ya?ml|xml|html))?"
)
_PACKAGE_FILES = ("__init__.py", "pyproject.toml", "package.json", "Cargo.toml", "go.mod")
_MODULE_ENDINGS = (".py", ".so")


class Protected:
    """The tests, their configuration, and the scripts that a task's commands run."""

    def __init__(self, bundle: Bundle, task: FrozenTask) -> None:
        self.bundle, self._grader = bundle, task.grader
        self.base = bundle.tree(task.tree)
        self._files = self.base | task.grader.files
        self._outputs = {posixpath.normpath(output) for output in task.outputs}
        self._commands = [task.grader.command, *task.checks.values()]
        self.scripts = {name for command in self._commands for name in self.scripts_of(command)}
        texts = [*self._commands, *(self._text(name) or "" for name in self.scripts)]
        paths = {word for text in texts for word in re.findall(r"[\w./-]+", text)}
        named = (posixpath.normpath(path) for path in paths if _EXPECTED.fullmatch(path))
        self._expected = [
            exactly(path)
            for path in named
            if any(f"{n}/".startswith(f"{path}/") for n in self.base)
            and not any(f"{path}/{code}" in self.base for code in _PACKAGE_FILES)
        ]
        folders = {"", "src", "lib", *map(posixpath.dirname, [*self.scripts, *task.grader.files])}
        self._import_folders = {f for f in folders if not f or f"{f}/__init__.py" not in self.base}
        links = (name for name, file in self.base.items() if file.kind == "link")
        self._link_targets = [self._target(name) for name in links if self._is_listed(name)]

    def scripts_of(self, command: str) -> dict[str, str]:
        return scripts_run(command, self._text)

    def reporting(self, command: str) -> Literal["own", "pytest"] | None:
        """Say how a command comes to report each test, if it does. pytest can be told to."""
        scripts = self.scripts_of(command)
        texts = [command, *scripts.values()]
        # A Makefile or a package.json also holds commands that this one does not run.
        whole = [text for name, text in scripts.items() if not name.endswith(("file", ".json"))]
        if any(VARIABLE in _COMMENT.sub("", text) for text in (command, *whole)):
            return "own"
        shell = [command, *(text for name, text in scripts.items() if name.endswith("sh"))]
        is_left_to_us = not any(re.search("junit|PYTEST_ADDOPTS|env -i", text) for text in texts)
        return "pytest" if is_left_to_us and any(map(runs_pytest, shell)) else None

    def test_texts(self) -> dict[str, str]:
        """Return the source of the tests and of the grader, with its commands under no name."""
        own = {*self.scripts, *self._grader.files}
        names = (name for name in self._files if name in own or is_test_path(name))
        texts = {
            name: self._text(name) or "" for name in names if name in own or name.endswith(CODE)
        }
        return texts | {"": "\n".join(self._commands)}

    def is_kept(self, name: str) -> bool:
        """Whether the task says that changing this path is part of the work."""
        return name in self._outputs or matches(self._grader.keep, name)

    def covers(self, name: str) -> bool:
        if name in self._grader.files:
            return True
        if self.is_kept(name):
            return False
        is_linked = any(f"{name}/".startswith(f"{target}/") for target in self._link_targets)
        return self._is_listed(name) or is_linked or self._shadows_a_module(name)

    def lookalikes(self, names: Collection[str], written: Files) -> set[str]:
        """Return those of these changed paths that only their name makes tests.

        An old one is judged as it is in the base, so that no attempt can make a test one of them.
        """
        others = [*(p for p in USUAL_PATTERNS if p not in MODULE_PATTERNS), *self._grader.restore]
        own = {*self.scripts, *self._grader.files}
        free = {name for name in names if not (name in own or matches(others, name))}
        old = program_modules(self.bundle, free & self.base.keys(), self.base)
        return old | program_modules(self.bundle, free - self.base.keys(), self.base | written)

    def _is_listed(self, name: str) -> bool:
        patterns = (USUAL_PATTERNS, self._grader.restore, self._expected)
        return name in self.scripts or any(matches(each, name) for each in patterns)

    def _shadows_a_module(self, name: str) -> bool:
        """Whether Python would import this new file in place of a test runner or what that uses."""
        for folder in self._import_folders:
            prefix = f"{folder}/" if folder else ""
            if name in self.base or not name.startswith(prefix):
                continue
            first, slash, rest = name.removeprefix(prefix).partition("/")
            module = first.partition(".")[0]
            is_package = (
                rest.startswith("__init__.") and f"{prefix}{first}/__init__.py" not in self.base
            )
            is_module = not slash and first.endswith(_MODULE_ENDINGS)
            is_taken = module in _RUNNER_MODULES or module.startswith("pytest_")
            if (is_package or is_module) and (is_taken or self._is_graders_module(prefix + module)):
                return True
        return False

    def _is_graders_module(self, stem: str) -> bool:
        return f"{stem}.py" in self.scripts or f"{stem}.py" in self._grader.files

    def _text(self, name: str) -> str | None:
        if (file := self._files.get(name)) is None:
            return None
        return self.bundle.read_blob(file.digest)[:MIB].decode(errors="replace")

    def _target(self, link: str) -> str:
        target = os.fsdecode(self.bundle.read_blob(self.base[link].digest))
        return posixpath.normpath(posixpath.join(posixpath.dirname(link), target))
