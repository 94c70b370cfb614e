"""Where a command runs, and what can keep it from starting."""

import os
import re
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import NamedTuple

from agister.common.text import one_line
from agister.supervisor.process import Program

LOCATES_PROGRAMS = re.compile("PATH|HOME|VIRTUAL_ENV|ENVIRONMENT")  # in a variable's name
_MAX_FILE_SIZE = 1024 * 1024
_PROBE_SECONDS = 10

# Unlike the methods of Path, these do not raise for a folder that cannot be entered.
exists, is_file, is_dir, is_link = os.path.exists, os.path.isfile, os.path.isdir, os.path.islink


class Obstacle(NamedTuple):
    """Why a command cannot start, and how to mend that."""

    reason: str
    fix: str
    files: tuple[str, ...] = ()  # of the repository, whose content leads to it
    in_worktree: bool = False  # whether work in the worktree could remove it
    certain: bool = True  # false if removing it may be the very work that the agent is given
    module: str | None = None  # a missing Python module that may be the project's own

    def is_caused_by(self, changed: Collection[str]) -> bool:
        if any(self.module in path.removesuffix(".py").split("/") for path in changed):
            return True
        folders = tuple(f"{name}/" for name in self.files)
        return any(path in self.files or path.startswith(folders) for path in changed)


class ProbeResult(NamedTuple):
    returncode: int
    stdout: str
    stderr: str


# Runs a program for at most so many seconds. It gives None if the program gave no answer.
ProbeRunner = Callable[[Program, float], ProbeResult | None]


class CommandContext(NamedTuple):
    """The folder and environment of a command, and the files that were read to reach it."""

    root: Path
    cwd: Path
    env: Mapping[str, str]
    run_probe: ProbeRunner
    files: tuple[str, ...] = ()  # of the repository, which were read on the way here
    install: str | None = None  # the command that installs the programs of this package script

    def path(self, name: str) -> Path:
        return Path(os.path.normpath(self.cwd / name))

    def holds(self, path: Path) -> bool:
        return path.is_relative_to(self.root)

    def shown(self, path: Path) -> str:
        return one_line(str(path.relative_to(self.root) if self.holds(path) else path))

    def reading(self, path: Path) -> "CommandContext":
        if not self.holds(path):
            return self
        return self._replace(files=(*self.files, str(path.relative_to(self.root))))

    def search_path(self) -> list[Path]:
        return [self.path(folder) for folder in os.get_exec_path(self.env)]

    def with_first_on_path(self, *folders: Path) -> "CommandContext":
        path = os.pathsep.join(map(str, (*folders, *self.search_path())))
        return self._replace(env={**self.env, "PATH": path})

    def obstacle(
        self, reason: str, fix: str, *, in_worktree: bool = False, certain: bool = True
    ) -> Obstacle:
        return Obstacle(reason, fix, self.files, in_worktree or bool(self.files), certain)

    def probe(self, *argv: str) -> ProbeResult | None:
        """Ask a program a question that changes nothing. None if it gives no answer."""
        env = {**self.env, "PYTHONDONTWRITEBYTECODE": "1"}
        return self.run_probe(Program(argv, self.cwd, env), _PROBE_SECONDS)


class Script(NamedTuple):
    """Text for a shell: the check itself, a line of a recipe, or a package script."""

    text: str
    place: CommandContext


def read_small(path: Path) -> str | None:
    """Read a regular file, unless it is unreadable or too large to be written by a person."""
    try:
        if path.is_file() and path.stat().st_size <= _MAX_FILE_SIZE:
            return path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError:
        pass
    return None
