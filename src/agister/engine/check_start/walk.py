"""Follow a check's commands in order, until one cannot start or could change what the rest find."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator
from itertools import dropwhile
from pathlib import Path

from agister.common.text import one_line
from agister.engine.check_start import node, python
from agister.engine.check_start.files import interpreter_of, locate, missing
from agister.engine.check_start.make import make_scripts
from agister.engine.check_start.model import (
    LOCATES_PROGRAMS,
    CommandContext,
    Obstacle,
    Script,
    exists,
    is_dir,
    is_file,
    is_link,
    read_small,
)
from agister.engine.check_start.shell import ASSIGNMENT, Word, leading_commands

SHELLS = ("sh", "bash", "dash")
# These start the command that follows their own arguments.
WRAPPERS = ("env", "nice", "nohup", "time", "timeout", "xargs")
_WRAPPERS_OWN = re.compile(
    r"\d[\d.]*[smhd]?|-[0knpr]\d*|-P\d+|--foreground|--(?:signal|kill-after)=.*"
)
_MAX_LENGTH = 128 * 1024  # the system starts no command with a longer argument
_MAX_DEPTH = 6
_QUIET_BUILTINS = frozenset({":", "[", "echo", "printf", "pwd", "test", "true"})
# These install and build nothing, so the commands after them find what is there now.
_CHECKERS = python.TOOLS - {"nox", "tox"} | {"cat", "eslint", "grep", "jest", "prettier", "vitest"}
_OF_BASH = frozenset({"[[", "declare", "function", "pushd", "shopt", "source"})
_FAILS_EARLY = re.compile(r"-[a-z]*e[a-z]*|errexit")

# Each yields an obstacle, or None where it cannot see further. Only the first counts.
_Findings = Iterator[Obstacle | None]


def first_obstacle(script: Script) -> Obstacle | None:
    if len(script.text) > _MAX_LENGTH or "\0" in script.text:
        return None
    parsed = script.place.probe("/bin/sh", "-n", "-c", script.text)
    if parsed and parsed.returncode > 0:
        message = one_line(parsed.stderr.strip().removeprefix("/bin/sh: "))
        return Obstacle(f"/bin/sh cannot read it ({message})", "mend its syntax")
    return next(_script(script, 0), None)


def is_read_to_its_end(script: Script) -> bool:
    """Whether every command was followed, and none has an obstacle."""
    return len(script.text) <= _MAX_LENGTH and not any(True for _ in _script(script, 0))


def _script(script: Script, depth: int) -> _Findings:
    if depth > _MAX_DEPTH or "\0" in script.text:
        yield None
    commands, is_whole = leading_commands(script.text)
    place, stops_on_failure = script.place, False
    for index, command in enumerate(commands):
        inner, words = _with_assignments(command.words, place)
        texts = [word.text for word in words]
        if inner is None or (words and not words[0].is_literal):
            yield None
        elif not words:
            place = inner
        elif texts[0] == "set":
            if depth == 0 and "pipefail" in texts and not _shell_accepts("set -o pipefail", place):
                yield _needs_bash("pipefail", place)
            stops_on_failure = any(map(_FAILS_EARLY.fullmatch, texts[1:]))
        else:
            endings = {each.ending for each in commands[max(index - 1, 0) : index + 1]}
            is_fatal = stops_on_failure and endings.isdisjoint(("&&", "|"))
            is_last_list = is_whole and all(later.ending != ";" for later in commands[index:])
            findings: Iterable[Obstacle | None] = ()
            if texts[0] not in ("cd", ".", "export"):
                findings = _command(words, inner, depth)
            elif isinstance(outcome := _after_builtin(words, place), CommandContext):
                place = outcome
            else:
                findings = [outcome]
            for obstacle in findings:  # the script goes on after any other command's failure
                yield obstacle if is_last_list or is_fatal else None
    if not is_whole:
        yield None


def _with_assignments(
    words: list[Word], place: CommandContext
) -> tuple[CommandContext | None, list[Word]]:
    """Apply the `NAME=value` words that lead a command. No place, if a search path is unknown."""
    env = dict(place.env)
    for index, word in enumerate(words):
        if (assignment := ASSIGNMENT.fullmatch(word.text)) is None:
            return place._replace(env=env), words[index:]
        if not word.is_literal and LOCATES_PROGRAMS.search(assignment[1]):
            return None, []
        env[assignment[1]] = assignment[2]
    return place._replace(env=env), []


def _after_builtin(words: list[Word], place: CommandContext) -> CommandContext | Obstacle | None:
    if words[0].text == "export":
        return _with_assignments(words[1:], place)[0]
    if len(words) != 2 or not words[1].is_literal or words[1].text.startswith("-"):
        return None
    path = place.path(words[1].text)
    if words[0].text == "cd":
        if is_dir(path):
            return None if is_link(path) else place._replace(cwd=path)
        return None if place.env.get("CDPATH") else missing(path, place)
    if not exists(path):
        return missing(path, place) if os.sep in words[1].text else None
    is_venv = path.name == "activate" and is_file(path.parent.parent / "pyvenv.cfg")
    return place.with_first_on_path(path.parent) if is_venv else None


def _command(words: list[Word], place: CommandContext, depth: int) -> _Findings:
    name = words[0].text
    if name in _QUIET_BUILTINS:
        return
    if name == "time" and depth:  # a word of bash, and a program elsewhere
        yield None
    program = locate(name, place)
    if name == "exec" or (isinstance(program, Path) and program.name in WRAPPERS):
        wrapped = list(dropwhile(lambda word: _WRAPPERS_OWN.fullmatch(word.text), words[1:]))
        inner, rest = _with_assignments(wrapped, place)
        if inner and rest and rest[0].is_literal and not rest[0].text.startswith("-"):
            yield from _command(rest, inner, depth)
        yield None
    elif isinstance(program, Obstacle):
        yield _unless_built_in(name, program, place, depth)
    else:
        # An expanded word can match nothing below, and so hides only what depends on it.
        arguments = [word.text if word.is_literal else "-?" for word in words[1:]]
        yield from _program(program, arguments, place, depth)


def _unless_built_in(
    name: str, obstacle: Obstacle, place: CommandContext, depth: int
) -> Obstacle | None:
    if os.sep in name:
        return obstacle
    if _shell_accepts(f"PATH=/dev/null; command -v -- {shlex.quote(name)}", place):
        return None
    if name in _OF_BASH:  # an inner script may well be read by bash
        return None if depth else _needs_bash(name, place)
    return None if place.install and name == "run" else obstacle  # yarn's shell has `run`


def _shell_accepts(text: str, place: CommandContext) -> bool:
    answer = place.probe("/bin/sh", "-c", text)
    return answer is None or answer.returncode == 0


def _needs_bash(name: str, place: CommandContext) -> Obstacle:
    reason = f"it is run by /bin/sh, which unlike bash has no {name}"
    return place.obstacle(reason, "write it as `bash -c '...'`")


def _program(program: Path, arguments: list[str], place: CommandContext, depth: int) -> _Findings:
    name = program.name
    scripts: Obstacle | list[Script] | None = None
    if name in ("make", "gmake"):
        scripts = make_scripts(arguments, place)
    elif name in node.MANAGERS:
        scripts = node.package_scripts(name, program, arguments, place)
    elif name in ("uv", "poetry"):
        scripts = python.runner_obstacle(program, arguments, place)
    elif python.INTERPRETER.fullmatch(name):
        scripts = python.python_obstacle(program, arguments, place)
        if scripts is None and arguments[:1] == ["-m"] and _CHECKERS & {*arguments[1:2]}:
            return
    elif name in _CHECKERS:
        return
    elif name in SHELLS and arguments and not arguments[0].startswith(("-", "+")):
        yield from _file(place.path(arguments[0]), place, depth)
    elif name in SHELLS and arguments[:1] == ["-c"] and arguments[1:2] != ["-?"]:
        scripts = [Script(text, place) for text in arguments[1:2]]
    elif place.holds(program) and is_shell_script(program):
        yield from _file(program, place, depth)
    if isinstance(scripts, Obstacle):
        yield scripts
    else:
        for script in scripts or ():
            yield from _script(script, depth + 1)
    yield None


def is_shell_script(path: Path) -> bool:
    return any(Path(word).name in SHELLS for word in interpreter_of(path)[:2])


def _file(path: Path, place: CommandContext, depth: int) -> _Findings:
    """Follow a shell script. It may be the code under test, so its obstacles are uncertain."""
    if not exists(path):
        yield missing(path, place)
    for obstacle in _script(Script(read_small(path) or "", place.reading(path)), depth + 1):
        # A file that the script runs and the agent has yet to write is a failing test.
        yield obstacle._replace(certain=False) if obstacle and obstacle.certain else None
