"""Read which targets, recipes and scripts a file defines. No tool is run: even `make -n` acts."""

import posixpath
import re
from collections.abc import Callable, Iterator
from fnmatch import filter as fitting
from typing import NamedTuple

import msgspec

from agister.common.errors import BadValue
from agister.guards.tree import Tree

_INCLUDE = re.compile(r"(?m)^ *([-s]?)include[ \t]+([^#\n]+)")
_VARIABLE = re.compile(r"(?m)^ *(?:export +)?([\w.-]+)[ \t]*(?:[:?+]|::)?=[ \t]*([^#\n]*)")
_INNERMOST = re.compile(r"\$(?:\(([^()$]*)\)|\{([^{}$]*)\})")
_MAKE_RULE = re.compile(r"(?m)^ *([^\s#:=][^#:=\n]*)::?(?![:=])([^#\n;=]*)")
_MAKES_RULES = re.compile(r"(?m)^ *(?:\$[({](?:eval|call|foreach) |\.DEFAULT *:)")
_RECIPE = re.compile(r"(?m)^(?:alias +([\w-]+) *:=|@?([\w-]+)(?: [^\n]*?)?:(?!=))")


class Tasks(NamedTuple):
    names: set[str]
    patterns: list[str]  # globs of the further names that it may define


class _Package(msgspec.Struct):
    scripts: dict[str, object] = {}


def _make_targets(tree: Tree, path: str) -> Tasks:
    text, is_whole = _with_includes(tree, path)
    variables = _variables(text)
    tasks = Tasks(set(), [] if is_whole and not _MAKES_RULES.search(text) else ["*"])
    lines = (line for line in text.split("\n") if ":" in line and line[:1] != "\t")
    expanded = "\n".join(_expanded(line, variables) for line in lines).replace("\\:", "\0")
    for targets, needs in _MAKE_RULE.findall(expanded):
        for name in (needs if targets.strip() == ".PHONY" else targets).split():
            if "%" in name or "*" in name:
                tasks.patterns.append(name.replace("%", "*"))
            else:
                tasks.names.add(name.replace("\0", ":"))
    return tasks


def _with_includes(tree: Tree, path: str) -> tuple[str, bool]:
    """Join a Makefile and what it includes, and say whether all of that was found."""
    paths, text, is_whole = [path], "", True
    for current in paths:
        part = re.sub(r"\\\n[ \t]*", " ", tree.text(current)) + "\n"
        text += part
        for name in _included(part, _variables(text)):
            pattern = posixpath.normpath(posixpath.join(posixpath.dirname(path), name))
            found = sorted(fitting(tree.files, pattern))
            is_whole &= bool(found) and not name.startswith("*")
            if not name.startswith("*"):
                paths += [other for other in found if other not in paths]
    return text, is_whole


def _included(text: str, variables: dict[str, str]) -> Iterator[str]:
    for _, names in _INCLUDE.findall(text):
        for name in _expanded(names, variables).split():
            if not name.endswith((".env", ".d")):  # these hold no targets that a person runs
                yield name


def _variables(text: str) -> dict[str, str]:
    values: dict[str, str] = {}
    for name, value in _VARIABLE.findall(text):
        values[name] = "*" if name in values or ":" in value else value.strip()
    return values


def _expanded(text: str, variables: dict[str, str]) -> str:
    """Put in the plain variables, and `*` for what only make can work out."""
    for _ in range(6):
        text = _INNERMOST.sub(lambda found: variables.get(found[1] or found[2], "*"), text[:4096])
    return re.sub(r"\$[^\s:]*", "*", text)


def _just_recipes(tree: Tree, path: str) -> Tasks:
    text = tree.text(path)
    is_open = re.search(r"(?m)^(?:import|mod|set +fallback)\b", text)
    return Tasks({alias or name for alias, name in _RECIPE.findall(text)}, ["*"] if is_open else [])


def _package_scripts(tree: Tree, path: str) -> Tasks:
    return Tasks(set(msgspec.json.decode(tree.text(path), type=_Package).scripts), [])


class Runner(NamedTuple):
    noun: str
    files: tuple[str, ...]  # the usual name comes first
    read: Callable[[Tree, str], Tasks]

    def tasks_in(self, tree: Tree, path: str) -> Tasks:
        try:
            return self.read(tree, path)
        except (BadValue, msgspec.DecodeError, RecursionError):
            return Tasks(set(), ["*"])


MAKE = Runner("make target", ("Makefile", "makefile", "GNUmakefile"), _make_targets)
JUST = Runner("just recipe", ("justfile", "Justfile", ".justfile"), _just_recipes)
PACKAGE = Runner("package script", ("package.json",), _package_scripts)
