"""Recognise, in a failed check's output, a missing tool that could not be found beforehand.

The tool must be named by the check itself, or by a script, Makefile or package.json that it runs.
A program that the code under test fails to find is a failure of that code.
"""

import os
import re
from pathlib import Path

from agister.engine.check_start import node, python
from agister.engine.check_start.files import locate, missing, not_on_path
from agister.engine.check_start.make import makefile_in
from agister.engine.check_start.model import (
    CommandContext,
    Obstacle,
    Script,
    exists,
    is_file,
    read_small,
)
from agister.engine.check_start.walk import WRAPPERS, is_shell_script
from agister.policy.destructive.shell import commands_in
from agister.runtimes.coerce import as_dict

_MAX_LENGTH = 64 * 1024
_STARTER = rf"[^\s:]+: (?:line )?\d+|\S*(?:sh|{'|'.join(WRAPPERS)})|g?make(?:\[\d+\])?"
_NOT_FOUND = re.compile(
    rf"(?m)^(?:(?:{_STARTER}): (?:exec: )?|[^\s:]+: (?:failed to run command|cannot run) )"
    r"['\u2018]?([^\s:'\u2019]+)['\u2019]?: "
    r"(?:(?:[Cc]ommand )?not found|No such file or directory)$"
    r"|^[^\s:]+: command not found: (\S+)$"
)
_NO_SUBCOMMAND = re.compile(r"(?m)^error: no such (?:sub)?command: `([\w-]+)`")  # from cargo
_EXITED_127 = re.compile(r"(?:Error|exit code) 127\b")
_NO_MODULE = re.compile(r"(?m)^(\S*python[\d.]*): No module named (\w+)$")
_RUNNERS = {
    "uv": re.compile(r"Failed to spawn: `([\w.-]+)`"),
    "poetry": re.compile(r"(?m)^Command not found: ([\w.-]+)$"),
}
_SOURCED = re.compile(r"(?m)(?:^|[;&]) *(?:\.|source) (\S+)")
_NO_PACKAGE = re.compile(r"Cannot find (?:module|package) '((?:@[\w.-]+/)?[\w.-]+)")


def obstacle_in_output(script: Script, exit_code: int, output: str) -> Obstacle | None:
    place, texts = _definition(script)
    words = {word for text in texts for word in re.findall(r"[\w./@+-]+", text)}
    ending = "\n".join(output[-4000:].strip().splitlines()[-6:])
    if exit_code == 127 or _EXITED_127.search(ending):
        for name in map("".join, _NOT_FOUND.findall(ending)):
            if obstacle := _missing_program(name, words, texts, place):
                return obstacle
    for name in _NO_SUBCOMMAND.findall(output[-4000:]):
        if any(re.search(rf"\bcargo {name}\b", text) for text in texts):
            return not_on_path(f"cargo-{name}", place)
    for interpreter, module in _NO_MODULE.findall(ending):
        if module in words:
            return python.no_module(Path(interpreter), module, place)
    for runner, pattern in _RUNNERS.items():
        for tool in pattern.findall(ending):
            if runner in words and tool in words and tool in python.TOOLS:
                return python.not_in_environment(runner, tool, place)
    return _missing_package(output, words, place)


def starts_files(script: Script) -> bool:
    """Whether the check runs a shell script, a Makefile or a package.json."""
    return len(_definition(script)[1]) > 1


def _definition(script: Script) -> tuple[CommandContext, list[str]]:
    """Return the texts that say what the check runs: its own, and the files that it starts."""
    place, texts = script.place, [script.text[:_MAX_LENGTH]]
    try:
        commands = commands_in(texts[0])
    except RecursionError:
        commands = []
    for words in commands:
        if words[0] == "cd" and len(words) == 2:
            place = place._replace(cwd=place.path(words[1]))
        for path in _files_started(words, place):
            place = place.reading(path)
            texts.append(read_small(path) or "")
    return place, texts


def _files_started(words: list[str], place: CommandContext) -> list[Path]:
    named = (place.path(word) for word in words[:2] if "\0" not in word)
    scripts = [p for p in named if is_file(p) and (p.suffix == ".sh" or is_shell_script(p))]
    makefile = makefile_in(place.cwd) if "make" in words else None
    package = node.nearest_package(place) if {*words} & {*node.MANAGERS} else None
    return [*scripts, *filter(None, (makefile, package))]


def _missing_program(
    name: str, words: set[str], texts: list[str], place: CommandContext
) -> Obstacle | None:
    if os.sep in name:
        path = place.path(name)
        is_named = any(word.rpartition("/")[2] == path.name for word in words)
        obstacle = missing(path, place) if is_named and not exists(path) else None
        return obstacle if obstacle and obstacle.certain else None
    # A file that is sourced may be the one that should define it, or put it on PATH.
    sourced = [path for text in texts for path in _SOURCED.findall(text)]
    may_define_it = any("activate" not in path for path in sourced) or "PATH=" in "\n".join(texts)
    if name not in words or (may_define_it and name not in python.TOOLS):
        return None
    return None if isinstance(locate(name, place), Path) else not_on_path(name, place)


def _missing_package(output: str, words: set[str], place: CommandContext) -> Obstacle | None:
    """Find a dependency that package.json declares and that was never installed."""
    path = node.nearest_package(place)
    if path is None or words.isdisjoint((*node.MANAGERS, "node", "npx")):
        return None
    package = node.read_package(path) or {}
    declared = {*as_dict(package.get("dependencies")), *as_dict(package.get("devDependencies"))}
    for name in sorted(declared.intersection(_NO_PACKAGE.findall(output))):
        if not any(exists(folder / "node_modules" / name) for folder in path.parents):
            manager = next((manager for manager in node.MANAGERS if manager in words), "npm")
            fix = f"install the dependencies with `{node.install_command(manager, path.parent)}`"
            return place.reading(path).obstacle(f"the package {name} is not installed", fix)
    return None
