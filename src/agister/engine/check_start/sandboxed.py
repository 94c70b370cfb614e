"""Find what keeps a check from ever passing in its sandbox, though it would pass outside."""

import os
import re
from collections.abc import Iterator, Mapping
from itertools import dropwhile
from pathlib import Path

from agister.common.text import one_line
from agister.engine.check_start.model import (
    CommandContext,
    Obstacle,
    ProbeRunner,
    exists,
    read_small,
)
from agister.engine.check_start.python import INTERPRETER
from agister.engine.check_start.shell import ASSIGNMENT, Word, leading_commands
from agister.engine.check_start.walk import SHELLS

_HOME = re.compile(r"(?:~|\$HOME|\$\{HOME\})(/[^$*?\[{]*)")
_GIT_LOCK = re.compile(r"(?m)^fatal: Unable to create '(.*)/index\.lock': Read-only file system")
_NO_MODULE = re.compile(r"No module named '?(\w+)")


def hidden_program(
    command: str, root: Path, env: Mapping[str, str], run_probe: ProbeRunner
) -> Obstacle | None:
    """Find a program or script that the command must start, and that the sandbox hides."""
    place = CommandContext(root, root, env, run_probe)
    commands, is_whole = leading_commands(command)
    for index, each in enumerate(commands if is_whole else ()):
        words = list(dropwhile(lambda word: ASSIGNMENT.fullmatch(word.text), each.words))
        if not words or words[0].text in ("cd", "export"):
            break  # what later paths mean is unknown
        name = words[0].text.rpartition("/")[2]
        if any(later.ending in (";", "|") for later in commands[index:]):
            continue  # its failure need not be the check's
        takes_script = name in (".", *SHELLS) or INTERPRETER.fullmatch(name)
        for word in words[: 2 if takes_script else 1]:
            if (path := _path(word, place)) and _is_hidden(path, place):
                return _hidden(path, place.reading(path))
    return None


def sandbox_obstacle_in(
    output: str, root: Path, env: Mapping[str, str], run_probe: ProbeRunner
) -> Obstacle | None:
    """Find, in a failed check's output, a write to git's index or an import of hidden code."""
    place, ending = CommandContext(root, root, env, run_probe), output[-4000:]
    if _GIT_LOCK.search("\n".join(ending.strip().splitlines()[-3:])):
        fix = "use a git command that only reads"
        return Obstacle("it writes to git's index, which is read-only in a sandbox", fix)
    for module in dict.fromkeys(_NO_MODULE.findall(ending)):
        for folder in _import_folders(place):
            found = (folder / name for name in (module, f"{module}.py"))
            if any(_is_hidden(path, place) for path in found):
                return _hidden(folder, place)
    return None


def _import_folders(place: CommandContext) -> Iterator[Path]:
    """Yield the folders that PYTHONPATH and the project's editable installs add."""
    yield from map(place.path, place.env.get("PYTHONPATH", "").split(os.pathsep))
    for name in (".venv", "venv"):
        for file in place.root.glob(f"{name}/lib/*/site-packages/*.pth"):
            rows = (read_small(file) or "").splitlines()
            yield from (Path(row) for row in rows if row.startswith("/"))


def _path(word: Word, place: CommandContext) -> Path | None:
    if word.is_literal:
        return place.path(word.text) if os.sep in word.text else None
    if (rest := _HOME.fullmatch(word.text)) and "HOME" in place.env:
        return place.path(place.env["HOME"] + rest[1])
    return None


def _is_hidden(path: Path, place: CommandContext) -> bool:
    if not exists(path) or place.holds(Path(os.path.realpath(path))):
        return False
    answer = place.probe("/bin/sh", "-c", 'test -e "$0"', str(path))
    return answer is not None and answer.returncode == 1


def _hidden(path: Path, place: CommandContext) -> Obstacle:
    shown = one_line(os.path.realpath(path) if place.holds(path) else str(path))
    return place.obstacle(f"the sandbox hides {shown}", f"add {shown} to `sandbox.read`")
